#include "util/binary/binary.h"

#include <sys/utsname.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/locate.h"
#include "util/dwarf/debuginfo.h"
#include "util/format/feature.h"
#include "util/symbols/jit.h"
#include "util/symbols/preload.h"
#include "util/symbols/symbols.h"

struct binaries *binaries_new(const struct search_options *options, const struct header *header)
{
	elf_version(EV_CURRENT);
	return NEW(struct binaries, .options = *options, .source_header = header, .header = header);
}

void binaries_free(struct binaries *set)
{
	preload_stop(set);
	vec_foreach(binary, &set->all)
		binary_free(*binary);
	map_foreach(entry, &set->jit_directories)
		fd_drop(entry->pointer);
	vec_free(&set->all);
	map_free(&set->by_key);
	map_free(&set->by_path);
	map_free(&set->table_ids);
	map_free(&set->jit_directories);
	arena_free(&set->arena);
	free(set);
}

char *module_name(const char *path)
{
	const char *base = path_base(path);

	base += *base == '[';
	char *name = xstrndup(base, strcspn(base, ".]"));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static const char *display_name(struct binary *binary)
{
	const char *base = path_base(binary->key.path);

	if (binary->key.kind == BINARY_MODULE) {
		AUTO_FREE char *module = module_name(base);

		base = arena_printf(&binary->arena, "[%s]", module);
	} else if (binary_is_jit(binary)) {
		base = arena_printf(&binary->arena, "[JIT] tid %d", jit_path_pid(base));
	}
	return text_intern_safe(&binary->set->arena, base);
}

struct binary *binary_new(struct binaries *set, const struct binary_key *key)
{
	struct binary *binary = NEW(struct binary, .key = *key, .set = set, .mapped_id = key->id);

	binary->name = binary->key.path = arena_intern(&binary->arena, key->path);
	if (key->anchor)
		binary->key.anchor = arena_intern(&binary->arena, key->anchor);
	return binary;
}

void binary_on_close(struct binary *binary, binary_closer closer)
{
	vec_push(&binary->closers, closer);
}

void binary_close(struct binary *binary)
{
	vec_foreach(closer, &binary->closers)
		(*closer)(binary);
	vec_free(&binary->closers);
	jit_free(TAKE(binary->jit));
	symbols_free(TAKE(binary->symbols));
	debuginfo_free(TAKE(binary->debuginfo));
	search_free(TAKE(binary->search));
}

void binary_free(struct binary *binary)
{
	binary_close(binary);
	arena_free(&binary->arena);
	free(binary);
}

static u64 path_hash(s32 machine, const char *path)
{
	return hash_bytes(path, strlen(path), (u32)machine);
}

/* The recorded identity: what a table adds later is no part of it. */
static bool has_key(const struct binary *binary, const struct binary_key *key)
{
	const struct binary_key *own = &binary->key;

	if (own->kind != key->kind || own->machine != key->machine || own->base != key->base ||
	    strcmp(own->path, key->path))
		return false;
	if (key->id.size)
		return build_id_equal(&binary->mapped_id, &key->id);
	return !binary->mapped_id.size && own->inode.number == key->inode.number &&
	       own->inode.major == key->inode.major && own->inode.minor == key->inode.minor &&
	       /* Records made from /proc have no generation. */
	       (own->inode.generation == key->inode.generation || !own->inode.generation ||
		!key->inode.generation);
}

/* A table has one id for a path, so it cannot speak for two different files there. */
static void apply_table_id(struct binaries *set, u64 path)
{
	struct binary *newest = map_get_pointer(&set->by_path, path);
	u64 entry = map_get(&set->table_ids, path);

	if (!newest || !entry)
		return;

	bool ambiguous = newest->same_path && newest->key.kind == BINARY_FILE;
	struct binary *binary = ambiguous ? newest->same_path : newest;

	if (binary->mapped_id.size)
		return;
	if (set->preload)
		preload_withdraw(set->preload, binary);
	if (ambiguous) {
		/* The unwinder may have opened the other file by that id. */
		if (!set->live)
			binary_close(binary);
		binary->key.id = (struct build_id){ 0 };
		binary->id_from_table = false;
	} else if (!binary->key.id.size) {
		binary->key.id = set->source_header->build_ids.items[entry - 1].id;
		binary->id_from_table = true;
	}
}

static const char *table_path(const struct build_id_entry *entry)
{
	const char *base = path_base(entry->path);

	/* perf lists the kernel under the name of its vmlinux when it has found one. */
	if (entry->cpumode == PERF_RECORD_MISC_KERNEL && entry->machine == HOST_PID &&
	    *entry->path != '[' && !strstr(base, ".ko"))
		return KERNEL_NAME;
	return entry->path;
}

void binaries_take_table_ids(struct binaries *set)
{
	const struct header *header = set->source_header;

	while (header && set->table_entries_seen < header->build_ids.len) {
		const struct build_id_entry *entry =
			&header->build_ids.items[set->table_entries_seen++];
		bool guest = entry->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
			     entry->cpumode == PERF_RECORD_MISC_GUEST_USER;
		u64 path = path_hash(guest ? entry->machine : HOST_PID, table_path(entry));

		log_verbose("build id %s for %s", build_id_hex(&entry->id).text, entry->path);
		map_entry(&set->table_ids, path)->value = set->table_entries_seen;
		apply_table_id(set, path);
	}
}

struct binary *binaries_intern(struct binaries *set, const struct binary_key *key)
{
	u64 path = path_hash(key->machine, key->path);
	u64 hash = hash_bytes(key->id.bytes, BUILD_ID_MAX,
			      path ^ (key->id.size ? 0 : key->inode.number));

	for (struct binary *known; (known = map_get_pointer(&set->by_key, hash)); hash++)
		if (has_key(known, key))
			return known;

	struct binary *binary = binary_new(set, key);
	struct map_entry *at_path = map_entry(&set->by_path, path);

	binary->same_path = EXCHANGE(at_path->pointer, binary);
	binary->name = display_name(binary);
	binary->index = set->all.len;
	vec_push(&set->all, binary);
	map_entry(&set->by_key, hash)->pointer = binary;
	binaries_take_table_ids(set);
	apply_table_id(set, path);
	return binary;
}

bool binaries_from_this_host(const struct binaries *set)
{
	struct utsname system;

	return set->live || !set->header ||
	       (!uname(&system) &&
		!strcmp(feature_text(set->header, FEATURE_HOSTNAME), system.nodename));
}

bool binaries_from_this_kernel(const struct binaries *set)
{
	struct utsname system;

	return set->live || !set->header ||
	       (binaries_from_this_host(set) && !uname(&system) &&
		!strcmp(feature_text(set->header, FEATURE_OS_RELEASE), system.release));
}
