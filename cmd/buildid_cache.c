#include <sys/utsname.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/text.h"
#include "util/binary/cache.h"
#include "util/binary/kernel.h"
#include "util/record/inventory.h"
#include "util/symbols/elf_symbols.h"

struct action {
	int key;
	const char *argument;
};

struct cache_request {
	VEC(struct action) actions; /* in the order given */
	struct search_options search;
	struct arena arena;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct cache_request *request = state->input;
	AUTO_VEC name_vec files = { 0 };

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->search;
		return 0;
	case 'a':
	case 'u':
	case 'r':
	case 'p':
		text_split(argument, &request->arena, &files);
		vec_foreach(file, &files)
			vec_push(&request->actions, (struct action){ key, *file });
		return 0;
	case 'P':
	case 'l':
	case 'M':
		vec_push(&request->actions, (struct action){ key, argument });
		return 0;
	case ARGP_KEY_END:
		if (!request->actions.len)
			usage_fail("say what to do: -a, -u, -r, -p, -P, -l or -M");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "add", 'a', "FILES", 0, "Add binaries or debug files" },
	{ "update", 'u', "FILES", 0, "The same, replacing what the cache has" },
	{ "remove", 'r', "FILES", 0, "Remove the build that each file, or build id, is" },
	{ "purge", 'p', "FILES", 0, "Remove every build that was at each path" },
	{ "purge-all", 'P', NULL, 0, "Remove everything" },
	{ "list", 'l', NULL, 0, "List the cache" },
	{ "missing", 'M', "FILE", 0, "List what a recording needs and the cache lacks" },
	{ 0 },
};

static const struct argp argp = { options, parse_option, NULL,
				  "Manage the copies of binaries that keep recordings readable.",
				  (const struct argp_child[]){ { &cache_argp }, { 0 } } };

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
	cache_retire_namesake(cache, image, nanoseconds_of(image->status.st_mtim));
	TRY(cache_store_image(cache, path ?: file, image, replace));
	log_verbose("added %s %s", build_id_hex(&image->id).text, path ?: file);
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
	if (image && !image->id.size)
		return error_new("%s has no build id, so it is not in the cache", file);
	return cache_remove(cache, image ? &image->id : &id);
}

/* Lists, or removes, the entries at a path or all of them. */
static struct error *visit_entries(struct cache_request *request, const char *file, bool purge)
{
	AUTO_VEC cache_entry_vec entries = { 0 };
	AUTO_FREE char *here = realpath(".", NULL), *real = file ? realpath(file, NULL) : NULL;
	const char *path = !file || *file == '/' || *file == '['
				   ? file
				   : arena_printf(&request->arena, "%s/%s", here ?: "",
						  file + (starts_with(file, "./") ? 2 : 0));
	bool matched = !file;

	cache_list(request->search.cache, &request->arena, &entries);
	vec_foreach(entry, &entries) {
		if (path && strcmp(entry->path, path) && strcmp(entry->path, real ?: path))
			continue;
		matched = true;
		if (purge)
			TRY(cache_remove(request->search.cache, &entry->id));
		else
			print_entry(&request->arena, &entry->id, entry->path);
	}
	return matched ? NULL : error_new("the cache has nothing from %s", path);
}

static struct error *list_missing(struct cache_request *request, const char *recording)
{
	AUTO(inventory_free) struct inventory inventory;

	TRY(inventory_take(&inventory, recording, &request->search, false));
	vec_foreach(item, &inventory.items) {
		bool cached = !item->entry.id.size;

		for (size_t i = 0; i < ARRAY_SIZE(cache_kinds); i++)
			cached |= cache_has(request->search.cache, &item->entry.id, cache_kinds[i]);
		if (!cached)
			print_entry(&request->arena, &item->entry.id, item->entry.path);
	}
	return NULL;
}

static struct error *perform(struct cache_request *request, const struct action *action)
{
	switch (action->key) {
	case 'a':
	case 'u':
		return add(request->search.cache, action->argument, action->key == 'u');
	case 'r':
		return remove_build(request->search.cache, action->argument);
	case 'M':
		return list_missing(request, action->argument);
	default:
		return visit_entries(request, action->argument, action->key != 'l');
	}
}

static int run(const struct command *command, int argc, char **argv)
{
	struct cache_request request = { 0 };
	int status = 0;

	command_parse(command, argc, argv, &request);
	vec_foreach(action, &request.actions)
		status |= log_error(perform(&request, action));
	vec_free(&request.actions);
	arena_free(&request.arena);
	return status;
}

const struct command buildid_cache_command = { "buildid-cache", "Manage the cache of binaries",
					       &argp, run };
