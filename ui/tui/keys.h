/* What each key does. The one table serves every view, and the help. */
#pragma once

#include <wchar.h>

#include "util/base/core.h"

enum action {
	ACTION_NONE,
	ACTION_FUNCTIONS,
	ACTION_TREE,
	ACTION_FLAME,
	ACTION_TIMELINE,
	ACTION_CHART,
	ACTION_WAITS,
	ACTION_UP,
	ACTION_DOWN,
	ACTION_LEFT,
	ACTION_RIGHT,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_HOME,
	ACTION_END,
	ACTION_ENTER,
	ACTION_BACK,
	ACTION_NEXT,
	ACTION_PREVIOUS,
	ACTION_SEARCH,
	ACTION_NEXT_MATCH,
	ACTION_PREVIOUS_MATCH,
	ACTION_SORT,
	ACTION_CALLERS,
	ACTION_ANNOTATE,
	ACTION_MARK,
	ACTION_PROCESSES,
	ACTION_ZOOM_IN,
	ACTION_ZOOM_OUT,
	ACTION_PAN_LEFT,
	ACTION_PAN_RIGHT,
	ACTION_PREVIOUS_THREAD,
	ACTION_NEXT_THREAD,
	ACTION_BINARY,
	ACTION_THREAD,
	ACTION_FOLD,
	ACTION_FOCUS,
	ACTION_EVENT,
	ACTION_INLINES,
	ACTION_INTERPRETER,
	ACTION_POOLS,
	ACTION_TOTALS,
	ACTION_KERNEL_SIDE,
	ACTION_IDLE,
	ACTION_LONGEST_WAIT,
	ACTION_PAUSE,
	ACTION_REDRAW,
	ACTION_HELP,
	ACTION_QUIT,
	ACTION_RESIZE,
	ACTION_PRESS,
	ACTION_RELEASE,
	ACTION_WHEEL_UP,
	ACTION_WHEEL_DOWN,
	ACTION_COUNT
};

struct binding {
	int keys[3];
	const char *label, *help; /* NULL if the row before speaks for this one too */
};

extern const struct binding bindings[ACTION_COUNT];

struct input {
	enum action action;
	wchar_t character; /* '\b' for Backspace; 0 for other keys that type nothing */
	int y, x;          /* of the mouse */
};

/* Waits at most this long, or without limit if it is negative. A lost terminal gives QUIT. */
struct input input_read(int milliseconds);
