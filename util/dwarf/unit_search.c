/*
 * A kernel has thousands of units, and DWARF has no index of inlined functions or of files. Having
 * libdw parse every unit makes a probe six to fourteen times slower. So this rules most of them out
 * from their raw bytes, without parsing:
 *
 * 1. A name is stored once, in a section of strings, and a unit refers to it by its 32-bit offset.
 *    Find the offsets at which the name is stored.
 * 2. Search each unit's bytes for those 32-bit words. A unit without any does not use the name.
 * 3. For an entry's name, have libdw decode just the entry that each match would be in.
 *
 * A chance match costs only time. Wherever the reasoning might not hold, the unit is kept.
 */
#include "util/dwarf/unit_search.h"

#include <gelf.h>

#include "util/base/cursor.h"
#include "util/base/parallel.h"
#include "util/base/text.h"
#include "util/dwarf/scopes.h"

enum {
	BLOCK_SIZE = 64,
	LEB128_MORE = 0x80 /* is set in all bytes of a number but its last */
};

struct byte_span {
	const u8 *start;
	size_t size;
};

/* As libdw sees it, unpacked. Empty for a module, whose offsets depend on relocations. */
static struct byte_span section_bytes(Dwarf *dwarf, const char *name)
{
	Elf *elf = dwarf_getelf(dwarf);
	GElf_Ehdr file;
	GElf_Shdr header;
	size_t names;

	if (!gelf_getehdr(elf, &file) || file.e_type == ET_REL || elf_getshdrstrndx(elf, &names))
		return (struct byte_span){ 0 };
	for (Elf_Scn *at = elf_nextscn(elf, NULL); at; at = elf_nextscn(elf, at)) {
		if (!gelf_getshdr(at, &header) ||
		    strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name))
			continue;

		const Elf_Data *data = elf_getdata(at, NULL);

		if (data && data->d_buf)
			return (struct byte_span){ data->d_buf, data->d_size };
	}
	return (struct byte_span){ 0 };
}

/* The 32-bit words to search for. A zeroed set is empty. */
struct word_set {
	u32_vec words;
	bool *has_pair; /* for any two bytes, whether they are a word's first two or middle two */
};

static void word_set_free(struct word_set *set)
{
	vec_free(&set->words);
	free(set->has_pair);
}

