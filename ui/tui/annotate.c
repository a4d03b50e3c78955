/* The annotation view: a function's source and instructions, with what each costs. */
#include "ui/tui/widgets.h"

#include "ui/stdio/annotate.h"

enum {
	SIDESTEP = 8
};

struct annotate {
	struct view view;
	struct scroller list;
	struct function function;
	struct annotated_text annotated;
	struct entry chosen; /* where the cursor was; its `text` and `remark` may have been freed */
	u32_vec jumped_from;
	int sideways; /* how many characters are scrolled off to the left */
	bool centre;  /* on the cursor, when next drawn */
};

static const struct view_class annotate_view;

struct view *annotate_view_new(const struct function *function)
{
	struct annotate *self = view_new(&annotate_view);

	self->function = *function;
	return &self->view;
}

/* The same instruction as before, or the hottest entry of the same line, or the hottest of all. */
static size_t entry_like(const struct annotated_text *annotated, const struct entry *chosen)
{
	const struct entry *best = NULL;

	vec_foreach(entry, &annotated->entries) {
		if (chosen->address && entry->address == chosen->address)
			return entry - annotated->entries.items;
		if (chosen->file && entry->file == chosen->file && entry->line == chosen->line &&
		    (!best || entry->cost.total.period > best->cost.total.period))
			best = entry;
	}
	if (best)
		return best - annotated->entries.items;
	return annotated->hottest.len ? annotated->hottest.items[0] : 0;
}

static void update(struct view *view, struct browser *browser)
{
	struct annotate *self = (struct annotate *)view;
	AUTO(annotation_free)
	struct annotation annotation = annotation_of(browser->profile, &browser->graph->weights,
						     &self->function, !browser->folding.inlines);

	annotated_text_free(&self->annotated);
	self->annotated = annotated_text_of(&annotation, &browser->options.annotated);
	self->list.count = self->annotated.entries.len;

	size_t cursor = entry_like(&self->annotated, &self->chosen);

	self->centre = self->list.cursor != cursor;
	self->list.cursor = cursor;
	self->jumped_from.len = 0;
	view->list = &self->list;
}

/* Returns the first row below the heading. */
static int draw_heading(const struct annotate *self, struct browser *browser)
{
	const struct annotated_text *annotated = &self->annotated;
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec notes = { 0 };
	struct pen pen = pen_at(BODY_TOP);
	int y = BODY_TOP + 1;

	pen_put(&pen, STYLE_PLAIN, " ");
	pen_name(&pen, STYLE_BOLD, self->function.name, MAX(pen_room(&pen) - 32, 16));
	pen_printf(&pen, STYLE_PLAIN, "  %.2f%% self, %.2f%% total",
		   graph_percent(browser->graph, annotated->cost.self),
		   graph_percent(browser->graph, annotated->cost.total));
	pen_printf(&pen, STYLE_DIM, "  %s", self->function.dso);
	vec_foreach(note, &annotated->notes)
		wrap_text(*note, screen_width() - 2, &arena, &notes);
	for (size_t i = 0; i < notes.len && y < body_end() / 2; i++)
		pen_printf(&(struct pen){ y++, 1, pen.end }, STYLE_NOTICE, "%s", notes.items[i]);
	pen = pen_at(y);
	pen_printf(&pen, STYLE_HEADING, "    Self   Total  %s", annotated_titles[annotated->mode]);
	pen_put(&pen, STYLE_DIM, "  shares of this function; (n): only n samples");
	return y + 1;
}

/* Draws the jump that the cursor is on, from end to end. */
static const char *arrow_at(const struct annotate *self, size_t item)
{
	const struct entry *entries = self->annotated.entries.items;
	size_t from = self->list.cursor, to = entries[from].target;

	if (to && item == to)
		return to < from ? glyph("┌→", ",>") : glyph("└→", "`>");
	if (to && item == from)
		return to < from ? glyph("└─", "`-") : glyph("┌─", ",-");
	if (to && item > MIN(from, to) && item < MAX(from, to))
		return glyph("│ ", "| ");
	if (entries[item].target)
		return entries[item].target <= item ? glyph(" ↑", " ^") : glyph(" ↓", " v");
	return entries[item].is_target ? glyph(" ›", " >") : "  ";
}

static void add_cost(struct pen *pen, const struct annotated_text *annotated, struct weight weight)
{
	pen_printf(pen,
		   weight.samples < FEW_SAMPLES
			   ? STYLE_DIM
			   : heat_style(percent(weight.period, annotated->cost.total.period)),
		   "%*s", PERCENT_WIDTH, annotated_share(annotated, weight).text);
}

static const char *skip_characters(const char *text, int count)
{
	for (; *text && count > 0; count--) {
		text++;
		while ((*text & 0xc0) == 0x80)
			text++;
	}
	return text;
}

