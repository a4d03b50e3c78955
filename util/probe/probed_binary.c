#include "util/probe/probed_binary.h"

#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/debuginfod.h"
#include "util/binary/kernel.h"
#include "util/dwarf/debuginfo.h"
#include "util/dwarf/unit_search.h"
#include "util/symbols/elf_symbols.h"

enum {
	UNKNOWN_SIZE = 1 << 20 /* kallsyms gives none, so allow any likely offset */
};

void probed_binary_free(struct probed_binary *probed)
{
	scope_index_free(&probed->scopes);
	dwarf_cfi_end(probed->eh_frame);
	dwfl_end(probed->relocator);
	binaries_free(probed->set);
	symtab_free(&probed->symbols);
	symtab_free(&probed->by_address);
	vec_free(&probed->kallsyms);
	qualifier_free(&probed->qualifier);
	arena_free(&probed->arena);
	free(probed);
}

static const char *find_in_path(struct arena *arena, const char *program)
{
	if (strchr(program, '/') || !access(program, F_OK))
		return program;
	for (char *rest = arena_printf(arena, "%s", getenv("PATH") ?: ""); rest;) {
		const char *path = arena_printf(arena, "%s/%s", strsep(&rest, ":"), program);

		if (!access(path, X_OK))
			return path;
	}
	return program;
}

static struct error *describe_program(struct probed_binary *probed, const char *program,
				      struct binary_key *key)
{
	AUTO_FREE char *path = realpath(find_in_path(&probed->arena, program), NULL);
	AUTO(image_drop) struct image *image = NULL;

	if (!path)
		return error_errno("cannot find %s", program);
	TRY(image_open(path, &image));
	if (!image->has_code || image->header.e_type == ET_REL || image->unpacked.len)
		return error_hint(error_new("%s is not a program or a shared library", path),
				  "Give -x the file that runs; mprof finds its debug file.");
	key->kind = BINARY_FILE;
	key->named_file = key->path = arena_intern(&probed->arena, path);
	probed->name = path_base(key->path);
	probed->user = true;
	return NULL;
}

static struct error *describe_module(struct probed_binary *probed,
				     const struct probed_binary_options *options,
				     struct binary_key *key)
{
	AUTO_FREE char *name = module_name(options->module);
	AUTO(map_free) struct map installed = { 0 };
	bool is_file = strchr(options->module, '/') || strstr(options->module, ".ko");

	if (is_file && access(options->module, R_OK))
		return error_errno("cannot read %s", options->module);
	probed->module = arena_intern(&probed->arena, name);
	probed->name = arena_printf(&probed->arena, "module %s", probed->module);
	key->kind = BINARY_MODULE;
	key->named_file = is_file ? options->module : NULL;
	if (!is_file || options->for_running_kernel) {
		key->id = kernel_build_id("", probed->module);
		key->path = kernel_module_file("", probed->module, &probed->arena, &installed);
	}
	if (!is_file && !key->path && !key->id.size)
		return error_hint(
			error_new("no %s is loaded or installed", probed->name),
			"Give -m the path of its .ko file, or leave -m out if it is built in.");
	key->path = key->path ?: options->module;
	return NULL;
}

static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			     const char *file, const char *link, GElf_Word checksum, char **path)
{
	return -1;
}

/* libdwfl lays a module's sections out, and applies the relocations of its DWARF. */
static struct error *relocate_module(struct probed_binary *probed, const struct image *image)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debuginfo,
						  .section_address = dwfl_offline_section_address };
	Dwarf_Addr bias;

	probed->relocator = dwfl_begin(&callbacks);
	probed->relocated = dwfl_report_offline(probed->relocator, "", image->path, -1);
	if (!probed->relocated || dwfl_report_end(probed->relocator, NULL, NULL))
		return error_new("cannot relocate %s: %s", image->path, dwfl_errmsg(-1));
	probed->dwarf = dwfl_module_getdwarf(probed->relocated, &bias);
	for (int i = 0, count = dwfl_module_getsymtab(probed->relocated); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = dwfl_module_getsym_info(probed->relocated, i, &symbol, &address,
							   NULL, NULL, NULL);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
			vec_push(&probed->symbols.symbols,
				 (struct symbol){ address, name, symbol.st_size, .sized = true,
						  .rank = GELF_ST_BIND(symbol.st_info) == STB_LOCAL
								  ? RANK_LOCAL
								  : RANK_GLOBAL });
	}
	return NULL;
}

