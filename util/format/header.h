/* What a recording says about itself: its events, its features and its build ids. */
#pragma once

#include <linux/perf_event.h>

#include "util/base/buffer.h"
#include "util/base/build_id.h"
#include "util/base/error.h"
#include "util/base/map.h"

/* Any other machine is a guest, known by the pid of the process that runs it. */
enum {
	HOST_PID = -1,
	DEFAULT_GUEST_PID = 0
};

enum {
	MAX_EVENTS = 16384,
	KERNEL_MAX_STACK = 127 /* frames in a chain that the kernel made, unless the attr says */
};

/* The events of --off-cpu: see waits.h. */
#define OFF_CPU_EVENT "offcpu-time"
#define RUNQUEUE_EVENT "runqueue-time"
#define WAKER_EVENT "waker"

/* A feature is a numbered section that describes the recording as a whole. */
enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_DESCRIPTION = 8,
	FEATURE_TOTAL_MEMORY = 10,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENTS = 12,
	FEATURE_PMUS = 16,
	FEATURE_GROUPS = 17,
	FEATURE_AUXTRACE = 18,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIRECTORY = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK = 29,
	FEATURE_PIPE_END = 32, /* where perf 6.1 stops */
	FEATURE_NAMES = 255,   /* mprof's own, which only its index lists: see name_table.h */
	FEATURE_COUNT = 256,
};

struct event {
	struct perf_event_attr attr;
	char *name; /* NULL until known: use event_name() */
	u64_vec ids;
	u32 index;
};

struct build_id_entry {
	s32 machine;
	u16 cpumode;
	struct build_id id;
	char *path;
};

/* How to tell from a sample of sched_waking which thread it wakes. */
struct waking_format {
	u16 type, tid_offset;
	bool has_outer_tids; /* its ids are those of another pid namespace than the samples' */
};

/* Why a capture has no BPF helper. */
enum helper_absence {
	HELPER_NOT_WANTED,
	HELPER_NOT_BUILT,
	HELPER_NOT_PERMITTED,
	HELPER_NOT_SUPPORTED
};

struct header {
	VEC(struct event *) events;
	struct map event_by_id;
	VEC(struct build_id_entry) build_ids;
	/* Bodies as stored. The writer makes those for events and build ids from the above. */
	struct buffer features[FEATURE_COUNT];

	bool is_stream; /* it comes through a pipe, and may still be being recorded */
	u64 written_at; /* the wall-clock time of a file's last change, or else of its opening */
	u32 owner;      /* of the file */

	/* What a capture tells the pipeline, and no file holds. Times are on the samples' clock. */
	struct {
		/* The events of --off-cpu, or NULL: see util/pipeline/off_cpu.h. */
		struct event *switches, *runqueue, *wakings;
		struct waking_format waking_format;
		struct helper *helper; /* see util/bpf/helper.h; may be NULL */
		enum helper_absence no_helper;
		bool is_of_cpus; /* it is those that are watched, and not tasks */
		u64 began_at;    /* after any delay */
		u64 ended_at;    /* 0 until then */
	} live;
};

NEVER_NULL struct header *header_new(void);
/* A copy without the build ids. */
NEVER_NULL struct header *header_clone(const struct header *header);
void header_free(struct header *header);
DEFINE_DROP(header)

NEVER_NULL struct event *header_add_event(struct header *header, const struct perf_event_attr *attr,
					  const char *name);
void header_add_id(struct header *header, struct event *event, u64 id);
void header_add_build_id(struct header *header, const struct build_id_entry *entry);

/* A wall-clock time by which all that the recording holds had happened. A stream has no bound. */
static inline u64 header_latest_time(const struct header *header)
{
	return header->is_stream ? UINT64_MAX : header->written_at;
}

/* Whether a capture's samples of the event are only material for waits. */
static inline bool header_is_live_wait(const struct header *header, const struct event *event)
{
	return event == header->live.switches || event == header->live.runqueue ||
	       event == header->live.wakings;
}

bool header_samples_kernel(const struct header *header);

NEVER_NULL const char *event_name(struct event *event);
bool event_is_off_cpu(struct event *event);
bool event_is_runqueue(struct event *event);
/* Either of those. */
bool event_is_wait(struct event *event);
bool event_is_waker(struct event *event);
/* Whether periods are nanoseconds. */
bool event_counts_time(struct event *event);
/* The nanoseconds between two samples of a clock, at the rate that it was opened with. */
u64 event_usual_period(const struct event *event);
bool event_has_stack_dumps(const struct event *event);
