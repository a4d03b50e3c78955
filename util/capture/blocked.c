#include "util/capture/blocked.h"

#include <fcntl.h>
#include <unistd.h>

#include "arch/arch.h"
#include "util/base/file.h"
#include "util/base/proc.h"
#include "util/format/sample.h"

/* The file ends in these two, unless the thread is running. It shows no other register. */
static bool read_stop(u32 tid, u64 *sp, u64 *pc)
{
	AUTO_FREE char *text = file_text("/proc/%u/syscall", tid);
	char *last = text ? strrchr(text, ' ') : NULL;
	char *before = last ? memrchr(text, ' ', last - text) : NULL;

	*sp = before ? strtoull(before, NULL, 16) : 0;
	*pc = before ? strtoull(last, NULL, 16) : 0;
	return *pc;
}

static void add_dump(struct buffer *out, const struct perf_event_attr *attr, u32 tid, u64 sp,
		     u64 pc)
{
	const struct arch *arch = arch_host();
	AUTO_FREE char *path = xasprintf("/proc/%u/mem", tid);
	AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE u8 *stack = xmalloc(attr->sample_stack_user);
	ssize_t got = pread(memory, stack, MIN(attr->sample_stack_user, UINT16_MAX - 1024), sp);
	u64 size = MAX(got, 0) / sizeof(u64) * sizeof(u64);

	buffer_add_u64(out, PERF_SAMPLE_REGS_ABI_64);
	for (u8 bit = 0; bit < 64; bit++)
		if (attr->sample_regs_user & BIT(bit))
			buffer_add_u64(out, bit == arch->registers[arch->sp].sample_bit   ? sp
					    : bit == arch->registers[arch->pc].sample_bit ? pc
											  : 0);
	buffer_add_u64(out, size);
	buffer_add(out, stack, size);
	if (size)
		buffer_add_u64(out, size);
}

void blocked_threads(struct buffer *out, struct event *switches, const u32_vec *tids, u64 since)
{
	vec_foreach(tid, tids) {
		u64 now = clock_now(CLOCK_MONOTONIC), sp, pc;
		size_t start = out->len;

		if (!read_stop(*tid, &sp, &pc))
			continue;
		/* Marked as cut short, for when there is no dump to unwind. */
		const u64 chain[] = { PERF_CONTEXT_USER, pc, PERF_CONTEXT_USER };

		sample_write(out,
			     &(struct sample){
				     switches, pc, since, .period = now - since,
				     .id = switches->ids.items[0], .pid = proc_status(*tid).pid,
				     .tid = *tid, .cpu = -1, .cpumode = PERF_RECORD_MISC_USER,
				     .chain = { chain, event_has_stack_dumps(switches) ? 2 : 3 } });
		if (event_has_stack_dumps(switches))
			add_dump(out, &switches->attr, *tid, sp, pc);
		record_set_size(out, start);
	}
}
