/*
 * Opens an image's DWARF, whose sections may be compressed. An extent is a set of sections: a
 * caller that needs only the smaller one does not wait for the others to be unpacked.
 */
#pragma once

#include <elfutils/libdw.h>

#include "util/binary/image.h"

enum dwarf_extent {
	DWARF_SCOPES, /* may lack lines and the places of variables, a third of the bytes */
	DWARF_WHOLE,
	DWARF_EXTENTS
};

struct sections;

/* The image must outlive the result. */
NEVER_NULL struct sections *sections_new(const struct image *image);
/* The same through the file at the image's path, so that libdw looks for a .dwp file beside it. */
NEVER_NULL struct sections *sections_new_by_path(const struct image *image);
void sections_free(struct sections *sections);

/*
 * NULL if it cannot be read, or a section that it needs is damaged. The two extents may be
 * different handles; an entry has the same offset in both.
 */
Dwarf *sections_dwarf(struct sections *sections, enum dwarf_extent extent);
