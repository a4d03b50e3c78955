/* perf.data in any form, through to each kind of output. */
#include "tests/fuzz/support.h"
#include "ui/stdio/report.h"
#include "ui/stdio/stdio.h"
#include "util/export/export.h"
#include "util/export/json.h"
#include "util/export/script.h"
#include "util/format/reader.h"
#include "util/record/inventory.h"
#include "util/record/recorder.h"

static struct error *report(const char *path)
{
	struct profile_options options = { .search = fuzz_search, .keep_timed_samples = true };
	struct report_style style = { .trees = true, .width = 80, .least_node_percent = 5 };
	AUTO(profile_drop) struct profile *profile = NULL;
	struct sort_keys keys;

	TRY(sort_keys_parse("machine,pid,comm,dso,sym,srcline", &keys));
	sort_keys_request(&keys, &options);
	TRY(profile_load(path, &options, &profile));
	AUTO_VEC metric_vec metrics = metrics_of(profile, true);
	AUTO(graph_drop) struct graph *graph = graph_new(profile, &keys, &profile->options.folding);

	stdio_header(profile->header, fuzz_sink);
	stdio_report(graph, &metrics, &style, fuzz_sink);
	json_write_report(graph, &metrics, &style.table, fuzz_sink);
	folded_write(graph, fuzz_sink);
	return NULL;
}

static struct error *script(const char *path)
{
	struct source *source;

	TRY(reader_open(path, &source));
	AUTO(profile_drop)
	struct profile *profile = profile_new(
		source, &(struct profile_options){ .search = fuzz_search, .keep_addresses = true });

	return script_write(profile, &(struct script_options){ 0 }, fuzz_sink);
}

static struct error *dump(const char *path)
{
	AUTO(source_drop) struct source *source = NULL;

	TRY(reader_open(path, &source));
	return stdio_dump(source, true, fuzz_sink);
}

static struct error *inject(const char *path, bool pipe_form)
{
	struct recorder_options options = { { fileno(fuzz_sink), "sink", pipe_form, pipe_form },
					    true };
	struct recorder_totals totals;
	struct source *source;

	TRY(reader_open(path, &source));
	AUTO(pipeline_drop)
	struct pipeline *pipeline = pipeline_new(
		source, &(struct pipeline_options){ .search = fuzz_search, .unwind = true });

	return recorder_run(pipeline, &options, &totals);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const char *path = fuzz_file(data, size);
	AUTO(inventory_free) struct inventory inventory;

	error_free(inventory_take(&inventory, path, &fuzz_search, true));
	error_free(report(path));
	error_free(script(path));
	error_free(dump(path));
	error_free(inject(path, size % 2));
	return 0;
}
