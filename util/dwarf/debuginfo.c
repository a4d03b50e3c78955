#include "util/dwarf/debuginfo.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include "util/base/log.h"
#include "util/base/ranges.h"
#include "util/base/text.h"
#include "util/binary/address.h"
#include "util/binary/locate.h"
#include "util/dwarf/qualify.h"
#include "util/dwarf/sections.h"

#define FIRST_LIBDW_WITH_DWP "0.191"

enum {
	MAX_NESTING = 512
};

/* A call that was inlined. */
struct scope {
	Dwarf_Die die;
	u32 caller; /* one past the scope that this is inside; 0 if it is right in the function */
	const char *name;
};

struct function_scopes {
	Dwarf_Die die;
	VEC(struct scope) scopes;
	range_vec ranges;
	bool searched;
};

struct unit {
	Dwarf_Die die;
	Dwarf_Die die_with_lines; /* the same entry in the whole DWARF, once lines are asked for */
	VEC(struct function_scopes) functions;
	range_vec ranges;
	u8 searches;
};

struct debuginfo {
	struct sections *sections;
	Dwarf *dwarf; /* its scopes, at least; NULL if it cannot be used */
	bool has_dwp;
	struct binary *supplement;
	const char *trouble;
	u64_vec unit_offsets;
	range_vec unit_ranges;
	bool all_units_indexed;
	struct map units;   /* by offset */
	struct map strings; /* from libdw's to the binary's */
	struct qualifier qualifier;
};

void debuginfo_free(struct debuginfo *debuginfo)
{
	if (!debuginfo)
		return;
	map_foreach(entry, &debuginfo->units) {
		struct unit *unit = entry->pointer;

		vec_foreach(function, &unit->functions) {
			vec_free(&function->scopes);
			vec_free(&function->ranges);
		}
		vec_free(&unit->functions);
		vec_free(&unit->ranges);
	}
	sections_free(debuginfo->sections);
	if (debuginfo->supplement)
		binary_free(debuginfo->supplement);
	vec_free(&debuginfo->unit_offsets);
	vec_free(&debuginfo->unit_ranges);
	map_free(&debuginfo->units);
	map_free(&debuginfo->strings);
	qualifier_free(&debuginfo->qualifier);
	free(debuginfo);
}

/* Also warns, since not every command has a summary that would show the trouble. */
static void note_trouble(struct binary *binary, const char *trouble)
{
	if (binary->debuginfo->trouble)
		return;
	binary->debuginfo->trouble = trouble;
	log_warning_once(error_new("%s: %s", binary->key.path, trouble));
}

/* Left alone, libdw would open the dwz file itself, without checking its id. */
static bool find_supplement(struct binary *binary, const struct image *image, Dwarf *dwarf)
{
	struct debuginfo *debuginfo = binary->debuginfo;
	const char *name;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);

	if (id_size <= 0)
		return !id_size;

	/* A relative name starts from where the debug file was, which a cached copy is not. */
	const char *origin =
		strstr(image->path, "/usr/lib/debug/") ? image->path : binary->key.path;
	AUTO_FREE char *real = realpath(origin, NULL);

	origin = real ?: origin;
	AUTO_FREE char *path = xasprintf(
		"%.*s%s", *name == '/' ? 0 : (int)(path_base(origin) - origin), origin, name);

	debuginfo->supplement =
		binary_new(binary->set, &(struct binary_key){ .machine = binary->key.machine,
							      .path = path,
							      .id = build_id_from(id, id_size) });

	struct image *shared = locate(debuginfo->supplement, NEED_DWARF);

	if (shared)
		debuginfo->supplement->debuginfo =
			NEW(struct debuginfo, .sections = sections_new(shared));
	return shared;
}

/* The DWARF with its dwz file attached; NULL if either is damaged. */
static Dwarf *open_extent(struct binary *binary, enum dwarf_extent extent)
{
	struct debuginfo *debuginfo = binary->debuginfo;
	Dwarf *dwarf = sections_dwarf(debuginfo->sections, extent);

	if (dwarf && debuginfo->supplement) {
		Dwarf *shared = sections_dwarf(debuginfo->supplement->debuginfo->sections, extent);

		if (shared)
			dwarf_setalt(dwarf, shared);
		else
			dwarf = NULL;
	}
	if (!dwarf)
		note_trouble(binary, "its DWARF is damaged");
	return dwarf;
}

static bool libdw_reads_dwp(void)
{
	return strverscmp(dwfl_version(NULL), FIRST_LIBDW_WITH_DWP) >= 0;
}