static bool is_own(const struct probed_binary *probed, const struct kallsyms_line *line)
{
	return !strcmp(line->module ?: "", probed->module ?: "");
}

/* The running kernel's, for kallsyms_next(); empty if it cannot be read. */
static char *read_kallsyms(struct buffer *text)
{
	error_free(file_read("/proc/kallsyms", text));
	return buffer_text(text);
}

static void load_kallsyms(struct probed_binary *probed)
{
	struct kallsyms_line line;
	u64 stand_in = 0;

	for (char *text = read_kallsyms(&probed->kallsyms); kallsyms_next(&text, &line);) {
		if (!strchr("tTwW", line.type) || !is_own(probed, &line))
			continue;
		if (!strcmp(line.name, KERNEL_ANCHOR))
			probed->anchor = line.address;
		/* Addresses may be hidden, but a probe needs only the name. */
		stand_in += UNKNOWN_SIZE;
		vec_push(&probed->symbols.symbols,
			 (struct symbol){ line.address ?: stand_in, line.name, UNKNOWN_SIZE });
	}
}

bool probed_binary_find_elsewhere(struct probed_binary *probed, const char *symbol,
				  const char **module)
{
	AUTO_VEC struct buffer kallsyms = { 0 };
	struct kallsyms_line line;

	for (char *text = read_kallsyms(&kallsyms); kallsyms_next(&text, &line);) {
		if (!strcmp(line.name, symbol) && !is_own(probed, &line)) {
			*module = line.module ? arena_intern(&probed->arena, line.module) : NULL;
			return true;
		}
	}
	return false;
}

static bool is_definition(Dwarf_Die *die)
{
	if (dwarf_tag(die) == DW_TAG_variable)
		return dwarf_hasattr_integrate(die, DW_AT_external);
	return !die_is_declaration(die);
}

bool probed_binary_find_definition(struct probed_binary *probed, int tag, const char *name,
				   Dwarf_Die *found)
{
	AUTO_VEC die_vec units = { 0 };
	struct die_walk walk;

	units_with_name(probed->dwarf, tag, name, probed->user, &units);
	vec_foreach(unit, &units) {
		for (Dwarf_Die *die = die_walk_first(&walk, unit); die;
		     die = die_walk_next(&walk)) {
			if (dwarf_tag(die) == tag && die_is_named(die, name) &&
			    is_definition(die)) {
				*found = *die;
				return true;
			}
			walk.enter = dwarf_tag(die) == DW_TAG_namespace;
		}
	}
	return false;
}

/* `debug` is the file with DWARF, or NULL. */
static struct error *load_symbols(struct probed_binary *probed, const struct image *debug)
{
	struct binary *binary = probed->binary;
	const struct image *named =
		debug && debug->has_symtab ? debug : locate_nearby(binary, NEED_SYMTAB);
	const struct image *code = probed->user ? locate(binary, NEED_CODE) : NULL;

	probed->code = code;
	if (probed->module && debug)
		TRY(relocate_module(probed, debug));
	else if (named || code)
		elf_add_symbols(named ?: code, &probed->symbols);
	else if (binary_id_is_learnt(binary))
		return error_new("%s has no symbols", binary->key.named_file ?: binary->key.path);
	else
		load_kallsyms(probed);
	if (named && code && named != code)
		elf_add_symbols(code, &probed->symbols);
	if (named && binary_is_kernel(binary)) {
		elf_symbol_value(named, KERNEL_ANCHOR, &probed->anchor);
		if (elf_symbol_value(named, "__init_begin", &probed->init_start))
			elf_symbol_value(named, "__init_end", &probed->init_end);
	}
	vec_reserve(&probed->by_address.symbols, probed->symbols.symbols.len);
	vec_foreach(symbol, &probed->symbols.symbols)
		vec_push(&probed->by_address.symbols, *symbol);
	symtab_index(&probed->by_address);
	return NULL;
}

