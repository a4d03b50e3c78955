#include "util/binary/identity.h"

#include "util/base/text.h"
#include "util/binary/cache.h"
#include "util/binary/content_hash.h"
#include "util/format/feature.h"

bool path_is_packaged(const char *path)
{
	return (starts_with(path, "/usr/") && !starts_with(path, "/usr/src/")) ||
	       starts_with(path, "/lib");
}

/* When a file's contents may last have changed. */
static u64 changed_at(const struct binary_key *key, const struct image *image)
{
	const struct stat *status = &image->status;
	/*
	 * Only ctime shows a `cp -p` over the file, but adding or removing a link moves it too, and
	 * perf links into its cache what has an id.
	 */
	bool may_be_linked =
		image->id.size && (status->st_nlink > 1 || path_is_packaged(key->path));

	return nanoseconds_of(may_be_linked && key->inode.number ? status->st_mtim
								 : status->st_ctim);
}

enum rejection identity_check(const struct binary_key *key, u64 mapped_at,
			      const struct image *image)
{
	const struct inode_id *inode = &key->inode;

	/* Devices are not compared: btrfs and overlayfs give stat another one than mmap. */
	if (inode->number && inode->number != image->status.st_ino)
		return REJECT_OTHER_INODE;
	if (inode->generation && image->generation && (u32)inode->generation != image->generation)
		return REJECT_OTHER_INODE;
	return changed_at(key, image) > mapped_at ? REJECT_CHANGED_SINCE_RUN : NOT_REJECTED;
}

enum rejection identity_judge(const struct binary *binary, const struct image *image,
			      enum proof proof)
{
	const struct binary_key *key = &binary->key;
	const struct build_id *id = binary_id(binary);

	if (id->size && !image->id.size)
		return REJECT_NO_ID;
	if (id->size && !build_id_equal(id, &image->id))
		return REJECT_OTHER_ID;
	if (id->size || proof == BY_TRUST)
		return NOT_REJECTED;
	if (binary_is_hashed(binary))
		return image_has_id(image, &key->id) ? NOT_REJECTED : REJECT_CHANGED_SINCE_RUN;
	if (proof == BY_ID_ONLY)
		return REJECT_NOTHING_TO_CHECK;
	/* A generation is random, so one that matches shows the file system to be the same. */
	if (!binaries_from_this_host(binary->set) && !(key->inode.generation && image->generation))
		return REJECT_MAYBE_OTHER_HOST;
	return identity_check(key, binary->known.mapped_at, image);
}

/* Whether a wall-clock time lies between a binary's mapping and the recording's end. */
static bool while_recording(const struct binary *binary, u64 time)
{
	const struct header *header = binary->set->header;
	struct cursor span = feature_body(header, FEATURE_SAMPLE_TIME);
	u64 first = cursor_u64(&span), length = cursor_u64(&span) - first;
	u64 mapped_at = binary->known.mapped_at;

	if (!first || time <= mapped_at || time > header_latest_time(header))
		return false;
	/* A copied recording has a later date, so its length has to bound the time too. */
	return time - mapped_at <= length + NSEC_PER_SEC / 2;
}

bool identity_has_later_id(const struct binary *binary)
{
	const struct binary_key *key = &binary->key;
	AUTO(image_drop) struct image *image = NULL;
	struct stat status;

	if (!binary_id_is_learnt(binary) || !key->inode.number || stat(key->path, &status))
		return false;
	if (status.st_ino != key->inode.number ||
	    !while_recording(binary, nanoseconds_of(status.st_mtim)))
		return false;
	error_free(image_open(key->path, &image));
	return image && build_id_equal(&image->id, binary_id(binary));
}

bool identity_outranks(const struct binary *binary, const struct image *cached)
{
	const struct binary_key *key = &binary->key;
	AUTO(image_drop) struct image *image = NULL;

	if (cached->has_symtab && !cached->has_dwarf && binary_is_file(binary) &&
	    !binary_in_guest(binary) && binaries_from_this_host(binary->set))
		error_free(image_open(key->path, &image));
	return image && images_are_namesakes(image, cached) &&
	       identity_check(key, binary->known.mapped_at, image) == NOT_REJECTED;
}
