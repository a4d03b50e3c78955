#include "ui/stdio/columns.h"

#include "util/base/shorten.h"

enum {
	LEAST_NAME_WIDTH = 16
};

void columns_add(struct columns *columns, enum sort_key key, size_t most_width)
{
	columns->items[columns->len++] =
		(struct column){ key, .width = strlen(sort_key_titles[key]),
				 .most_width = most_width };
}

void columns_add_filling(struct columns *columns, enum sort_key key)
{
	columns->items[columns->len++] = (struct column){ key, .fills = true };
}

void columns_fit(struct columns *columns, const struct graph *graph, const struct row *row)
{
	AUTO_VEC struct buffer scratch = { 0 };

	for (size_t i = 0; i < columns->len; i++) {
		struct column *column = &columns->items[i];

		if (column->fills)
			continue;

		size_t width = text_width(column_text(column, graph, row, &scratch));

		column->width = MAX(column->width, MIN(width, column->most_width));
	}
}

const char *column_text(const struct column *column, const struct graph *graph,
			const struct row *row, struct buffer *scratch)
{
	return row ? row_text(graph, row, column->key, scratch) : sort_key_titles[column->key];
}

const char *column_text_within(const struct column *column, const struct graph *graph,
			       const struct row *row, size_t width, struct buffer *scratch)
{
	const struct profile *profile = graph->profile;
	const char *text = column_text(column, graph, row, scratch);

	if (!row || column->key != BY_CMDLINE || text_width(text) <= width)
		return text;

	u32 program = profile->origins.items[row->origin].program;

	scratch->len = 0;
	text_add_clipped(scratch, program_brief(&profile->processes, program) ?: text, width);
	return buffer_text(scratch);
}

/* For a name at the end of the line. */
static size_t room_left(struct text_line *line)
{
	size_t used = text_width(buffer_text(&line->text));

	return MAX(line->width, used + LEAST_NAME_WIDTH) - used;
}

void text_line_add_name(struct text_line *line, const char *name)
{
	if (line->width)
		name_add_shortened(&line->text, name, room_left(line));
	else
		buffer_add_text(&line->text, name);
}

void text_line_add_row(struct text_line *line, const struct columns *columns,
		       const struct graph *graph, const struct row *row)
{
	for (size_t i = 0; i < columns->len; i++) {
		const struct column *column = &columns->items[i];
		const char *text = line->width ? column_text_within(column, graph, row,
								    column->fills ? room_left(line)
										  : column->width,
								    &line->scratch)
					       : column_text(column, graph, row, &line->scratch);

		if (column->fills) {
			text_line_add_name(line, text);
			continue;
		}

		size_t used = name_add_shortened(&line->text, text,
						 line->width ? column->width : SIZE_MAX);

		buffer_fill(&line->text, ' ',
			    column->width - MIN(used, column->width) + COLUMN_GAP);
	}
}

void text_line_print(struct text_line *line, FILE *out)
{
	vec_push(&line->text, '\n');
	buffer_flush(&line->text, out);
}

void text_line_free(struct text_line *line)
{
	vec_free(&line->text);
	vec_free(&line->scratch);
}

void csv_add_field(struct buffer *out, const char *text, const char *separator, bool is_name)
{
	bool quoted = strstr(text, separator) || strchr(text, '"');

	buffer_add_text(out, quoted ? "\"" : "");
	buffer_add_text(out, is_name && *text && strchr("=+-@", *text) ? "'" : "");
	for (; *text; text++)
		buffer_fill(out, *text, 1 + (*text == '"'));
	buffer_add_text(out, quoted ? "\"" : "");
}
