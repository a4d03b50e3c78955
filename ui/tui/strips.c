#include "ui/tui/strips.h"

#include <math.h>

enum {
	EIGHTHS = 8 /* of a row: the steps of the block characters */
};

/* Enough to show two digits of this many nanoseconds. */
static int decimals_for(u64 length)
{
	return (int)MIN(MAX(10 - floor(log10((double)MAX(length, 1))), 0), 6);
}

/* A time in seconds from the first sample, as `--time +SECONDS` takes it. */
static double seconds_at(const struct browser *browser, u64 time, int decimals)
{
	double seconds = (double)(s64)(time - browser->profile->recorded.first) / NSEC_PER_SEC;

	/* So that it does not print as -0.00. */
	return fabs(seconds) < 0.5 * exp10(-decimals) ? 0 : seconds;
}

void pen_axis(struct pen *pen, const struct browser *browser, struct slice span)
{
	int left = pen->x, width = MAX(pen_room(pen), 1);
	int decimals = decimals_for(slice_time_at(span, TICK_SPACING, width) - span.from);

	for (int column = 0; column + TICK_SPACING * 2 / 3 < width; column += TICK_SPACING) {
		pen->x = left + column;
		pen_printf(pen, STYLE_DIM, "%s%.*f s", glyph("▏", "|"), decimals,
			   seconds_at(browser, slice_time_at(span, column, width), decimals));
	}
}

void pen_slice(struct pen *pen, enum style style, const struct browser *browser, struct slice slice)
{
	int decimals = MAX(decimals_for(10 * (slice.until - slice.from)), 3);

	pen_printf(pen, style, "%.*f-%.*f s", decimals, seconds_at(browser, slice.from, decimals),
		   decimals, seconds_at(browser, slice.until, decimals));
}

static u64 amount_of(const struct state_times *cell)
{
	return cell->in[STATE_RUNNING] + cell->in[STATE_RUNNABLE] + cell->in[STATE_BLOCKED];
}

u64 strip_peak(const struct state_times *cells, size_t count)
{
	u64 peak = 0;

	for (size_t i = 0; i < count; i++)
		peak = MAX(peak, amount_of(&cells[i]));
	return peak;
}

u64 strip_thread_peak(const struct browser *browser, const struct state_times *cells, size_t count,
		      u64 column_time)
{
	u64 peak = strip_peak(cells, count);

	return metric_is_time(browser_metric(browser)) ? MIN(peak, column_time) : peak;
}

/* How many eighths of a row an amount fills. The topmost stays empty, to part the strips. */
static int eighths_in_row(const struct strip *strip, u64 amount, int row)
{
	int most = strip->height * EIGHTHS - 1;
	double level = MIN(round(most * (double)amount / (double)MAX(strip->full, 1)), most);
	int below = (strip->height - 1 - row) * EIGHTHS;

	return MIN(MAX((int)level - below, 0), EIGHTHS);
}

/* One character of a strip. */
struct mark {
	enum thread_state state;
	int eighths;
};

/*
 * A column is a bar of running time, with runnable and then blocked time on top of it. A character
 * can show only one of them. Running goes before blocked, or an idle thread's work would not show.
 */
static struct mark mark_of(const struct strip *strip, const struct state_times *cell, int row)
{
	int running = eighths_in_row(strip, cell->in[STATE_RUNNING], row);
	int awake = eighths_in_row(strip, cell->in[STATE_RUNNING] + cell->in[STATE_RUNNABLE], row);
	int all = eighths_in_row(strip, amount_of(cell), row);
	int runnable = awake - running, blocked = all - awake;

	/* However little there is, it is not nothing. */
	if (!all)
		return (struct mark){ state_times_main(*cell),
				      row == strip->height - 1 && amount_of(cell) };
	if (runnable > running && runnable >= blocked)
		return (struct mark){ STATE_RUNNABLE, awake };
	return running ? (struct mark){ STATE_RUNNING, running }
		       : (struct mark){ STATE_BLOCKED, all };
}

/* Beside running time, waits are shaded, so that they differ in more than colour. */
static const char *glyph_of(struct mark mark, const struct metric *metric)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const dots[] = { " ", "_", "_", ":", ":", "=", "#", "#", "#" };

	if (metric->kind != METRIC_WALL_CLOCK || mark.state == STATE_RUNNING || !mark.eighths)
		return glyph(blocks[mark.eighths], dots[mark.eighths]);
	return mark.state == STATE_BLOCKED ? glyph("░", ".") : glyph("▒", "~");
}

void pen_strip(struct pen *pen, const struct browser *browser, const struct strip *strip, int row)
{
	for (int column = 0, width = pen_room(pen); column < width; column++) {
		struct mark mark = mark_of(strip, &strip->cells[column], row);
		enum style style = strip->dim ? STYLE_DIM : STYLE_RUNNING + mark.state;

		if (column >= strip->lit_from && column < strip->lit_until)
			style = STYLE_RANGE;
		pen_put(pen, style, glyph_of(mark, browser_metric(browser)));
	}
}
