/* The symbols of a kernel or module, from kallsyms: a copy, the cache, or the running kernel. */
#pragma once

#include "util/binary/binary.h"
#include "util/symbols/symtab.h"

/* Adds a kernel's or module's symbols, by offset, from a file that the user named. */
bool kallsyms_load_named(struct binary *binary, struct symtab *symtab, struct buffer *text);
/* The same from the cache or the running kernel. Names point into `text`. */
bool kallsyms_load(struct binary *binary, struct symtab *symtab, struct buffer *text);
/* Copies them from the running kernel to the cache. */
MUST_USE struct error *kallsyms_keep(struct binary *binary);
/* Warns if a copy of /proc/modules is of no use, as when it was made with addresses hidden. */
void kernel_check_module_list(const char *path);