static u32 word_at(const void *bytes)
{
	u32 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static void add_word(struct word_set *set, u32 word)
{
	if (!set->has_pair)
		set->has_pair = xcalloc(UINT16_MAX + 1, sizeof(bool));
	set->has_pair[(u16)word] = true;
	set->has_pair[(u16)(word >> 8)] = true;
	vec_push(&set->words, word);
}

/*
 * Appends every offset at which some bytes are stored. That may be in the middle of a string, since
 * linkers store "read" as the tail of "vfs_read".
 */
static void find_text(struct byte_span strings, const char *text, size_t size, u32_vec *offsets)
{
	for (size_t from = 0; from < strings.size;) {
		const u8 *at = memmem(strings.start + from, strings.size - from, text, size);

		if (!at)
			break;
		vec_push(offsets, at - strings.start);
		from = vec_last(offsets) + 1ULL;
	}
}

/* Wherever a word lies, its first two bytes or its middle two are at an even offset. */
static inline bool block_may_have_word(const struct word_set *set, const u8 *block)
{
	bool found = false;

#pragma GCC unroll 64
	for (size_t i = 0; i <= BLOCK_SIZE; i += sizeof(u16))
		found |= set->has_pair[(u16)word_at(block + i)];
	return found;
}

/* Appends each offset in the bytes at which there is a word of the set. */
static void find_words(const struct word_set *set, struct byte_span bytes, u32_vec *matches)
{
	if (!set->words.len)
		return;
	for (size_t block = 0; block < bytes.size; block += BLOCK_SIZE) {
		size_t end = block + BLOCK_SIZE;

		if (end + sizeof(u32) <= bytes.size &&
		    !block_may_have_word(set, bytes.start + block))
			continue;
		for (size_t i = block; i < end && i + sizeof(u32) <= bytes.size; i++) {
			u32 word = word_at(bytes.start + i);

			if (set->has_pair[(u16)word] && vec_contains(&set->words, word))
				vec_push(matches, i);
		}
	}
}

struct raw_unit {
	Dwarf_Off root;           /* the offset of its first entry */
	struct byte_span entries; /* empty if they cannot be searched */
	bool searched;
	bool is_c;       /* not C++ */
	u32_vec matches; /* offsets in `entries` */
};

struct name_search {
	VEC(struct raw_unit) units;
	struct word_set words;
	struct byte_span strings;
};

static void list_units(Dwarf *dwarf, struct name_search *search)
{
	struct byte_span info = section_bytes(dwarf, ".debug_info");
	Dwarf_Off at = 0, next;
	Dwarf_Half version;
	size_t header_size;

	while (!dwarf_next_unit(dwarf, at, &next, &header_size, &version, NULL, NULL, NULL, NULL,
				NULL)) {
		struct raw_unit unit = { .root = at + header_size };

		/* Before version 4, a name need not be the first attribute of its entry. */
		if (version >= 4 && unit.root < next && next <= info.size)
			unit.entries =
				(struct byte_span){ info.start + unit.root, next - unit.root };
		vec_push(&search->units, unit);
		at = next;
	}
}

/* dwz moves what units share to partial units, which come first, or to another file. */
static bool units_share_entries(Dwarf *dwarf, const struct raw_unit *first)
{
	Dwarf_Die root;

	return section_bytes(dwarf, ".gnu_debugaltlink").size ||
	       !dwarf_offdie(dwarf, first->root, &root) || dwarf_tag(&root) == DW_TAG_partial_unit;
}

static void choose_words(struct name_search *search, const char *name, bool templates)
{
	AUTO_FREE char *instance = xasprintf("%s<", name);
	AUTO_VEC u32_vec offsets = { 0 };

	find_text(search->strings, name, strlen(name) + 1, &offsets);
	if (templates)
		find_text(search->strings, instance, strlen(instance), &offsets);
	vec_foreach(offset, &offsets)
		add_word(&search->words, *offset);
	/* An entry may also hold the name itself, so its first four bytes are a word too. */
	add_word(&search->words, word_at(name));
	add_word(&search->words, word_at(instance));
}

/*
 * Only GCC's units are searched, and not those of link-time optimization ("GNU GIMPLE"), since they
 * are known to hold the name of all that they define or inline. This runs in workers, so it cannot
 * use libdw. An entry is a LEB128 code and then attributes; GCC puts a unit's producer first.
 */
static void search_unit(void *context, size_t index)
{
	const struct name_search *search = context;
	struct raw_unit *unit = &search->units.items[index];
	struct cursor in = cursor_over(unit->entries.start, unit->entries.size);

	while (cursor_u8(&in) & LEB128_MORE)
		continue;

	size_t offset = cursor_u32(&in);

	if (in.overrun || offset + sizeof("GNU C++") > search->strings.size)
		return;

	const char *producer = (const char *)search->strings.start + offset;

	unit->searched = starts_with(producer, "GNU C");
	unit->is_c = !starts_with(producer, "GNU C++");
	if (unit->searched)
		find_words(&search->words, unit->entries, &unit->matches);
}

/* GCC puts a name first, so its entry starts one or two bytes before it: the size of the code. */
static bool has_matching_entry(Dwarf *dwarf, const struct raw_unit *unit, int tag)
{
	/* In C++ a definition takes its name from a declaration. An extern variable needs none. */
	bool declaration_counts = !unit->is_c || tag == DW_TAG_variable;

	vec_foreach(match, &unit->matches) {
		bool may_be_long = *match >= 2 && unit->entries.start[*match - 2] & LEB128_MORE;
		u32 longest = may_be_long ? 2 : MIN(1, *match);
		Dwarf_Die die;

		for (u32 size = 1; size <= longest; size++)
			if (dwarf_offdie(dwarf, unit->root + *match - size, &die) &&
			    dwarf_tag(&die) == tag &&
			    (declaration_counts || !die_is_declaration(&die)))
				return true;
	}
	return false;
}

void units_with_name(Dwarf *dwarf, int tag, const char *name, bool templates, die_vec *units)
{
	struct name_search search = { .strings = section_bytes(dwarf, ".debug_str") };
	bool fills_a_word = strlen(name) + 1 >= sizeof(u32);

	list_units(dwarf, &search);
	if (fills_a_word && search.units.len && !units_share_entries(dwarf, search.units.items)) {
		choose_words(&search, name, templates);
		parallel_for(search.units.len, search_unit, &search);
	}
	vec_foreach(unit, &search.units) {
		bool ruled_out = unit->searched && !has_matching_entry(dwarf, unit, tag);
		Dwarf_Die root;

		if (!ruled_out && dwarf_offdie(dwarf, unit->root, &root))
			vec_push(units, unit_contents(&root));
		vec_free(&unit->matches);
	}
	vec_free(&search.units);
	word_set_free(&search.words);
}

/* The header of a unit's line table, which lists its files; empty if it is 64-bit or damaged. */
static struct byte_span line_table_header(struct byte_span lines, Dwarf_Die *unit)
{
	struct cursor in = cursor_over(lines.start, lines.size);

	cursor_take(&in, die_number(unit, DW_AT_stmt_list, lines.size));

	bool is_64_bit = cursor_u32(&in) == UINT32_MAX;
	u16 version = cursor_u16(&in);

	if (version >= 5)
		cursor_u16(&in); /* the sizes of an address and a segment */

	size_t size = cursor_u32(&in);
	const u8 *start = cursor_take(&in, size);

	if (is_64_bit || in.overrun)
		return (struct byte_span){ 0 };
	return (struct byte_span){ start, size };
}

/* A header holds either the paths themselves, or their offsets in .debug_line_str. */
static bool may_list_file(struct byte_span header, const char *base, const struct word_set *offsets)
{
	AUTO_VEC u32_vec matches = { 0 };

	if (!header.size)
		return true;
	find_words(offsets, header, &matches);
	return matches.len || memmem(header.start, header.size, base, strlen(base) + 1);
}

void units_with_file(Dwarf *dwarf, const char *file, die_vec *units)
{
	struct byte_span lines = section_bytes(dwarf, ".debug_line");
	struct byte_span paths = section_bytes(dwarf, ".debug_line_str");
	AUTO(word_set_free) struct word_set offsets = { 0 };
	AUTO_VEC u32_vec bases = { 0 };
	const char *base = path_base(file);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	/* A path that ends in the base name may start at any byte of the string before it. */
	if (paths.start)
		find_text(paths, base, strlen(base) + 1, &bases);
	vec_foreach(found, &bases) {
		add_word(&offsets, *found);
		for (u32 start = *found; start && paths.start[start - 1]; start--)
			add_word(&offsets, start - 1);
	}
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL))
		if (root.addr && may_list_file(line_table_header(lines, &root), base, &offsets))
			vec_push(units, unit_contents(&root));
}
