#include "util/base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

#include "util/base/text.h"
#include "util/base/threads.h"

enum {
	MAX_THREADS = 16
};

struct job {
	void (*work)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

size_t parallel_width(void)
{
	const char *setting = getenv("MPROF_THREADS");
	cpu_set_t allowed;
	u64 width;

	if (!setting || !text_to_u64(setting, &width) || !width)
		width = sched_getaffinity(0, sizeof(allowed), &allowed) ? MAX_THREADS
									: CPU_COUNT(&allowed);
	return MIN(width, MAX_THREADS);
}

static void run_job(void *argument)
{
	struct job *job = argument;

	for (size_t index; (index = job->next++) < job->count;)
		job->work(job->context, index);
}

void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context)
{
	struct job job = { .work = work, .context = context, .count = count };
	size_t width = count > 1 ? parallel_width() : 1, started = 0;
	pthread_t helpers[MAX_THREADS];

	for (; started + 1 < MIN(width, count); started++) {
		AUTO(error_drop)
		struct error *err = thread_start(&helpers[started], THREAD_WORKER, run_job, &job);

		if (err)
			break; /* those that did start do all the work */
	}
	run_job(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}
