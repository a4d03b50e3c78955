/*
 * The columns that a table has for its sort keys, in the text report, the text diff and the browser
 * alike. A table adds its columns, fits them to the rows that it will show, and then asks for the
 * text of each cell. One column has no width of its own, and fills the rest of the line.
 */
#pragma once

#include "util/query/graph.h"

enum {
	COLUMN_GAP = 2
};

struct column {
	enum sort_key key;
	bool fills;
	size_t width, most_width;
};

struct columns {
	struct column items[SORT_KEY_COUNT];
	size_t len;
};

/* Adds a column as wide as its title, which may grow to `most_width`. */
void columns_add(struct columns *columns, enum sort_key key, size_t most_width);
void columns_add_filling(struct columns *columns, enum sort_key key);
/* Widens the columns to hold a row. */
void columns_fit(struct columns *columns, const struct graph *graph, const struct row *row);

/* A row's text in a column, or the title if `row` is NULL. It may be put in `scratch`. */
NEVER_NULL const char *column_text(const struct column *column, const struct graph *graph,
				   const struct row *row, struct buffer *scratch);
/* The same, but a command line that is too wide keeps only what tells it from the others. */
const char *column_text_within(const struct column *column, const struct graph *graph,
			       const struct row *row, size_t width, struct buffer *scratch);

/* A line of a text table that is being put together. */
struct text_line {
	struct buffer text, scratch;
	size_t width; /* to shorten names to; 0 leaves them whole */
};

/* Appends a name, shortened to what is left of the line. */
void text_line_add_name(struct text_line *line, const char *name);
/* Appends a row's cells, or the titles if `row` is NULL. */
void text_line_add_row(struct text_line *line, const struct columns *columns,
		       const struct graph *graph, const struct row *row);
/* Prints the line, and starts the next. */
void text_line_print(struct text_line *line, FILE *out);
void text_line_free(struct text_line *line);

/* Quotes a field if need be, and keeps a spreadsheet from taking a name for a formula. */
void csv_add_field(struct buffer *out, const char *text, const char *separator, bool is_name);
