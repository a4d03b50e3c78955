/*
 * Keeps what is logged while the browser has the terminal, to show in it and to print afterwards.
 */
#include "ui/tui/view.h"

#include "util/base/log.h"
#include "util/base/threads.h"

enum {
	MOST_KEPT = 64 << 10
};

/* Any thread may log. */
static struct {
	pthread_mutex_t lock;
	struct buffer text;
	size_t seen;
} messages = { PTHREAD_MUTEX_INITIALIZER };

static void keep_message(void *context, const char *text)
{
	pthread_mutex_lock(&messages.lock);
	if (messages.text.len < MOST_KEPT)
		buffer_add_text(&messages.text, text);
	pthread_mutex_unlock(&messages.lock);
}

static void show_progress(void *context, const char *text)
{
	if (thread_role() != THREAD_MAIN)
		return;

	struct pen pen = pen_at(screen_height() - 1);

	pen_printf(&pen, STYLE_NOTICE, " %s", text);
	pen_finish(&pen, STYLE_PLAIN);
	screen_show();
}

void messages_capture(void)
{
	static const struct log_sink sink = { keep_message, show_progress };

	log_set_sink(&sink);
}

void messages_release(void)
{
	log_set_sink(NULL);
	buffer_flush(&messages.text, stderr);
	vec_free(&messages.text);
}

void messages_copy(struct buffer *out)
{
	pthread_mutex_lock(&messages.lock);
	buffer_add(out, messages.text.items, messages.text.len);
	pthread_mutex_unlock(&messages.lock);
}

void messages_take_news(struct buffer *out)
{
	pthread_mutex_lock(&messages.lock);
	if (messages.seen < messages.text.len) {
		const char *line = buffer_text(&messages.text) + messages.seen;

		messages.seen = messages.text.len;
		out->len = 0;
		buffer_add(out, line, strcspn(line, "\n"));
	}
	pthread_mutex_unlock(&messages.lock);
}
