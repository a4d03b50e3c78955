/*
 * The record of a process's command line, which `record --args` adds. perf stops at a type of
 * record that it does not know, so this one passes for a mapping of data in a process that does not
 * exist.
 */
#pragma once

#include "util/format/record.h"

struct arguments_record {
	s32 pid;
	u64 exec_time;     /* of the COMM record of its exec; 0 if that was before the recording */
	const char *bytes; /* as in /proc: each argument ends in a NUL */
	size_t size;
};

/* False if it is any other record. */
bool arguments_record_parse(const struct record *record, struct arguments_record *out);
/* `time` is when they had been read. What does not fit in a record becomes "..". */
void arguments_record_write(struct buffer *out, const struct header *header,
			    const struct arguments_record *arguments, u64 time);
