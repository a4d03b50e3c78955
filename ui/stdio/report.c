#include "ui/stdio/report.h"

#include <sys/ioctl.h>

#include "ui/stdio/columns.h"
#include "ui/stdio/paths.h"
#include "util/base/text.h"
#include "util/query/health.h"
#include "util/query/states.h"

enum {
	COMMENT_WIDTH = 80,
	WIDEST_COLUMN = 20,
	DEEPEST_INDENT = 40
};

struct printer {
	const struct graph *graph;
	const struct report_style *style;
	FILE *out;
	struct columns columns;
	size_t samples_width, period_width;
	size_t state_widths[STATE_COUNT]; /* 0 for a state without a column */
	struct text_line line;
	struct buffer guides; /* the lines that lead down to the nodes of a tree */
};

size_t stdio_width(FILE *out)
{
	struct winsize size;

	return ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

size_t line_length(const char *text, size_t room)
{
	size_t length = strcspn(text, "\n");

	if (length <= room)
		return length;

	const char *blank = memrchr(text, ' ', room + 1);

	return blank ? (size_t)(blank - text) : strcspn(text, " \n");
}

void stdio_comment(const char *text, FILE *out)
{
	for (const char *lead = "# "; *text;) {
		size_t length = line_length(text, COMMENT_WIDTH - strlen(lead));

		fprintf(out, "%s%.*s\n", lead, (int)length, text);
		lead = text[length] == ' ' ? "#   " : "# ";
		text += length + !!text[length];
	}
}

static void print_summary(const struct graph *graph, const struct metric *metric, bool decayed,
			  FILE *out)
{
	const struct weight *total = &graph->weights.total;
	AUTO_VEC struct buffer text = { 0 };

	buffer_printf(&text, "%s sample%s of %s", text_count(total->samples).text,
		      total->samples == 1 ? "" : "s", metric->name);
	if (decayed)
		buffer_add_text(&text, ", the newest weighing most\n");
	else if (metric_is_time(metric))
		buffer_printf(&text, ", %s\n", text_duration(total->period).text);
	else
		buffer_printf(&text, ", about %s events\n", text_count(total->period).text);
	health_describe(graph->profile, metric, &graph->weights, &text);
	stdio_comment(buffer_text(&text), out);
}

static void add_number_cell(struct printer *printer, const char *text, size_t width)
{
	const char *separator = printer->style->separator;

	buffer_fill(&printer->line.text, ' ', separator ? 0 : width - MIN(strlen(text), width));
	buffer_add_text(&printer->line.text, text);
	buffer_add_text(&printer->line.text, separator ?: "  ");
}

static void add_percent_cell(struct printer *printer, struct weight weight)
{
	struct buffer *digits = &printer->line.scratch;
	u64 hundredths = (u64)(graph_percent(printer->graph, weight) * 100 + 0.5);

	digits->len = 0;
	buffer_add_number(digits, hundredths / 100, 10, 0, 0);
	vec_push(digits, '.');
	buffer_add_number(digits, hundredths % 100, 10, 2, '0');
	buffer_add_text(digits, printer->style->separator ? "" : "%");
	add_number_cell(printer, buffer_text(digits), strlen("100.00%"));
}

static void add_count_cell(struct printer *printer, u64 count, size_t width)
{
	struct buffer *digits = &printer->line.scratch;

	digits->len = 0;
	buffer_add_number(digits, count, 10, 0, 0);
	add_number_cell(printer, buffer_text(digits), width);
}

/* A row's cells, or the titles if it is NULL. */
static void add_state_cells(struct printer *printer, const struct row *row)
{
	static const char *const titles[] = { "Running", "Blocked", "Runnable" };

	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		size_t width = printer->state_widths[state];

		if (!width)
			continue;
		if (!row) {
			add_number_cell(printer, titles[state], width);
			continue;
		}

		u64 time = (printer->style->table.only_self ? row->self_states : row->total_states)
				   .in[state];

		add_number_cell(printer, time ? text_milliseconds(time).text : "-", width);
	}
}

