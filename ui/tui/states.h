/* How the views show wall-clock time: in milliseconds, and in a colour for each thread state. */
#pragma once

#include "ui/tui/widgets.h"
#include "util/query/states.h"

/* A gauge is a bar. In a recording with waits it has a time before it, and is split by state. */
int gauge_width(const struct browser *browser);
void pen_gauge(struct pen *pen, const struct browser *browser, u64 period, u64 whole,
	       struct state_times times);
void pen_gauge_title(struct pen *pen, const struct browser *browser);

/* Names each state that has time, with that time. */
void pen_states(struct pen *pen, const struct browser *browser, struct state_times times);
/* Splits `width` cells among the states. Gives the cell after the last of one state. */
int state_cells_end(struct state_times times, enum thread_state state, int width);

/* The line above the hints: the states of all that is shown, and the idle threads. */
void states_draw_line(const struct browser *browser);
void states_toggle_idle(struct browser *browser);
