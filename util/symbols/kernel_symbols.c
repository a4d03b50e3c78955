#include "util/symbols/kernel_symbols.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/cache.h"
#include "util/binary/kernel.h"
#include "util/binary/locate.h"
#include "util/format/feature.h"

#define HIDDEN "its addresses are hidden; read it as root, or lower kernel.kptr_restrict"
#define NO_SYMBOLS "it has no lines of the form 'ADDRESS TYPE NAME'"
#define MODULE_ABSENT "it does not list this module"
#define MODULE_MOVED "it has the module at another address"

enum {
	LAST_SYMBOL_SIZE = 4096,
	LONGEST_SYMBOL = 1 << 20,
	SMALLEST_PAGE = 4096,
	LARGEST_MODULE_PLT = 256 << 10
};

static struct symbol symbol_from(const struct kallsyms_line *line)
{
	const char *name = line->name;
	struct symbol symbol = { line->address, name, LONGEST_SYMBOL,
				 isupper((u8)line->type) ? RANK_GLOBAL : RANK_LOCAL };

	if ((line->type | ' ') != 't' && (line->type | ' ') != 'w')
		symbol.name = NULL;
	if (*name != '_' || !strstr(name, "text"))
		return symbol;
	/* The linker marks out sections with symbols that are no functions. */
	if (!strcmp(name, "_etext") || !strcmp(name, "_einittext") || ends_with(name, "_text_end"))
		symbol.name = NULL;
	else if (ends_with(name, "text") || ends_with(name, "_text_start"))
		symbol.rank = RANK_MARKER;
	return symbol;
}

/* Adds the kernel's symbols, less `base` or the address of its anchor. Says why not. */
static const char *parse_kernel(struct binary *binary, char *text, u64 base, struct symtab *symtab)
{
	const char *anchor = binary->key.anchor;
	struct kallsyms_line line;
	u64 highest = 0;

	while (kallsyms_next(&text, &line)) {
		if (line.module)
			continue;
		if (anchor && !strcmp(line.name, anchor)) {
			base = line.address;
			anchor = NULL;
		}
		if (*line.name != '$')
			vec_push(&symtab->symbols, symbol_from(&line));
		highest = MAX(highest, line.address);
	}
	if (!symtab->symbols.len)
		return NO_SYMBOLS;
	if (!highest)
		return HIDDEN;
	if (anchor)
		return arena_printf(&binary->arena, "it lacks the symbol %s", anchor);
	vec_foreach(symbol, &symtab->symbols) {
		symbol->size = symbol->start == highest ? LAST_SYMBOL_SIZE : symbol->size;
		symbol->start -= base;
	}
	return NULL;
}

/* How far into a module its first function may be. On arm64 a table of stubs precedes it. */
static u64 first_function_limit(const struct binary *binary)
{
	const struct header *header = binary->set->header;
	const char *machine = header ? feature_text(header, FEATURE_ARCH) : "";
	const struct arch *arch = *machine ? arch_by_uname(machine) : arch_host();

	return arch == &arch_arm64 ? LARGEST_MODULE_PLT : SMALLEST_PAGE;
}

/* Adds the symbols of a module that should start at `base`, by offset. Says why not. */
static const char *parse_module(struct binary *binary, char *text, u64 base, struct symtab *symtab)
{
	AUTO_FREE char *module = module_name(binary->key.path);
	AUTO_VEC u64_vec others = { 0 }; /* the offsets of other modules' symbols, and BPF's */
	u64 first = ~0ULL, last = 0, end = ~0ULL, highest = 0;
	struct kallsyms_line line;
	size_t lines = 0;

	for (; kallsyms_next(&text, &line); lines++) {
		highest = MAX(highest, line.address);
		line.address -= base;
		if (!line.module || *line.name == '$')
			continue;
		if (strcmp(line.module, module)) {
			vec_push(&others, line.address);
			continue;
		}
		vec_push(&symtab->symbols, symbol_from(&line));
		if (vec_last(&symtab->symbols).name) {
			first = MIN(first, line.address);
			last = MAX(last, line.address);
		}
	}
	if (!lines)
		return NO_SYMBOLS;
	/* In the cache, a module's only function is at 0. */
	if (!highest && lines > 1)
		return HIDDEN;
	if (!symtab->symbols.len)
		return MODULE_ABSENT;

	bool is_elsewhere = first >= first_function_limit(binary);

	vec_foreach(other, &others) {
		is_elsewhere |= *other < first;
		if (*other > last)
			end = MIN(end, *other);
	}
	/* Since Linux 6.4 other code may follow the last function, which must end there. */
	vec_push(&symtab->symbols, (struct symbol){ .start = end });
	return is_elsewhere ? MODULE_MOVED : NULL;
}

