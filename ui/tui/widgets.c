#include "ui/tui/widgets.h"

#include "ui/stdio/report.h"

enum {
	WHEEL_LINES = 3,
	NARROWEST_COLUMN = 4,
	WIDEST_COLUMN = 28,
	WIDEST_NAME = 110,
	GAP = 2
};

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

void scroller_place(struct scroller *list, int y, int end)
{
	size_t height = MAX(end - y, 0);

	list->y = y;
	list->height = (int)height;
	list->cursor = MIN(list->cursor, list->count - !!list->count);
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
	scroller_place(list, list->y, list->y + list->height);
	return true;
}

size_t scroller_item_at(const struct scroller *list, int y)
{
	return y >= list->y && y < list->y + list->height
		       ? MIN(list->top + y - list->y, list->count)
		       : list->count;
}

struct pen scroller_pen(const struct scroller *list, size_t item)
{
	return (struct pen){ list->y + (int)(item - list->top), 0, screen_width(),
			     item == list->cursor };
}

enum code_kind code_kind_of(const struct profile *profile, u32 frame)
{
	const struct binary *binary = profile_function(profile, frame)->binary;

	return binary && binary_in_kernel(binary)     ? CODE_KERNEL
	       : binary && binary_is_jit(binary)      ? CODE_JIT
	       : profile->frames.items[frame].inlined ? CODE_INLINED
						      : CODE_USER;
}

enum style name_style(const struct browser *browser, u32 frame, const char *text)
{
	return browser_matches(browser, text) ? STYLE_MATCH
	       : frame                        ? STYLE_USER + code_kind_of(browser->profile, frame)
					      : STYLE_PLAIN;
}

enum style heat_style(double share)
{
	return share >= HOT_PERCENT    ? STYLE_HOT
	       : share >= WARM_PERCENT ? STYLE_WARM
	       : share > 0             ? STYLE_PLAIN
				       : STYLE_DIM;
}

enum style change_style(double heat)
{
	return heat > 0 ? STYLE_HOT : heat < 0 ? STYLE_BETTER : STYLE_DIM;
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
	struct change change = { .self = { { old }, { new } } };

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
	pen_put(&(struct pen){ MAX(body_end() / 2, BODY_TOP), 2, screen_width() }, STYLE_NOTICE,
		browser->earlier_zooms.len
			? "No samples here pass the filters. Esc undoes the last."
		: browser->live && live_profile_state(browser->live) == LIVE_RUNNING
			? "Waiting for samples."
			: "No samples here.");
}

void wrap_text(const char *text, int width, struct arena *arena, name_vec *lines)
{
	while (*text) {
		size_t length = line_length(text, MAX(width, 1));

		vec_push(lines, arena_strndup(arena, text, length));
		text += length + !!text[length];
	}
}

/* The widest value of a key, or 0 if all are the same. Rows too light to matter may be cut. */
static size_t measure(const struct graph *graph, enum sort_key key)
{
	AUTO_VEC struct buffer scratch = { 0 };
	AUTO_FREE char *first = NULL;
	size_t width = strlen(sort_key_titles[key]);
	bool varies = false;

	for (size_t i = 1; i < graph->rows.len; i++) {
		const struct row *row = &graph->rows.items[i];
		bool matters = graph_percent(graph, row->self) >= 0.05 ||
			       graph_percent(graph, row->total) >= 1;

		if (!weight_exists(row->total) || row->is_marker || (varies && !matters))
			continue;

		const char *text = row_text(graph, row, key, &scratch);

		first = first ?: xstrdup(text);
		varies |= strcmp(first, text) != 0;
		width = matters ? MAX(width, text_width(text)) : width;
	}
	return varies ? width : 0;
}

static enum sort_key main_key(const struct graph *graph)
{
	return sort_keys_mask(&graph->keys) & BIT(BY_SYM) ? BY_SYM
							  : graph->keys.items[graph->keys.len - 1];
}

struct columns columns_of(const struct graph *graph)
{
	struct columns columns = { { { main_key(graph) }, 1 } };

	for (size_t i = graph->keys.len; i-- > 0;) {
		enum sort_key key = graph->keys.items[i];
		size_t width = key == main_key(graph) ? 0 : measure(graph, key);

		if (width) {
			columns.widths[columns.keys.len] = width;
			columns.keys.items[columns.keys.len++] = key;
		}
	}
	return columns;
}

/* The room that the columns after the first take, if none may be wider than `limit`. */
static int room_of_others(const struct columns *columns, int limit)
{
	int room = 0;

	for (size_t i = 1; limit && i < columns->keys.len; i++)
		room += MIN((int)columns->widths[i], limit) + GAP;
	return room;
}

void pen_row(struct pen *pen, struct browser *browser, const struct graph *graph,
	     const struct columns *columns, u32 row)
{
	const struct row *shown = &graph->rows.items[row];
	int room = pen_room(pen), limit = WIDEST_COLUMN;

	/* The name keeps most of the room. The others give way, the widest first. */
	while (room_of_others(columns, limit) > room * (columns->keys.len > 2 ? 40 : 30) / 100)
		limit = limit > NARROWEST_COLUMN ? limit - 1 : 0;
	for (size_t i = 0; i < (limit ? columns->keys.len : 1); i++) {
		enum sort_key key = columns->keys.items[i];
		const char *text =
			row ? row_text(graph, shown, key, &browser->scratch) : sort_key_titles[key];
		u32 frame = key == BY_SYM && graph == browser->graph ? shown->frame : 0;

		pen_repeat(pen, STYLE_PLAIN, " ", i ? GAP : 0);
		pen_cell(pen,
			 !row                                   ? STYLE_HEADING
			 : i && !browser_matches(browser, text) ? STYLE_DIM
								: name_style(browser, frame, text),
			 text,
			 i ? MIN((int)columns->widths[i], limit)
			   : MIN(room - room_of_others(columns, limit), WIDEST_NAME));
	}
	pen_finish(pen, STYLE_PLAIN);
}

bool row_matches(struct browser *browser, const struct graph *graph, u32 row)
{
	return browser_matches(browser, row_text(graph, &graph->rows.items[row], main_key(graph),
						 &browser->scratch));
}

struct subject subject_of_row(const struct graph *graph, u32 row)
{
	bool has_frame =
		sort_keys_mask(&graph->keys) & (BIT(BY_SYM) | BIT(BY_SRCLINE) | BIT(BY_DSO));

	return (struct subject){ has_frame ? graph->rows.items[row].frame : 0, row };
}
