/* The one place that finds a binary's files. It accepts none that it cannot show to be right. */
#pragma once

#include "util/binary/binary.h"
#include "util/binary/image.h"

enum need {
	NEED_CODE = 1,
	NEED_SYMTAB = 2,
	NEED_DWARF = 4
};

/* A file that was looked at. */
struct attempt {
	const char *path;
	struct image *image; /* if it is the right ELF file */
	const char *verdict; /* why it is not the right file; NULL if it is */
	struct build_id id;  /* what it had instead, if that was the trouble */
};

static inline bool attempt_is_rejected(const struct attempt *attempt)
{
	return attempt->verdict;
}

struct search {
	VEC(struct attempt) attempts;
	u32 stages_done;
	struct image *held; /* opened while its process ran, and not yet used */
};

/* The first right file that meets the need, or NULL. The binary owns it. */
struct image *locate(struct binary *binary, enum need need);
/* The same without debuginfod. */
struct image *locate_nearby(struct binary *binary, enum need need);
/* locate(), but locate_nearby() for kernel code, whose debug files are very large. */
struct image *locate_cheaply(struct binary *binary, enum need need);
/* The binary's file with DWARF that has FILE.dwp beside it, or NULL. Call it after locate(). */
struct image *locate_beside_dwp(struct binary *binary);

NEVER_NULL struct search *search_of(struct binary *binary);
/* Records what came of a file that is not ELF, such as kallsyms. */
void search_note(struct binary *binary, const char *path, const char *verdict);
/* Whether files there are replaced by renaming, as packages are, and never overwritten. */
bool path_is_packaged(const char *path);
/* Why a file without a build id is not the one that was mapped; NULL if it is. */
const char *search_check_identity(const struct binary_key *key, const struct image *image);
/* Adds the id wanted, each file found, and how to get the right one, as hints. */
NEVER_NULL struct error *search_explain(struct binary *binary, struct error *err);
/* What to do about a binary whose code was found, but not its names. A whole sentence. */
NEVER_NULL const char *search_advice_for_stripped(struct binary *binary);
void search_free(struct search *search);