static Dwarf *open_dwarf(struct binary *binary)
{
	if (binary->debuginfo)
		return binary->debuginfo->dwarf;

	struct debuginfo *debuginfo = binary->debuginfo = xcalloc(1, sizeof(*debuginfo));
	const struct image *image =
		(binary_in_kernel(binary) ? locate_nearby : locate)(binary, NEED_DWARF);

	/* A module's DWARF is not relocated. */
	if (!image || image->header.e_type == ET_REL)
		return NULL;

	const struct image *beside_dwp = locate_beside_dwp(binary);

	debuginfo->has_dwp = beside_dwp;
	debuginfo->sections = beside_dwp && libdw_reads_dwp() ? sections_new_by_path(beside_dwp)
							      : sections_new(image);

	Dwarf *dwarf = sections_dwarf(debuginfo->sections, DWARF_SCOPES);

	if (dwarf && !find_supplement(binary, image, dwarf))
		note_trouble(
			binary,
			"the dwz file that its DWARF refers to is missing, or of another build");
	else
		debuginfo->dwarf = open_extent(binary, DWARF_SCOPES);
	return debuginfo->dwarf;
}

Dwarf *debuginfo_dwarf(struct binary *binary)
{
	return open_dwarf(binary) ? open_extent(binary, DWARF_WHOLE) : NULL;
}

Dwarf_CFI *debuginfo_cfi(struct binary *binary)
{
	return dwarf_getcfi(open_dwarf(binary));
}

struct binary *debuginfo_supplement(struct binary *binary)
{
	return open_dwarf(binary) ? binary->debuginfo->supplement : NULL;
}

const char *debuginfo_trouble(const struct binary *binary)
{
	return binary->debuginfo ? binary->debuginfo->trouble : NULL;
}

/* Linkers point what they discarded at 0, 1, -1 or -2. */
static bool is_linked(u64 start)
{
	return start > 1 && start < -2ULL;
}

static bool add_ranges(range_vec *ranges, Dwarf_Die *die, u32 item)
{
	size_t before = ranges->len;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (is_linked(start))
			ranges_add(ranges, start, end, item);
	return ranges->len > before;
}

static void index_from_aranges(struct debuginfo *debuginfo)
{
	Dwarf_Aranges *aranges;
	size_t count;

	if (dwarf_getaranges(debuginfo->dwarf, &aranges, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &offset) ||
		    !is_linked(start))
			continue;
		ranges_add(&debuginfo->unit_ranges, start, start + size,
			   debuginfo->unit_offsets.len);
		vec_push(&debuginfo->unit_offsets, offset);
	}
	ranges_index(&debuginfo->unit_ranges);
}

/* Slower, but clang writes no .debug_aranges. */
static void index_from_units(struct debuginfo *debuginfo)
{
	Dwarf_Die die;

	debuginfo->unit_ranges.len = debuginfo->unit_offsets.len = 0;
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(debuginfo->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		if (die.addr &&
		    add_ranges(&debuginfo->unit_ranges, &die, debuginfo->unit_offsets.len))
			vec_push(&debuginfo->unit_offsets, dwarf_dieoffset(&die));
	ranges_index(&debuginfo->unit_ranges);
}

static struct unit *unit_at(struct binary *binary, u64 address)
{
	struct debuginfo *debuginfo = binary->debuginfo;

	if (!debuginfo->unit_ranges.len && !debuginfo->all_units_indexed)
		index_from_aranges(debuginfo);
	if (!ranges_find(&debuginfo->unit_ranges, address) &&
	    !EXCHANGE(debuginfo->all_units_indexed, true))
		index_from_units(debuginfo);

	const struct range *range = ranges_find(&debuginfo->unit_ranges, address);

	if (!range)
		return NULL;

	u64 offset = debuginfo->unit_offsets.items[range->item];
	struct map_entry *entry = map_entry(&debuginfo->units, offset);
	struct unit *unit = entry->pointer;

	if (!unit) {
		unit = entry->pointer = arena_alloc(&binary->arena, sizeof(*unit));
		dwarf_offdie(debuginfo->dwarf, offset, &unit->die);
	}
	return unit->die.addr ? unit : NULL;
}

/* Adds the calls inlined below a DIE of a function, in preorder: the innermost has the last. */
static void find_inlined(struct function_scopes *function, Dwarf_Die *parent, u32 caller,
			 unsigned depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine) {
			add_ranges(&function->ranges, &die, function->scopes.len);
			vec_push(&function->scopes, (struct scope){ die, caller });
			find_inlined(function, &die, function->scopes.len, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			find_inlined(function, &die, caller, depth + 1);
		}
	} while (!dwarf_siblingof(&die, &die));
}

