/*
 * Functions with identical code may be folded into one copy: by lld, gold or mold with --icf, or by
 * the compiler. Nothing tells which of them was called, so the copy bears all their names. That is
 * not so for aliases, which are several names for one function of the source.
 */
#pragma once

#include "util/binary/binary.h"
#include "util/binary/image.h"
#include "util/symbols/symtab.h"

/*
 * "a | b", interned, if other functions were folded with a symbol's; else NULL. `image` is the file
 * that the table was read from.
 */
const char *folded_name(struct binary *binary, const struct image *image,
			const struct symtab *table, const struct symbol *symbol);
