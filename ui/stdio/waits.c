#include "ui/stdio/waits.h"

#include "ui/stdio/columns.h"
#include "util/query/health.h"

enum {
	NARROWEST_LINE = 60,
	WIDE_LINE = 110,
	FILE_WIDTH = 140, /* of a line that is not for a terminal */
	THREAD_WIDTH = 18,
	INDENT = 4
};

struct printer {
	const struct wait_table *table;
	FILE *out;
	size_t width; /* for the summaries */
	bool with_kernel;
	struct text_line line;
};

static void add_thread(const struct wait_table *table, const struct wait_row *row,
		       struct buffer *out)
{
	const char *comm = table->graph->profile->tasks.items[row->longest.task].comm;
	AUTO_FREE char *text =
		row->threads > 1 ? xasprintf("%s +%u", comm, row->threads - 1) : xstrdup(comm);

	buffer_fill(out, ' ',
		    THREAD_WIDTH - text_add_clipped(out, text, THREAD_WIDTH) + COLUMN_GAP);
}

void waits_add_columns(const struct wait_table *table, const struct wait_row *row, size_t width,
		       struct buffer *out)
{
	bool wide = width >= WIDE_LINE;

	if (!row) {
		buffer_printf(out, "%s%10s %7s %9s %9s  ", wide ? "   Share" : "", "Total", "Count",
			      "Mean", "Longest");
		if (wide)
			buffer_printf(out, "%-*s", THREAD_WIDTH + COLUMN_GAP, "Threads");
		return;
	}

	AUTO_FREE char *count =
		xasprintf("%s%s", row->is_estimate ? "~" : "", text_count(row->count).text);

	if (wide)
		buffer_printf(out, "%7.2f%%", percent(row->total, table->total));
	buffer_printf(out, " %9s %7s %9s %9s  ", text_milliseconds(row->total).text, count,
		      text_milliseconds(row->total / row->count).text,
		      text_milliseconds(row->longest.period).text);
	if (wide)
		add_thread(table, row, out);
}

static void add_idle_note(const struct wait_table *table, bool shows_idle, struct buffer *out)
{
	const struct wait_log *log = table->graph->profile->wait_log;
	bool one = log->idle_threads == 1;

	if (log->idle_threads && !shows_idle)
		buffer_printf(out, "%zu %s that never woke %s set aside (%s): --idle shows %s.\n",
			      log->idle_threads, one ? "thread" : "threads", one ? "is" : "are",
			      text_milliseconds(log->idle_time).text, one ? "it" : "them");
}

void waits_add_notes(const struct wait_table *table, bool shows_idle, struct buffer *out)
{
	add_idle_note(table, shows_idle, out);
	if (table->has_estimates)
		buffer_add_text(out, "Short waits were sampled, so some counts are estimates.\n");
}

static void print_stack(struct printer *printer, u32 stack)
{
	const struct graph *graph = printer->table->graph;
	AUTO_VEC u32_vec frames = wait_frames(graph, stack, printer->with_kernel);

	vec_foreach(frame, &frames) {
		buffer_fill(&printer->line.text, ' ', 2 * INDENT);
		text_line_add_name(&printer->line, profile_function(graph->profile, *frame)->name);
		text_line_print(&printer->line, printer->out);
	}
}

static void print_stacks(struct printer *printer, const struct wait_row *row)
{
	print_stack(printer, row->longest.stack);
	vec_foreach(waker, &row->wakers) {
		fprintf(printer->out, "%*s%s woken by %s\n", INDENT, "",
			text_milliseconds(waker->total).text, waker->name);
		print_stack(printer, waker->example.stack);
		if (waker->example.before)
			fprintf(printer->out, "%*safter it was in\n", INDENT, "");
		print_stack(printer, waker->example.before);
	}
	fputc('\n', printer->out);
}

static void print_row(struct printer *printer, const struct wait_row *row, bool stacks)
{
	struct buffer *text = &printer->line.text;
	size_t width = printer->width;

	waits_add_columns(printer->table, row, width, text);
	summarize_wait(printer->table, row, width - MIN(text_width(buffer_text(text)), width),
		       text);
	text_line_print(&printer->line, printer->out);
	if (stacks) {
		print_stacks(printer, row);
	} else if (row->wakers.len) {
		buffer_fill(text, ' ', INDENT);
		summarize_waker(printer->table, row, row->wakers.items, width - INDENT, text);
		text_line_print(&printer->line, printer->out);
	}
}

void stdio_waits(const struct wait_table *table, const struct metric *metric,
		 const struct report_style *style, FILE *out)
{
	struct printer printer = { table, out, MAX(style->width ?: FILE_WIDTH, NARROWEST_LINE),
				   !table->graph->profile->options.folding.wait_kernel,
				   .line.width = style->width };
	AUTO_VEC struct buffer text = { 0 };

	buffer_printf(&text, "%s wait%s, %s\n", text_count(table->count).text,
		      table->count == 1 ? "" : "s", text_milliseconds(table->total).text);
	add_idle_note(table, style->show_idle, &text);
	if (table->rows.len && !header_has_wakers(table->graph->profile->header))
		buffer_add_text(
			&text,
			"The recording does not say who ended each wait: that needs root.\n");
	health_describe(table->graph->profile, metric, &table->graph->weights, &text);
	stdio_comment(buffer_text(&text), out);
	if (!table->rows.len)
		return;
	text.len = 0;
	waits_add_columns(table, NULL, printer.width, &text);
	fprintf(out, "#\n#%sWaits in\n", buffer_text(&text) + 1);
	vec_foreach(row, &table->rows)
		print_row(&printer, row, style->trees);
	text_line_free(&printer.line);
}
