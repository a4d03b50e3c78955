#include "cmd/options_annotate.h"

#include <unistd.h>

#include "util/query/annotated_text.h"

enum {
	OPT_SOURCE_DIR = LONG_ONLY
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct annotate_options *annotated = state->input;

	switch (key) {
	case OPT_SOURCE_DIR:
		if (access(argument, X_OK))
			usage_check(error_errno("cannot look in %s", argument));
		vec_push(&annotated->source_dirs, argument);
		return 0;
	case 'M':
		annotated->intel_syntax =
			usage_choice("syntax", argument, (const char *[]){ "att", "intel" }, 2);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "source-dir", OPT_SOURCE_DIR, "DIR", 0,
	  "Look for source files under DIR; may be repeated" },
	{ "disassembler-style", 'M', "SYNTAX", 0, "att (the default) or intel" },
	{ 0 },
};

const struct argp annotated_argp = { options, parse_option };
