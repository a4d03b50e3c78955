/* Fields of separated values. */
#pragma once

#include "util/base/buffer.h"

/* Quotes the text if need be, and keeps a spreadsheet from taking a name for a formula. */
static inline void csv_add_field(struct buffer *out, const char *text, const char *separator,
				 bool is_name)
{
	bool quoted = strstr(text, separator) || strchr(text, '"');

	buffer_add_text(out, quoted ? "\"" : "");
	buffer_add_text(out, is_name && *text && strchr("=+-@", *text) ? "'" : "");
	for (; *text; text++)
		buffer_fill(out, *text, 1 + (*text == '"'));
	buffer_add_text(out, quoted ? "\"" : "");
}
