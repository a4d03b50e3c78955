#include "util/base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

#include "util/base/text.h"

#define PROGRESS_DELAY (300 * NSEC_PER_MSEC)
#define PROGRESS_INTERVAL (100 * NSEC_PER_MSEC)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum log_level current_level;
static const struct log_sink *current_sink;
static u64 next_progress;
static bool progress_shown;

void log_set_level(enum log_level level)
{
	current_level = level;
}

enum log_level log_level(void)
{
	return current_level;
}

void log_set_sink(const struct log_sink *sink)
{
	log_progress_end();
	pthread_mutex_lock(&lock);
	current_sink = sink;
	pthread_mutex_unlock(&lock);
}

static void show_progress(const char *text)
{
	if (current_sink)
		current_sink->progress(current_sink->context, text);
	else if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r%s\033[K", text);
	progress_shown = *text;
}

/* In one piece, so that no other thread's or process's lines come between it and its hint. */
static void say(const char *prefix, const char *text, char *hint)
{
	AUTO_VEC struct buffer message = { 0 };

	buffer_add_text(&message, prefix);
	text_add_safe(&message, text);
	while (hint) {
		buffer_add_text(&message, "\n  ");
		text_add_safe(&message, strsep(&hint, "\n"));
	}
	vec_push(&message, '\n');
	pthread_mutex_lock(&lock);
	if (progress_shown)
		show_progress("");
	if (current_sink)
		current_sink->message(current_sink->context, buffer_text(&message));
	else
		buffer_flush(&message, stderr);
	pthread_mutex_unlock(&lock);
}

int log_error(struct error *err)
{
	if (!err)
		return 0;
	int status = err->usage ? 2 : 1;

	say("mprof: ", err->message, err->hint);
	error_free(err);
	return status;
}

void log_warning(struct error *err)
{
	if (err && current_level >= LOG_NORMAL)
		say("mprof: warning: ", err->message, err->hint);
	error_free(err);
}

void log_warning_once(struct error *err)
{
	static struct map shown;
	u64 hash = hash_text(err->message, 0);

	pthread_mutex_lock(&lock);
	bool is_repeat = !set_add(&shown, hash);

	pthread_mutex_unlock(&lock);
	if (is_repeat)
		error_free(err);
	else
		log_warning(err);
}

PRINTF(2, 0) static void say_at(enum log_level level, const char *format, va_list args)
{
	if (current_level < level)
		return;
	AUTO_FREE char *text = xvasprintf(format, args);

	say("mprof: ", text, NULL);
}

void log_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_at(LOG_NORMAL, format, args);
	va_end(args);
}

void log_verbose(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_at(LOG_VERBOSE, format, args);
	va_end(args);
}

void log_progress(const char *what, u64 done, u64 total)
{
	u64 now = clock_now(CLOCK_MONOTONIC);

	pthread_mutex_lock(&lock);
	if (!next_progress)
		next_progress = now + PROGRESS_DELAY;
	if (now >= next_progress && current_level >= LOG_NORMAL) {
		AUTO_VEC struct buffer line = { 0 };

		text_add_safe(&line, what);
		if (total)
			buffer_printf(&line, " %.0f%%", percent(done, total));
		show_progress(buffer_text(&line));
		next_progress = now + PROGRESS_INTERVAL;
	}
	pthread_mutex_unlock(&lock);
}

void log_progress_end(void)
{
	pthread_mutex_lock(&lock);
	if (progress_shown)
		show_progress("");
	pthread_mutex_unlock(&lock);
}
