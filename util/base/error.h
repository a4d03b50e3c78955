/* A function that can fail returns NULL, or an error that says what went wrong and what to do. */
#pragma once

#include "util/base/core.h"

struct error {
	char *message;
	char *hint; /* the next step, one or more lines; may be NULL */
	int code;   /* an errno, or 0 */
	bool usage; /* the command line is at fault */
};

MUST_USE NEVER_NULL struct error *error_new(const char *format, ...) PRINTF(1, 2);
MUST_USE NEVER_NULL struct error *error_usage(const char *format, ...) PRINTF(1, 2);
/* Appends the text of errno to the message. */
MUST_USE NEVER_NULL struct error *error_errno(const char *format, ...) PRINTF(1, 2);
/* Puts "CONTEXT: " before the message. NULL stays NULL. */
MUST_USE struct error *error_wrap(struct error *err, const char *format, ...) PRINTF(2, 3);
/* Adds a line to the hint. */
NEVER_NULL struct error *error_hint(struct error *err, const char *format, ...) PRINTF(2, 3);
/* "unknown KIND 'TYPED'", with the nearest of `count` choices as the hint. */
MUST_USE NEVER_NULL struct error *error_unknown(const char *kind, const char *typed,
						const char *const *choices, size_t count);
/* Keeps the earlier of two errors, either of which may be NULL. */
MUST_USE struct error *error_first(struct error *earlier, struct error *later);
void error_free(struct error *err);
DEFINE_DROP(error)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                              \
	do {                                   \
		struct error *tried_ = (call); \
		if (UNLIKELY(tried_))          \
			return tried_;         \
	} while (0)
