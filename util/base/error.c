#include "util/base/error.h"

#include <errno.h>
#include <stdarg.h>

#include "util/base/text.h"

#define FORMAT_ARGUMENTS(format)                         \
	({                                               \
		va_list args_;                           \
		va_start(args_, format);                 \
		char *text_ = xvasprintf(format, args_); \
		va_end(args_);                           \
		text_;                                   \
	})

struct error *error_new(const char *format, ...)
{
	char *message = FORMAT_ARGUMENTS(format);

	return NEW(struct error, .message = message);
}

struct error *error_usage(const char *format, ...)
{
	char *message = FORMAT_ARGUMENTS(format);

	return NEW(struct error, .message = message, .usage = true);
}

struct error *error_errno(const char *format, ...)
{
	int code = errno;
	AUTO_FREE char *what = FORMAT_ARGUMENTS(format);

	return NEW(struct error, .message = xasprintf("%s: %s", what, strerror(code)),
		   .code = code);
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *cause = err->message;

	err->message = xasprintf("%s: %s", context, cause);
	return err;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	AUTO_FREE char *line = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *earlier = err->hint;

	err->hint = earlier ? xasprintf("%s\n%s", earlier, line) : TAKE(line);
	return err;
}

struct error *error_unknown(const char *kind, const char *typed, const char *const *choices,
			    size_t count)
{
	struct error *err = error_usage("unknown %s '%s'", kind, typed);
	const char *nearest = text_nearest(typed, choices, count);

	return nearest ? error_hint(err, "Did you mean '%s'?", nearest) : err;
}

struct error *error_first(struct error *earlier, struct error *later)
{
	if (!earlier)
		return later;
	error_free(later);
	return earlier;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}
