#include "util/probe/units.h"

#include "util/base/cursor.h"
#include "util/base/parallel.h"
#include "util/base/text.h"

enum {
	STRIDE = 64,
	MORE_BYTES = 0x80 /* in a LEB128 number */
};

struct bytes {
	const u8 *start;
	size_t size;
};

/* The 32-bit words by which DWARF could refer to a string. */
struct sieve {
	u32_vec words;
	u8 *pairs; /* for any two bytes, whether they start a word or are its middle */
};

static void sieve_free(struct sieve *sieve)
{
	vec_free(&sieve->words);
	free(sieve->pairs);
}

/* libdw has unpacked the section by now. A module's has its relocations still to come. */
static struct bytes section_bytes(const struct probed_binary *probed, const char *name)
{
	Elf_Scn *section =
		probed->module ? NULL : image_section(probed->image, name, &(GElf_Shdr){ 0 });
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? (struct bytes){ data->d_buf, data->d_size }
				   : (struct bytes){ 0 };
}

static u32 word_at(const void *bytes)
{
	u32 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static void sieve_add(struct sieve *sieve, u32 word)
{
	sieve->pairs = sieve->pairs ?: xcalloc(UINT16_MAX + 1, 1);
	sieve->pairs[(u16)word] = sieve->pairs[(u16)(word >> 8)] = true;
	vec_push(&sieve->words, word);
}

/* Linkers store a string as the tail of a longer one, so every such tail counts. */
static void sieve_add_offsets(struct sieve *sieve, struct bytes strings, const char *text,
			      size_t size, bool with_prefixes)
{
	const u8 *end = strings.start + strings.size;

	for (const u8 *at = strings.start; at && (at = memmem(at, end - at, text, size)); at++) {
		const u8 *start = at;

		do
			sieve_add(sieve, start - strings.start);
		while (with_prefixes && start > strings.start && *--start);
	}
}

/* Wherever a word lies, its first two bytes or its middle two are at an even place. */
static inline bool stride_may_hold(const struct sieve *sieve, const u8 *at)
{
	u8 found = 0;

#pragma GCC unroll 64
	for (size_t i = 0; i <= STRIDE; i += sizeof(u16))
		found |= sieve->pairs[(u16)word_at(at + i)];
	return found;
}

/* Appends the offset of each of the sieve's words in the bytes. */
static void sieve_scan(const struct sieve *sieve, struct bytes bytes, u32_vec *hits)
{
	for (size_t at = 0; sieve->words.len && at < bytes.size; at += STRIDE) {
		if (at + STRIDE + sizeof(u32) <= bytes.size &&
		    !stride_may_hold(sieve, bytes.start + at))
			continue;
		for (size_t i = at; i < at + STRIDE && i + sizeof(u32) <= bytes.size; i++) {
			u32 word = word_at(bytes.start + i);

			if (sieve->pairs[(u16)word] && vec_contains(&sieve->words, word))
				vec_push(hits, i);
		}
	}
}

struct candidate {
	Dwarf_Off die;
	struct bytes entries;
	bool sifted, is_c;
	u32_vec hits;
};

struct sifting {
	VEC(struct candidate) candidates;
	struct sieve sieve;
	struct bytes strings;
};

/*
 * GCC's units, unless made by LTO ("GNU GIMPLE"), hold the names of all that they define or
 * inline. The first attribute of a unit is its producer, and of any other entry its name.
 */
static void sift(void *context, size_t index)
{
	const struct sifting *sifting = context;
	struct candidate *unit = &sifting->candidates.items[index];
	struct cursor in = cursor_over(unit->entries.start, unit->entries.size);

	while (cursor_u8(&in) & MORE_BYTES)
		continue;

	size_t offset = cursor_u32(&in);

	if (in.overrun || offset + sizeof("GNU C++") > sifting->strings.size)
		return;

	const char *producer = (const char *)sifting->strings.start + offset;

	unit->sifted = starts_with(producer, "GNU C");
	unit->is_c = !starts_with(producer, "GNU C++");
	if (unit->sifted)
		sieve_scan(&sifting->sieve, unit->entries, &unit->hits);
}

/* The entry starts with a code of one or two bytes. A definition in C++ may have no name itself. */
static bool names_wanted_entry(Dwarf *dwarf, const struct candidate *unit, int tag)
{
	vec_foreach(hit, &unit->hits) {
		u32 longest = *hit >= 2 && unit->entries.start[*hit - 2] & MORE_BYTES ? 2 : 1;
		Dwarf_Die die;

		for (u32 code = 1; code <= MIN(longest, *hit); code++)
			if (dwarf_offdie(dwarf, unit->die + *hit - code, &die) &&
			    dwarf_tag(&die) == tag &&
			    (tag == DW_TAG_variable || !unit->is_c ||
			     !dwarf_hasattr(&die, DW_AT_declaration)))
				return true;
	}
	return false;
}

/* dwz moves what units share to partial units, which come first, or to another file. */
static bool shares_entries(struct probed_binary *probed, Dwarf_Off first)
{
	Dwarf_Die unit;

	return section_bytes(probed, ".gnu_debugaltlink").size ||
	       !dwarf_offdie(probed->dwarf, first, &unit) ||
	       dwarf_tag(&unit) == DW_TAG_partial_unit;
}

static Dwarf_Die split_or_whole(Dwarf_Die *unit)
{
	Dwarf_Die split = { 0 };
	u8 type = 0;

	dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	return type == DW_UT_skeleton && split.addr ? split : *unit;
}

void units_with_name(struct probed_binary *probed, int tag, const char *name, die_vec *units)
{
	struct sifting sifting = { .strings = section_bytes(probed, ".debug_str") };
	struct bytes info = section_bytes(probed, ".debug_info");
	size_t header;
	Dwarf_Half version;

	for (Dwarf_Off at = 0, next; !dwarf_next_unit(probed->dwarf, at, &next, &header, &version,
						      NULL, NULL, NULL, NULL, NULL);
	     at = next) {
		struct candidate unit = { at + header };

		/* Before version 4, a flag may come ahead of a name. */
		if (version >= 4 && unit.die < next && next <= info.size)
			unit.entries = (struct bytes){ info.start + unit.die, next - unit.die };
		vec_push(&sifting.candidates, unit);
	}
	if (strlen(name) + 1 >= sizeof(u32) && sifting.candidates.len &&
	    !shares_entries(probed, sifting.candidates.items[0].die)) {
		AUTO_FREE char *instance = xasprintf("%s<", name);

		sieve_add_offsets(&sifting.sieve, sifting.strings, name, strlen(name) + 1, false);
		if (probed->user)
			sieve_add_offsets(&sifting.sieve, sifting.strings, instance,
					  strlen(instance), false);
		/* The name itself may stand in the entry. */
		sieve_add(&sifting.sieve, word_at(name));
		sieve_add(&sifting.sieve, word_at(instance));
		parallel_for(sifting.candidates.len, sift, &sifting);
	}
	vec_foreach(candidate, &sifting.candidates) {
		Dwarf_Die unit;

		if ((!candidate->sifted || names_wanted_entry(probed->dwarf, candidate, tag)) &&
		    dwarf_offdie(probed->dwarf, candidate->die, &unit))
			vec_push(units, split_or_whole(&unit));
		vec_free(&candidate->hits);
	}
	vec_free(&sifting.candidates);
	sieve_free(&sifting.sieve);
}

/* The part of a unit's line table that lists its files; empty if that is not plain to see. */
static struct bytes file_table(struct bytes lines, Dwarf_Die *unit)
{
	u64 offset = die_number(unit, DW_AT_stmt_list, lines.size);

	if (offset >= lines.size)
		return (struct bytes){ 0 };

	struct cursor in = cursor_over(lines.start + offset, lines.size - offset);
	bool wide = cursor_u32(&in) == UINT32_MAX;

	if (cursor_u16(&in) >= 5)
		cursor_u16(&in); /* the sizes of an address and a segment */

	size_t size = cursor_u32(&in);
	const u8 *start = cursor_take(&in, size);

	return wide || in.overrun ? (struct bytes){ 0 } : (struct bytes){ start, size };
}

void units_with_file(struct probed_binary *probed, const char *file, die_vec *units)
{
	struct bytes lines = section_bytes(probed, ".debug_line");
	AUTO(sieve_free) struct sieve sieve = { 0 };
	const char *base = path_base(file);
	Dwarf_Die unit;

	sieve_add_offsets(&sieve, section_bytes(probed, ".debug_line_str"), base, strlen(base) + 1,
			  true);
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(probed->dwarf, at, &at, NULL, NULL, &unit, NULL);) {
		struct bytes table = unit.addr ? file_table(lines, &unit) : (struct bytes){ 0 };
		AUTO_VEC u32_vec hits = { 0 };

		sieve_scan(&sieve, table, &hits);
		if (unit.addr && (!table.size || hits.len ||
				  memmem(table.start, table.size, base, strlen(base) + 1)))
			vec_push(units, split_or_whole(&unit));
	}
}

