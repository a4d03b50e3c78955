/*
 * The terminal: taking it over, giving it back, and writing on it. All writing goes through a pen,
 * which moves along one row and cuts off what does not fit.
 */
#pragma once

#include "util/base/core.h"

enum style {
	STYLE_PLAIN,
	STYLE_DIM,
	STYLE_BOLD,
	STYLE_TABS,
	STYLE_CURRENT_TAB,
	STYLE_HEADING,
	STYLE_NOTICE,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_BAR,
	STYLE_BETTER,
	STYLE_MATCH,
	STYLE_RANGE,
	/* Bars and strips, in the order of enum thread_state. */
	STYLE_RUNNING,
	STYLE_BLOCKED,
	STYLE_RUNNABLE,
	/* Names, in the order of enum code_kind. */
	STYLE_USER,
	STYLE_KERNEL,
	STYLE_JIT,
	STYLE_INLINED,
	/* Boxes of a flame graph, likewise, each in BOX_SHADES shades. */
	BOX_SHADES = 3,
	STYLE_BOX = STYLE_INLINED + 1,
	STYLE_BOX_NEUTRAL = STYLE_BOX + 4 * BOX_SHADES,
	STYLE_BOX_WORSE,
	STYLE_BOX_BETTER = STYLE_BOX_WORSE + BOX_SHADES,
	/* Boxes of wall-clock time, in the order of enum thread_state. */
	STYLE_BOX_STATE = STYLE_BOX_BETTER + BOX_SHADES,
	STYLE_COUNT = STYLE_BOX_STATE + 3 * BOX_SHADES
};

/* Whether stdin and stdout are a terminal that can show the browser. */
bool screen_is_usable(void);
/* From here until screen_close(), whatever ends or stops mprof restores the terminal first. */
void screen_open(void);
void screen_close(void);

int screen_width(void);
int screen_height(void);
bool screen_has_colours(void);
/* The first if the locale is UTF-8, else the second. */
const char *glyph(const char *unicode, const char *ascii);

void screen_erase(void);
void screen_show(void);
/* Makes the next screen_show() send everything again. */
void screen_invalidate(void);
/* Waits for a key or a resize, for at most that time unless it is negative. Obeys Ctrl-Z. */
void screen_await_input(int milliseconds);

/* Changes the colours of what has been written on part of a row. */
void screen_restyle(int y, int x, int width, enum style style);

/* Writes along a row, and never past `end`. */
struct pen {
	int y, x, end;
	bool selected;
};

static inline struct pen pen_at(int y)
{
	return (struct pen){ y, 0, screen_width() };
}

static inline int pen_room(const struct pen *pen)
{
	return MAX(pen->end - pen->x, 0);
}

/* Text must be safe to print. */
void pen_put(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF(3, 4);
void pen_repeat(struct pen *pen, enum style style, const char *text, int count);
/* Until the next call, a name that has this text shows it, however much it is shortened. */
void screen_seek(const char *text);
/* A name, shortened to `width` columns, and with pen_cell() padded to them. */
void pen_name(struct pen *pen, enum style style, const char *name, int width);
void pen_cell(struct pen *pen, enum style style, const char *name, int width);

static inline void pen_finish(struct pen *pen, enum style style)
{
	pen_repeat(pen, style, " ", pen_room(pen));
}
