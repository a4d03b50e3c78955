/* Describes what the kernel will not report, because it was there before recording began. */
#pragma once

#include "util/binary/binary.h"
#include "util/events/events.h"

/* The names of a process's threads, and its executable mappings, from `time` on; 0 is always. */
void existing_process(struct buffer *out, const struct header *header, u32 pid, u64 time);
/*
 * A sample with the thread's present stack, if it is blocked: see util/pipeline/off_cpu.h. With
 * `goes_deep`, what the sample cannot hold follows it, as if the BPF helper had sent that.
 */
void existing_wait(struct buffer *out, struct event *event, u32 pid, u32 tid, bool goes_deep);
/* A record for some of a machine's kernel code, still without a path. */
struct mmap_record kernel_mapping(s32 machine, u64 start, u64 size);
/* The text of one machine's kernel. */
void existing_kernel(struct buffer *out, const struct header *header,
		     const struct search_options *search, s32 machine);
/* Appends the guests that the options describe. */
void existing_guests(const struct search_options *search, u32_vec *machines);

/* Adds the features that say where, when and how. `events` are the header's, in its order. */
void describe_recording(struct header *header, const struct event_list *events,
			char *const *command_line);
