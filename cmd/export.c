#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/file.h"
#include "util/export/folded.h"

enum {
	OPT_FORMAT = LONG_ONLY
};

struct export_request {
	struct reading reading;
	const char *output;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct export_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		return 0;
	case 'o':
		request->output = argument;
		return 0;
	case OPT_FORMAT:
		usage_choice("format", argument, (const char *[]){ "folded" }, 1);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "format", OPT_FORMAT, "NAME", 0, "folded" },
	{ "output", 'o', "FILE", 0, "Where to write (default stdout)" },
	{ 0 },
};

static const struct argp argp = { options, parse_option, NULL,
				  "Write a recording's profile for other tools.",
				  (const struct argp_child[]){ { &reading_argp }, { 0 } } };

static struct error *export(const struct export_request *request)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(output_drop) struct output output = { 0 };

	TRY(profile_load(request->reading.input, &request->reading.profile, &profile));
	AUTO_VEC channel_vec channels = channels_of(profile, true);
	AUTO(graph_drop)
	struct graph *graph =
		graph_new(profile, &(struct sort_keys){ { BY_COMM, BY_SYM }, 2 }, true);

	graph_weigh(graph, &(struct selection){ .channel = channels_default(&channels) });
	TRY(output_open(&output, request->output, 0666));
	folded_write(graph, output.stream);
	return output_commit(&output);
}

static int run(const struct command *command, int argc, char **argv)
{
	struct export_request request = { 0 };

	command_parse(command, argc, argv, &request);
	struct error *err = export(&request);

	reading_free(&request.reading);
	return log_error(err);
}

const struct command export_command = { "export", "Write a profile for other tools", &argp, run };
