/* The GNU build id, or a hash in its place: the name of a binary's contents. */
#pragma once

#include "util/base/core.h"

/* perf.data has room for no more; longer ids are cut. */
enum {
	BUILD_ID_MAX = 20
};

/* "hash" in ASCII. It starts the id that mprof makes for a binary which has no build id. */
#define CONTENT_HASH_TAG 0x68736168

struct build_id {
	u8 bytes[BUILD_ID_MAX]; /* zero past `size` */
	u8 size;                /* 0 if there is no id */
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id build_id_from(const void *bytes, size_t size);
/* Finds the id in a run of ELF notes, such as /sys/kernel/notes. */
struct build_id build_id_from_notes(const void *notes, size_t size);
bool build_id_parse(const char *hex, struct build_id *id);
struct build_id_text build_id_hex(const struct build_id *id);
/* Old recordings pad short ids with zeros, so those do not count. No id equals nothing. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
bool build_id_is_hash(const struct build_id *id);
