/* The help: what the user should know about this profile, and then the keys. */
#include "ui/tui/widgets.h"

#include "util/query/health.h"

enum {
	LABEL_WIDTH = 15
};

struct help {
	struct view view;
	struct scroller list;
	struct buffer warnings;
};

static void update(struct view *view, struct browser *browser)
{
	struct help *self = (struct help *)view;

	self->warnings.len = 0;
	health_describe(browser->profile, browser_metric(browser), &browser->graph->weights,
			&self->warnings);
	messages_copy(&self->warnings);
	view->list = &self->list;
}

static void draw(struct view *view, struct browser *browser)
{
	struct help *self = (struct help *)view;
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec lines = { 0 };

	wrap_text(buffer_text(&self->warnings), screen_width() - 2, &arena, &lines);
	if (lines.len)
		vec_push(&lines, "");

	size_t first_key = lines.len;

	for (enum action action = 0; action < ACTION_COUNT; action++)
		if (bindings[action].label)
			vec_push(&lines,
				 arena_printf(&arena, "%-*s%s", LABEL_WIDTH, bindings[action].label,
					      bindings[action].help));

	/* There is no cursor to see, so every move scrolls. */
	size_t height = MAX(body_end() - BODY_TOP, 0);

	self->list.count = lines.len - MIN(lines.len, height) + 1;
	scroller_place(&self->list, 0, (int)height);
	for (size_t i = self->list.cursor; i < MIN(lines.len, self->list.cursor + height); i++) {
		struct pen pen = { BODY_TOP + (int)(i - self->list.cursor), 1, screen_width() };

		int label = i < first_key ? 0 : LABEL_WIDTH;

		pen_printf(&pen, STYLE_HEADING, "%.*s", label, lines.items[i]);
		pen_put(&pen, label ? STYLE_PLAIN : STYLE_NOTICE, lines.items[i] + label);
	}
}

static void release(struct view *view)
{
	vec_free(&((struct help *)view)->warnings);
}

const struct view_class help_view = {
	.title = "Help",
	.hints = HINTS({ "Esc", "back" }, { "arrows", "scroll" }),
	.size = sizeof(struct help),
	.update = update,
	.draw = draw,
	.free = release,
};
