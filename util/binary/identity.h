/* Judges whether a file is the one that ran: by its build id, its hash, or its inode and date. */
#pragma once

#include "util/binary/locate.h"

/* The grounds on which a candidate is accepted when there is no build id to check. */
enum proof {
	BY_ID_ONLY,  /* none */
	BY_IDENTITY, /* its hash, or failing that its inode and date */
	BY_TRUST     /* the user named it, or it has been checked in another way */
};

enum rejection identity_judge(const struct binary *binary, const struct image *image,
			      enum proof proof);
/* Checks by inode and date that a file is the one that a mapping without a build id was of. */
enum rejection identity_check(const struct binary_key *key, u64 mapped_at,
			      const struct image *image);
/*
 * Whether the binary's id is that of a file which overwrote it during the recording. That can be so
 * in perf's recordings, whose table of ids is read from the files at the end.
 */
bool identity_has_later_id(const struct binary *binary);
/* Whether the file that ran is still there, and has other names than a cached one with its id. */
bool identity_outranks(const struct binary *binary, const struct image *cached);

/* Whether files there are replaced by renaming, as packages are, and never overwritten. */
bool path_is_packaged(const char *path);
