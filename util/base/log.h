/* Everything said on stderr. Control characters are escaped on the way out. Thread-safe. */
#pragma once

#include "util/base/error.h"

enum log_level {
	LOG_QUIET = -1,
	LOG_NORMAL,
	LOG_VERBOSE
};

void log_set_level(enum log_level level);
enum log_level log_level(void);

/* Shows and frees an error, even when quiet. Returns the exit status for it; 0 for NULL. */
int log_error(struct error *err);
/* Shows and frees an error that the command survives. NULL is fine. */
void log_warning(struct error *err);
/* The same, unless one with that message has been shown this way. */
void log_warning_once(struct error *err);
void log_note(const char *format, ...) PRINTF(1, 2);
void log_verbose(const char *format, ...) PRINTF(1, 2);

/* Reports how far slow work is; `total` may be 0. Seen only on a terminal, after a moment. */
void log_progress(const char *what, u64 done, u64 total);
void log_progress_end(void);

/* While the TUI owns the terminal it takes messages and progress instead. NULL restores. */
struct log_sink {
	void (*message)(void *context, const char *text);  /* whole lines */
	void (*progress)(void *context, const char *text); /* "" when done */
	void *context;
};
void log_set_sink(const struct log_sink *sink);