static struct error *load(struct probed_binary *probed, bool may_download)
{
	struct binary *binary = probed->binary;
	const struct image *debug =
		may_download ? locate(binary, NEED_DWARF) : locate_nearby(binary, NEED_DWARF);

	TRY(load_symbols(probed, debug));
	if (debug && !probed->module)
		probed->dwarf = debuginfo_dwarf(binary);
	if (debug && probed->dwarf) {
		probed->image = debug;
		probed->arch = debug->arch;
		probed->scopes.dwarf = probed->dwarf;
		probed->eh_frame = probed->code ? dwarf_getcfi_elf(probed->code->elf) : NULL;
	}
	return NULL;
}

struct error *probed_binary_explain_no_dwarf(struct probed_binary *probed)
{
	struct binary *binary = probed->binary;

	if (debuginfo_trouble(binary))
		return error_new("cannot use the debug information of %s: %s", probed->name,
				 debuginfo_trouble(binary));
	if (!probed->user)
		return explain_no_kernel_dwarf(probed->binary, probed->module);

	struct error *err = error_new("%s has no debug information", binary->key.path);

	vec_foreach(attempt, &search_of(binary)->attempts)
		if (attempt_is_rejected(attempt))
			error_hint(err, "%s: %s", text_intern_safe(&probed->arena, attempt->path),
				   attempt_reason(attempt, &probed->arena));
	return error_hint(err, "Build it with -g, or install its debug package%s.",
			  debuginfod_advice());
}

/* A file that the user named is never passed over in silence. */
static struct error *check_named_file(struct probed_binary *probed, const char *path)
{
	AUTO(image_drop) struct image *image = NULL;
	struct binary *binary = probed->binary;

	TRY(image_open(path, &image));
	if ((image->header.e_type == ET_REL) != (probed->module != NULL))
		return error_hint(
			error_new("%s is not a %s", path,
				  probed->module ? "kernel module" : "vmlinux"),
			"Name a vmlinux with -k, a module with -m and a program with -x.");
	if (!binary_id(binary)->size || build_id_equal(binary_id(binary), &image->id))
		return NULL;

	const struct image *right = locate(binary, NEED_DWARF);

	if (!right)
		return explain_no_kernel_dwarf(binary, probed->module);
	log_warning(error_new("%s is not the build that is running; using %s", path, right->path));
	return NULL;
}

struct error *probed_binary_open(const struct probed_binary_options *options,
				 struct probed_binary **out)
{
	AUTO(probed_binary_drop)
	struct probed_binary *probed =
		NEW(struct probed_binary, .set = binaries_new(&options->search, NULL),
		    .name = "the kernel");
	struct binary_key key = { BINARY_KERNEL, HOST_PID, KERNEL_NAME,
				  .named_file = options->search.vmlinux };

	if (options->program)
		TRY(describe_program(probed, options->program, &key));
	else if (options->module)
		TRY(describe_module(probed, options, &key));
	else if (!key.named_file || options->for_running_kernel)
		key.id = kernel_build_id("", NULL);
	probed->binary = binaries_intern(probed->set, &key);
	if (key.named_file && !probed->user)
		TRY(check_named_file(probed, key.named_file));
	TRY(load(probed, options->needs_dwarf));
	if (options->needs_dwarf && !probed->dwarf)
		return probed_binary_explain_no_dwarf(probed);
	if (options->needs_dwarf && !probed->arch)
		return error_new("%s is for a processor that mprof does not know", probed->name);
	*out = TAKE(probed);
	return NULL;
}
