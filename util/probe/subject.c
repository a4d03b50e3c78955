#include "util/probe/subject.h"

#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/debuginfo.h"
#include "util/binary/debuginfod.h"
#include "util/binary/elf_symbols.h"
#include "util/binary/kernel.h"
#include "util/probe/mismatch.h"

enum {
	UNKNOWN_SIZE = 1 << 20
};

void subject_free(struct subject *subject)
{
	dwarf_cfi_end(subject->eh_frame);
	dwfl_end(subject->relocator);
	binaries_free(subject->set);
	symtab_free(&subject->symbols);
	symtab_free(&subject->by_address);
	vec_free(&subject->kallsyms);
	qualifier_free(&subject->qualifier);
	arena_free(&subject->arena);
	free(subject);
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

static struct error *describe_program(struct subject *subject, const char *program,
				      struct binary_key *key)
{
	AUTO_FREE char *path = realpath(find_in_path(&subject->arena, program), NULL);
	AUTO(image_drop) struct image *image = NULL;

	if (!path)
		return error_errno("cannot find %s", program);
	TRY(image_open(path, &image));
	if (!image->has_code || image->header.e_type == ET_REL || image->unpacked.len)
		return error_hint(error_new("%s is not a program or a shared library", path),
				  "Give -x the file that runs; mprof finds its debug file.");
	key->kind = BINARY_FILE;
	key->named_file = key->path = arena_intern(&subject->arena, path);
	subject->name = path_base(key->path);
	subject->user = true;
	return NULL;
}

static struct error *describe_module(struct subject *subject, const struct subject_options *options,
				     struct binary_key *key)
{
	AUTO_FREE char *name = module_name(options->module);
	AUTO(map_free) struct map installed = { 0 };
	bool is_file = strchr(options->module, '/') || strstr(options->module, ".ko");

	if (is_file && access(options->module, R_OK))
		return error_errno("cannot read %s", options->module);
	subject->module = arena_intern(&subject->arena, name);
	subject->name = arena_printf(&subject->arena, "module %s", subject->module);
	key->kind = BINARY_MODULE;
	key->named_file = is_file ? options->module : NULL;
	if (!is_file || options->for_running_kernel) {
		key->id = kernel_build_id("", subject->module);
		key->path = kernel_module_file("", subject->module, &subject->arena, &installed);
	}
	if (!is_file && !key->path && !key->id.size)
		return error_hint(
			error_new("no %s is loaded or installed", subject->name),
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
static struct error *relocate_module(struct subject *subject, const struct image *image)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debuginfo,
						  .section_address = dwfl_offline_section_address };
	Dwarf_Addr bias;

	subject->relocator = dwfl_begin(&callbacks);
	subject->relocated = dwfl_report_offline(subject->relocator, "", image->path, -1);
	if (!subject->relocated || dwfl_report_end(subject->relocator, NULL, NULL))
		return error_new("cannot relocate %s: %s", image->path, dwfl_errmsg(-1));
	subject->dwarf = dwfl_module_getdwarf(subject->relocated, &bias);
	for (int i = 0, count = dwfl_module_getsymtab(subject->relocated); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = dwfl_module_getsym_info(subject->relocated, i, &symbol, &address,
							   NULL, NULL, NULL);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
			vec_push(&subject->symbols.symbols,
				 (struct symbol){ address, name, symbol.st_size, .sized = true,
						  .rank = GELF_ST_BIND(symbol.st_info) == STB_LOCAL
								  ? RANK_LOCAL
								  : RANK_GLOBAL });
	}
	return NULL;
}

static bool is_own(const struct subject *subject, const struct kallsyms_line *line)
{
	return !strcmp(line->module ?: "", subject->module ?: "");
}

static void load_kallsyms(struct subject *subject)
{
	struct kallsyms_line line;
	u64 stand_in = 0;

	error_free(file_read("/proc/kallsyms", &subject->kallsyms));
	for (char *text = buffer_text(&subject->kallsyms); kallsyms_next(&text, &line);) {
		if (!strchr("tTwW", line.type) || !is_own(subject, &line))
			continue;
		if (!strcmp(line.name, SUBJECT_ANCHOR))
			subject->anchor = line.address;
		/* Addresses may be hidden, but a probe needs only the name. */
		stand_in += UNKNOWN_SIZE;
		vec_push(&subject->symbols.symbols,
			 (struct symbol){ line.address ?: stand_in, line.name, UNKNOWN_SIZE });
	}
}

const char *subject_other_owner(struct subject *subject, const char *symbol)
{
	AUTO_VEC struct buffer kallsyms = { 0 };
	struct kallsyms_line line;

	error_free(file_read("/proc/kallsyms", &kallsyms));
	for (char *text = buffer_text(&kallsyms); kallsyms_next(&text, &line);)
		if (!strcmp(line.name, symbol) && !is_own(subject, &line))
			return arena_intern(&subject->arena, line.module ?: "");
	return NULL;
}

static struct error *load(struct subject *subject, bool may_download)
{
	struct binary *binary = subject->binary;
	const struct image *debug = (may_download ? locate : locate_nearby)(binary, NEED_DWARF);
	const struct image *named =
		debug && debug->has_symtab ? debug : locate_nearby(binary, NEED_SYMTAB);
	const struct image *code = subject->code = subject->user ? locate(binary, NEED_CODE) : NULL;

	if (subject->module && debug)
		TRY(relocate_module(subject, debug));
	else if (named || code)
		elf_add_symbols(named ?: code, &subject->symbols);
	else if (binary->id_from_table)
		return error_new("%s has no symbols", binary->key.named_file ?: binary->key.path);
	else
		load_kallsyms(subject);
	if (named && code && named != code)
		elf_add_symbols(code, &subject->symbols);
	if (named && binary->key.kind == BINARY_KERNEL) {
		elf_symbol_value(named, SUBJECT_ANCHOR, &subject->anchor);
		if (elf_symbol_value(named, "__init_begin", &subject->init_start))
			elf_symbol_value(named, "__init_end", &subject->init_end);
	}
	if (debug && !subject->module)
		subject->dwarf = debuginfo_dwarf(binary);
	if (debug && subject->dwarf) {
		subject->image = debug;
		subject->arch = debug->arch;
		subject->eh_frame = code ? dwarf_getcfi_elf(code->elf) : NULL;
	}
	vec_reserve(&subject->by_address.symbols, subject->symbols.symbols.len);
	vec_foreach(symbol, &subject->symbols.symbols)
		vec_push(&subject->by_address.symbols, *symbol);
	symtab_index(&subject->by_address);
	return NULL;
}

struct error *subject_explain_no_dwarf(struct subject *subject)
{
	const struct binary *binary = subject->binary;

	if (debuginfo_trouble(binary))
		return error_new("cannot use the debug information of %s: %s", subject->name,
				 debuginfo_trouble(binary));
	if (!subject->user)
		return mismatch_explain(subject->binary, subject->module);

	struct error *err = error_new("%s has no debug information", binary->key.path);

	vec_foreach(attempt, &binary->search->attempts)
		if (attempt->verdict)
			error_hint(err, "%s: %s", text_intern_safe(&subject->arena, attempt->path),
				   attempt->verdict);
	return error_hint(err, "Build it with -g, or install its debug package%s.",
			  debuginfod_advice());
}

/* A file that the user named is never passed over in silence. */
static struct error *check_named_file(struct subject *subject, const char *path)
{
	AUTO(image_drop) struct image *image = NULL;
	struct binary *binary = subject->binary;

	TRY(image_open(path, &image));
	if ((image->header.e_type == ET_REL) != (subject->module != NULL))
		return error_hint(
			error_new("%s is not a %s", path,
				  subject->module ? "kernel module" : "vmlinux"),
			"Name a vmlinux with -k, a module with -m and a program with -x.");
	if (!binary->key.id.size || build_id_equal(&binary->key.id, &image->id))
		return NULL;

	const struct image *right = locate(binary, NEED_DWARF);

	if (!right)
		return mismatch_explain(binary, subject->module);
	log_warning(error_new("%s is not the build that is running; using %s", path, right->path));
	return NULL;
}

struct error *subject_open(const struct subject_options *options, struct subject **out)
{
	AUTO(subject_drop)
	struct subject *subject = NEW(struct subject, .set = binaries_new(&options->search, NULL),
				      .name = "the kernel");
	struct binary_key key = { BINARY_KERNEL, HOST_PID, KERNEL_NAME,
				  .named_file = options->search.vmlinux };

	if (options->program)
		TRY(describe_program(subject, options->program, &key));
	else if (options->module)
		TRY(describe_module(subject, options, &key));
	else if (!key.named_file || options->for_running_kernel)
		key.id = kernel_build_id("", NULL);
	subject->binary = binaries_intern(subject->set, &key);
	if (key.named_file && !subject->user)
		TRY(check_named_file(subject, key.named_file));
	TRY(load(subject, options->needs_dwarf));
	if (options->needs_dwarf && !subject->dwarf)
		return subject_explain_no_dwarf(subject);
	if (options->needs_dwarf && !subject->arch)
		return error_new("%s is for a processor that mprof does not know", subject->name);
	*out = TAKE(subject);
	return NULL;
}
