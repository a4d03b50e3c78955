/*
 * Sums up a wait in a line. A stack is too long for that, and its last frames are the same for
 * most waits, so a summary has the frames that say most: "read_config > pthread_mutex_lock".
 */
#pragma once

#include "util/query/waits.h"

/* Appends a summary of where a row waits, in at most `width` columns. */
void summarize_wait(const struct wait_table *table, const struct wait_row *row, size_t width,
		    struct buffer *out);
/* The frame that says most, or 0. */
u32 summary_main_frame(const struct wait_table *table, const struct wait_row *row);
/* A summary of one of its wakers: "woken by reloader in unlock after reload > usleep". */
void summarize_waker(const struct wait_table *table, const struct wait_row *row,
		     const struct waker_row *waker, size_t width, struct buffer *out);
