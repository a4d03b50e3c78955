/* mprof buildid-list: prints the build ids of a recording's binaries, of a file or of the kernel.
 */
#include "cmd/shared_options.h"
#include "util/base/text.h"
#include "util/binary/kernel.h"
#include "util/binary/locate.h"
#include "util/export/json.h"
#include "util/record/inventory.h"
#include "util/symbols/symbols.h"

static struct {
	const char *input;
	struct search_options search;
	bool kernel, only_sampled, host, guest, check, json;
} request = { .input = "perf.data" };

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 'i', "input", "FILE",
		  "A recording (default perf.data; - for stdin) or an ELF file",
		  TEXT(&request.input) },
		{ 'k', "kernel", NULL, "Print the running kernel's id instead",
		  SET(&request.kernel) },
		{ 'H', "with-hits", NULL, "Only binaries that are in some sample's stack",
		  SET(&request.only_sampled) },
		{ 0, "host", NULL, "Only the host's", SET(&request.host) },
		{ 0, "guest", NULL, "Only the guests'", SET(&request.guest) },
		{ 0, "check", NULL, "Say where each was found, or why it was not",
		  SET(&request.check) },
		{ 0, "json", NULL, "Print JSON", SET(&request.json) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_host_files(table, &request.search);
}

static const char *safe(struct arena *arena, const char *text)
{
	return text_intern_safe(arena, text);
}

/* Text and JSON say the same, so the text is printed from this. */
static json_t *describe(const struct inventory_item *item, struct arena *arena)
{
	const struct build_id_entry *entry = &item->entry;
	json_t *object = json_pack("{ss ss ss}", "id", build_id_hex(&entry->id).text, "path",
				   safe(arena, entry->path), "machine",
				   entry->machine == HOST_PID
					   ? "host"
					   : arena_printf(arena, "guest %d", entry->machine));

	if (!request.check || !item->binary)
		return object;

	AUTO(error_drop) struct error *missing = symbols_explain_missing(item->binary);
	json_t *files = json_array();

	if (item->binary->key.kind == BINARY_FILE)
		locate_nearby(item->binary, NEED_DWARF);
	vec_foreach(attempt, &search_of(item->binary)->attempts)
		json_array_append_new(
			files, json_pack("{ss ss*}", "path", safe(arena, attempt->path), "rejected",
					 attempt->verdict ? safe(arena, attempt->verdict) : NULL));
	json_object_update_new(object, json_pack("{sb so}", "found", !missing, "files", files));
	if (missing)
		json_object_set_new(object, "remedy",
				    json_string(strrchr(missing->hint, '\n') + 1));
	return object;
}

static const char *member(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_text(const json_t *object)
{
	const char *id = member(object, "id"), *machine = member(object, "machine");
	const json_t *files = json_object_get(object, "files");

	printf(strcmp(machine, "host") ? "%s %s (%s)\n" : "%s %s\n", *id ? id : "(no build id)",
	       member(object, "path"), machine);
	for (size_t i = 0; i < json_array_size(files); i++) {
		const char *path = member(json_array_get(files, i), "path"),
			   *why = member(json_array_get(files, i), "rejected");

		printf(why ? "  rejected %s: %s\n" : "  found %s\n", path, why);
	}
	if (member(object, "remedy"))
		printf("  not found. %s\n", member(object, "remedy"));
}

static bool is_wanted(const struct inventory_item *item)
{
	if (!item->entry.id.size && !request.check)
		return false;
	if (request.only_sampled && !item->sampled)
		return false;
	if (!request.host && !request.guest)
		return true;
	return item->entry.machine == HOST_PID ? request.host : request.guest;
}

static struct error *list_recording(void)
{
	AUTO(inventory_free) struct inventory inventory;
	AUTO(arena_free) struct arena arena = { 0 };

	TRY(inventory_take(&inventory, request.input, &request.search,
			   request.only_sampled || request.check));
	json_t *list = json_array();

	vec_foreach(item, &inventory.items)
		if (is_wanted(item))
			json_array_append_new(list, describe(item, &arena));
	if (!json_array_size(list) && !request.guest && !request.only_sampled)
		log_warning(error_hint(
			error_new("%s has no build ids", inventory.pipeline->source->name),
			"On the machine that recorded it, 'mprof inject -b' adds them."));
	if (request.json) {
		json_print(json_pack("{so}", "build_ids", list), stdout);
		return NULL;
	}
	for (size_t i = 0; i < json_array_size(list); i++)
		print_text(json_array_get(list, i));
	json_decref(list);
	return NULL;
}

static struct error *print_one(const struct build_id *id, const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct inventory_item item = { { HOST_PID, 0, *id, (char *)path } };

	if (!id->size)
		return error_new("%s has no build id", path);
	if (request.json)
		json_print(json_pack("{s[o]}", "build_ids", describe(&item, &arena)), stdout);
	else
		puts(build_id_hex(id).text);
	return NULL;
}

static int run(void)
{
	AUTO(image_drop) struct image *image = NULL;

	if (request.kernel) {
		struct build_id id = kernel_build_id("", NULL);

		return log_error(print_one(&id, KERNEL_NAME));
	}
	/* An input that is not an ELF file is taken for a recording. */
	error_free(image_open(request.input, &image));
	return log_error(image ? print_one(&image->id, request.input) : list_recording());
}

const struct command buildid_list_command = {
	.name = "buildid-list",
	.summary = "List a recording's build ids",
	.description = "List the build ids of the binaries in a recording.",
	.add_options = add_options,
	.run = run,
};