static void add_number_titles(struct printer *printer)
{
	const struct report_style *style = printer->style;

	add_number_cell(printer, style->separator ? "Self" : "#  Self", 0);
	if (!style->table.only_self)
		add_number_cell(printer, "Total", strlen("100.00%"));
	if (style->show_samples)
		add_number_cell(printer, "Samples", printer->samples_width);
	if (style->show_period)
		add_number_cell(printer, "Period", printer->period_width);
}

static void add_numbers(struct printer *printer, const struct row *row)
{
	add_percent_cell(printer, row->self);
	if (!printer->style->table.only_self)
		add_percent_cell(printer, row->total);
	if (printer->style->show_samples)
		add_count_cell(printer, row->self.samples, printer->samples_width);
	if (printer->style->show_period)
		add_count_cell(printer, row->self.period, printer->period_width);
}

static void add_separated_cells(struct printer *printer, const struct row *row)
{
	const char *separator = printer->style->separator;
	struct text_line *line = &printer->line;

	for (size_t i = 0; i < printer->columns.len; i++) {
		const struct column *column = &printer->columns.items[i];
		const char *text = column_text(column, printer->graph, row, &line->scratch);

		buffer_add_text(&line->text, i ? separator : "");
		csv_add_field(&line->text, text, separator, !sort_key_is_number(column->key));
	}
}

/* A row, or the titles if it is NULL. */
static void print_row(struct printer *printer, const struct row *row)
{
	if (row)
		add_numbers(printer, row);
	else
		add_number_titles(printer);
	add_state_cells(printer, row);
	if (printer->style->separator)
		add_separated_cells(printer, row);
	else
		text_line_add_row(&printer->line, &printer->columns, printer->graph, row);
	text_line_print(&printer->line, printer->out);
}

static struct short_text figure_text(const struct printer *printer, struct weight weight,
				     struct weight parent)
{
	const struct report_style *style = printer->style;
	struct short_text out;

	if (style->figure == FIGURE_PERCENT)
		snprintf(out.text, sizeof(out.text), "%.2f%%",
			 style->relative ? percent(weight.period, parent.period)
					 : graph_percent(printer->graph, weight));
	else
		snprintf(out.text, sizeof(out.text), "%llu",
			 style->figure == FIGURE_SAMPLES ? weight.samples : weight.period);
	return out;
}

static void print_paths(struct printer *printer, const struct tree_node *node, bool callers_first)
{
	AUTO(paths_free) struct paths paths = paths_of(printer->graph, node, callers_first);

	vec_foreach(path, &paths.all)
		if (graph_percent(printer->graph, path->weight) >=
		    printer->style->least_node_percent)
			fprintf(printer->out, "%s %s\n",
				figure_text(printer, path->weight, node->weight).text, path->text);
}

/* Prints the tree below a node, and returns how many of its children were heavy enough to show. */
static size_t print_children(struct printer *printer, struct tree_node *node)
{
	const struct graph *graph = printer->graph;
	struct text_line *line = &printer->line;
	struct buffer *guides = &printer->guides;
	size_t shown = 0, indent = guides->len, visible_indent = MIN(indent, DEEPEST_INDENT);

	tree_node_expand(graph, node);
	while (shown < node->children.len &&
	       graph_percent(graph, node->children.items[shown].weight) >=
		       printer->style->least_node_percent)
		shown++;
	for (size_t i = 0; i < shown; i++) {
		struct tree_node *child = &node->children.items[i];
		bool is_last = i + 1 == shown;

		buffer_printf(&line->text, "%*s  ", printer->style->table.only_self ? 16 : 25,
			      figure_text(printer, child->weight, node->weight).text);
		buffer_add(&line->text, buffer_text(guides) + indent - visible_indent,
			   visible_indent);
		/* A sole child stays in its parent's column, so that deep stacks fit the page. */
		if (shown > 1 || !indent) {
			buffer_add_text(&line->text, is_last ? "`- " : "|- ");
			buffer_add_text(guides, is_last ? "   " : "|  ");
		}
		text_line_add_name(line, call_caption(graph, child->call, &line->scratch));
		text_line_print(line, printer->out);
		print_children(printer, child);
		guides->len = indent;
		tree_node_free(child);
	}
	return shown;
}

