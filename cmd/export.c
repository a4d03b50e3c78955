/* mprof export: writes one event's stacks as a flame graph, a pprof profile or folded text. */
#include <unistd.h>

#include "cmd/shared_options.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/export/export.h"

/* A recording is private because it may hold memory. An export holds none, and is for sharing. */
#define ORDINARY_MODE 0666

enum export_format {
	FORMAT_FOLDED,
	FORMAT_SVG,
	FORMAT_PPROF,
	FORMAT_UNSET
};

static const char *const format_names[] = { "folded", "svg", "pprof", NULL };

static struct {
	struct reading reading;
	const char *output; /* NULL for stdout */
	const char *base;
	struct sort_keys keys;
	enum export_format format;
} request = { .format = FORMAT_UNSET };

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 0, "format", "NAME", "folded, svg or pprof (default: by the extension of -o)",
		  CHOICE(&request.format, "format", format_names) },
		{ 'o', "output", "FILE", "Where to write (default stdout)", TEXT(&request.output) },
		{ 's', "sort", "KEYS", "Tell stacks apart by these keys of mprof report",
		  SORT_KEYS(&request.keys) },
		{ 0, "base", "OLD", "Colour the flame graph by the change since this recording",
		  TEXT(&request.base) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_reading(table, &request.reading);
	options_add_folding(table, &request.reading.profile.folding,
			    &request.reading.filter.strings);
	table->operand_hint = "Name the recording with -i FILE, and the result with -o FILE.";
}

static enum export_format implied_format(void)
{
	static const struct {
		const char *extension;
		enum export_format format;
	} known[] = {
		{ ".svg", FORMAT_SVG },       { ".pprof", FORMAT_PPROF },
		{ ".prof", FORMAT_PPROF },    { ".pb", FORMAT_PPROF },
		{ ".pb.gz", FORMAT_PPROF },   { ".pprof.gz", FORMAT_PPROF },
		{ ".folded", FORMAT_FOLDED }, { ".collapsed", FORMAT_FOLDED },
		{ ".txt", FORMAT_FOLDED },
	};
	const char *name = request.output ? path_base(request.output) : "";

	if (!strchr(name, '.'))
		return request.base ? FORMAT_SVG : FORMAT_FOLDED;
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_SIZE(known); i++)
			if (!strcasecmp(dot, known[i].extension))
				return known[i].format;
	return FORMAT_UNSET;
}

static struct sort_keys default_keys(void)
{
	/* The two builds may be programs with different names. */
	if (request.base)
		return (struct sort_keys){ { BY_SYM }, 1 };
	if (request.format == FORMAT_FOLDED)
		return (struct sort_keys){ { BY_COMM, BY_SYM }, 2 };
	return SORT_KEYS_USUAL;
}

static struct error *complete_request(void)
{
	if (request.output && !strcmp(request.output, "-"))
		request.output = NULL;
	TRY(command_spare_input(request.output, request.reading.input));
	TRY(command_spare_input(request.output, request.base));
	if (request.format == FORMAT_UNSET)
		request.format = implied_format();
	if (request.format == FORMAT_UNSET)
		return error_hint(
			error_usage("cannot tell the format from the name %s", request.output),
			"End it in .svg, .pb.gz or .folded, or give --format.");
	if (request.base && request.format != FORMAT_SVG)
		return error_hint(error_usage("--base works only with --format svg"),
				  "For a table of the changes, run 'mprof diff OLD NEW'.");
	if (request.format != FORMAT_FOLDED && !request.output && isatty(STDOUT_FILENO))
		return error_hint(error_usage("this format is not for a terminal"),
				  "Name a file with -o, or redirect the output.");
	if (request.format == FORMAT_PPROF && request.keys.len)
		return error_hint(error_usage("-s does not work with --format pprof"),
				  "That format has every key, and pprof groups by them.");
	if (request.format == FORMAT_PPROF)
		pprof_request(&request.reading.profile);
	if (request.format == FORMAT_SVG) {
		request.reading.profile.folding.recursion = true;
		request.reading.profile.folding.above_focus = true;
	}
	if (!request.keys.len)
		request.keys = default_keys();
	sort_keys_request(&request.keys, &request.reading.profile);
	return NULL;
}

static struct error *write_changes(struct output *output)
{
	AUTO(diff_drop) struct diff *diff = NULL;

	TRY(diff_load((const char *[]){ request.base, request.reading.input },
		      &request.reading.profile, &request.keys, &diff));
	TRY(output_open(output, request.output, ORDINARY_MODE));
	svg_write_diff(diff, output->stream);
	return NULL;
}

static void explain_choice(const metric_vec *metrics, const struct metric *chosen)
{
	AUTO_VEC struct buffer others = { 0 };

	vec_foreach(metric, metrics)
		if (metric != chosen && metric->samples)
			buffer_printf(&others, "%s%s", others.len ? ", " : "", metric->name);
	if (others.len)
		log_note("Exporting %s. With -e you can choose %s.", chosen->name,
			 buffer_text(&others));
	if (!chosen->samples)
		log_warning(error_new("there are no samples to export"));
}

static struct error *write_profile(struct output *output)
{
	AUTO(profile_drop) struct profile *profile = NULL;

	TRY(profile_load(request.reading.input, &request.reading.profile, &profile));
	AUTO_VEC metric_vec metrics = metrics_of(profile, true);
	const struct metric *metric = request.format == FORMAT_SVG ? metrics_first_to_show(&metrics)
								   : metrics_default(&metrics);

	explain_choice(&metrics, metric);
	TRY(output_open(output, request.output, ORDINARY_MODE));
	if (request.format == FORMAT_PPROF) {
		pprof_write(profile, metric, output->stream);
		return NULL;
	}

	AUTO(graph_drop)
	struct graph *graph = graph_new(profile, &request.keys, &profile->options.folding);

	graph_weigh(graph, &(struct selection){ .metric = metric });
	if (request.format == FORMAT_SVG)
		svg_write(graph, metric, output->stream);
	else
		folded_write(graph, output->stream);
	return NULL;
}

static struct error *export(void)
{
	AUTO(output_drop) struct output output = { 0 };

	TRY(complete_request());
	TRY(request.base ? write_changes(&output) : write_profile(&output));
	return output_commit(&output);
}

static int run(void)
{
	return log_error(export());
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a flame graph, or a profile for other tools",
	.description = "Write a flame graph, or a profile for other tools.",
	.add_options = add_options,
	.run = run,
};
