#include "util/symbols/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/cache.h"
#include "util/binary/kernel.h"
#include "util/format/feature.h"

enum {
	LAST_SYMBOL_SIZE = 4096,
	LONGEST_SYMBOL = 1 << 20,
	SMALLEST_PAGE = 4096,
	LARGEST_MODULE_PLT = 256 << 10
};

static struct symbol symbol_from(const struct kallsyms_line *line)
{
	const char *name = line->name;
	char type = line->type | ' '; /* in lower case */
	struct symbol symbol = { line->address, name, LONGEST_SYMBOL,
				 isupper((u8)line->type) ? RANK_GLOBAL : RANK_LOCAL };

	/* Only text and weak symbols are code. The rest still end the symbol before them. */
	if (type != 't' && type != 'w')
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

/* Adds the kernel's symbols, as offsets from its anchor, or from `base` if it has none. */
static enum rejection parse_kernel(struct binary *binary, char *text, u64 base,
				   struct symtab *symtab)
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
		return REJECT_NO_SYMBOLS;
	if (!highest)
		return REJECT_HIDDEN_ADDRESSES;
	if (anchor)
		return REJECT_NO_ANCHOR;
	vec_foreach(symbol, &symtab->symbols) {
		if (symbol->start == highest)
			symbol->size = LAST_SYMBOL_SIZE;
		symbol->start -= base;
	}
	return NOT_REJECTED;
}

/* How far into a module its first function may be. On arm64 a table of stubs precedes it. */
static u64 first_function_limit(const struct binary *binary)
{
	const struct header *header = binary->set->header;
	const char *machine = header ? feature_text(header, FEATURE_ARCH) : "";
	const struct arch *arch = *machine ? arch_by_uname(machine) : arch_host();

	return arch == &arch_arm64 ? LARGEST_MODULE_PLT : SMALLEST_PAGE;
}

/* Adds the symbols of a module that should start at `base`, by offset. */
static enum rejection parse_module(struct binary *binary, char *text, u64 base,
				   struct symtab *symtab)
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
		return REJECT_NO_SYMBOLS;
	/* In the cache, a module's only function is at 0. */
	if (!highest && lines > 1)
		return REJECT_HIDDEN_ADDRESSES;
	if (!symtab->symbols.len)
		return REJECT_MODULE_ABSENT;

	bool is_elsewhere = first >= first_function_limit(binary);

	vec_foreach(other, &others) {
		is_elsewhere |= *other < first;
		if (*other > last)
			end = MIN(end, *other);
	}
	/* Since Linux 6.4 other code may follow the last function, which must end there. */
	vec_push(&symtab->symbols, (struct symbol){ .start = end });
	return is_elsewhere ? REJECT_MODULE_MOVED : NOT_REJECTED;
}

/* Fills `symtab` from the text of `path`, and notes the attempt. Frees the error from reading it.
 */
static bool load_text(struct binary *binary, const char *path, struct error *unread, u64 base,
		      struct symtab *symtab, struct buffer *text)
{
	struct attempt attempt = { path };

	if (unread) {
		attempt.rejection = REJECT_UNREADABLE;
		attempt.detail = unread->code ? strerror(unread->code) : unread->message;
	} else if (binary_is_module(binary)) {
		attempt.rejection = parse_module(binary, buffer_text(text), base, symtab);
	} else {
		attempt.rejection = parse_kernel(binary, buffer_text(text), base, symtab);
		attempt.detail = binary->key.anchor;
	}
	search_note(binary, attempt);
	error_free(unread);
	if (attempt_is_rejected(&attempt))
		symtab->symbols.len = text->len = 0;
	return !attempt_is_rejected(&attempt);
}

static bool load_file(struct binary *binary, const char *path, u64 base, struct symtab *symtab,
		      struct buffer *text)
{
	return load_text(binary, path, file_read(path, text), base, symtab, text);
}

