#include "util/binary/binary.h"

#include <assert.h>
#include <sys/utsname.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/locate.h"
#include "util/format/feature.h"

struct binaries *binaries_new(const struct search_options *options, const struct header *header)
{
	elf_version(EV_CURRENT);
	return NEW(struct binaries, .options = *options, .source_header = header, .header = header);
}

void binaries_free(struct binaries *set)
{
	assert(!set->preload);
	vec_foreach(binary, &set->all)
		binary_free(*binary);
	map_foreach(entry, &set->jit_directories)
		fd_drop(entry->pointer);
	vec_free(&set->all);
	map_free(&set->by_key);
	map_free(&set->by_path);
	map_free(&set->table_ids);
	map_free(&set->jit_directories);
	name_table_free(&set->names);
	arena_free(&set->arena);
	free(set);
}

char *module_name(const char *path)
{
	const char *base = path_base(path);

	if (*base == '[')
		base++;

	char *name = xstrndup(base, strcspn(base, ".]"));

	for (char *letter = name; *letter; letter++)
		if (*letter == '-')
			*letter = '_';
	return name;
}

s32 jit_path_pid(const char *path)
{
	const char *dash = strrchr(path, '-');

	return dash ? (s32)strtol(dash + 1, NULL, 10) : 0;
}

static const char *display_name(struct binary *binary)
{
	const struct kind_traits *traits = binary_traits(binary);
	const char *name =
		traits->short_name ? traits->short_name(binary) : path_base(binary->key.path);

	return text_intern_safe(&binary->set->arena, name);
}

struct binary *binary_new(struct binaries *set, const struct binary_key *key)
{
	struct binary_key own = *key;
	struct arena arena = { 0 };
	struct binary_facts known = { .mapped_at = key->mapped_at };

	if (!build_id_is_hash(&key->id))
		known.id = key->id;
	own.path = arena_intern(&arena, key->path);
	if (key->anchor)
		own.anchor = arena_intern(&arena, key->anchor);
	return NEW(struct binary, .key = own, .set = set, .name = own.path, .arena = arena,
		   .known = known);
}

void binary_learn_id(struct binary *binary, struct build_id id)
{
	assert(!binary->key.id.size);
	binary->known.id = id;
	binary->known.id_is_learnt = true;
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
	/* The files go last, as all the rest is built on them. */
	search_free(TAKE(binary->search));
}

void binary_free(struct binary *binary)
{
	binary_close(binary);
	map_free(&binary->python_functions);
	arena_free(&binary->arena);
	free(binary);
}

static u64 path_hash(s32 machine, const char *path)
{
	return hash_text(path, (u32)machine);
}

static bool is_same_inode(const struct inode_id *a, const struct inode_id *b)
{
	/* Records made from /proc have no generation. */
	if (a->generation && b->generation && a->generation != b->generation)
		return false;
	return a->number == b->number && a->major == b->major && a->minor == b->minor;
}

static bool is_same_key(const struct binary_key *a, const struct binary_key *b)
{
	if (a->kind != b->kind || a->machine != b->machine || a->base != b->base ||
	    strcmp(a->path, b->path))
		return false;
	if (a->id.size || b->id.size)
		return build_id_equal(&a->id, &b->id);
	return is_same_inode(&a->inode, &b->inode);
}

/*
 * Gives the table's id for a path to the binary there. A table has one id for each path, so when
 * a second file turns up, the id may be either's, and the first has to give it back.
 */
static void apply_table_id(struct binaries *set, u64 path)
{
	struct binary *newest = map_get_pointer(&set->by_path, path);
	u64 entry = map_get(&set->table_ids, path);

	if (!newest || !entry)
		return;

	bool ambiguous = newest->same_path && binary_is_file(newest);
	struct binary *binary = ambiguous ? newest->same_path : newest;

	if (binary->key.id.size)
		return;
	if (set->preload)
		set->withdraw(set->preload, binary);
	if (ambiguous) {
		/* The unwinder may have opened the other file by that id. */
		if (!set->live)
			binary_close(binary);
		binary->known.id = (struct build_id){ 0 };
		binary->known.id_is_learnt = false;
	} else if (!binary_id(binary)->size) {
		binary_learn_id(binary, set->source_header->build_ids.items[entry - 1].id);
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

static const struct binary_names *find_recorded_names(const struct binaries *set,
						      const struct binary_key *key)
{
	const struct binary_names *names = name_table_find(&set->names, key->machine, key->path);

	for (; names; names = names->same_path) {
		const struct named_binary *stored = &names->binary;
		struct binary_key its = {
			key->kind,  stored->machine, names_text(names, stored->path),
			stored->id, stored->inode,   .base = stored->base
		};

		if (is_same_key(&its, key))
			break;
	}
	return names;
}

struct binary *binaries_intern(struct binaries *set, const struct binary_key *key)
{
	u64 path = path_hash(key->machine, key->path);
	u64 hash = hash_bytes(key->id.bytes, BUILD_ID_MAX,
			      path ^ (key->id.size ? 0 : key->inode.number));

	/* Keys with one hash take the slots that follow it. */
	for (; map_get(&set->by_key, hash); hash++) {
		struct binary *known = map_get_pointer(&set->by_key, hash);

		if (is_same_key(&known->key, key))
			return known;
	}

	struct binary *binary = binary_new(set, key);
	struct map_entry *at_path = map_entry(&set->by_path, path);

	binary->same_path = at_path->pointer;
	at_path->pointer = binary;
	binary->name = display_name(binary);
	binary->recorded = find_recorded_names(set, key);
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

	if (set->live || !set->header)
		return true;
	return !uname(&system) &&
	       !strcmp(feature_text(set->header, FEATURE_HOSTNAME), system.nodename);
}

bool binaries_from_this_kernel(const struct binaries *set)
{
	struct utsname system;

	if (set->live || !set->header)
		return true;
	return binaries_from_this_host(set) && !uname(&system) &&
	       !strcmp(feature_text(set->header, FEATURE_OS_RELEASE), system.release);
}
