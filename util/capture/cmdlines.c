#include "util/capture/cmdlines.h"

#include "util/base/proc.h"
#include "util/format/arguments.h"
#include "util/format/window.h"

/* The kernel reports an exec before it has loaded the program, and only then has the arguments. */
#define SOONEST_RETRY (NSEC_PER_MSEC / 20)
#define LONGEST_EXEC (2 * NSEC_PER_SEC)
/* The rings must not wait while a whole machine's processes are read. */
#define TIME_SLICE NSEC_PER_MSEC

static void note_execs(struct cmdlines *cmdlines, const struct chunk *chunk,
		       const struct header *header)
{
	struct window window = { cursor_over(chunk->bytes, chunk->size) };
	struct comm_record comm;
	struct record record;

	while (window_take(&window, &record) == WINDOW_RECORD)
		if (record.type == PERF_RECORD_COMM && comm_record_parse(&record, &comm) &&
		    comm.exec)
			vec_push(&cmdlines->unread,
				 (struct unread_cmdline){ comm.pid, record_time(header, &record) });
}

/* False if it is worth trying again. */
static bool try_to_read(struct unread_cmdline exec, const struct header *header, struct buffer *out)
{
	AUTO_VEC struct buffer text = { 0 };

	/* A child has its parent's arguments until it calls exec(). */
	if (!exec.exec_time && !proc_has_called_exec(exec.pid))
		return true;

	bool exists = proc_read_arguments(exec.pid, &text);
	u64 now = clock_now(CLOCK_MONOTONIC);

	if (!text.len)
		return !exists || !exec.exec_time || now - exec.exec_time > LONGEST_EXEC;
	arguments_record_write(
		out, header,
		&(struct arguments_record){ exec.pid, exec.exec_time, text.items, text.len }, now);
	return true;
}

void cmdlines_read(struct cmdlines *cmdlines, const struct chunk *chunk,
		   const struct header *header, struct buffer *out)
{
	u64 start = clock_now(CLOCK_MONOTONIC);

	note_execs(cmdlines, chunk, header);
	cmdlines->due = ~0ULL;
	/* The newest first, as it is the likeliest to be gone soon. */
	for (size_t i = cmdlines->unread.len; i-- > 0;) {
		struct unread_cmdline *exec = &cmdlines->unread.items[i];
		u64 now = clock_now(CLOCK_MONOTONIC);

		if (now - start > TIME_SLICE) {
			cmdlines->due = now;
			return;
		}
		if (try_to_read(*exec, header, out))
			*exec = cmdlines->unread.items[--cmdlines->unread.len];
		else
			cmdlines->due = MIN(cmdlines->due,
					    now + MAX((now - exec->exec_time) / 4, SOONEST_RETRY));
	}
}

u64 cmdlines_patience(const struct cmdlines *cmdlines, u64 most)
{
	if (!cmdlines->unread.len)
		return most;

	u64 now = clock_now(CLOCK_MONOTONIC);

	return MIN(cmdlines->due - MIN(now, cmdlines->due), most);
}