/* Right names from elsewhere should not hide that the file the user chose is of no use. */
static void warn_of_copy(const char *path, const char *original, const char *reason)
{
	log_warning_once(error_hint(
		error_new("not using %s: %s", path, reason),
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

bool kallsyms_load_named(struct binary *binary, struct symtab *symtab, struct buffer *text)
{
	const struct search_options *options = &binary->set->options;
	struct kernel_files files = kernel_files_of(options, binary->key.machine, &binary->arena);
	const char *named = files.root ? NULL : files.kallsyms;

	if (!binary_in_guest(binary))
		named = options->kallsyms;
	if (!named)
		return false;

	if (load_file(binary, named, binary->key.base, symtab, text))
		return true;

	const struct attempt *attempt = &vec_last(&search_of(binary)->attempts);

	/* A good copy from another boot has the modules elsewhere, or lacks them. */
	if (attempt->rejection != REJECT_MODULE_ABSENT && attempt->rejection != REJECT_MODULE_MOVED)
		warn_of_copy(named, "/proc/kallsyms", attempt_reason(attempt, &binary->arena));
	return false;
}

static bool is_from_this_boot(const struct binary *binary)
{
	return !binary->set->header || (binaries_from_this_kernel(binary->set) &&
					binary->known.mapped_at >= clock_booted_at());
}

/* Checks that the kernel that `files` describe, whose id is `running`, is the recorded one. */
static enum rejection check_running(struct binary *binary, const struct kernel_files *files,
				    const struct build_id *running)
{
	bool is_host_kernel = binary_is_kernel(binary) && !binary_in_guest(binary);
	u64 base = binary->key.base, running_base;

	if (is_host_kernel && !base && !is_from_this_boot(binary))
		return REJECT_OTHER_BOOT_HIDDEN;
	if (running->size && binary_id(binary)->size)
		return build_id_equal(running, binary_id(binary)) ? NOT_REJECTED
								  : REJECT_OTHER_RUNNING_ID;
	if (!binary_in_guest(binary) && !binaries_from_this_kernel(binary->set))
		return REJECT_OTHER_KERNEL;
	if (!is_host_kernel || !base)
		return NOT_REJECTED;
	kernel_anchor(files->kallsyms, &running_base);
	return running_base == base ? NOT_REJECTED : REJECT_OTHER_BOOT;
}

struct module_place {
	u64 start;     /* 0 if it is not loaded, or addresses are hidden */
	u64 list_hash; /* changes when any module comes or goes */
};

static struct module_place find_running(const struct kernel_files *files, const char *name)
{
	AUTO_FREE char *text = file_text("%s", files->modules);
	struct module_place place = { 0, hash_text(files->modules, 0) };
	struct loaded_module module;

	for (char *rest = text; rest && modules_next(&rest, &module);) {
		place.list_hash = hash_text(module.name,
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
	AUTO_FREE char *module = binary_is_module(binary) ? module_name(binary->key.path) : NULL;

	if (!files.root)
		return false;

	struct attempt attempt = { files.kallsyms, .id = kernel_build_id(files.root, module) };

	attempt.rejection = check_running(binary, &files, &attempt.id);
	if (attempt_is_rejected(&attempt)) {
		search_note(binary, attempt);
		return false;
	}

	struct module_place place =
		module ? find_running(&files, module) : (struct module_place){ 0 };
	struct error *unread = place.start
				       ? read_module_lines(files.kallsyms, place.list_hash, text)
				       : file_read(files.kallsyms, text);

	return load_text(binary, files.kallsyms, unread, place.start, symtab, text);
}

/* Right names from elsewhere should not hide that the file the user chose is wrong. */
static void warn_of_vmlinux(struct binary *binary)
{
	const char *vmlinux = binary->set->options.vmlinux;

	if (!vmlinux || !binary_is_kernel(binary) || binary_in_guest(binary))
		return;
	vec_foreach(attempt, &search_of(binary)->attempts)
		if (attempt_is_rejected(attempt) && !strcmp(attempt->path, vmlinux))
			log_warning(error_hint(
				error_new("not using %s: %s", vmlinux,
					  attempt_reason(attempt, &binary->arena)),
				"The recorded kernel has build id %s, and its names come from kallsyms.",
				build_id_hex(binary_id(binary)).text));
}

static bool try_cached(struct binary *binary, struct symtab *symtab, struct buffer *text)
{
	const char *cache = binary->set->options.cache;
	AUTO_FREE char *cached = cache_path(cache, binary_id(binary), CACHE_KALLSYMS);
	/* Without an anchor, a copy from another boot cannot be moved to where the kernel was. */
	bool movable = binary->key.anchor || binary_is_module(binary);

	if (!movable || !cache_has(cache, binary_id(binary), CACHE_KALLSYMS))
		return false;
	binary_note_cache_use(binary);
	return load_file(binary, cached, 0, symtab, text);
}

bool kallsyms_load(struct binary *binary, struct symtab *symtab, struct buffer *text)
{
	if (!try_cached(binary, symtab, text) && !try_running(binary, symtab, text))
		return false;
	warn_of_vmlinux(binary);
	return true;
}

static char kallsyms_type(const struct symbol *symbol)
{
	if (!symbol->name)
		return 'd';
	return symbol->rank == RANK_GLOBAL ? 'T' : 't';
}

/* A module's symbols in kallsyms form, with offsets for addresses. */
static void extract_module(struct binary *binary, struct buffer *out)
{
	AUTO_FREE char *module = module_name(binary->key.path);
	AUTO(symtab_free) struct symtab symtab = { 0 };
	AUTO_VEC struct buffer text = { 0 };

	try_running(binary, &symtab, &text);
	vec_foreach(symbol, &symtab.symbols)
		buffer_printf(out, "%016llx %c %s\t[%s]\n", symbol->start, kallsyms_type(symbol),
			      symbol->name ?: "data", module);
}

/* A copy that was made with addresses hidden is as good as none. */
static bool has_usable_copy(const char *cache, const struct build_id *id)
{
	AUTO_FREE char *cached = cache_path(cache, id, CACHE_KALLSYMS);
	u64 address;

	kernel_anchor(cached, &address);
	return address;
}

bool kallsyms_plan_copy(struct binary *binary, struct kallsyms_copy *copy)
{
	const struct binary_key *key = &binary->key;
	const struct build_id *id = binary_id(binary);
	const char *cache = binary->set->options.cache;
	struct kernel_files files =
		kernel_files_of(&binary->set->options, key->machine, &binary->arena);

	*copy = (struct kallsyms_copy){ { *id, key->path } };
	if (!files.root || !key->base)
		return false;
	if (binary_is_module(binary) && !cache_has(cache, id, CACHE_KALLSYMS))
		extract_module(binary, &copy->text);
	if (binary_is_kernel(binary) && !has_usable_copy(cache, id)) {
		struct build_id running = kernel_build_id(files.root, NULL);

		if (check_running(binary, &files, &running) == NOT_REJECTED)
			copy->source = files.kallsyms;
	}
	return copy->source || copy->text.len;
}

struct error *kallsyms_make_copy(const char *cache, struct kallsyms_copy *copy)
{
	AUTO_VEC struct buffer text = EXCHANGE(copy->text, (struct buffer){ 0 });

	if (copy->source)
		TRY(file_read(copy->source, &text));
	return text.len ? cache_store(cache, &copy->entry, CACHE_KALLSYMS, text.items, text.len)
			: NULL;
}
