/* What a running kernel, or a copy of its /proc and /sys, says about its code. */
#pragma once

#include "util/binary/binary.h"
#include "util/binary/symtab.h"

struct kallsyms_line {
	u64 address;
	char type;
	const char *name;
	const char *module; /* NULL for the kernel proper */
};

/* Cuts the next line that is a symbol out of NUL-terminated text. False at the end. */
bool kallsyms_next(char **text, struct kallsyms_line *line);

struct loaded_module {
	const char *name;
	u64 start, size;
};

/* The same for the text of /proc/modules. */
bool modules_next(char **text, struct loaded_module *module);
/* Warns if a copy of /proc/modules is of no use, as when it was made with addresses hidden. */
void kernel_check_module_list(const char *path);

/* Where a machine's files are; NULL members are unavailable. Strings belong to `arena`. */
struct kernel_files {
	const char *root; /* of proc/, sys/ and lib/modules/ */
	const char *kallsyms, *modules;
};
struct kernel_files kernel_files_of(const struct search_options *options, s32 machine,
				    struct arena *arena);

/* A module's installed file, less `root`, or NULL. Pass the same `index`, at first empty, again. */
const char *kernel_module_file(const char *root, const char *module, struct arena *arena,
			       struct map *index);
/* Of the kernel under `root`, or of one of its modules. Empty if unknown. */
struct build_id kernel_build_id(const char *root, const char *module);
/* The symbol that starts the kernel's text, and its address: 0 if addresses are hidden. */
const char *kernel_anchor(const char *kallsyms_path, u64 *address);

/* Adds a kernel's or module's symbols, by offset, from a file that the user named. */
bool kernel_load_named_symbols(struct binary *binary, struct symtab *symtab, struct buffer *text);
/* The same from the cache or the running kernel. Names point into `text`. */
bool kernel_load_symbols(struct binary *binary, struct symtab *symtab, struct buffer *text);
/* Copies them from the running kernel to the cache. */
MUST_USE struct error *kernel_keep_symbols(struct binary *binary);