static enum style entry_style(const struct annotate *self, const struct browser *browser,
			      const struct entry *entry)
{
	if (browser_matches(browser, entry->text))
		return STYLE_MATCH;
	if (entry->kind == ENTRY_HEADING)
		return STYLE_HEADING;
	/* Among instructions, source is an aside. */
	if (entry->kind == ENTRY_SOURCE && self->annotated.mode == ANNOTATE_BOTH)
		return STYLE_INLINED;
	return STYLE_PLAIN;
}

static void draw_entry(const struct annotate *self, struct browser *browser, size_t item)
{
	const struct annotated_text *annotated = &self->annotated;
	const struct entry *entry = &annotated->entries.items[item];
	struct pen pen = scroller_pen(&self->list, item);
	const char *text = skip_characters(entry->text, self->sideways);

	add_cost(&pen, annotated, entry->cost.self);
	add_cost(&pen, annotated, entry->cost.total);
	pen_printf(&pen, STYLE_DIM, "  %*s ", annotated_place_width(annotated),
		   annotated_place(annotated, entry).text);
	pen_put(&pen, STYLE_NOTICE, annotated->mode == ANNOTATE_SOURCE ? "" : arrow_at(self, item));
	pen_put(&pen, STYLE_PLAIN, " ");
	pen_put(&pen, entry_style(self, browser, entry), text);
	if (entry->remark) {
		pen_repeat(&pen, STYLE_PLAIN, " ",
			   MAX(REMARK_COLUMN - (int)text_width(text), 0) + 2);
		pen_put(&pen, STYLE_DIM, entry->remark);
	}
	pen_finish(&pen, STYLE_PLAIN);
}

static void draw(struct view *view, struct browser *browser)
{
	struct annotate *self = (struct annotate *)view;
	int top = draw_heading(self, browser);

	self->list.height = MAX(body_end() - top, 0);
	if (self->centre)
		scroller_centre(&self->list);
	self->centre = false;
	scroller_place(&self->list, top, body_end());
	scroller_foreach(i, &self->list)
		draw_entry(self, browser, i);
	if (self->list.count)
		self->chosen = self->annotated.entries.items[self->list.cursor];
	else
		draw_nothing(browser);
}

static void go_to(struct annotate *self, size_t entry)
{
	self->list.cursor = entry;
	self->centre = entry < self->list.top || entry >= self->list.top + self->list.height;
}

static void go_to_next_hottest(struct annotate *self, bool forwards)
{
	const u32_vec *hottest = &self->annotated.hottest;
	size_t rank = 0, step = forwards ? 1 : hottest->len - 1;

	while (rank < hottest->len && hottest->items[rank] != self->list.cursor)
		rank++;
	if (rank < hottest->len)
		go_to(self, hottest->items[(rank + step) % hottest->len]);
	else if (hottest->len)
		go_to(self, hottest->items[0]);
}

static void follow(struct annotate *self, struct browser *browser)
{
	const struct entry *entry =
		self->list.count ? &self->annotated.entries.items[self->list.cursor] : NULL;

	if (entry && entry->target) {
		vec_push(&self->jumped_from, self->list.cursor);
		go_to(self, entry->target);
	} else if (entry && entry->cost.callee) {
		browser_open(browser, annotate_view_new(profile_function(browser->profile,
									 entry->cost.callee)));
	} else {
		browser_say(browser, "There is no jump here, and no call that has samples.");
	}
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct annotate *self = (struct annotate *)view;

	switch (input.action) {
	case ACTION_NEXT:
	case ACTION_PREVIOUS:
		go_to_next_hottest(self, input.action == ACTION_NEXT);
		return true;
	case ACTION_SORT:
	case ACTION_ANNOTATE:
		browser->options.annotated.mode = (self->annotated.mode + 1) % ANNOTATE_MODE_COUNT;
		browser->options.annotated.mode_chosen = true;
		view->up_to_date = false;
		return true;
	case ACTION_LEFT:
	case ACTION_RIGHT:
		self->sideways = MAX(
			self->sideways + (input.action == ACTION_LEFT ? -SIDESTEP : SIDESTEP), 0);
		return true;
	case ACTION_ENTER:
		follow(self, browser);
		return true;
	case ACTION_BACK:
		if (!self->jumped_from.len)
			return false;
		go_to(self, self->jumped_from.items[--self->jumped_from.len]);
		return true;
	default:
		return false;
	}
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	return target_of_row(browser->graph,
			     row_of_function(browser->graph, &((struct annotate *)view)->function));
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	return browser_matches(browser,
			       ((struct annotate *)view)->annotated.entries.items[item].text);
}

static void release(struct view *view)
{
	annotated_text_free(&((struct annotate *)view)->annotated);
	vec_free(&((struct annotate *)view)->jumped_from);
}

static const struct view_class annotate_view = {
	.title = "Annotate",
	.hints = HINTS({ "Tab", "next hot" }, { "s", "source/instructions" }, { "Enter", "follow" },
		       { "Esc", "back" }, { "c", "callers" }, { "/", "search" }),
	.size = sizeof(struct annotate),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.free = release,
};
