#include "ui/tui/widgets.h"

#include "ui/stdio/report.h"

enum {
	WHEEL_LINES = 3,
	NARROWEST_COLUMN = 8, /* as wide as [kernel] */
	WIDEST_COLUMN = 28,
	WIDEST_NAME = 110
};

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

static int rows_of_item(const struct scroller *list)
{
	return 1 + list->extra_rows;
}

static int rows_below_body = 1;

int body_end(void)
{
	return screen_height() - rows_below_body;
}

void body_give_up_row(void)
{
	rows_below_body++;
}

void scroller_place(struct scroller *list, int y, int end)
{
	size_t height = MAX(end - y, 0) / rows_of_item(list);

	list->y = y;
	list->height = (int)height;
	list->cursor = list->count ? MIN(list->cursor, list->count - 1) : 0;
	list->top = MIN(MIN(list->top, list->cursor), list->count - MIN(list->count, height));
	if (height && list->cursor >= list->top + height)
		list->top = list->cursor + 1 - height;
}

void scroller_centre(struct scroller *list)
{
	list->top = list->cursor - MIN(list->cursor, (size_t)list->height / 2);
}

static void scroll_by(struct scroller *list, s64 lines, bool with_page)
{
	list->cursor = MAX((s64)list->cursor + lines, 0);
	if (with_page)
		list->top = MAX((s64)list->top + lines, 0);
}

bool scroller_act(struct scroller *list, struct input input)
{
	switch (input.action) {
	case ACTION_UP:
	case ACTION_DOWN:
		scroll_by(list, input.action == ACTION_UP ? -1 : 1, false);
		break;
	case ACTION_PAGE_UP:
	case ACTION_PAGE_DOWN:
		scroll_by(list, input.action == ACTION_PAGE_UP ? -list->height : list->height,
			  true);
		break;
	case ACTION_WHEEL_UP:
	case ACTION_WHEEL_DOWN:
		scroll_by(list, input.action == ACTION_WHEEL_UP ? -WHEEL_LINES : WHEEL_LINES, true);
		break;
	case ACTION_HOME:
	case ACTION_END:
		list->cursor = input.action == ACTION_HOME ? 0 : list->count;
		break;
	case ACTION_PRESS:
		if (scroller_item_at(list, input.y) == list->count)
			return false;
		list->cursor = scroller_item_at(list, input.y);
		break;
	default:
		return false;
	}
	scroller_place(list, list->y, list->y + list->height * rows_of_item(list));
	return true;
}

size_t scroller_item_at(const struct scroller *list, int y)
{
	int place = (y - list->y) / rows_of_item(list);

	return y >= list->y && place < list->height ? MIN(list->top + place, list->count)
						    : list->count;
}

struct pen scroller_pen(const struct scroller *list, size_t item)
{
	return (struct pen){ list->y + (int)(item - list->top) * rows_of_item(list), 0,
			     screen_width(), item == list->cursor };
}

enum code_kind code_kind_of(const struct profile *profile, u32 frame)
{
	const struct binary *binary = profile_function(profile, frame)->binary;

	if (binary && binary_in_kernel(binary))
		return CODE_KERNEL;
	if (binary && binary_is_jit(binary))
		return CODE_JIT;
	return profile->frames.items[frame].inlined ? CODE_INLINED : CODE_USER;
}

enum style name_style(const struct browser *browser, u32 frame, const char *text)
{
	if (browser_matches(browser, text))
		return STYLE_MATCH;
	return frame ? STYLE_USER + code_kind_of(browser->profile, frame) : STYLE_PLAIN;
}

enum style heat_style(double share)
{
	if (share >= HOT_PERCENT)
		return STYLE_HOT;
	if (share >= WARM_PERCENT)
		return STYLE_WARM;
	return share > 0 ? STYLE_PLAIN : STYLE_DIM;
}

enum style change_style(double heat)
{
	if (!heat)
		return STYLE_DIM;
	return heat > 0 ? STYLE_HOT : STYLE_BETTER;
}

int bar_width(void)
{
	return screen_width() < 60 ? 0 : MIN(screen_width() / 12, 20);
}

void pen_percent(struct pen *pen, double share)
{
	pen_printf(pen, heat_style(share), "%*.2f%%", PERCENT_WIDTH - 1, share);
}

void pen_total(struct pen *pen, double share)
{
	pen_printf(pen, STYLE_PLAIN, "%*.2f%%", PERCENT_WIDTH - 1, share);
}

void pen_change(struct pen *pen, const struct diff *diff, u64 old, u64 new, double heat)
{
	struct change change = { .weight = { { old }, { new } } };

	pen_printf(pen, change_style(heat), "%+*.2f%%%c", PERCENT_WIDTH,
		   diff_percent(diff, &change), heat ? '*' : ' ');
}

void pen_bar(struct pen *pen, enum style style, u64 part, u64 whole)
{
	int end = pen->x + bar_width() + 2;
	int halves = (int)(percent(MIN(part, whole), whole) / 50 * bar_width() + 0.5);

	pen_put(pen, STYLE_PLAIN, " ");
	pen_repeat(pen, style, glyph("━", "="), halves / 2);
	pen_repeat(pen, style, glyph("╸", "-"), halves % 2);
	pen_repeat(pen, STYLE_PLAIN, " ", end - pen->x);
}