/* Few functions are defined inside types or other functions, so only a `thorough` search enters. */
static void find_functions(struct unit *unit, Dwarf_Die *parent, bool thorough, unsigned depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration) &&
		    add_ranges(&unit->ranges, &die, unit->functions.len))
			vec_push(&unit->functions, (struct function_scopes){ die });
		if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    (thorough && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
				  tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
				  tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type)))
			find_functions(unit, &die, thorough, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const char *why_split_unit_is_missing(struct binary *binary)
{
	if (!binary->debuginfo->has_dwp)
		return "its .dwo files are missing, and no .dwp file is beside its DWARF";
	if (libdw_reads_dwp())
		return "its .dwp file is damaged, or of another build";
	return arena_printf(&binary->arena,
			    "its .dwp file needs libdw " FIRST_LIBDW_WITH_DWP
			    " or later, and this is %s",
			    dwfl_version(NULL));
}

static struct function_scopes *function_at(struct binary *binary, struct unit *unit, u64 address)
{
	const struct range *range;

	while (!(range = ranges_find(&unit->ranges, address)) && unit->searches < 2) {
		Dwarf_Die split = { 0 };
		u8 type = 0;

		dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
		if (type == DW_UT_skeleton && !split.addr)
			note_trouble(binary, why_split_unit_is_missing(binary));
		find_functions(unit, type == DW_UT_skeleton && split.addr ? &split : &unit->die,
			       unit->searches++, 0);
		ranges_index(&unit->ranges);
	}

	struct function_scopes *function = range ? &unit->functions.items[range->item] : NULL;

	if (function && !EXCHANGE(function->searched, true)) {
		find_inlined(function, &function->die, 0, 0);
		ranges_index(&function->ranges);
	}
	return function;
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), value);
}

static const char *scope_name(struct binary *binary, struct scope *scope)
{
	if (scope->name)
		return scope->name;

	const char *mangled = mangled_name(&scope->die);
	Dwarf_Attribute link;
	Dwarf_Die origin = scope->die;

	/* All calls of a function share one of these two. */
	dwarf_formref_die(dwarf_attr(&scope->die, DW_AT_abstract_origin, &link), &origin);
	struct map_entry *entry = map_entry(&binary->debuginfo->strings,
					    (uintptr_t)mangled ?: (uintptr_t)origin.addr);

	if (!entry->pointer)
		entry->pointer =
			(void *)qualify(&binary->debuginfo->qualifier, &scope->die, &binary->arena);
	return scope->name = entry->pointer;
}

static const char *full_path(struct binary *binary, struct unit *unit, const char *file)
{
	struct map_entry *entry =
		file ? map_entry(&binary->debuginfo->strings, (uintptr_t)file) : NULL;

	if (entry && !entry->pointer) {
		Dwarf_Attribute attribute;
		const char *directory = *file == '/'
						? NULL
						: dwarf_formstring(dwarf_attr_integrate(
							  &unit->die, DW_AT_comp_dir, &attribute));
		AUTO_FREE char *joined = directory && !starts_with(file, directory)
						 ? xasprintf("%s/%s", directory, file)
						 : NULL;

		entry->pointer = (void *)text_intern_safe(&binary->arena, joined ?: file);
	}
	return entry ? entry->pointer : NULL;
}

static bool open_lines(struct binary *binary, struct unit *unit)
{
	return unit->die_with_lines.addr ||
	       dwarf_offdie(debuginfo_dwarf(binary), dwarf_dieoffset(&unit->die),
			    &unit->die_with_lines);
}

static struct source_frame line_at(struct binary *binary, struct unit *unit, u64 address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die_with_lines, address);
	int line = 0;

	dwarf_lineno(row, &line);
	return (struct source_frame){
		.file = full_path(binary, unit, dwarf_linesrc(row, NULL, NULL)), .line = line
	};
}

static struct source_frame call_site(struct binary *binary, struct unit *unit, struct scope *scope)
{
	Dwarf_Word file, line = 0;
	Dwarf_Files *files;
	size_t count;

	if (!number_attribute(&scope->die, DW_AT_call_file, &file) ||
	    dwarf_getsrcfiles(&unit->die_with_lines, &files, &count))
		return (struct source_frame){ 0 };
	number_attribute(&scope->die, DW_AT_call_line, &line);
	return (struct source_frame){ .file = full_path(binary, unit,
							dwarf_filesrc(files, file, NULL, NULL)),
				      .line = line };
}

void debuginfo_frames(struct binary *binary, u64 offset, bool with_lines, source_frame_vec *frames)
{
	struct source_frame frame = { 0 };
	u64 address;
	Dwarf *dwarf = open_dwarf(binary);
	struct unit *unit =
		dwarf && binary_address(binary, offset, &address) ? unit_at(binary, address) : NULL;
	struct function_scopes *function = unit ? function_at(binary, unit, address) : NULL;
	const struct range *innermost = function ? ranges_find(&function->ranges, address) : NULL;

	frames->len = 0;
	with_lines = with_lines && unit && open_lines(binary, unit);
	if (with_lines)
		frame = line_at(binary, unit, address);
	for (u32 next = innermost ? innermost->item + 1 : 0; next;) {
		struct scope *scope = &function->scopes.items[next - 1];

		next = scope->caller;
		frame.function = scope_name(binary, scope);
		vec_push(frames, frame);
		frame = with_lines ? call_site(binary, unit, scope) : (struct source_frame){ 0 };
	}
	vec_push(frames, frame);
}
