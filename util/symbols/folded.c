#include "util/symbols/folded.h"

#include "util/base/text.h"
#include "util/binary/demangle.h"
#include "util/dwarf/unit_search.h"
#include "util/symbols/name_source.h"

/* A large C++ program folds thousands of small functions into one. The rest are only counted. */
enum {
	MAX_LISTED = 64
};

/* Whether a linker that can fold has signed the file. Nothing says whether it did fold. */
static bool linker_can_fold(const struct image *image)
{
	GElf_Shdr header;
	Elf_Data *comment = elf_rawdata(image_section(image, ".comment", &header), NULL);

	if (image_section(image, ".note.gnu.gold-version", &header))
		return true;
	return comment && comment->d_buf &&
	       (memmem(comment->d_buf, comment->d_size, "LLD ", strlen("LLD ")) ||
		memmem(comment->d_buf, comment->d_size, "mold ", strlen("mold ")));
}

/* Libraries make their aliases weak, versioned or reserved. GCC makes some of its own. */
static bool looks_like_alias(const struct symbol *symbol, bool linker_folds)
{
	return symbol->rank == RANK_WEAK || symbol->rank == RANK_OLD_VERSION || symbol->resolver ||
	       starts_with(symbol->name, linker_folds ? "__" : "_") || strchr(symbol->name, '@') ||
	       strstr(symbol->name, ".localalias");
}

/* A folded function keeps its entry, if not its addresses. An alias has one only in assembly. */
static bool dwarf_defines(Dwarf *dwarf, const char *symbol)
{
	AUTO_FREE char *name = xstrndup(symbol, strcspn(symbol, ".")); /* without ".isra.0" */
	AUTO_VEC die_vec units = { 0 };

	units_with_name(dwarf, DW_TAG_subprogram, name, false, &units);
	vec_foreach(unit, &units) {
		if (dwarf_srclang(unit) == DW_LANG_Mips_Assembler)
			continue;
		die_foreach_child(die, unit)
			if (dwarf_tag(&die) == DW_TAG_subprogram && !die_is_declaration(&die) &&
			    die_is_named(&die, name))
				return true;
	}
	return false;
}

/* What is known of an address, counting only the symbols that do not look like aliases. */
struct fold_evidence {
	size_t symbol_count, local_count;
	bool linker_folds;
};

/* Whether a symbol stands for a function of the source, and is not just a name for another. */
static bool is_own_function(struct binary *binary, const struct fold_evidence *evidence,
			    const char *name)
{
	if (is_mangled(name))
		return true;
	/* A compiler folds only what is private to a unit, though into any function. */
	if (!evidence->linker_folds && !evidence->local_count)
		return false;

	/* Each search of the DWARF takes a while, and no function has so many aliases. */
	Dwarf *dwarf = evidence->symbol_count <= MAX_LISTED ? debuginfo_dwarf(binary) : NULL;

	if (dwarf)
		return dwarf_defines(dwarf, name);
	return *name != '_' && (evidence->linker_folds || evidence->local_count > 1);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* NULL unless the names differ: a constructor's variants, for one, are all shown alike. */
static const char *join_distinct(struct arena *arena, name_vec *names)
{
	AUTO_VEC struct buffer text = { 0 };
	size_t count = 0;

	vec_sort(names, compare_names);
	vec_foreach(name, names) {
		if (count && !strcmp(name[-1], *name))
			continue;
		if (count < MAX_LISTED)
			buffer_printf(&text, "%s%s", count ? " | " : "", *name);
		count++;
	}
	if (count > MAX_LISTED)
		buffer_printf(&text, " | %zu more", count - MAX_LISTED);
	return count > 1 ? arena_intern(arena, buffer_text(&text)) : NULL;
}

const char *folded_name(struct binary *binary, const struct image *image,
			const struct symtab *table, const struct symbol *symbol)
{
	AUTO_VEC symbol_vec all = symtab_all_names(table, symbol);
	AUTO_VEC symbol_vec symbols = { 0 };
	AUTO_VEC name_vec names = { 0 };

	if (all.len < 2)
		return NULL;

	struct fold_evidence evidence = { .linker_folds = linker_can_fold(image) };

	vec_foreach(other, &all) {
		if (!is_mangled(other->name) && looks_like_alias(other, evidence.linker_folds))
			continue;
		vec_push(&symbols, *other);
		evidence.local_count += other->rank == RANK_LOCAL;
	}
	evidence.symbol_count = symbols.len;
	if (symbols.len < 2)
		return NULL;
	vec_foreach(other, &symbols)
		if (is_own_function(binary, &evidence, other->name))
			vec_push(&names, symbol_shown_name(binary, other));
	return join_distinct(&binary->arena, &names);
}
