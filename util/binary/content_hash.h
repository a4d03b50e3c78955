/*
 * A program or library without a build id is known by a hash of its contents, which build_id.h
 * can tell from a build id. Here "id" means either.
 */
#pragma once

#include "util/binary/image.h"

/* Its build id, or else its hash. That takes a pass over the whole file. */
struct build_id image_id_or_hash(const struct image *image);
bool image_has_id(const struct image *image, const struct build_id *id);

/* Whether a file is the one that the image was opened from, and has not changed since. */
bool image_is_of_file(const struct image *image, const struct stat *file);
/* For an image that had `id` when it was opened. False once its file has been overwritten. */
bool image_still_has_id(const struct image *image, const struct build_id *id);