bool units_find_address(struct probed_binary *probed, u64 address, Dwarf_Die *unit)
{
	bool found = dwarf_addrdie(probed->dwarf, address, unit);

	/* clang writes no .debug_aranges. */
	for (Dwarf_CU *at = NULL;
	     !found && !dwarf_get_units(probed->dwarf, at, &at, NULL, NULL, unit, NULL);)
		found = unit->addr && dwarf_haspc(unit, address) > 0;
	if (found)
		*unit = split_or_whole(unit);
	return found;
}

static bool find_definition(Dwarf_Die *scope, int tag, const char *name, unsigned depth,
			    Dwarf_Die *found)
{
	die_foreach_child(die, scope) {
		if (dwarf_tag(&die) == tag && die_is_named(&die, name) &&
		    (tag == DW_TAG_variable ? dwarf_hasattr_integrate(&die, DW_AT_external)
					    : !dwarf_hasattr(&die, DW_AT_declaration))) {
			*found = die;
			return true;
		}
		if (dwarf_tag(&die) == DW_TAG_namespace && depth < DIE_MAX_DEPTH &&
		    find_definition(&die, tag, name, depth + 1, found))
			return true;
	}
	return false;
}

bool units_find_definition(struct probed_binary *probed, int tag, const char *name,
			   Dwarf_Die *found)
{
	AUTO_VEC die_vec units = { 0 };

	units_with_name(probed, tag, name, &units);
	vec_foreach(unit, &units)
		if (find_definition(unit, tag, name, 0, found))
			return true;
	return false;
}
