#include "util/binary/content_hash.h"

#include <libdeflate.h>

#include "util/base/map.h"

/* Recordings and caches store the result, so it must never change. */
static struct build_id hash_of(const struct image *image)
{
	struct {
		u32 tag, crc;
		u64 hash;
		u32 size;
	} fields = { CONTENT_HASH_TAG, .size = image->size };
	const size_t block = 1 << 16; /* small enough to be read from memory only once */

	for (size_t at = 0; at < image->size; at += block) {
		size_t size = MIN(block, image->size - at);

		fields.crc = libdeflate_crc32(fields.crc, image->bytes + at, size);
		fields.hash = hash_bytes(image->bytes + at, size, fields.hash);
	}
	return build_id_from(&fields, BUILD_ID_MAX);
}

struct build_id image_id_or_hash(const struct image *image)
{
	return image->id.size ? image->id : hash_of(image);
}

bool image_has_id(const struct image *image, const struct build_id *id)
{
	struct build_id its = build_id_is_hash(id) ? image_id_or_hash(image) : image->id;

	return build_id_equal(&its, id);
}

bool image_is_of_file(const struct image *image, const struct stat *file)
{
	const struct stat *opened = &image->status;

	return file->st_dev == opened->st_dev && file->st_ino == opened->st_ino &&
	       file->st_size == opened->st_size &&
	       nanoseconds_of(file->st_ctim) == nanoseconds_of(opened->st_ctim);
}

bool image_still_has_id(const struct image *image, const struct build_id *id)
{
	struct stat file;

	if (!build_id_is_hash(id))
		return image_is_intact(image);
	return (!stat(image->path, &file) && image_is_of_file(image, &file)) ||
	       image_has_id(image, id);
}
