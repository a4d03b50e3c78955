/*
 * Reads the command lines of processes from /proc, as soon as possible after each exec.
 *
 * By then the pid may run another program, or be another process's. The kernel reports that before
 * /proc shows it. So each record names the exec that it is meant for, and is dated after the
 * reading: util/pipeline/processes.h believes it only if nothing came between the two.
 */
#pragma once

#include "util/format/source.h"

struct unread_cmdline {
	s32 pid;
	u64 exec_time; /* 0 if that was before the recording */
};

/* A zeroed one has none to read. */
struct cmdlines {
	VEC(struct unread_cmdline) unread;
	u64 due; /* when to try those again */
};

/* Notes the execs among the kernel's records, and appends a record for each that can be read. */
void cmdlines_read(struct cmdlines *cmdlines, const struct chunk *chunk,
		   const struct header *header, struct buffer *out);
/* How many nanoseconds the next call can wait, up to `most`. */
u64 cmdlines_patience(const struct cmdlines *cmdlines, u64 most);
