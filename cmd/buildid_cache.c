/* mprof buildid-cache: adds, removes and lists the cached copies of binaries. */
#include <sys/utsname.h>

#include "cmd/shared_options.h"
#include "util/base/text.h"
#include "util/binary/cache_limit.h"
#include "util/binary/content_hash.h"
#include "util/binary/kernel.h"
#include "util/record/inventory.h"
#include "util/symbols/elf_symbols.h"

struct cache_action {
	char letter;      /* of the option that asked for it */
	const char *file; /* NULL for the whole cache */
};

static struct {
	VEC(struct cache_action) actions; /* in the order given */
	struct search_options search;
	struct arena arena;
} request;

static void store_action(const struct option_row *row, const char *value)
{
	vec_push(&request.actions, (struct cache_action){ row->letter, value });
}

static void store_action_for_each(const struct option_row *row, const char *value)
{
	AUTO_VEC name_vec files = { 0 };

	text_split(value, &request.arena, &files);
	vec_foreach(file, &files)
		store_action(row, *file);
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 'a', "add", "FILES", "Add binaries or debug files", CALL(store_action_for_each) },
		{ 'u', "update", "FILES", "The same, replacing what the cache has",
		  CALL(store_action_for_each) },
		{ 'r', "remove", "FILES", "Remove the build that each file, or build id, is",
		  CALL(store_action_for_each) },
		{ 'p', "purge", "FILES", "Remove every build that was at each path",
		  CALL(store_action_for_each) },
		{ 'P', "purge-all", NULL, "Remove everything", CALL(store_action) },
		{ 'l', "list", NULL, "List the cache; with -v, sizes and dates too",
		  CALL(store_action) },
		{ 'M', "missing", "FILE", "List what a recording needs and the cache lacks",
		  CALL(store_action) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_cache(table, &request.search);
}

static void print_entry(struct arena *arena, const struct build_id *id, const char *path)
{
	printf("%s %s\n", build_id_hex(id).text, text_intern_safe(arena, path));
}

static void compare_with_running_kernel(const struct image *image)
{
	struct build_id running = kernel_build_id("", NULL);
	struct utsname system;
	u64 address;

	if (image->header.e_type == ET_REL || !elf_symbol_value(image, "_stext", &address) ||
	    build_id_equal(&running, &image->id))
		return;
	uname(&system);
	struct error *err =
		error_new("%s was added, but it is not the running kernel", image->path);

	error_hint(err, "it has build id %s", build_id_hex(&image->id).text);
	error_hint(err, "the running kernel, %s, has %s", system.release,
		   running.size ? build_id_hex(&running).text : "none");
	log_warning(error_hint(
		err,
		"It will serve recordings of its own kernel only. For this one, install linux-image-%s-dbg (Ubuntu: -dbgsym).",
		system.release));
}

static struct error *add(const char *cache, const char *file, bool replace)
{
	AUTO(image_drop) struct image *image = NULL;
	AUTO_FREE char *path = realpath(file, NULL);

	TRY(image_open(file, &image));

	struct cache_copy copy = { { image_id_or_hash(image), path ?: file },
				   image,
				   .since = nanoseconds_of(image->status.st_mtim),
				   .force = replace };

	if (!image->id.size && !image->has_code)
		return error_hint(error_new("%s is a debug file without a build id", file),
				  "Put it where the binary's .gnu_debuglink leads.");
	TRY(cache_keep(cache, &copy.entry.id));
	if (replace || !cache_has_copy(cache, &copy.entry.id, image))
		TRY(cache_store_image(cache, &copy, NULL));
	log_verbose("added %s %s", build_id_hex(&copy.entry.id).text, copy.entry.path);
	if (!image->id.size)
		log_note("%s has no build id, so its copy serves only mprof's own recordings",
			 file);
	compare_with_running_kernel(image);
	return NULL;
}

static struct error *remove_build(const char *cache, const char *file)
{
	AUTO(image_drop) struct image *image = NULL;
	AUTO(error_drop) struct error *err = image_open(file, &image);
	struct build_id id;

