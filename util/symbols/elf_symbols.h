/* Symbols out of ELF files: their tables, and what their stubs and resolvers give away. */
#pragma once

#include "util/binary/elf_table.h"
#include "util/symbols/symtab.h"

/* Adds the code symbols of .symtab and .dynsym. A module's are laid out as the kernel does. */
void elf_add_symbols(const struct image *image, struct symtab *symtab);
/*
 * Whether the file tells where its functions are loaded. An arm64 module does not: the kernel puts
 * a PLT before them, whose size depends on the kernel's version and on the CPU's errata.
 */
bool elf_layout_is_known(const struct image *image);
/* A module's code from an offset in the kernel's layout to the end of its section. */
struct code elf_module_code_at(const struct image *image, u64 offset);

/* Adds a symbol for each PLT stub, named by its target. `known` names ifunc targets. */
void elf_add_plt_stubs(const struct image *image, const struct symtab *known, struct symtab *stubs);
/* Names functions that stripping left nameless after the ifunc or vdso entry that leads there. */
void elf_add_implementations(const struct image *image, const struct symtab *known, bool vdso,
			     struct symtab *out);
