/* Prints a comparison of two recordings: a summary, and a table of what changed. */
#include "ui/stdio/stdio.h"

#include "ui/stdio/columns.h"
#include "ui/stdio/report.h"
#include "util/base/text.h"
#include "util/query/health.h"

enum {
	WIDEST_COLUMN = 30
};

static void add_change_text(struct buffer *out, const struct diff *diff,
			    const struct change *change, int width)
{
	u64 old = change->weight[BEFORE].period, new = change->weight[AFTER].period;
	struct short_text size = metric_amount(diff->metrics, MAX(old, new) - MIN(old, new));
	const char *sign = "";

	if (new != old)
		sign = new > old ? "+" : "-";
	buffer_printf(out, "%*s%s", MAX(width - (int)strlen(size.text), 0), sign, size.text);
}

static const char *verdict(const struct diff *diff, const struct change *change)
{
	bool grew = change_amount(change) > 0;

	if (!change->significant)
		return "";
	if (metric_is_time(&diff->metrics[AFTER]))
		return grew ? "slower" : "faster";
	return grew ? "more" : "fewer";
}

static void print_summary(const struct diff *diff, FILE *out)
{
	AUTO_VEC struct buffer text = { 0 };
	size_t significant = 0;

	for (enum side side = BEFORE; side < SIDES; side++) {
		buffer_printf(&text, "%s: %s of %s, in %s samples\n", side ? "New" : "Old",
			      metric_amount(diff->metrics, diff->whole.weight[side].period).text,
			      diff->metrics[side].name,
			      text_count(diff->whole.weight[side].samples).text);
		health_describe(diff->profiles[side], &diff->metrics[side],
				&diff->graphs[side]->weights, &text);
	}
	buffer_add_text(&text, "In all: ");
	add_change_text(&text, diff, &diff->whole, 0);
	if (diff->whole.weight[BEFORE].period)
		buffer_printf(&text, " (%+.1f%%)", diff_percent(diff, &diff->whole));
	vec_foreach(change, &diff->changes)
		significant += change->significant;
	buffer_printf(&text, ", %s. Rows beyond sampling noise: %s of %s.\n",
		      diff->whole.significant ? verdict(diff, &diff->whole) : "within noise",
		      text_count(significant).text, text_count(diff->changes.len).text);
	if (diff->of_totals)
		buffer_add_text(
			&text,
			"A row is a function's Total. A caller comes after the callee that has most of its change.\n");
	stdio_comment(buffer_text(&text), out);
}

static int amount_width(const struct diff *diff)
{
	u64 largest = MAX(diff->whole.weight[BEFORE].period, diff->whole.weight[AFTER].period);

	return (int)MAX(strlen(metric_amount(diff->metrics, largest).text), strlen("999.9 ms")) + 1;
}

static struct columns columns_for(const struct diff *diff, size_t rows)
{
	const struct sort_keys *keys = &diff->graphs[AFTER]->keys;
	struct columns columns = { 0 };

	for (size_t i = 0; i + 1 < keys->len; i++)
		columns_add(&columns, keys->items[i], WIDEST_COLUMN);
	columns_add_filling(&columns, vec_last(keys));
	for (size_t i = 0; i < rows; i++) {
		const struct change *change = &diff->changes.items[i];

		columns_fit(&columns, change_graph(diff, change), change_row(diff, change));
	}
	return columns;
}

static void add_numbers(struct buffer *out, const struct diff *diff, const struct change *change,
			int width)
{
	for (enum side side = BEFORE; side < SIDES; side++)
		buffer_printf(out, "%*s ", width,
			      metric_amount(diff->metrics, change->weight[side].period).text);
	add_change_text(out, diff, change, width + 1);
	if (diff->whole.weight[BEFORE].period)
		buffer_printf(out, " %+8.2f%%", diff_percent(diff, change));
	else
		buffer_printf(out, " %9s", "-");
	buffer_printf(out, "  %-7s  ", verdict(diff, change));
}

void stdio_diff(const struct diff *diff, double least_percent, FILE *out)
{
	size_t rows = diff_count_changes(diff, least_percent);
	struct columns columns = columns_for(diff, rows);
	AUTO(text_line_free) struct text_line line = { .width = stdio_width(out) };
	int width = amount_width(diff);

	print_summary(diff, out);
	if (!rows)
		return;
	fputs("#\n", out);
	buffer_printf(&line.text, "#%*s %*s %*s %9s  Verdict  ", width - 1, "Old", width, "New",
		      width + 1, "Change", "Overall");
	text_line_add_row(&line, &columns, diff->graphs[AFTER], NULL);
	text_line_print(&line, out);
	for (size_t i = 0; i < rows; i++) {
		const struct change *change = &diff->changes.items[i];

		add_numbers(&line.text, diff, change, width);
		text_line_add_row(&line, &columns, change_graph(diff, change),
				  change_row(diff, change));
		text_line_print(&line, out);
	}
}