/* Fills `symtab` from the text of `path`, or says why not. Frees the error from reading it. */
static const char *load_text(struct binary *binary, const char *path, struct error *unread,
			     u64 base, struct symtab *symtab, struct buffer *text)
{
	const char *verdict;

	if (unread)
		verdict = arena_intern(&binary->arena,
				       unread->code ? strerror(unread->code) : unread->message);
	else if (binary->key.kind == BINARY_MODULE)
		verdict = parse_module(binary, buffer_text(text), base, symtab);
	else
		verdict = parse_kernel(binary, buffer_text(text), base, symtab);
	error_free(unread);
	search_note(binary, path, verdict);
	if (verdict)
		symtab->symbols.len = text->len = 0;
	return verdict;
}

static const char *load_file(struct binary *binary, const char *path, u64 base,
			     struct symtab *symtab, struct buffer *text)
{
	return load_text(binary, path, file_read(path, text), base, symtab, text);
}

/* Right names from elsewhere should not hide that the file the user chose is of no use. */
static void warn_of_copy(const char *path, const char *original, const char *verdict)
{
	log_warning_once(error_hint(
		error_new("not using %s: %s", path, verdict),
		"Make the copy on the recorded machine, with: sudo cat %s >FILE", original));
}

void kernel_check_module_list(const char *path)
{
	AUTO_FREE char *text = file_text("%s", path);
	struct loaded_module module;

	/* An empty list is that of a kernel without modules. */
	if (!text)
		warn_of_copy(path, "/proc/modules", "it is not a readable, regular file");
	else if (*text && !modules_next(&(char *){ text }, &module))
		warn_of_copy(path, "/proc/modules", "it gives no module's address");
}

bool kernel_load_named_symbols(struct binary *binary, struct symtab *symtab, struct buffer *text)
{
	const struct search_options *options = &binary->set->options;
	struct kernel_files files = kernel_files_of(options, binary->key.machine, &binary->arena);
	const char *named = files.root ? NULL : files.kallsyms;

	if (binary->key.machine == HOST_PID)
		named = options->kallsyms;
	if (!named)
		return false;

	const char *verdict = load_file(binary, named, binary->key.base, symtab, text);

	/* A good copy from another boot has the modules elsewhere, or lacks them. */
	if (verdict && strcmp(verdict, MODULE_ABSENT) && strcmp(verdict, MODULE_MOVED))
		warn_of_copy(named, "/proc/kallsyms", verdict);
	return !verdict;
}

static bool is_from_this_boot(const struct binary *binary)
{
	return !binary->set->header || (binaries_from_this_kernel(binary->set) &&
					binary->key.mapped_at >= clock_booted_at());
}

/* Why the kernel that `files` describe is not the recorded one; NULL if it is. */
static const char *check_running(struct binary *binary, const struct kernel_files *files,
				 const char *module)
{
	struct build_id running = kernel_build_id(files->root, module);

	if (binary->key.machine == HOST_PID && !module && !binary->key.base &&
	    !is_from_this_boot(binary))
		return "the recording is from another boot, and kernel.kptr_restrict hid where its kernel was";
	if (running.size && binary->key.id.size)
		return build_id_equal(&running, &binary->key.id)
			       ? NULL
			       : arena_printf(&binary->arena, "it is of build id %s",
					      build_id_hex(&running).text);
	if (binary->key.machine != HOST_PID)
		return NULL;
	if (!binaries_from_this_kernel(binary->set))
		return "the recording is from another kernel";

	u64 address;

	kernel_anchor(files->kallsyms, &address);
	return module || !binary->key.base || address == binary->key.base
		       ? NULL
		       : "the machine has restarted, and there is no build id to check";
}

struct module_place {
	u64 start;     /* 0 if it is not loaded, or addresses are hidden */
	u64 list_hash; /* changes when any module comes or goes */
};

static struct module_place find_running(const struct kernel_files *files, const char *name)
{
	AUTO_FREE char *text = file_text("%s", files->modules);
	struct module_place place = { 0, hash_bytes(files->modules, strlen(files->modules), 0) };
	struct loaded_module module;

	for (char *rest = text; rest && modules_next(&rest, &module);) {
		place.list_hash =
			hash_bytes(module.name, strlen(module.name),
				   hash_u64(place.list_hash + module.start) + module.size);
		if (!strcmp(module.name, name))
			place.start = module.start;
	}
	return place;
}

/*
 * Appends the lines of kallsyms that name a module. The kernel takes 50 ms to list all its
 * symbols, so those lines are kept for the next module, for as long as the same ones are loaded.
 */
