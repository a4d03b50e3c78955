/* Prints a comparison of two recordings: a summary, and a table of what changed. */
#include "ui/stdio/stdio.h"

#include "ui/stdio/report.h"
#include "util/base/text.h"
#include "util/query/health.h"

enum {
	WIDEST_COLUMN = 30,
	LEAST_NAME_WIDTH = 16
};

struct layout {
	int amount_width;
	size_t key_widths[SORT_KEY_COUNT];
	size_t line_width; /* 0 for no limit */
};

static void add_change_text(struct buffer *out, const struct diff *diff,
			    const struct change *change, int width)
{
	u64 old = change->self[BEFORE].period, new = change->self[AFTER].period;
	struct short_text size = metric_amount(diff->metrics, MAX(old, new) - MIN(old, new));

	buffer_printf(out, "%*s%s", MAX(width - (int)strlen(size.text), 0),
		      new > old   ? "+"
		      : new < old ? "-"
				  : "",
		      size.text);
}

static const char *verdict(const struct diff *diff, const struct change *change)
{
	static const char *const words[2][2] = { { "fewer", "more" }, { "faster", "slower" } };

	return change->significant
		       ? words[metric_is_time(&diff->metrics[AFTER])][change_amount(change) > 0]
		       : "";
}

static void print_summary(const struct diff *diff, FILE *out)
{
	AUTO_VEC struct buffer text = { 0 };
	size_t significant = 0;

	for (enum side side = BEFORE; side < SIDES; side++) {
		buffer_printf(&text, "%s: %s of %s, in %s samples\n", side ? "New" : "Old",
			      metric_amount(diff->metrics, diff->whole.self[side].period).text,
			      diff->metrics[side].name,
			      text_count(diff->whole.self[side].samples).text);
		health_describe(diff->profiles[side], &diff->metrics[side],
				&diff->graphs[side]->weights, &text);
	}
	buffer_add_text(&text, "In all: ");
	add_change_text(&text, diff, &diff->whole, 0);
	if (diff->whole.self[BEFORE].period)
		buffer_printf(&text, " (%+.1f%%)", diff_percent(diff, &diff->whole));
	vec_foreach(change, &diff->changes)
		significant += change->significant;
	buffer_printf(&text, ", %s. Rows beyond sampling noise: %s of %s.\n",
		      diff->whole.significant ? verdict(diff, &diff->whole) : "within noise",
		      text_count(significant).text, text_count(diff->changes.len).text);
	stdio_comment(buffer_text(&text), out);
}

/* A change's value for a key, or the key's title if it is NULL. */
static const char *key_text(const struct diff *diff, const struct change *change, size_t column,
			    struct buffer *scratch)
{
	enum sort_key key = diff->graphs[AFTER]->keys.items[column];

	return change ? row_text(change_graph(diff, change), change_row(diff, change), key, scratch)
		      : sort_key_titles[key];
}

static struct layout measure(const struct diff *diff, size_t rows, FILE *out)
{
	AUTO_VEC struct buffer scratch = { 0 };
	u64 largest = MAX(diff->whole.self[BEFORE].period, diff->whole.self[AFTER].period);
	struct layout layout = {
		.amount_width = MAX(strlen(metric_amount(diff->metrics, largest).text),
				    strlen("999.9 ms")) +
				1,
		.line_width = stdio_width(out),
	};

	for (size_t column = 0; column + 1 < diff->graphs[AFTER]->keys.len; column++) {
		size_t width = strlen(key_text(diff, NULL, column, &scratch));

		for (size_t i = 0; i < rows; i++)
			width = MAX(width, text_width(key_text(diff, &diff->changes.items[i],
							       column, &scratch)));
		layout.key_widths[column] = MIN(width, WIDEST_COLUMN);
	}
	return layout;
}

/* A change, or the titles if it is NULL. */
static void print_line(const struct diff *diff, const struct change *change,
		       const struct layout *layout, FILE *out)
{
	AUTO_VEC struct buffer line = { 0 }, scratch = { 0 };
	size_t columns = diff->graphs[AFTER]->keys.len;
	int width = layout->amount_width;

	if (change) {
		for (enum side side = BEFORE; side < SIDES; side++)
			buffer_printf(&line, "%*s ", width,
				      metric_amount(diff->metrics, change->self[side].period).text);
		add_change_text(&line, diff, change, width + 1);
		if (diff->whole.self[BEFORE].period)
			buffer_printf(&line, " %+8.2f%%", diff_percent(diff, change));
		else
			buffer_printf(&line, " %9s", "-");
		buffer_printf(&line, "  %-7s", verdict(diff, change));
	} else {
		buffer_printf(&line, "#%*s %*s %*s %9s  Verdict", width - 1, "Old", width, "New",
			      width + 1, "Change", "Overall");
	}
	for (size_t i = 0, padding = 0; i < columns; i++) {
		buffer_fill(&line, ' ', padding + 2);
		size_t room = layout->key_widths[i], used = text_width(buffer_text(&line));

		if (i + 1 == columns)
			room = MAX(layout->line_width, used + LEAST_NAME_WIDTH) - used;
		used = text_add_shortened(&line, key_text(diff, change, i, &scratch),
					  layout->line_width ? room : SIZE_MAX);
		padding = room - MIN(used, room);
	}
	vec_push(&line, '\n');
	buffer_flush(&line, out);
}

void stdio_diff(const struct diff *diff, double least_percent, FILE *out)
{
	size_t rows = diff_count_changes(diff, least_percent);
	struct layout layout = measure(diff, rows, out);

	print_summary(diff, out);
	if (!rows)
		return;
	fputs("#\n", out);
	print_line(diff, NULL, &layout, out);
	for (size_t i = 0; i < rows; i++)
		print_line(diff, &diff->changes.items[i], &layout, out);
}
