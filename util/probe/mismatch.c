/* The message for when no debug file belongs to the kernel or module that is running. */
#include <sys/utsname.h>

#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/cache.h"
#include "util/binary/debuginfod.h"
#include "util/binary/locate.h"
#include "util/probe/probed_binary.h"
#include "util/symbols/elf_symbols.h"

#define BANNER "Linux version "

/* A debug file of some other build. */
struct other_build {
	const char *name; /* the path that the user knows it by */
	const char *path; /* where it is now */
	struct build_id id;
	bool cached;
};

typedef VEC(struct other_build) other_build_vec;

static void add_cached(struct binary *binary, const char *module, other_build_vec *others)
{
	const char *cache = binary->set->options.cache;
	AUTO_VEC cache_entry_vec entries = { 0 };

	cache_list(cache, &binary->arena, &entries);
	vec_foreach(entry, &entries) {
		const char *kind =
			cache_has(cache, &entry->id, CACHE_ELF) ? CACHE_ELF : CACHE_DEBUG;
		AUTO_FREE char *path = cache_path(cache, &entry->id, kind);
		AUTO_FREE char *name = module_name(entry->path);
		bool alike = module ? strstr(entry->path, ".ko") && !strcmp(name, module)
				    : strstr(path_base(entry->path), "vmlinux") ||
					      !strcmp(entry->path, KERNEL_NAME);

		if (alike && cache_has(cache, &entry->id, kind) &&
		    !build_id_equal(&entry->id, binary_id(binary)))
			vec_push(others, (struct other_build){ entry->path,
							       arena_intern(&binary->arena, path),
							       entry->id, .cached = true });
	}
}

/* From the kernel's banner, or else from a name such as vmlinux-RELEASE. NULL if neither tells. */
static const char *release_of(const struct other_build *other, struct arena *arena)
{
	AUTO(image_drop) struct image *image = NULL;
	const char *text = strstr(path_base(other->name), "vmlinux-");
	u64 address;

	text = text ? text + strlen("vmlinux-") : NULL;
	error_free(image_open(other->path, &image));
	if (image && elf_symbol_value(image, "linux_banner", &address)) {
		struct code code = image_code_at(image, address);
		const char *banner = code.size ? arena_strndup(arena, (const char *)code.bytes,
							       MIN(code.size, 128))
					       : "";

		text = starts_with(banner, BANNER) ? banner + strlen(BANNER) : text;
	}
	return text ? text_intern_safe(arena, arena_strndup(arena, text, strcspn(text, " ")))
		    : NULL;
}

/* "6.1.0-50-cloud-amd64" is the flavour "cloud-amd64" of the version "6.1.0-50". */
static const char *relation(const char *release, const char *running)
{
	size_t version = strspn(release, "0123456789.-");

	if (!strcmp(release, running))
		return "another build of the same release";
	if (version == strspn(running, "0123456789.-") && !strncmp(release, running, version))
		return "another flavour of the running kernel";
	return "another release of the kernel";
}

static struct error *add_remedy(struct error *err, const struct utsname *system, const char *module)
{
	const char *release = system->release;

	if (strstr(system->version, "Debian"))
		error_hint(err, "Install the package linux-image-%s-dbg,", release);
	else if (strstr(system->version, "Ubuntu"))
		error_hint(err, "Install the package linux-image-%s-dbgsym,", release);
	else if (strstr(release, ".fc") || strstr(release, ".el"))
		error_hint(err, "Install the package kernel-debuginfo-%s,", release);
	else
		error_hint(err, "Install the debug package of Linux %s,", release);
	if (!debuginfod_is_configured())
		error_hint(err, "set DEBUGINFOD_URLS to your distribution's debuginfod server,");
	return error_hint(err, "or name the right file with %s.", module ? "-m" : "-k");
}

struct error *explain_no_kernel_dwarf(struct binary *binary, const char *module)
{
	AUTO_VEC other_build_vec others = { 0 };
	struct arena *arena = &binary->arena;
	const char *file = module ? arena_printf(arena, "%s.ko", module) : "vmlinux";
	const char *running = module ? "loaded module" : "running kernel";
	const struct image *bare = locate_nearby(binary, NEED_SYMTAB);
	struct utsname system;

	uname(&system);
	/* The id came from a file, not from what is running, so nothing can mismatch. */
	if (bare && (binary_id_is_learnt(binary) || !binary_id(binary)->size))
		return error_hint(error_new("%s has no debug information", bare->path),
				  "Name the %s from the kernel's debug package with %s.", file,
				  module ? "-m" : "-k");
	vec_foreach(attempt, &search_of(binary)->attempts)
		if (attempt_is_rejected(attempt) && attempt->id.size)
			vec_push(&others,
				 (struct other_build){ attempt->path, attempt->path, attempt->id });
	add_cached(binary, module, &others);

	struct error *err;

	if (others.len)
		err = error_new("the %s found is not the %s's", file, running);
	else if (bare)
		err = error_new("%s has no debug information", bare->path);
	else
		err = error_new("found no %s with debug information for the %s", file, running);
	if (!bare || others.len)
		error_hint(err, "the %s (Linux %s) has build id %s", running, system.release,
			   binary_id(binary)->size ? build_id_hex(binary_id(binary)).text
						   : "(none)");
	vec_foreach(other, &others) {
		const char *release = module ? NULL : release_of(other, arena);

		error_hint(err, "%s%s has build id %s", text_intern_safe(arena, other->name),
			   other->cached ? " (cached)" : "", build_id_hex(&other->id).text);
		if (release)
			error_hint(err, "  It is Linux %s: %s.", release,
				   relation(release, system.release));
	}
	vec_foreach(attempt, &search_of(binary)->attempts)
		if (attempt_is_rejected(attempt) && !attempt->id.size)
			error_hint(err, "%s: %s", text_intern_safe(arena, attempt->path),
				   attempt_reason(attempt, arena));
	return add_remedy(err, &system, module);
}
