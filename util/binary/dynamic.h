/*
 * Reads what the dynamic linker does: the dynamic segment, and the tables that it points to. A file
 * keeps these even if it has lost its section headers.
 */
#pragma once

#include "util/binary/image.h"

/* The value of a DT_* entry; 0 if there is none. */
u64 dynamic_value(const struct image *image, s64 tag);
/* `size` bytes at the address that an entry gives, as items of a type; NULL if there are none. */
Elf_Data *dynamic_table(const struct image *image, s64 tag, u64 size, Elf_Type type);
/* How many symbols DT_SYMTAB has, which only the hash tables tell. */
size_t dynamic_symbol_count(const struct image *image);

/* A segment as words of a pointer's size, as if loaded at its own address. The caller frees it. */
u64_vec dynamic_relocated_words(const struct image *image, const GElf_Phdr *segment);
