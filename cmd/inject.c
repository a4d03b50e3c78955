/* mprof inject: copies a recording through the pipeline, adding to it. */
#include <unistd.h>

#include "cmd/shared_options.h"
#include "util/base/file.h"
#include "util/format/reader.h"
#include "util/record/recorder.h"

static struct {
	const char *input, *output;
	struct pipeline_options pipeline;
	struct recorder_options recorder;
} request = { .input = "-", .output = "-" };

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 'i', "input", "FILE", "The recording (default stdin)", TEXT(&request.input) },
		{ 'o', "output", "FILE", "Where to write (default stdout, in pipe form)",
		  TEXT(&request.output) },
		{ 'b', "build-ids", NULL, "Add the build id of each binary that was sampled",
		  SET(&request.recorder.list_build_ids) },
		{ 0, "unwind", NULL, "Replace stack dumps by call chains",
		  SET(&request.pipeline.unwind) },
		ROW_NO_NAMES(&request.recorder.no_names),
		ROW_UNWINDER(&request.pipeline.force_libunwind),
		ROW_COMPRESSION(&request.recorder.output.zstd_level),
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_search(table, &request.pipeline.search);
}

static struct error *inject(void)
{
	struct writer_options *writer = &request.recorder.output;
	AUTO(output_drop) struct output output = { 0 };
	bool in_place = file_would_replace(request.output, request.input);
	struct recorder_totals totals;
	struct source *source;

	TRY(reader_open(request.input, &source));
	AUTO(pipeline_drop) struct pipeline *pipeline = pipeline_new(source, &request.pipeline);

	if (in_place && pipeline->has_unusable_names && !request.recorder.no_names)
		return error_hint(error_new("%s is left as it was, as its names would be lost",
					    request.output),
				  "Write to another name, or add --no-names to drop them.");
	TRY(output_open(&output, request.output, 0600));
	writer->fd = fileno(output.stream);
	writer->name = output.path ?: "to standard output";
	writer->pipe_form = !output.temporary;
	TRY(recorder_run(pipeline, &request.recorder, &totals));
	if (totals.lacked_code && in_place)
		return error_hint(
			error_new("%s is left as it was, as its stacks would be cut for good",
				  request.output),
			"Supply the missing files, or write to another name.");
	return output_commit(&output);
}

static int run(void)
{
	if (!strcmp(request.output, "-") && isatty(STDOUT_FILENO))
		usage_fail(
			"inject writes binary data; name a file with -o, or pipe it to another command");
	if (request.pipeline.unwind)
		request.recorder.list_build_ids = true;
	return log_error(inject());
}

const struct command inject_command = {
	.name = "inject",
	.summary = "Copy a recording, adding names, build ids or call chains",
	.description = "Copy a recording between file and pipe form, adding to it.",
	.add_options = add_options,
	.run = run,
};
