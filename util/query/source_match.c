/* Finds which source files of two profiles are the same, wherever each program was built. */
#include "util/query/diff_match.h"

#include "util/base/text.h"

/* An old and a new file with the same base name. */
struct file_pair {
	u64 rank; /* the likeliest pair has the lowest */
	struct source_file *old, *new;
};

typedef VEC(struct file_pair) file_pair_vec;

static u64 hash_files(const struct source_file *old, const struct source_file *new)
{
	return hash_u64((uintptr_t)old) + (uintptr_t) new;
}

static u64 hash_function_and_base_name(const struct profile *profile, u32 frame)
{
	return hash_text(profile_function(profile, frame)->name,
			 hash_text(path_base(profile->frames.items[frame].file->normal_path), 0));
}

/* The set of pairs, by hash_files(), whose files both have code of one function. */
static struct map find_shared_functions(const struct profile *old, const struct profile *new)
{
	AUTO(map_free) struct map old_files = { 0 };
	struct map pairs = { 0 };

	for (size_t i = 1; i < old->frames.len; i++)
		if (old->frames.items[i].file)
			map_entry(&old_files, hash_function_and_base_name(old, i))->pointer =
				(void *)old->frames.items[i].file;
	for (size_t i = 1; i < new->frames.len; i++) {
		if (!new->frames.items[i].file)
			continue;

		const struct source_file *old_file =
			map_get_pointer(&old_files, hash_function_and_base_name(new, i));

		if (old_file)
			set_add(&pairs, hash_files(old_file, new->frames.items[i].file));
	}
	return pairs;
}

static bool may_be_same(const struct source_file *old, const struct source_file *new,
			const struct map *shared_functions)
{
	if (!strcmp(old->normal_path, new->normal_path))
		return true;
	/* One build has one path for each file. */
	if (build_id_equal(binary_id(old->binary), binary_id(new->binary)))
		return false;
	if (map_get(shared_functions, hash_files(old, new)))
		return true;
	/* A program that was rebuilt in place most likely has its sources in place too. */
	if (!strcmp(old->binary->key.path, new->binary->key.path))
		return false;
	/* Their common end must include the short name that tells each apart in its own profile. */
	return source_files_common_suffix(old, new) > MAX(strlen(old->name), strlen(new->name));
}

/* Equal paths rank first, and then those that end most alike. */
static struct file_pair pair_of(struct source_file *old, struct source_file *new)
{
	bool equal = !strcmp(old->normal_path, new->normal_path);

	return (struct file_pair){ equal ? 0 : -source_files_common_suffix(old, new), old, new };
}

static file_pair_vec find_pairs(const struct profile *old, const struct profile *new)
{
	AUTO(map_free) struct map shared_functions = find_shared_functions(old, new);
	file_pair_vec pairs = { 0 };

	vec_foreach(was, &old->files.all) {
		const char *slash_and_base = strrchr((*was)->normal_path, '/') ?: "";

		vec_foreach(is, &new->files.all)
			if (ends_with((*is)->normal_path, slash_and_base) &&
			    may_be_same(*was, *is, &shared_functions))
				vec_push(&pairs, pair_of(*was, *is));
	}
	vec_sort_by_key(&pairs, rank);
	return pairs;
}

void diff_match_files(struct profile *old, struct profile *new)
{
	AUTO_VEC file_pair_vec pairs = find_pairs(old, new);
	AUTO_VEC file_pair_vec matches = { 0 };
	AUTO(map_free) struct map matched = { 0 };
	AUTO_VEC source_file_vec distinct = { 0 };

	vec_foreach(pair, &pairs) {
		if (map_get(&matched, (uintptr_t)pair->old) ||
		    map_get(&matched, (uintptr_t)pair->new))
			continue;
		set_add(&matched, (uintptr_t)pair->old);
		set_add(&matched, (uintptr_t)pair->new);
		vec_push(&matches, *pair);
	}
	vec_foreach(file, &new->files.all)
		vec_push(&distinct, *file);
	vec_foreach(file, &old->files.all)
		if (!map_get(&matched, (uintptr_t)*file))
			vec_push(&distinct, *file);
	source_files_name(&distinct);
	vec_foreach(match, &matches)
		match->old->name = arena_intern(&old->files.arena, match->new->name);
}
