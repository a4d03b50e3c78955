/*
 * The one place that finds a binary's files. It tries candidates in a fixed order, no further than
 * the need at hand takes it, and accepts none that it cannot show to be right. The binary's
 * "search" remembers every file that was looked at; advice.h puts that into words.
 */
#pragma once

#include "util/binary/binary.h"
#include "util/binary/image.h"

enum need {
	NEED_CODE = 1,
	NEED_SYMTAB = 2,
	NEED_DWARF = 4
};

/* Why a file was not used. The table in advice.c says what each means. */
enum rejection {
	NOT_REJECTED,

	REJECT_UNREADABLE,
	REJECT_NO_DEBUG_DOWNLOAD,
	REJECT_NO_CODE_DOWNLOAD,

	/* ELF files. */
	REJECT_NOT_ELF,
	REJECT_NO_ID,
	REJECT_OTHER_ID,
	REJECT_NOTHING_TO_CHECK,
	REJECT_MAYBE_OTHER_HOST,
	REJECT_OTHER_INODE,
	REJECT_CHANGED_SINCE_RUN,
	REJECT_WRITTEN_WHILE_RECORDING,
	REJECT_OTHER_NAMES,
	REJECT_OTHER_CHECKSUM,
	REJECT_UNKNOWN_LAYOUT,

	/* kallsyms. */
	REJECT_NO_SYMBOLS,
	REJECT_HIDDEN_ADDRESSES,
	REJECT_NO_ANCHOR,
	REJECT_MODULE_ABSENT,
	REJECT_MODULE_MOVED,
	REJECT_OTHER_RUNNING_ID,
	REJECT_OTHER_KERNEL,
	REJECT_OTHER_BOOT,
	REJECT_OTHER_BOOT_HIDDEN,

	/* Perf maps and jitdumps. */
	REJECT_NOT_REGULAR,
	REJECT_OTHER_OWNER,
	REJECT_OTHER_HOST,
	REJECT_STALE,
	REJECT_CHANGED_SINCE_RECORDING,
};

/* A file that was looked at. */
struct attempt {
	const char *path;
	enum rejection rejection;
	struct build_id id;  /* the one that it has, if that was read */
	const char *detail;  /* what the system or the server said, or the symbol that is missing */
	struct image *image; /* if it is the right ELF file */
};

static inline bool attempt_is_rejected(const struct attempt *attempt)
{
	return attempt->rejection != NOT_REJECTED;
}

struct search {
	VEC(struct attempt) attempts;
	u32 stages_done;                 /* a bit for each */
	struct image *held;              /* opened while its process ran, and not yet used */
	size_t held_count, copied_bytes; /* its part of the set's */

	bool has_kernel_bias; /* kept, as it takes a pass over all of vmlinux's symbols */
	u64 kernel_bias;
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
void search_free(struct search *search);
/* Like locate(), but only among the files that have been tried. */
struct image *search_found(struct binary *binary, enum need need);
/* Adds to the search, for those who look at files that are not ELF. Copies the strings. */
void search_note(struct binary *binary, struct attempt attempt);

/* Marks its cache entry as used, and keeps that for good if the recording has no names. */
void binary_note_cache_use(const struct binary *binary);

/* For the table of kinds. */
void try_original_file(struct binary *binary);
void try_original_vdso(struct binary *binary);
void try_original_kernel(struct binary *binary);
void try_original_module(struct binary *binary);
