/* What a running kernel, or a copy of its /proc and /sys, says about its code. */
#pragma once

#include "util/binary/binary.h"

struct kallsyms_line {
	u64 address;
	char type;
	const char *name;
	const char *module; /* NULL for the kernel proper */
};

/* Cuts the next line, whatever it holds, out of NUL-terminated text. */
char *kernel_next_line(char **text);
/* Cuts the next line that is a symbol out of it. False at the end. */
bool kallsyms_next(char **text, struct kallsyms_line *line);

struct loaded_module {
	const char *name;
	u64 start, size;
};

/* The same for the text of /proc/modules. */
bool modules_next(char **text, struct loaded_module *module);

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
/* The anchor: the symbol that starts the kernel's text. Its address is 0 if hidden. */
const char *kernel_anchor(const char *kallsyms_path, u64 *address);
