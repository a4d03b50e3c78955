/* Options that say which columns a table of functions has, and what its trees look like. */
#include <ctype.h>

#include "cmd/shared_options.h"
#include "ui/stdio/report.h"
#include "util/base/text.h"

static void store_children(const struct option_row *row, const char *value)
{
	struct report_style *style = row->context;

	style->table.only_self = false;
	style->table.order = ORDER_BY_TOTAL;
}

static void store_no_children(const struct option_row *row, const char *value)
{
	struct report_style *style = row->context;

	style->table.only_self = true;
	style->table.order = ORDER_BY_SELF;
}

static void store_percent_limit(const struct option_row *row, const char *value)
{
	struct report_style *style = row->context;

	style->table.least_percent = usage_decimal("--percent-limit", value, 0, 100);
	style->least_node_percent = style->table.least_percent;
}

void options_add_table(struct option_table *table, struct report_style *style)
{
	const struct option_row rows[] = {
		{ 0, "children", NULL, "Order by Total, not by Self",
		  CALL_ON(store_children, style) },
		{ 0, "no-children", NULL, "Show only Self", CALL_ON(store_no_children, style) },
		{ 'n', "show-nr-samples", NULL, "Add a column of sample counts",
		  SET(&style->show_samples) },
		{ 0, "percent-limit", "PCT", "Hide rows and branches below PCT",
		  CALL_ON(store_percent_limit, style) },
	};

	options_add(table, HEADING_COMMAND, rows);
}

static void take_tree_word(struct report_style *style, const char *text)
{
	enum word {
		CALLER,
		CALLEE,
		NONE,
		GRAPH,
		FRACTAL,
		FOLDED,
		PERCENT,
		COUNT,
		PERIOD,
		FUNCTION
	};
	static const char *const words[] = { "caller",  "callee",   "none",    "graph",
					     "fractal", "folded",   "percent", "count",
					     "period",  "function", NULL };
	enum word word = usage_choice("tree order", text, words);

	switch (word) {
	case CALLER:
	case CALLEE:
		style->order = word == CALLER ? CALLERS_FIRST : CALLEES_FIRST;
		break;
	case NONE:
		style->trees = false;
		break;
	case GRAPH:
	case FRACTAL:
	case FOLDED:
		style->relative = word == FRACTAL;
		style->folded = word == FOLDED;
		break;
	case PERCENT:
		style->figure = FIGURE_PERCENT;
		break;
	case COUNT:
	case PERIOD:
		style->figure = word == COUNT ? FIGURE_SAMPLES : FIGURE_PERIOD;
		break;
	case FUNCTION: /* the only way in which calls are told apart */
		break;
	}
}

/* The value is perf's list of words in any order, such as "graph,0.5,caller". */
void store_trees(const struct option_row *row, const char *value)
{
	struct report_style *style = row->context;
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec parts = { 0 };
	bool has_threshold = false;

	style->trees = true;
	text_split(value ?: "", &arena, &parts);
	vec_foreach(part, &parts) {
		if (!isdigit((u8)(*part)[0]))
			take_tree_word(style, *part);
		else if (!EXCHANGE(has_threshold, true))
			style->least_node_percent = usage_decimal("-g", *part, 0, 100);
		else
			usage_fail("-g takes one number, the least percentage of a branch");
	}
}

void fields_parse(const char *list, struct report_style *style, struct sort_keys *keys)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec fields = { 0 };
	AUTO_VEC struct buffer key_list = { 0 };

	text_split(list, &arena, &fields);
	style->table.only_self = style->table.order == ORDER_BY_SELF;
	vec_foreach(field, &fields) {
		if (!strcmp(*field, "overhead_children"))
			style->table.only_self = false;
		else if (!strcmp(*field, "sample"))
			style->show_samples = true;
		else if (!strcmp(*field, "period"))
			style->show_period = true;
		else if (strcmp(*field, "overhead"))
			buffer_printf(&key_list, "%s,", *field);
	}
	if (!key_list.len)
		return;
	for (size_t i = 0; i < keys->len; i++)
		buffer_printf(&key_list, "%s,", sort_key_names[keys->items[i]]);
	usage_check(sort_keys_parse(buffer_text(&key_list), keys));
}
