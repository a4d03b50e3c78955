#include "util/symbols/symtab.h"

/* BSD's names for libc functions: shorter, and in the dynamic linker just as public. */
static bool is_obsolete(const char *name)
{
	return !strcmp(name, "index") || !strcmp(name, "rindex") || !strcmp(name, "bcmp");
}

bool symbol_is_better(const struct symbol *a, const struct symbol *b)
{
	if (!a->name || !b->name)
		return a->name;
	if (a->sized != b->sized)
		return a->sized;

	/* A public name wins, whether weak or not; then one without an internal's underscores. */
	int order = COMPARE(MIN(a->rank, RANK_WEAK), MIN(b->rank, RANK_WEAK));

	if (!order)
		order = COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	if (!order)
		order = COMPARE(a->rank, b->rank);
	if (!order)
		order = COMPARE(is_obsolete(b->name), is_obsolete(a->name));
	/* Then the shorter, without its version, and last the first in the alphabet. */
	if (!order)
		order = COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
	if (!order)
		order = strcmp(b->name, a->name);
	return order > 0;
}

/* Keeps the best name for each address, and no label from inside a function of known size. */
static void drop_aliases_and_labels(struct symtab *symtab)
{
	struct symbol *symbols = symtab->symbols.items;
	size_t kept = 0;
	u64 covered = 0;

	vec_foreach(symbol, &symtab->symbols) {
		if (kept && symbols[kept - 1].start == symbol->start) {
			struct symbol loser = *symbol;

			if (symbol_is_better(symbol, &symbols[kept - 1])) {
				loser = symbols[kept - 1];
				symbols[kept - 1] = *symbol;
			}
			if (loser.sized)
				vec_push(&symtab->passed_over, loser);
		} else if (symbol->sized || symbol->start >= covered) {
			symbols[kept++] = *symbol;
		}
		if (symbol->sized)
			covered = MAX(covered, symbol->start + symbol->size);
	}
	symtab->symbols.len = kept;
}

void symtab_index(struct symtab *symtab)
{
	vec_sort_by_key(&symtab->symbols, start);
	drop_aliases_and_labels(symtab);
	symtab->ranges.len = 0;
	vec_reserve(&symtab->ranges, symtab->symbols.len);
	for (size_t i = 0; i < symtab->symbols.len; i++) {
		struct symbol *symbol = &symtab->symbols.items[i];

		if (!symbol->sized && i + 1 < symtab->symbols.len)
			symbol->size = MIN(symbol->size, symbol[1].start - symbol->start);
		if (symbol->name)
			ranges_add(&symtab->ranges, symbol->start, symbol->start + symbol->size, i);
	}
	ranges_index(&symtab->ranges);
}

const struct symbol *symtab_find(const struct symtab *symtab, u64 address)
{
	const struct range *range = ranges_find(&symtab->ranges, address);

	return range ? &symtab->symbols.items[range->item] : NULL;
}

symbol_vec symtab_all_names(const struct symtab *symtab, const struct symbol *symbol)
{
	const symbol_vec *others = &symtab->passed_over;
	symbol_vec all = { 0 };

	vec_push(&all, *symbol);
	for (size_t count = vec_count_upto(others, start, symbol->start);
	     count && others->items[count - 1].start == symbol->start; count--)
		if (others->items[count - 1].size == symbol->size)
			vec_push(&all, others->items[count - 1]);
	return all;
}

void symtab_free(struct symtab *symtab)
{
	vec_free(&symtab->passed_over);
	vec_free(&symtab->symbols);
	vec_free(&symtab->ranges);
}