static struct error *read_module_lines(const char *path, u64 list_hash, struct buffer *out)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct buffer lines;
	static u64 lines_hash;
	struct error *err = NULL;

	pthread_mutex_lock(&lock);
	if (!lines.len || lines_hash != list_hash) {
		AUTO_VEC struct buffer all = { 0 };

		err = file_read(path, &all);
		lines.len = 0;
		lines_hash = list_hash;
		for (char *rest = buffer_text(&all); *rest;) {
			const char *line = kernel_next_line(&rest);

			if (strchr(line, '['))
				buffer_printf(&lines, "%s\n", line);
		}
	}
	buffer_add(out, lines.items, lines.len);
	pthread_mutex_unlock(&lock);
	return err;
}

static bool try_running(struct binary *binary, struct symtab *symtab, struct buffer *text)
{
	struct kernel_files files =
		kernel_files_of(&binary->set->options, binary->key.machine, &binary->arena);
	AUTO_FREE char *module =
		binary->key.kind == BINARY_MODULE ? module_name(binary->key.path) : NULL;

	if (!files.root)
		return false;

	const char *verdict = check_running(binary, &files, module);

	if (verdict) {
		search_note(binary, files.kallsyms, verdict);
		return false;
	}

	struct module_place place =
		module ? find_running(&files, module) : (struct module_place){ 0 };
	struct error *unread = place.start
				       ? read_module_lines(files.kallsyms, place.list_hash, text)
				       : file_read(files.kallsyms, text);

	return !load_text(binary, files.kallsyms, unread, place.start, symtab, text);
}

/* Right names from elsewhere should not hide that the file the user chose is wrong. */
static void warn_of_vmlinux(struct binary *binary)
{
	const char *vmlinux = binary->set->options.vmlinux;

	if (!vmlinux || binary->key.kind != BINARY_KERNEL || binary->key.machine != HOST_PID)
		return;
	vec_foreach(attempt, &search_of(binary)->attempts)
		if (attempt->verdict && !strcmp(attempt->path, vmlinux))
			log_warning(error_hint(
				error_new("not using %s: %s", vmlinux, attempt->verdict),
				"The recorded kernel has build id %s, and its names come from kallsyms.",
				build_id_hex(&binary->key.id).text));
}

bool kernel_load_symbols(struct binary *binary, struct symtab *symtab, struct buffer *text)
{
	const char *cache = binary->set->options.cache;
	AUTO_FREE char *cached = cache_path(cache, &binary->key.id, CACHE_KALLSYMS);
	/* Without an anchor, a copy from another boot cannot be moved to where the kernel was. */
	bool movable = binary->key.anchor || binary->key.kind == BINARY_MODULE;

	if (!(movable && cache_has(cache, &binary->key.id, CACHE_KALLSYMS) &&
	      !load_file(binary, cached, 0, symtab, text)) &&
	    !try_running(binary, symtab, text))
		return false;
	warn_of_vmlinux(binary);
	return true;
}

/* A module's symbols in kallsyms form, with offsets for addresses. */
static void extract_module(struct binary *binary, struct buffer *out)
{
	AUTO_FREE char *module = module_name(binary->key.path);
	AUTO(symtab_free) struct symtab symtab = { 0 };
	AUTO_VEC struct buffer text = { 0 };

	try_running(binary, &symtab, &text);
	vec_foreach(symbol, &symtab.symbols)
		buffer_printf(out, "%016llx %c %s\t[%s]\n", symbol->start,
			      !symbol->name                 ? 'd'
			      : symbol->rank == RANK_GLOBAL ? 'T'
							    : 't',
			      symbol->name ?: "data", module);
}

struct error *kernel_keep_symbols(struct binary *binary)
{
	const struct binary_key *key = &binary->key;
	const char *cache = binary->set->options.cache;
	struct kernel_files files =
		kernel_files_of(&binary->set->options, key->machine, &binary->arena);
	AUTO_FREE char *cached = cache_path(cache, &key->id, CACHE_KALLSYMS);
	AUTO_VEC struct buffer text = { 0 };
	u64 cached_anchor = 0;

	if (!files.root || !key->base)
		return NULL;
	if (key->kind == BINARY_MODULE && !cache_has(cache, &key->id, CACHE_KALLSYMS))
		extract_module(binary, &text);
	if (key->kind == BINARY_KERNEL && kernel_anchor(cached, &cached_anchor) && !cached_anchor &&
	    !check_running(binary, &files, NULL))
		TRY(file_read(files.kallsyms, &text));
	return text.len ? cache_store(cache, &(struct cache_entry){ key->id, key->path },
				      CACHE_KALLSYMS, text.items, text.len)
			: NULL;
}
