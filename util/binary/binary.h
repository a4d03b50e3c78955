/*
 * A binary is anything that was mapped as code: kind.h lists the kinds. Its key is what the
 * recording's mapping said of it, and never changes. A set of binaries holds one for each key.
 *
 * Code in a binary is addressed by an offset that needs no file to compute: from the start of the
 * file, from the kernel's anchor symbol, from a module's start, or from 0 for JIT code.
 * Different binaries may be used from different threads; one binary, from one at a time.
 */
#pragma once

#include "util/base/arena.h"
#include "util/binary/kind.h"
#include "util/format/name_table.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_KERNEL_PREFIX "[guest.kernel.kallsyms"
#define VDSO_NAME "[vdso]"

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
	struct build_id id; /* the mapping's build id or content hash, if it had either */
	struct inode_id inode;
	u64 mapped_at;                  /* wall-clock time at or after the mapping */
	u64 mapped_offset, mapped_size; /* of that mapping */
	u64 base;                       /* kernel and modules: where offset 0 was */
	const char *anchor;             /* kernel: the symbol there; NULL if hidden */
	const char *named_file;         /* a candidate that the user gave */
};

/* What is known of a binary by now. It starts as a copy of the key, and is then improved. */
struct binary_facts {
	struct build_id id;
	bool id_is_learnt; /* the table or a file gave one, even if the search then refused it */
	u64 mapped_at;     /* the earliest of its mappings' */
};

typedef void (*binary_closer)(struct binary *binary);

struct binary {
	const struct binary_key key;
	struct binary_facts known;
	struct binaries *set;
	const char *name;                    /* for people: safe, and short */
	struct binary *same_path;            /* the previous one at this path */
	const struct binary *forked_from;    /* for a JIT map: the one that names inherited code */
	const struct binary_names *recorded; /* what the recording says its code is; or NULL */
	const struct runtime *runtime;       /* that it is, or whose JIT code it is; or NULL */
	struct map python_functions;         /* of a source file: their shown names, by number */
	struct arena arena;

	u32 index;        /* in the set's list */
	bool is_in_doubt; /* what was opened for it may be other code, and so must name nothing */
	bool is_held;     /* for a running process, since it was last let go: see upkeep.h */
	u64 reported_at;  /* the time of its latest mapping, then */

	/* Each belongs to the module of that name, which makes it on first use. */
	struct search *search;
	struct debuginfo *debuginfo;
	struct symbols *symbols;
	struct elf_names *elf_names;
	struct kernel_names *kernel_names;
	struct jit *jit;
	struct jit_writer *jit_writer; /* see jit_file.c */
	struct binary_rules *rules;
	struct cpython *cpython;
	VEC(binary_closer) closers;
};

struct binaries {
	struct search_options options;
	const struct header *source_header; /* may be NULL; the reader may add to it */
	const struct header *header; /* the same, or the preloader's copy without build ids */
	bool live;                   /* the processes are running now */
	VEC(struct binary *) all;
	struct map by_key;
	struct map by_path;   /* the newest binary at each */
	struct map table_ids; /* by path: one past the index of its entry in the build-id table */
	size_t table_entries_seen;
	struct name_table names; /* the recording's own */
	struct arena arena;

	size_t held_count, copied_bytes; /* see live.c */
	struct cache_claims *claims;     /* the recorder's, if there is one */
	_Atomic bool cache_failed;
	struct map jit_directories; /* pointers to descriptors: see util/symbols/jit_file.c */

	/* While binaries are lent to another thread: the borrower, and how to get one back. */
	struct preload *preload;
	void (*withdraw)(struct preload *preload, struct binary *binary);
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
/* For a binary whose mapping carried no id. */
void binary_learn_id(struct binary *binary, struct build_id id);

/* Its build id. Empty if it has none, as far as is known. */
static inline const struct build_id *binary_id(const struct binary *binary)
{
	return &binary->known.id;
}

/* Whether it has no build id, and is known by a hash instead: see content_hash.h. */
static inline bool binary_is_hashed(const struct binary *binary)
{
	return build_id_is_hash(&binary->key.id);
}

/* Its build id or its hash. Empty if it has neither. */
static inline const struct build_id *binary_cache_id(const struct binary *binary)
{
	return binary_is_hashed(binary) ? &binary->key.id : binary_id(binary);
}

static inline bool binary_id_is_learnt(const struct binary *binary)
{
	return binary->known.id_is_learnt;
}

static inline const struct kind_traits *binary_traits(const struct binary *binary)
{
	return &kind_traits[binary->key.kind];
}

static inline bool binary_in_kernel(const struct binary *binary)
{
	return binary_traits(binary)->in_kernel;
}

static inline bool binary_is_jit(const struct binary *binary)
{
	return binary_traits(binary)->is_jit;
}

static inline bool binary_has_elf(const struct binary *binary)
{
	return binary_traits(binary)->has_elf;
}

static inline bool kind_is_user_elf(enum binary_kind kind)
{
	return kind_traits[kind].has_elf && !kind_traits[kind].in_kernel;
}

/* A program, a library or the vdso. */
static inline bool binary_is_user_elf(const struct binary *binary)
{
	return kind_is_user_elf(binary->key.kind);
}

static inline bool binary_is_file(const struct binary *binary)
{
	return binary->key.kind == BINARY_FILE;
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

static inline bool binary_is_jitdump(const struct binary *binary)
{
	return binary->key.kind == BINARY_JIT_DUMP;
}

static inline bool binary_is_python(const struct binary *binary)
{
	return binary->key.kind == BINARY_PYTHON;
}

static inline bool binary_in_guest(const struct binary *binary)
{
	return binary->key.machine != HOST_PID;
}

/* "wp512" for "/lib/modules/.../wp512.ko.xz" or "[wp512]". The caller frees it. */
NEVER_NULL char *module_name(const char *path);
/* The number in "perf-PID.map" or "jit-PID.dump". */
s32 jit_path_pid(const char *path);
