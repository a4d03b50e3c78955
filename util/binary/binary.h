/*
 * Something that was mapped as code, known by its build id where it has one.
 *
 * Code in it is addressed by an offset that needs no file to compute: from the start of the
 * file, from the kernel's anchor symbol, from a module's start, or from 0 for JIT code.
 * Different binaries may be used from different threads; one binary, from one at a time.
 */
#pragma once

#include "util/base/arena.h"
#include "util/format/record.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_KERNEL_PREFIX "[guest.kernel.kallsyms"

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KERNEL_SYMBOL, /* one function made at run time, such as a BPF program */
	BINARY_JIT_MAP,
	BINARY_JIT_DUMP,
	BINARY_OPAQUE, /* nothing can name it: [vsyscall], [uprobes] */
};

/* Where the user says to look. Any may be NULL. */
struct search_options {
	const char *cache, *symfs, *vmlinux, *kallsyms;
	const char *guestmount, *guestkallsyms, *guestmodules, *guestvmlinux;
	bool keep_in_cache; /* copy what is found live */
	bool offline;       /* never ask debuginfod */
};

struct binary_key {
	enum binary_kind kind;
	s32 machine;
	const char *path;
	struct build_id id;
	struct inode_id inode;
	u64 mapped_at;                  /* wall-clock time at or after the first mapping */
	u64 mapped_offset, mapped_size; /* of that mapping */
	u64 base;                       /* kernel and modules: where offset 0 was */
	const char *anchor;             /* kernel: the symbol there; NULL if hidden */
	const char *named_file;         /* a candidate that the user gave */
};

struct binary;
typedef void (*binary_closer)(struct binary *binary);

struct binary {
	struct binary_key key;
	struct binaries *set;
	const char *name; /* for people: safe, and short */
	u32 index;
	struct build_id mapped_id; /* what its mapping carried; `key.id` may be found later */
	bool id_from_table;
	struct binary *same_path;         /* the previous one at this path */
	const struct binary *forked_from; /* for a JIT map: the one that names inherited code */
	struct arena arena;

	/* Each is made on first use, by the file of that name. */
	struct search *search;
	struct symbols *symbols;
	struct debuginfo *debuginfo;
	struct cfi *cfi;
	struct jit *jit;
	VEC(binary_closer) closers;
};

struct binaries {
	struct search_options options;
	const struct header *source_header; /* may be NULL; the reader may add to it */
	const struct header *header; /* the same, or the preloader's copy without build ids */
	bool live;                   /* the processes are running now */
	VEC(struct binary *) all;
	struct map by_key, by_path, table_ids;
	size_t table_entries_seen;
	size_t held_count, copied_bytes;
	bool cache_failed;
	struct map jit_directories;
	struct preload *preload;
	struct arena arena;
};

NEVER_NULL struct binaries *binaries_new(const struct search_options *options,
					 const struct header *header);
void binaries_free(struct binaries *set);
DEFINE_DROP(binaries)

/* The one binary with this key's kind, machine, path and id (or inode). */
NEVER_NULL struct binary *binaries_intern(struct binaries *set, const struct binary_key *key);
/* Gives the ids that the header has gained to binaries whose mappings carried none. */
void binaries_take_table_ids(struct binaries *set);

/* Whether the recording was made on this machine, and on the kernel release now running. */
bool binaries_from_this_host(const struct binaries *set);
bool binaries_from_this_kernel(const struct binaries *set);

/* A binary in no set's list, for a file that another refers to. The caller frees it. */
NEVER_NULL struct binary *binary_new(struct binaries *set, const struct binary_key *key);
void binary_free(struct binary *binary);
/* Lets go of its files and tables, which are made again if needed. Names stay valid. */
void binary_close(struct binary *binary);
/* Has the next binary_close() call `closer`, to free what a module has attached to the binary. */
void binary_on_close(struct binary *binary, binary_closer closer);

static inline bool binary_in_kernel(const struct binary *binary)
{
	enum binary_kind kind = binary->key.kind;

	return kind == BINARY_KERNEL || kind == BINARY_MODULE || kind == BINARY_KERNEL_SYMBOL;
}

static inline bool binary_is_jit(const struct binary *binary)
{
	return binary->key.kind == BINARY_JIT_MAP || binary->key.kind == BINARY_JIT_DUMP;
}

static inline bool binary_is_file(const struct binary *binary)
{
	return binary->key.kind == BINARY_FILE;
}

static inline bool binary_is_user_elf(const struct binary *binary)
{
	return binary->key.kind <= BINARY_VDSO;
}

static inline bool binary_is_kernel(const struct binary *binary)
{
	return binary->key.kind == BINARY_KERNEL;
}

static inline bool binary_is_module(const struct binary *binary)
{
	return binary->key.kind == BINARY_MODULE;
}

static inline bool binary_is_perf_map(const struct binary *binary)
{
	return binary->key.kind == BINARY_JIT_MAP;
}

static inline bool binary_id_is_learnt(const struct binary *binary)
{
	return binary->id_from_table;
}

static inline const struct build_id *binary_id(const struct binary *binary)
{
	return &binary->key.id;
}

/* "wp512" for "/lib/modules/.../wp512.ko.xz" or "[wp512]". The caller frees it. */
NEVER_NULL char *module_name(const char *path);
