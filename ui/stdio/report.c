#include "ui/stdio/report.h"

#include <sys/ioctl.h>

#include "ui/stdio/csv.h"
#include "util/base/text.h"
#include "util/query/health.h"

enum {
	COMMENT_WIDTH = 80,
	WIDEST_COLUMN = 20,
	LEAST_NAME_WIDTH = 16,
	DEEPEST_INDENT = 40,
	FLUSH_SIZE = 64 << 10
};

struct printer {
	const struct graph *graph;
	const struct report_style *style;
	FILE *out;
	size_t widths[SORT_KEY_COUNT], samples_width;
	struct buffer text, scratch, guides;
};

size_t stdio_width(FILE *out)
{
	struct winsize size;

	return ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

size_t line_length(const char *text, size_t room)
{
	size_t length = strcspn(text, "\n");
	const char *blank = length > room ? memrchr(text, ' ', room + 1) : NULL;

	return blank ? (size_t)(blank - text) : length > room ? strcspn(text, " \n") : length;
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

/* Appends a name, shortened to what is left of the line that starts at `line_start`. */
static void add_to_line_end(struct printer *printer, size_t line_start, const char *name)
{
	size_t width = printer->style->width,
	       used = width ? text_width(buffer_text(&printer->text) + line_start) : 0;

	if (width)
		text_add_shortened(&printer->text, name,
				   MAX(width, used + LEAST_NAME_WIDTH) - used);
	else
		buffer_add_text(&printer->text, name);
}

static void add_number_cell(struct printer *printer, const char *text, size_t width)
{
	const char *separator = printer->style->separator;

	buffer_fill(&printer->text, ' ', separator ? 0 : width - MIN(strlen(text), width));
	buffer_add_text(&printer->text, text);
	buffer_add_text(&printer->text, separator ?: "  ");
}

static void add_percent_cell(struct printer *printer, struct weight weight)
{
	struct buffer *digits = &printer->scratch;
	u64 hundredths = (u64)(graph_percent(printer->graph, weight) * 100 + 0.5);

	digits->len = 0;
	buffer_add_number(digits, hundredths / 100, 10, 0, 0);
	vec_push(digits, '.');
	buffer_add_number(digits, hundredths % 100, 10, 2, '0');
	buffer_add_text(digits, printer->style->separator ? "" : "%");
	add_number_cell(printer, buffer_text(digits), strlen("100.00%"));
}

/* A row, or the titles if it is NULL. */
static void print_row(struct printer *printer, const struct row *row)
{
	const struct report_style *style = printer->style;
	const struct sort_keys *keys = &printer->graph->keys;
	struct buffer *out = &printer->text;
	size_t start = out->len;

	if (row)
		add_percent_cell(printer, row->self);
	else
		add_number_cell(printer, style->separator ? "Self" : "#  Self", 0);
	if (!style->table.only_self && row)
		add_percent_cell(printer, row->total);
	else if (!style->table.only_self)
		add_number_cell(printer, "Total", strlen("100.00%"));
	if (style->show_samples) {
		printer->scratch.len = 0;
		buffer_add_number(&printer->scratch, row ? row->self.samples : 0, 10, 0, 0);
		add_number_cell(printer, row ? buffer_text(&printer->scratch) : "Samples",
				printer->samples_width);
	}
	for (size_t i = 0; i < keys->len; i++) {
		enum sort_key key = keys->items[i];
		const char *text = row ? row_text(printer->graph, row, key, &printer->scratch)
				       : sort_key_titles[key];
		size_t width = printer->widths[i];

		if (style->separator) {
			csv_add_field(out, text, style->separator, !sort_key_is_number(key));
			buffer_add_text(out, i + 1 < keys->len ? style->separator : "");
		} else if (i + 1 == keys->len) {
			add_to_line_end(printer, start, text);
		} else {
			size_t used =
				text_add_shortened(out, text, style->width ? width : SIZE_MAX);

			buffer_fill(out, ' ', width - MIN(used, width) + 2);
		}
	}
	vec_push(out, '\n');
}

static void print_children(struct printer *printer, struct tree_node *node)
{
	const struct graph *graph = printer->graph;
	struct buffer *out = &printer->text, *guides = &printer->guides;
	size_t shown = 0, indent = guides->len;

	tree_node_expand(graph, node);
	while (shown < node->children.len &&
	       graph_percent(graph, node->children.items[shown].weight) >=
		       printer->style->least_node_percent)
		shown++;
	for (size_t i = 0; i < shown; i++) {
		struct tree_node *child = &node->children.items[i];
		size_t start = out->len;
		/* A sole continuation stays in its column, so that deep stacks fit the page. */
		bool forks = shown > 1 || !indent;

		buffer_printf(out, "%*.2f%%  ", printer->style->table.only_self ? 15 : 24,
			      graph_percent(graph, child->weight));
		buffer_add(out, guides->items + indent - MIN(indent, DEEPEST_INDENT),
			   MIN(indent, DEEPEST_INDENT));
		buffer_add_text(out, !forks ? "" : i + 1 < shown ? "|- " : "`- ");
		add_to_line_end(
			printer, start,
			call_text(graph, &graph->calls.items[child->call], &printer->scratch));
		vec_push(out, '\n');
		buffer_add_text(guides, !forks ? "" : i + 1 < shown ? "|  " : "   ");
		print_children(printer, child);
		guides->len = indent;
		tree_node_free(child);
	}
}

static void print_tree(struct printer *printer, u32 row)
{
	const struct report_style *style = printer->style;
	AUTO(tree_node_free)
	struct tree_node root =
		tree_node_of_row(printer->graph, row, style->direction, style->table.only_self);
	size_t before = printer->text.len;

	vec_reserve(&printer->guides, 1);
	print_children(printer, &root);
	buffer_add_text(&printer->text, printer->text.len > before ? "\n" : "");
}

static void measure_columns(struct printer *printer, const u32_vec *table)
{
	const struct graph *graph = printer->graph;

	printer->samples_width = MAX(
		strlen("Samples"), (size_t)snprintf(NULL, 0, "%llu", graph->weights.total.samples));
	for (size_t i = 0; i + 1 < graph->keys.len; i++) {
		enum sort_key key = graph->keys.items[i];
		size_t width = strlen(sort_key_titles[key]);

		vec_foreach(row, table)
			width = MAX(width, text_width(row_text(graph, &graph->rows.items[*row], key,
							       &printer->scratch)));
		printer->widths[i] = MIN(width, key == BY_SYM ? 2 * WIDEST_COLUMN : WIDEST_COLUMN);
	}
}

void stdio_table(const struct graph *graph, const struct metric *metric,
		 const struct report_style *style, FILE *out)
{
	AUTO_VEC u32_vec table = table_rows(graph, &style->table);
	struct printer printer = { graph, style, out };

	print_summary(graph, metric, style->decayed, out);
	table.len = MIN(table.len, style->most_rows ?: SIZE_MAX);
	if (!table.len)
		return;
	fputs("#\n", out);
	measure_columns(&printer, &table);
	print_row(&printer, NULL);
	vec_foreach(index, &table) {
		const struct row *row = &graph->rows.items[*index];

		print_row(&printer, row);
		if (style->trees &&
		    graph_percent(graph, style->table.only_self ? row->self : row->total) >=
			    style->least_node_percent)
			print_tree(&printer, *index);
		if (printer.text.len >= FLUSH_SIZE)
			buffer_flush(&printer.text, out);
	}
	buffer_flush(&printer.text, out);
	vec_free(&printer.text);
	vec_free(&printer.scratch);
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
