/* mprof archive: packs a recording's binaries into a tar file, or unpacks one into the cache. */
#include <fcntl.h>
#include <unistd.h>

#include "cmd/shared_options.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/cache.h"
#include "util/record/archive.h"
#include "util/record/inventory.h"

static struct {
	const char *file, *output;
	bool unpack;
	struct search_options search;
} request;

static bool take_file(void *context, const char *word)
{
	if (request.file)
		return false;
	request.file = word;
	return true;
}

static void store_file(const struct option_row *row, const char *value)
{
	if (!take_file(NULL, value))
		usage_fail("unexpected argument '%s'", value);
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 'i', "input", "FILE", "Another way to give FILE", CALL(store_file) },
		{ 'o', "output", "FILE",
		  "Where to write (default FILE.tar; - for stdout; .zst compresses)",
		  TEXT(&request.output) },
		{ 0, "unpack", NULL, "Add the archive FILE (default perf.data.tar) to the cache",
		  SET(&request.unpack) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_search(table, &request.search);
	table->take_operand = take_file;
}

static void warn_of_absence(const struct inventory_item *item)
{
	if (item->has_names && binary_is_jit(item->binary))
		return; /* names are all that its file would give */

	struct error *err = error_new("%s is left out", item->entry.path);

	if (item->has_names)
		error_hint(err, "the recording has its names, so only annotate needs it");
	log_warning(search_explain(item->binary, err));
}

static struct error *write_archive(const struct inventory *inventory, FILE *out, const char *path,
				   size_t *count)
{
	bool compress =
		ends_with(path, ".zst") || ends_with(path, ".zstd") || ends_with(path, ".tzst");
	AUTO(archive_writer_drop) struct archive_writer *writer = NULL;
	bool found;

	TRY(archive_writer_open(out, compress, &writer));
	vec_foreach(item, &inventory->items) {
		log_progress("Packing", item - inventory->items.items, inventory->items.len);
		if (!item->sampled)
			continue;
		TRY(archive_add_binary(writer, item->binary, &found));
		*count += found;
		if (!found)
			warn_of_absence(item);
	}
	return archive_writer_finish(writer);
}

static struct error *pack(void)
{
	const char *recording = request.file ?: "perf.data";
	AUTO_FREE char *usual =
		xasprintf("%s.tar", strcmp(recording, "-") ? recording : "perf.data");
	const char *path = request.output ?: usual;
	AUTO(output_drop) struct output output = { 0 };
	size_t count = 0;

	TRY(command_spare_input(path, recording));
	AUTO(inventory_free) struct inventory inventory;

	TRY(inventory_take(&inventory, recording, &request.search, true));
	TRY(output_open(&output, path, 0600));
	TRY(error_wrap(write_archive(&inventory, output.stream, path, &count), "cannot write %s",
		       path));
	TRY(output_commit(&output));
	log_note("%zu binar%s in %s", count, count == 1 ? "y" : "ies", path);
	log_note("copy it with the recording, and there run 'mprof archive --unpack %s'",
		 path_base(path));
	return NULL;
}

static struct error *unpack(void)
{
	const char *path = request.file ?: "perf.data.tar";
	AUTO_CLOSE int fd =
		strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	AUTO_FREE char *cache = cache_directory(request.search.cache);
	size_t count = 0;

	if (fd < 0)
		return error_errno("cannot open %s", path);
	TRY(archive_unpack(fd, path, cache, &count));
	log_note("%zu file%s unpacked into %s", count, count == 1 ? "" : "s", cache);
	return NULL;
}

static int run(void)
{
	if (request.unpack && request.output)
		usage_fail("--unpack writes only to the cache; choose that with --buildid-dir");
	return log_error(request.unpack ? unpack() : pack());
}

const struct command archive_command = {
	.name = "archive",
	.summary = "Pack a recording's binaries for another machine",
	.operands = "[FILE]",
	.description =
		"Pack the binaries that another machine needs to report the recording FILE (default perf.data).",
	.add_options = add_options,
	.run = run,
};