void pen_rule(struct pen *pen)
{
	pen_put(pen, STYLE_PLAIN, " ");
	pen_repeat(pen, STYLE_DIM, glyph("─", "-"), pen_room(pen));
}

void draw_nothing(const struct browser *browser)
{
	struct pen pen = { MAX(body_end() / 2, BODY_TOP), 2, screen_width() };

	if (browser->earlier_zooms.len)
		pen_put(&pen, STYLE_NOTICE,
			"No samples here pass the filters. Esc undoes the last.");
	else if (browser->live && live_profile_state(browser->live) == LIVE_RUNNING)
		pen_put(&pen, STYLE_NOTICE, "Waiting for samples.");
	else
		pen_put(&pen, STYLE_NOTICE, "No samples here.");
}

void wrap_text(const char *text, int width, struct arena *arena, name_vec *lines)
{
	while (*text) {
		size_t length = line_length(text, MAX(width, 1));

		vec_push(lines, arena_strndup(arena, text, length));
		text += length + !!text[length];
	}
}

static bool is_listed(const struct row *row)
{
	return weight_exists(row->total) && !row->is_marker;
}

static bool key_varies(const struct graph *graph, enum sort_key key)
{
	AUTO_VEC struct buffer scratch = { 0 };
	AUTO_FREE char *first = NULL;

	for (size_t i = 1; i < graph->rows.len; i++) {
		if (!is_listed(&graph->rows.items[i]))
			continue;

		const char *text = row_text(graph, &graph->rows.items[i], key, &scratch);

		if (!first)
			first = xstrdup(text);
		else if (strcmp(first, text))
			return true;
	}
	return false;
}

static enum sort_key main_key(const struct graph *graph)
{
	return sort_keys_mask(&graph->keys) & BIT(BY_SYM) ? BY_SYM : vec_last(&graph->keys);
}

struct columns columns_of(const struct graph *graph)
{
	struct columns columns = { 0 };

	columns_add_filling(&columns, main_key(graph));
	for (size_t i = graph->keys.len; i-- > 0;) {
		enum sort_key key = graph->keys.items[i];

		if (key != main_key(graph) && key_varies(graph, key))
			columns_add(&columns, key, WIDEST_COLUMN);
	}
	for (size_t i = 1; i < graph->rows.len; i++) {
		const struct row *row = &graph->rows.items[i];
		/* A row that is too light to matter may be cut short. */
		bool matters = graph_percent(graph, row->self) >= 0.05 ||
			       graph_percent(graph, row->total) >= 1;

		if (matters && is_listed(row))
			columns_fit(&columns, graph, row);
	}
	return columns;
}

/* The room that the columns after the first take. */
static int room_of_others(const struct columns *columns)
{
	size_t room = 0;

	for (size_t i = 1; i < columns->len; i++)
		room += columns->items[i].width + COLUMN_GAP;
	return (int)room;
}

/* The first column keeps most of the room. The others narrow, the widest first, and at last go. */
static struct columns squeezed(struct columns columns, int room)
{
	int allowed = room * (columns.len > 2 ? 40 : 30) / 100;

	for (size_t limit = WIDEST_COLUMN - 1;
	     limit >= NARROWEST_COLUMN && room_of_others(&columns) > allowed; limit--)
		for (size_t i = 1; i < columns.len; i++)
			columns.items[i].width = MIN(columns.items[i].width, limit);
	if (room_of_others(&columns) > room / 2)
		columns.len = 1;
	columns.items[0].width = MIN(room - room_of_others(&columns), WIDEST_NAME);
	return columns;
}

void pen_row(struct pen *pen, struct browser *browser, const struct graph *graph,
	     const struct columns *columns, u32 row)
{
	const struct row *shown = row ? &graph->rows.items[row] : NULL;
	struct columns fitted = squeezed(*columns, pen_room(pen));

	for (size_t i = 0; i < fitted.len; i++) {
		const struct column *column = &fitted.items[i];
		const char *text =
			column_text_within(column, graph, shown, column->width, &browser->scratch);
		/* A row of a diff's old graph has no frame in the browser's profile. */
		bool has_frame = column->key == BY_SYM && graph == browser->graph;
		enum style style = STYLE_DIM;

		if (!shown)
			style = STYLE_HEADING;
		else if (column->fills || browser_matches(browser, text))
			style = name_style(browser, has_frame ? shown->frame : 0, text);
		pen_repeat(pen, STYLE_PLAIN, " ", i ? COLUMN_GAP : 0);
		pen_cell(pen, style, text, (int)column->width);
	}
	pen_finish(pen, STYLE_PLAIN);
}

bool row_matches(struct browser *browser, const struct graph *graph, u32 row)
{
	return browser_matches(browser, row_text(graph, &graph->rows.items[row], main_key(graph),
						 &browser->scratch));
}

struct cursor_target target_of_row(const struct graph *graph, u32 row)
{
	bool has_frame =
		sort_keys_mask(&graph->keys) & (BIT(BY_SYM) | BIT(BY_SRCLINE) | BIT(BY_DSO));

	return (struct cursor_target){ has_frame ? graph->rows.items[row].frame : 0, row };
}