static bool puts_callers_first(const struct report_style *style)
{
	if (style->order != DEFAULT_CALL_ORDER)
		return style->order == CALLERS_FIRST;
	return style->folded ? !style->table.only_self : style->table.order == ORDER_BY_TOTAL;
}

static void print_tree(struct printer *printer, u32 index)
{
	const struct report_style *style = printer->style;
	const struct graph *graph = printer->graph;
	const struct row *row = &graph->rows.items[index];

	if (graph_percent(graph, style->table.only_self ? row->self : row->total) <
	    style->least_node_percent)
		return;

	bool callers_first = puts_callers_first(style);
	/* Nothing lies below a function's own time, so show how it was reached. */
	enum direction direction =
		callers_first && !style->table.only_self ? TOWARDS_CALLEES : TOWARDS_CALLERS;
	AUTO(tree_node_free)
	struct tree_node root = tree_node_of_row(graph, index, direction, style->table.only_self);

	if (style->folded)
		print_paths(printer, &root, callers_first);
	else if (print_children(printer, &root))
		text_line_print(&printer->line, printer->out);
}

static void measure_columns(struct printer *printer, const u32_vec *table)
{
	const struct graph *graph = printer->graph;
	size_t digits = snprintf(NULL, 0, "%llu", graph->weights.total.samples);

	printer->samples_width = MAX(strlen("Samples"), digits);
	digits = snprintf(NULL, 0, "%llu", graph->weights.total.period);
	printer->period_width = MAX(strlen("Period"), digits);
	for (size_t state = 0; printer->style->show_states && state < STATE_COUNT; state++) {
		u64 all = graph_total_states(graph).in[state];

		if (all)
			printer->state_widths[state] =
				MAX(strlen(text_milliseconds(all).text), strlen("0.000 ms"));
	}
	for (size_t i = 0; i + 1 < graph->keys.len; i++) {
		enum sort_key key = graph->keys.items[i];

		columns_add(&printer->columns, key,
			    key == BY_SYM || key == BY_CMDLINE ? 2 * WIDEST_COLUMN : WIDEST_COLUMN);
	}
	columns_add_filling(&printer->columns, vec_last(&graph->keys));
	vec_foreach(row, table)
		columns_fit(&printer->columns, graph, &graph->rows.items[*row]);
}

void stdio_table(const struct graph *graph, const struct metric *metric,
		 const struct report_style *style, FILE *out)
{
	AUTO_VEC u32_vec table = table_rows(graph, &style->table);
	struct printer printer = { graph, style, out, .line.width = style->width };

	print_summary(graph, metric, style->decayed, out);
	table.len = MIN(table.len, style->most_rows ?: SIZE_MAX);
	if (!table.len)
		return;
	fputs("#\n", out);
	measure_columns(&printer, &table);
	print_row(&printer, NULL);
	vec_foreach(index, &table) {
		print_row(&printer, &graph->rows.items[*index]);
		if (style->trees)
			print_tree(&printer, *index);
	}
	text_line_free(&printer.line);
	vec_free(&printer.guides);
}

void stdio_report(struct graph *graph, const metric_vec *metrics, const struct report_style *style,
		  FILE *out)
{
	size_t printed = 0;

	vec_foreach(metric, metrics) {
		if (!metric->samples && !metric->lost && metric != metrics_default(metrics))
			continue;
		fputs(printed++ ? "\n" : "", out);
		graph_weigh(graph, &(struct selection){ .metric = metric });
		stdio_table(graph, metric, style, out);
	}
}
