/* mprof annotate: shows one function's source or instructions, with the cost of each line. */
#include "ui/stdio/annotate.h"
#include "cmd/shared_options.h"
#include "ui/tui/browser.h"

/* How many lines of source are printed around those with samples. */
enum {
	CONTEXT_LINES = 4
};

static struct {
	struct reading reading;
	struct browser_options browser;
	const char *name;
	bool stdio;
} request;

static void store_mode(const struct option_row *row, const char *value)
{
	static const char *const modes[] = { "source", "instructions", "both", NULL };

	request.browser.annotated.mode = usage_choice("listing", value, modes);
	request.browser.annotated.mode_chosen = true;
}

static bool take_function(void *context, const char *word)
{
	if (request.name)
		usage_fail("annotate takes one function; quote a name that has blanks");
	request.name = word;
	return true;
}

static void store_function(const struct option_row *row, const char *value)
{
	take_function(NULL, value);
}

static void store_source(const struct option_row *row, const char *value)
{
	store_mode(row, strcmp(row->name, "source") ? "instructions" : "both");
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 0, "stdio", NULL, "Print the listing, even on a terminal", SET(&request.stdio) },
		{ 0, "stdio2", NULL, "The same", SET(&request.stdio) },
		ROW_TUI(&request.stdio),
		{ 's', "symbol", "FUNCTION", "Another way to give FUNCTION", CALL(store_function) },
		{ 0, "show", "WHAT", "source (the default), instructions or both",
		  CALL(store_mode) },
		{ 0, "source", NULL, "The same as --show both", CALL(store_source) },
		{ 0, "no-source", NULL, "The same as --show instructions", CALL(store_source) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_reading(table, &request.reading);
	options_add_annotation(table, &request.browser.annotated);
	table->take_operand = take_function;
}

static struct error *annotate(void)
{
	struct browser_options *browser = &request.browser;
	bool browse = !request.stdio && strcmp(request.reading.input, "-") && browser_is_usable();
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(weights_free) struct weights weights = { 0 };

	request.reading.profile.keep_timed_samples = browse;
	TRY(profile_load(request.reading.input, &request.reading.profile, &profile));

	AUTO_VEC metric_vec metrics = metrics_of(profile, true);

	selection_weigh(profile, &(struct selection){ metrics_default(&metrics) }, &weights);
	TRY(annotation_choose(profile, &weights, request.name, &browser->annotate));
	if (browse) {
		browser->title = path_base(request.reading.input);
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

static int run(void)
{
	return log_error(annotate());
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's hot lines and instructions",
	.operands = "[FUNCTION]",
	.description =
		"Show what each line or instruction of a function costs; by default, of the hottest.",
	.add_options = add_options,
	.run = run,
};
