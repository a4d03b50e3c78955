/* The symbols of a kernel or module, from kallsyms: a copy, the cache, or the running kernel. */
#pragma once

#include "util/binary/binary.h"
#include "util/binary/cache.h"
#include "util/symbols/symtab.h"

/* Adds a kernel's or module's symbols, by offset, from a file that the user named. */
bool kallsyms_load_named(struct binary *binary, struct symtab *symtab, struct buffer *text);
/* The same from the cache or the running kernel. Names point into `text`. */
bool kallsyms_load(struct binary *binary, struct symtab *symtab, struct buffer *text);

/* A copy of them from the running kernel to the cache. The binary must outlive it. */
struct kallsyms_copy {
	struct cache_entry entry;
	const char *source; /* the file to read; NULL for a module, whose lines are in `text` */
	struct buffer text;
};

/* False if there is nothing to copy. */
bool kallsyms_plan_copy(struct binary *binary, struct kallsyms_copy *copy);
/* Uses up the plan. The kernel takes 50 ms to list its symbols, so any thread may do this. */
MUST_USE struct error *kallsyms_make_copy(const char *cache, struct kallsyms_copy *copy);

/* Warns if a copy of /proc/modules is of no use, as when it was made with addresses hidden. */
void kernel_check_module_list(const char *path);
