/*
 * Start here. This opens a binary's DWARF, and gives the inlined calls and lines at an offset.
 * Probes also use the modules that it is built on:
 *
 *	die.h          one entry of the tree, and the walk below it
 *	scopes.h       the unit, function and inlined calls around an address
 *	lines.h        file names and line tables
 *	qualify.h      names with their namespaces and classes
 *	unit_search.h  the units that may have a name or a file
 *	source_path.h  where a source file is on this machine
 *
 * A binary's supplement is a file in which the dwz tool has put the DWARF that several share.
 * libdw is not thread-safe, so only the thread that owns a binary may call any of this.
 */
#pragma once

#include <elfutils/libdw.h>

#include "util/binary/binary.h"

struct source_frame {
	const char *function; /* NULL for the outermost, which the symbol table names better */
	const char *file;     /* NULL if unknown, or not asked for */
	u32 line;
};

typedef VEC(struct source_frame) source_frame_vec;

/* The binary's whole DWARF with its dwz file attached, or NULL. The binary owns it. */
Dwarf *debuginfo_dwarf(struct binary *binary);
/* Its .debug_frame, or NULL. */
Dwarf_CFI *debuginfo_cfi(struct binary *binary);
/* The dwz file that the DWARF depends on, or NULL. */
struct binary *debuginfo_supplement(struct binary *binary);
/* Why DWARF that exists cannot be used in full; NULL if it can. */
const char *debuginfo_trouble(const struct binary *binary);

/* Replaces `frames` with those at an offset, innermost first. There is always at least one. */
void debuginfo_frames(struct binary *binary, u64 offset, bool with_lines, source_frame_vec *frames);
