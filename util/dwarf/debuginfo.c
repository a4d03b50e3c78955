#include "util/dwarf/debuginfo.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/address.h"
#include "util/binary/locate.h"
#include "util/dwarf/lines.h"
#include "util/dwarf/qualify.h"
#include "util/dwarf/scopes.h"
#include "util/dwarf/sections.h"
#include "util/dwarf/source_path.h"

#define FIRST_LIBDW_WITH_DWP "0.191"

struct debuginfo {
	struct sections *sections;
	struct scope_index
		scopes; /* its `dwarf` may lack lines, and is NULL if it cannot be used */
	bool has_dwp;
	struct binary *supplement;
	const char *trouble;
	struct map strings; /* names and paths made so far, by the address of libdw's original */
	struct qualifier qualifier;
};

static void close_debuginfo(struct binary *binary)
{
	struct debuginfo *debuginfo = TAKE(binary->debuginfo);

	scope_index_free(&debuginfo->scopes);
	sections_free(debuginfo->sections);
	if (debuginfo->supplement)
		binary_free(debuginfo->supplement);
	map_free(&debuginfo->strings);
	qualifier_free(&debuginfo->qualifier);
	free(debuginfo);
}

static struct debuginfo *add_debuginfo(struct binary *binary)
{
	binary->debuginfo = xcalloc(1, sizeof(*binary->debuginfo));
	binary_on_close(binary, close_debuginfo);
	return binary->debuginfo;
}

/* Also warns, since not every command has a summary that would show the trouble. */
static void note_trouble(struct binary *binary, const char *trouble)
{
	if (binary->debuginfo->trouble)
		return;
	binary->debuginfo->trouble = trouble;
	log_warning_once(error_new("%s: %s", binary->key.path, trouble));
}

/* False if it is needed and missing. Left alone, libdw would open it without checking its id. */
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
		add_debuginfo(debuginfo->supplement)->sections = sections_new(shared);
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
		return binary->debuginfo->scopes.dwarf;

	struct debuginfo *debuginfo = add_debuginfo(binary);
	const struct image *image = locate_cheaply(binary, NEED_DWARF);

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
		debuginfo->scopes.dwarf = open_extent(binary, DWARF_SCOPES);
	return debuginfo->scopes.dwarf;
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

static const char *call_name(struct binary *binary, struct inlined_call *call)
{
	if (call->name)
		return call->name;

	/* All calls of a function share a mangled name, or else an origin. */
	const void *key = mangled_name(&call->die) ?: die_origin(&call->die).addr;
	struct map_entry *entry = map_entry(&binary->debuginfo->strings, (uintptr_t)key);

	if (!entry->pointer)
		entry->pointer =
			(void *)qualify(&binary->debuginfo->qualifier, &call->die, &binary->arena);
	call->name = entry->pointer;
	return call->name;
}

/* `file` is libdw's, or NULL. */
static struct source_frame frame_at(struct binary *binary, struct compiled_unit *unit,
				    const char *file, u32 line)
{
	if (!file)
		return (struct source_frame){ .line = line };

	struct map_entry *entry = map_entry(&binary->debuginfo->strings, (uintptr_t)file);

	if (!entry->pointer) {
		const char *path = source_path_as_built(&unit->die, file, &binary->arena);

		entry->pointer = (void *)text_intern_safe(&binary->arena, path);
	}
	return (struct source_frame){ .file = entry->pointer, .line = line };
}

/* Lines are unpacked only when asked for, so a unit is found again in the DWARF that has them. */
static bool open_lines(struct binary *binary, struct compiled_unit *unit)
{
	return unit->die_with_lines.addr ||
	       dwarf_offdie(debuginfo_dwarf(binary), dwarf_dieoffset(&unit->die),
			    &unit->die_with_lines);
}

static struct source_frame line_at(struct binary *binary, struct compiled_unit *unit, u64 address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die_with_lines, address);
	int line = 0;

	dwarf_lineno(row, &line);
	return frame_at(binary, unit, dwarf_linesrc(row, NULL, NULL), line);
}

static struct source_frame line_of_call(struct binary *binary, struct compiled_unit *unit,
					struct inlined_call *call)
{
	u64 number = die_number(&call->die, DW_AT_call_file, UINT64_MAX);
	const char *file = unit_file(&unit->die_with_lines, number);

	return frame_at(binary, unit, file, file ? die_number(&call->die, DW_AT_call_line, 0) : 0);
}

/* Appends a frame for each inlined call around an address, and one for their function. */
static void add_frames(struct binary *binary, struct compiled_unit *unit, u64 address,
		       bool with_lines, source_frame_vec *frames)
{
	struct compiled_function *function = scopes_function_at(unit, address);
	struct inlined_call *call = function ? scopes_call_at(function, address) : NULL;
	struct source_frame frame = { 0 };

	if (unit->lacks_split_unit && !debuginfo_trouble(binary))
		note_trouble(binary, why_split_unit_is_missing(binary));
	with_lines = with_lines && open_lines(binary, unit);
	if (with_lines)
		frame = line_at(binary, unit, address);
	for (; call; call = scopes_caller(function, call)) {
		frame.function = call_name(binary, call);
		vec_push(frames, frame);
		frame = with_lines ? line_of_call(binary, unit, call) : (struct source_frame){ 0 };
	}
	vec_push(frames, frame);
}

void debuginfo_frames(struct binary *binary, u64 offset, bool with_lines, source_frame_vec *frames)
{
	struct compiled_unit *unit = NULL;
	u64 address;

	frames->len = 0;
	if (open_dwarf(binary) && binary_address(binary, offset, &address))
		unit = scopes_unit_at(&binary->debuginfo->scopes, address);
	if (unit)
		add_frames(binary, unit, address, with_lines, frames);
	else
		vec_push(frames, (struct source_frame){ 0 });
}
