#include <fcntl.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/archive.h"
#include "util/binary/cache.h"
#include "util/binary/locate.h"
#include "util/record/inventory.h"

enum {
	OPT_UNPACK = LONG_ONLY
};

struct archive_request {
	const char *file, *output;
	bool unpack;
	struct search_options search;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct archive_request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->search;
	else if (key == 'o')
		request->output = argument;
	else if (key == OPT_UNPACK)
		request->unpack = true;
	else if ((key == ARGP_KEY_ARG || key == 'i') && !request->file)
		request->file = argument;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "Another way to give FILE" },
	{ "output", 'o', "FILE", 0, "Where to write (default FILE.tar; - for stdout)" },
	{ "unpack", OPT_UNPACK, NULL, 0,
	  "Add the archive FILE (default perf.data.tar) to the cache" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, "[FILE]",
	"Pack the binaries that another machine needs to report the recording FILE (default perf.data).",
	(const struct argp_child[]){ { &search_argp }, { 0 } }
};

static struct error *write_archive(const struct inventory *inventory, FILE *out, size_t *count)
{
	AUTO(archive_writer_drop) struct archive_writer *writer = NULL;
	bool found;

	TRY(archive_writer_open(out, &writer));
	vec_foreach(item, &inventory->items) {
		log_progress("Packing", item - inventory->items.items, inventory->items.len);
		if (!item->sampled)
			continue;
		TRY(archive_add_binary(writer, item->binary, &found));
		*count += found;
		if (!found)
			log_warning(search_explain(item->binary,
						   error_new("%s is left out", item->entry.path)));
	}
	return archive_writer_finish(writer);
}

static struct error *pack(const struct archive_request *request)
{
	const char *recording = request->file ?: "perf.data";
	AUTO_FREE char *usual =
		xasprintf("%s.tar", strcmp(recording, "-") ? recording : "perf.data");
	const char *path = request->output ?: usual;
	AUTO(output_drop) struct output output = { 0 };
	size_t count = 0;

	TRY(command_spare_input(path, recording));
	AUTO(inventory_free) struct inventory inventory;

	TRY(inventory_take(&inventory, recording, &request->search, true));
	TRY(output_open(&output, path, 0600));
	TRY(error_wrap(write_archive(&inventory, output.stream, &count), "cannot write %s", path));
	TRY(output_commit(&output));
	log_note("%zu binar%s in %s", count, count == 1 ? "y" : "ies", path);
	log_note("copy it with the recording, and there run 'mprof archive --unpack %s'",
		 path_base(path));
	return NULL;
}

static struct error *unpack(const struct archive_request *request)
{
	const char *path = request->file ?: "perf.data.tar";
	AUTO_CLOSE int fd =
		strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	AUTO_FREE char *cache = cache_directory(request->search.cache);
	size_t count = 0;

	if (fd < 0)
		return error_errno("cannot open %s", path);
	TRY(archive_unpack(fd, path, cache, &count));
	log_note("%zu file%s unpacked into %s", count, count == 1 ? "" : "s", cache);
	return NULL;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct archive_request request = { 0 };

	command_parse(command, argc, argv, &request);
	if (request.unpack && request.output)
		usage_fail("--unpack writes only to the cache; choose that with --buildid-dir");
	return log_error(request.unpack ? unpack(&request) : pack(&request));
}

const struct command archive_command = { "archive",
					 "Pack a recording's binaries for another machine", &argp,
					 run };
