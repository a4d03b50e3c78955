/* A table of code symbols, from any source, with one name for each address. */
#pragma once

#include "util/base/ranges.h"

/* Among aliases, higher is better known. */
enum symbol_rank {
	RANK_MARKER,
	RANK_LOCAL,
	RANK_OLD_VERSION,
	RANK_WEAK,
	RANK_GLOBAL
};

struct symbol {
	u64 start;
	const char *name; /* as in the file; NULL only ends the symbol before */
	u32 size;         /* if not `sized`, the most that it can be */
	u8 rank;
	bool sized;
	bool resolver; /* of an ifunc */
};

typedef VEC(struct symbol) symbol_vec;

struct symtab {
	symbol_vec symbols;
	symbol_vec passed_over; /* those with a size that lost to a better name, by address */
	range_vec ranges;
};

/* Call after adding symbols: picks among aliases, and ends sizeless symbols at the next one. */
void symtab_index(struct symtab *symtab);
const struct symbol *symtab_find(const struct symtab *symtab, u64 address);
/* A symbol, and all others of its address and size. The caller frees the result. */
symbol_vec symtab_all_names(const struct symtab *symtab, const struct symbol *symbol);
void symtab_free(struct symtab *symtab);

/* Whether `a` is the better name for code that both name. */
bool symbol_is_better(const struct symbol *a, const struct symbol *b);
