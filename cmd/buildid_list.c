/* mprof buildid-list: prints the build ids of a recording's binaries, of a file or of the kernel.
 */
#include "cmd/shared_options.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/kernel.h"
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

/* What --check learns about a binary. The files that were tried are in its search. */
struct binary_check {
	struct binary *binary; /* NULL if there is nothing to say */
	bool found;
};

static struct binary_check check_binary(struct binary *binary)
{
	if (!request.check || !binary)
		return (struct binary_check){ 0 };

	bool found = symbols_are_available(binary);

	if (binary_is_file(binary))
		locate_nearby(binary, NEED_DWARF);
	return (struct binary_check){ binary, found };
}

/* Safe to print. NULL if the file was accepted. */
static const char *why_rejected(const struct attempt *attempt, struct arena *arena)
{
	if (!attempt_is_rejected(attempt))
		return NULL;
	return text_intern_safe(arena, attempt_reason(attempt, arena));
}

static json_t *item_json(const struct inventory_item *item)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct build_id_entry *entry = &item->entry;
	struct binary_check check = check_binary(item->binary);
	const char *machine = entry->machine == HOST_PID
				      ? "host"
				      : arena_printf(&arena, "guest %d", entry->machine);
	json_t *object = json_pack("{ss ss ss}", "id", build_id_hex(&entry->id).text, "path",
				   text_intern_safe(&arena, entry->path), "machine", machine);

	if (!check.binary)
		return object;

	json_t *files = json_array();

	vec_foreach(attempt, &search_of(check.binary)->attempts)
		json_array_append_new(files, json_pack("{ss ss*}", "path",
						       text_intern_safe(&arena, attempt->path),
						       "rejected", why_rejected(attempt, &arena)));
	json_object_update_new(object, json_pack("{sb sb so}", "found", check.found, "has_names",
						 item->has_names, "files", files));
	if (!check.found)
		json_object_set_new(object, "remedy", json_string(search_remedy(check.binary)));
	return object;
}

static void print_item(const struct inventory_item *item)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct build_id_entry *entry = &item->entry;
	struct binary_check check = check_binary(item->binary);

	printf("%s %s", entry->id.size ? build_id_hex(&entry->id).text : "(no build id)",
	       text_intern_safe(&arena, entry->path));
	if (entry->machine != HOST_PID)
		printf(" (guest %d)", entry->machine);
	putchar('\n');
	if (!check.binary)
		return;
	vec_foreach(attempt, &search_of(check.binary)->attempts) {
		const char *path = text_intern_safe(&arena, attempt->path);

		if (attempt_is_rejected(attempt))
			printf("  rejected %s: %s\n", path, why_rejected(attempt, &arena));
		else
			printf("  found %s\n", path);
	}
	if (item->has_names)
		puts("  the recording has its names");
	if (check.found)
		return;
	if (!item->has_names)
		printf("  not found. %s\n", search_remedy(check.binary));
	else if (binary_has_elf(check.binary))
		printf("  not found, but only annotate needs it. %s\n",
		       search_remedy(check.binary));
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
	size_t count = 0;

	TRY(inventory_take(&inventory, request.input, &request.search,
			   request.only_sampled || request.check));
	json_t *list = request.json ? json_array() : NULL;

	vec_foreach(item, &inventory.items) {
		if (!is_wanted(item))
			continue;
		count++;
		if (request.json)
			json_array_append_new(list, item_json(item));
		else
			print_item(item);
	}
	if (!count && !request.guest && !request.only_sampled)
		log_warning(error_hint(
			error_new("%s has no build ids", inventory.pipeline->source->name),
			"On the machine that recorded it, 'mprof inject -b' adds them."));
	if (request.json)
		json_print(json_pack("{so}", "build_ids", list), stdout);
	return NULL;
}

static struct error *print_one(const struct build_id *id, const char *path)
{
	struct inventory_item item = { { HOST_PID, 0, *id, (char *)path } };

	if (!id->size)
		return error_new("%s has no build id", path);
	if (request.json)
		json_print(json_pack("{s[o]}", "build_ids", item_json(&item)), stdout);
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
