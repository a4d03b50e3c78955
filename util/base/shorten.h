/*
 * Makes a function's name fit a narrow place, and keeps what identifies it. A name has a series of
 * ever shorter forms, and the first that fits is shown:
 *
 *	<alloc::vec::Vec<app::Order> as core::clone::Clone>::clone
 *	<Vec<Order> as Clone>::clone
 *	<Vec<..> as Clone>::clone
 *	Vec::clone
 *	..clone
 *	clone
 *
 * It reads the notations of C++, Rust, Go, Java and .NET. Names must be safe text (text.h).
 */
#pragma once

#include "util/base/text.h"

/* Start it as { name }. */
struct name_forms {
	const char *name;
	unsigned steps_taken;
	struct buffer text;
	size_t width; /* of the last form given */
};

/* The next form, starting with the whole name; NULL after the shortest. It lasts one call. */
const char *name_forms_next(struct name_forms *forms);
void name_forms_free(struct name_forms *forms);

/* Appends a name in at most `width` columns, and returns the columns. */
size_t name_add_shortened(struct buffer *out, const char *name, size_t width);
/* The same, but if the name has `sought` in any letter case, so has what is shown. */
size_t name_add_showing(struct buffer *out, const char *name, const char *sought, size_t width);
