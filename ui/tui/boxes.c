#include "ui/tui/boxes.h"

#include <math.h>

enum {
	WHEEL_ROWS = 3
};

void boxes_from_columns(struct boxes *boxes, const struct graph *graph,
			const struct chart_column *columns, int width)
{
	AUTO_VEC u32_vec latest = { 0 }; /* by depth: the index of its last box, plus one */

	boxes->all.len = 0;
	for (int x = 0; x < width; x++) {
		u32 call = columns[x].call;
		int depth = chart_depth(graph, call);

		vec_extend_to(&latest, depth);
		for (; depth--; call = graph->calls.items[call].parent) {
			u32 count = latest.items[depth];
			struct box *left = count ? &boxes->all.items[count - 1] : NULL;

			if (left && left->call == call && left->x + left->width == x) {
				left->width++;
			} else {
				vec_push(&boxes->all, (struct box){ call, depth, x, 1 });
				latest.items[depth] = boxes->all.len;
			}
		}
	}
}

static int deepest_of(const struct boxes *boxes)
{
	int deepest = 0;

	vec_foreach(box, &boxes->all)
		deepest = MAX(deepest, box->depth);
	return deepest;
}

void boxes_scroll_to(struct boxes *boxes, int depth)
{
	int rows = boxes_rows(boxes), lowest = deepest_of(boxes) + 1 - rows;

	boxes->top = MAX(MIN(boxes->top, depth), depth + rows / 3 + 1 - rows);
	boxes->top = MAX(MIN(boxes->top, lowest), 0);
}

int boxes_climb(struct boxes *boxes, enum action action)
{
	const int climbs[ACTION_COUNT] = { [ACTION_UP] = -1,
					   [ACTION_DOWN] = 1,
					   [ACTION_PAGE_UP] = -boxes_rows(boxes),
					   [ACTION_PAGE_DOWN] = boxes_rows(boxes),
					   [ACTION_HOME] = -INT32_MAX,
					   [ACTION_END] = INT32_MAX,
					   [ACTION_WHEEL_UP] = -WHEEL_ROWS,
					   [ACTION_WHEEL_DOWN] = WHEEL_ROWS };

	if (action == ACTION_WHEEL_UP || action == ACTION_WHEEL_DOWN)
		boxes->top += climbs[action];
	return climbs[action];
}

const struct box *boxes_clicked(const struct boxes *boxes, struct input input)
{
	int depth = input.y - boxes->y + boxes->top;

	vec_foreach(box, &boxes->all)
		if (box->depth == depth && input.x >= box->x && input.x < box->x + box->width)
			return boxes_show_depth(boxes, depth) ? box : NULL;
	return NULL;
}

const struct box *boxes_beside(const struct boxes *boxes, const struct box *from, int step)
{
	for (s64 at = from - boxes->all.items + step; at >= 0 && at < (s64)boxes->all.len;
	     at += step)
		if (boxes->all.items[at].depth == from->depth)
			return &boxes->all.items[at];
	return NULL;
}

static bool is_match(const struct browser *browser, u32 call)
{
	u32 frame = browser->graph->calls.items[call].frame;

	return frame && browser_matches(browser, profile_function(browser->profile, frame)->name);
}

const struct box *boxes_find(const struct boxes *boxes, const struct browser *browser,
			     const struct box *from, int step)
{
	s64 count = (s64)boxes->all.len;

	for (s64 i = 0; from && i < count; i++) {
		s64 at = from - boxes->all.items + (step ? (i + 1) * step : i);
		const struct box *box = &boxes->all.items[(at + count) % count];

		if (is_match(browser, box->call))
			return box;
	}
	return NULL;
}

double call_heat(const struct browser *browser, u32 call)
{
	return diff_heat(browser->diff, diff_old_total(browser->diff, call),
			 call_total(browser->graph, call));
}

enum style box_style(const struct browser *browser, u32 call)
{
	u32 frame = browser->graph->calls.items[call].frame;
	double heat = browser->diff ? call_heat(browser, call) : 0;

	if (is_match(browser, call))
		return STYLE_MATCH;
	if (heat)
		return (heat > 0 ? STYLE_BOX_WORSE : STYLE_BOX_BETTER) +
		       MIN((int)(fabs(heat) * BOX_SHADES), BOX_SHADES - 1);
	if (!frame || browser->diff)
		return STYLE_BOX_NEUTRAL;
	return STYLE_BOX + code_kind_of(browser->profile, frame) * BOX_SHADES +
	       hash_text(profile_function(browser->profile, frame)->name, 0) % BOX_SHADES;
}

/* Without colours, a box's left edge tells what kind it is. */
static const char *edge_of(enum style style)
{
	static const char *const edges[] = { "|", "#", "*", "~", "|" };
	static const char *const states[] = { "=", ".", "~" };

	if (screen_has_colours())
		return glyph("▏", "|");
	if (style >= STYLE_BOX_STATE)
		return states[(style - STYLE_BOX_STATE) / BOX_SHADES];
	if (style >= STYLE_BOX_BETTER)
		return "-";
	if (style >= STYLE_BOX_WORSE)
		return "+";
	return style >= STYLE_BOX ? edges[(style - STYLE_BOX) / BOX_SHADES] : "|";
}

void box_draw(const struct boxes *boxes, struct browser *browser, const struct box *box,
	      enum style style, bool at_cursor)
{
	const struct graph *graph = browser->graph;
	const char *text = call_caption(graph, box->call, &browser->scratch);
	struct pen pen = { boxes->y + box->depth - boxes->top, box->x, box->x + box->width };

	if (at_cursor)
		style = STYLE_TABS;
	pen_put(&pen, style, at_cursor ? glyph("▶", ">") : edge_of(style));
	if (pen_room(&pen) > 3)
		pen_name(&pen, style, text, pen_room(&pen));
	pen_repeat(&pen, style, screen_has_colours() ? " " : "_", pen_room(&pen));
}

static void add_legend(struct pen *pen, enum style style, const char *meaning)
{
	pen_printf(pen, style, "%s%s ", edge_of(style), meaning);
	pen_put(pen, STYLE_PLAIN, " ");
}

struct pen boxes_draw_legend(const struct boxes *boxes, const struct browser *browser)
{
	static const char *const kinds[] = { "user", "kernel", "JIT", "inlined" };
	int hidden = deepest_of(boxes) + 1 - boxes->top - boxes_rows(boxes);
	struct pen pen = pen_at(body_end() - 1);

	if (hidden > 0 && screen_width() >= 70) {
		pen.end -= 15;
		pen_printf(&(struct pen){ pen.y, pen.end, screen_width() }, STYLE_DIM,
			   "%4d more rows", hidden);
	}
	pen_put(&pen, STYLE_PLAIN, " ");
	if (browser->diff) {
		add_legend(&pen, STYLE_BOX_WORSE + 1, "slower");
		add_legend(&pen, STYLE_BOX_BETTER + 1, "faster");
	} else if (!boxes_show_states(browser)) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			add_legend(&pen, STYLE_BOX + i * BOX_SHADES, kinds[i]);
	}
	return pen;
}

void pen_call(struct pen *pen, struct browser *browser, u32 index)
{
	const struct call *call = &browser->graph->calls.items[index];

	pen_name(pen, STYLE_BOLD, call_caption(browser->graph, index, &browser->scratch),
		 pen_room(pen));
	if (call->frame)
		pen_printf(pen, STYLE_DIM, "  %s",
			   profile_function(browser->profile, call->frame)->dso);
}
