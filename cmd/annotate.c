#include "ui/stdio/annotate.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/options_annotate.h"
#include "ui/tui/browser.h"

enum {
	OPT_STDIO = LONG_ONLY,
	OPT_SHOW
};

enum {
	CONTEXT_LINES = 4
};

struct annotate_request {
	struct reading reading;
	struct browser_options browser;
	const char *name;
	bool stdio;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const char *const modes[] = { "source", "instructions", "both" };
	struct annotate_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		state->child_inputs[1] = &request->browser.annotated;
		return 0;
	case OPT_STDIO:
		request->stdio = true;
		return 0;
	case OPT_SHOW:
		request->browser.annotated.mode_chosen = true;
		request->browser.annotated.mode =
			usage_choice("listing", argument, modes, ARRAY_SIZE(modes));
		return 0;
	case ARGP_KEY_ARG:
		if (EXCHANGE(request->name, argument))
			usage_fail("annotate takes one function; quote a name that has blanks");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "stdio", OPT_STDIO, NULL, 0, "Print the listing, even on a terminal" },
	{ "show", OPT_SHOW, "WHAT", 0, "source (the default), instructions or both" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, "[FUNCTION]",
	"Show what each line or instruction of a function costs; by default, of the hottest.",
	(const struct argp_child[]){ { &reading_argp }, { &annotated_argp }, { 0 } }
};

static struct error *annotate(struct annotate_request *request)
{
	struct browser_options *browser = &request->browser;
	bool browse = !request->stdio && strcmp(request->reading.input, "-") && browser_is_usable();
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(weights_free) struct weights weights = { 0 };

	request->reading.profile.keep_timed_samples = browse;
	TRY(profile_load(request->reading.input, &request->reading.profile, &profile));

	AUTO_VEC metric_vec metrics = metrics_of(profile, true);

	selection_weigh(profile, &(struct selection){ metrics_default(&metrics) }, &weights);
	TRY(annotation_choose(profile, &weights, request->name, &browser->annotate));
	if (browse) {
		browser->title = path_base(request->reading.input);
		browser->keys = sort_keys_default(profile);
		browse_profile(profile, browser);
		return NULL;
	}
	browser->annotated.context = CONTEXT_LINES;

	AUTO(annotation_free)
	struct annotation annotation = annotation_of(profile, &weights, browser->annotate, true);
	AUTO(annotated_text_free)
	struct annotated_text annotated = annotated_text_of(&annotation, &browser->annotated);

	stdio_annotate(&annotation, &annotated, weights.total, stdout);
	return NULL;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct annotate_request request = { 0 };

	command_parse(command, argc, argv, &request);
	struct error *err = annotate(&request);

	reading_free(&request.reading);
	vec_free(&request.browser.annotated.source_dirs);
	return log_error(err);
}

const struct command annotate_command = { "annotate",
					  "Show a function's hot lines and instructions", &argp,
					  run };