	if (!image && !build_id_parse(file, &id))
		return error_hint(TAKE(err),
				  "To remove the builds of a file that is gone, use -p.");
	if (image)
		id = image_id_or_hash(image);
	return cache_remove(cache, &id);
}

/* The path as the cache would have it. Names in brackets, such as [vdso], are not files. */
static const char *absolute_path(const char *file)
{
	AUTO_FREE char *here = realpath(".", NULL);

	if (*file == '/' || *file == '[')
		return file;
	if (starts_with(file, "./"))
		file += strlen("./");
	return arena_printf(&request.arena, "%s/%s", here ?: "", file);
}

/* Removes the entries that came from `file`, or everything if that is NULL. */
static struct error *purge(const char *cache, const char *file)
{
	AUTO_VEC cache_entry_vec entries = { 0 };
	AUTO_FREE char *real = file ? realpath(file, NULL) : NULL;
	const char *path = file ? absolute_path(file) : NULL;
	bool matched = !file;

	cache_list(cache, &request.arena, &entries);
	vec_foreach(entry, &entries) {
		if (path && strcmp(entry->path, path) && strcmp(entry->path, real ?: path))
			continue;
		matched = true;
		TRY(cache_remove(cache, &entry->id));
	}
	if (!file)
		cache_remove_remains(cache);
	return matched ? NULL : error_new("the cache has nothing from %s", path);
}

static struct error *list_usage(const char *cache, const cache_entry_vec *entries)
{
	u64 limit, total = 0, expirable = 0;

	TRY(cache_read_limit(&limit));
	vec_foreach(entry, entries) {
		struct cache_usage usage = cache_usage_of(cache, &entry->id);
		time_t used_at = usage.used_at / NSEC_PER_SEC;
		char date[32];
		struct tm local;

		strftime(date, sizeof(date), "%F %R", localtime_r(&used_at, &local));
		printf("%-40s %8s  %s  %-7s  %s\n", build_id_hex(&entry->id).text,
		       text_size(usage.size).text, date, usage.may_expire ? "expires" : "kept",
		       text_intern_safe(&request.arena, entry->path));
		total += usage.size;
		expirable += usage.may_expire ? usage.size : 0;
	}
	log_note("%s in all, of which %s may expire; the limit on that is %s",
		 text_size(total).text, text_size(expirable).text,
		 limit == UINT64_MAX ? "off" : text_size(limit).text);
	return NULL;
}

static struct error *list(const char *cache)
{
	AUTO_VEC cache_entry_vec entries = { 0 };

	cache_list(cache, &request.arena, &entries);
	if (log_level() == LOG_VERBOSE)
		return list_usage(cache, &entries);
	vec_foreach(entry, &entries)
		print_entry(&request.arena, &entry->id, entry->path);
	return NULL;
}

static struct error *list_missing(const char *recording)
{
	AUTO(inventory_free) struct inventory inventory;

	TRY(inventory_take(&inventory, recording, &request.search, false));
	vec_foreach(item, &inventory.items) {
		bool cached = !item->entry.id.size;

		for (size_t i = 0; i < ARRAY_SIZE(cache_kinds); i++)
			cached |= cache_has(request.search.cache, &item->entry.id, cache_kinds[i]);
		if (!cached)
			print_entry(&request.arena, &item->entry.id, item->entry.path);
	}
	return NULL;
}

static struct error *perform(const struct cache_action *action)
{
	switch (action->letter) {
	case 'a':
	case 'u':
		return add(request.search.cache, action->file, action->letter == 'u');
	case 'r':
		return remove_build(request.search.cache, action->file);
	case 'M':
		return list_missing(action->file);
	case 'l':
		return list(request.search.cache);
	default:
		return purge(request.search.cache, action->file);
	}
}

static int run(void)
{
	int status = 0;

	if (!request.actions.len)
		usage_fail("say what to do: -a, -u, -r, -p, -P, -l or -M");
	cache_remove_abandoned(request.search.cache);
	vec_foreach(action, &request.actions)
		status |= log_error(perform(action));
	return status;
}

const struct command buildid_cache_command = {
	.name = "buildid-cache",
	.summary = "Manage the cache of binaries",
	.description = "Manage the copies of binaries that keep recordings readable.",
	.add_options = add_options,
	.run = run,
};
