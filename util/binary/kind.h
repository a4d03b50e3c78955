/*
 * The kinds of binary, and the table of all that differs between them when their files are sought
 * and read. A new source of names, such as a language's own tables, is not a kind: it is a row in
 * util/symbols/symbols.c.
 */
#pragma once

#include "util/base/core.h"

enum binary_kind {
	BINARY_FILE, /* a program or shared library */
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KERNEL_SYMBOL, /* one function made at run time, such as a BPF program */
	BINARY_JIT_MAP,       /* a process's anonymous code, named by /tmp/perf-PID.map */
	BINARY_JIT_DUMP,      /* the code that a jitdump file describes */
	BINARY_PYTHON,        /* a source file, whose offsets are those of python_frame.h */
	BINARY_OPAQUE,        /* nothing can name it: [vsyscall], [uprobes] */
};

struct binary;

/* A place in a binary, given either as an offset or as an address. See address.h. */
struct position {
	u64 value;
	bool is_offset;
};

struct kind_traits {
	bool in_kernel;
	bool is_jit;
	bool has_elf;       /* it was loaded from an ELF image, which locate() can look for */
	bool always_listed; /* the build-id table has it even if it was never sampled */
	/* In its cache entry: the ELF image, and the text that names its code. Either may be NULL.
	 */
	const char *cached_elf, *cached_names;

	/* Its name for people. If NULL, that is the last part of its path. */
	const char *(*short_name)(struct binary *binary);
	/* Offers the search what is now where it was loaded from. Needed if `has_elf`. */
	void (*try_original)(struct binary *binary);
	/* Finds the bias at a position. Needed if `has_elf`. */
	bool (*find_bias)(struct binary *binary, struct position position, u64 *bias);
	/* How to get its names when nothing was found, as a sentence. */
	const char *(*remedy)(struct binary *binary);
};

extern const struct kind_traits kind_traits[];
