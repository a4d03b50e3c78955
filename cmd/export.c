#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/export/folded.h"
#include "util/export/pprof.h"
#include "util/export/svg.h"

enum {
	OPT_FORMAT = LONG_ONLY,
	OPT_BASE
};

/* A recording is private because it may hold memory. An export holds none, and is for sharing. */
#define ORDINARY_MODE 0666

enum format {
	FORMAT_FOLDED,
	FORMAT_SVG,
	FORMAT_PPROF,
	FORMAT_UNSET
};

struct export_request {
	struct reading reading;
	const char *output, *base;
	enum format format;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const char *const formats[] = { "folded", "svg", "pprof" };
	struct export_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		return 0;
	case 'o':
		request->output = strcmp(argument, "-") ? argument : NULL;
		return 0;
	case OPT_FORMAT:
		request->format = usage_choice("format", argument, formats, ARRAY_SIZE(formats));
		return 0;
	case OPT_BASE:
		request->base = argument;
		return 0;
	case ARGP_KEY_ARG:
		usage_check(error_hint(
			error_usage("unexpected argument '%s'", argument),
			"Name the recording with -i FILE, and the result with -o FILE."));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "format", OPT_FORMAT, "NAME", 0,
	  "folded, svg or pprof (default: by the extension of -o)" },
	{ "output", 'o', "FILE", 0, "Where to write (default stdout)" },
	{ "base", OPT_BASE, "OLD", 0, "Colour the flame graph by the change since this recording" },
	{ 0 },
};

static const struct argp argp = { options, parse_option, NULL,
				  "Write a flame graph, or a profile for other tools.",
				  (const struct argp_child[]){ { &reading_argp }, { 0 } } };

static enum format implied_format(const struct export_request *request)
{
	static const struct {
		const char *extension;
		enum format format;
	} known[] = {
		{ ".svg", FORMAT_SVG },       { ".pprof", FORMAT_PPROF },
		{ ".prof", FORMAT_PPROF },    { ".pb", FORMAT_PPROF },
		{ ".pb.gz", FORMAT_PPROF },   { ".pprof.gz", FORMAT_PPROF },
		{ ".folded", FORMAT_FOLDED }, { ".collapsed", FORMAT_FOLDED },
		{ ".txt", FORMAT_FOLDED },
	};
	const char *name = request->output ? path_base(request->output) : "";

	if (!strchr(name, '.'))
		return request->base ? FORMAT_SVG : FORMAT_FOLDED;
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; i < ARRAY_SIZE(known); i++)
			if (!strcasecmp(dot, known[i].extension))
				return known[i].format;
	return FORMAT_UNSET;
}

static struct error *settle_request(struct export_request *request)
{
	TRY(command_spare_input(request->output, request->reading.input));
	TRY(command_spare_input(request->output, request->base));
	if (request->format == FORMAT_UNSET)
		request->format = implied_format(request);
	if (request->format == FORMAT_UNSET)
		return error_hint(
			error_usage("cannot tell the format from the name %s", request->output),
			"End it in .svg, .pb.gz or .folded, or give --format.");
	if (request->base && request->format != FORMAT_SVG)
		return error_hint(error_usage("--base works only with --format svg"),
				  "For a table of the changes, run 'mprof diff OLD NEW'.");
	if (request->format != FORMAT_FOLDED && !request->output && isatty(STDOUT_FILENO))
		return error_hint(error_usage("this format is not for a terminal"),
				  "Name a file with -o, or redirect the output.");
	if (request->format == FORMAT_PPROF)
		pprof_request(&request->reading.profile);
	return NULL;
}

static struct error *write_changes(const struct export_request *request, struct output *output)
{
	AUTO(diff_drop) struct diff *diff = NULL;

	/* By function alone, since the two builds may be programs with different names. */
	TRY(diff_load((const char *[]){ request->base, request->reading.input },
		      &request->reading.profile, &(struct sort_keys){ { BY_SYM }, 1 }, &diff));
	TRY(output_open(output, request->output, ORDINARY_MODE));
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

static struct error *write_profile(const struct export_request *request, struct output *output)
{
	static const struct sort_keys keys[] = { [FORMAT_FOLDED] = { { BY_COMM, BY_SYM }, 2 },
						 [FORMAT_SVG] = { { BY_COMM, BY_DSO, BY_SYM },
								  3 } };
	AUTO(profile_drop) struct profile *profile = NULL;

	TRY(profile_load(request->reading.input, &request->reading.profile, &profile));
	AUTO_VEC metric_vec metrics = metrics_of(profile, true);
	const struct metric *metric = metrics_default(&metrics);

	explain_choice(&metrics, metric);
	TRY(output_open(output, request->output, ORDINARY_MODE));
	if (request->format == FORMAT_PPROF) {
		pprof_write(profile, metric, output->stream);
		return NULL;
	}

	AUTO(graph_drop) struct graph *graph = graph_new(profile, &keys[request->format], true);

	graph_weigh(graph, &(struct selection){ .metric = metric });
	if (request->format == FORMAT_SVG)
		svg_write(graph, metric, output->stream);
	else
		folded_write(graph, output->stream);
	return NULL;
}

static struct error *export(struct export_request *request)
{
	AUTO(output_drop) struct output output = { 0 };

	TRY(settle_request(request));
	TRY((request->base ? write_changes : write_profile)(request, &output));
	return output_commit(&output);
}

static int run(const struct command *command, int argc, char **argv)
{
	struct export_request request = { .format = FORMAT_UNSET };

	command_parse(command, argc, argv, &request);
	struct error *err = export(&request);

	reading_free(&request.reading);
	return log_error(err);
}

const struct command export_command = { "export",
					"Write a flame graph, or a profile for other tools", &argp,
					run };
