/* `report --waits` as plain text. The browser shows the same columns. */
#pragma once

#include "ui/stdio/report.h"
#include "util/query/wait_summary.h"

/* Appends the columns before a row's stack, or their titles if it is NULL. More fit a wide line. */
void waits_add_columns(const struct wait_table *table, const struct wait_row *row, size_t width,
		       struct buffer *out);
/* For output that has no place for notes: appends a line for each thing that the table leaves out
 * or estimates. */
void waits_add_notes(const struct wait_table *table, bool shows_idle, struct buffer *out);

/* With the style's trees, each row has its whole stack, and those of all its wakers. */
void stdio_waits(const struct wait_table *table, const struct metric *metric,
		 const struct report_style *style, FILE *out);
