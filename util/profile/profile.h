/*
 * A profile holds a recording's samples, reduced to what is distinct in them.
 *
 * A location is one instruction of a binary. Naming gives it frames: one for the function that
 * holds the code, and one more for each function that is inlined there. A stack is one integer: a
 * node in a tree of locations, whose root stands for an origin, such as a command and an event. A
 * leaf holds the weight of the samples that end in one stack.
 *
 * These refer to one another by index. Index 0 of each table is unused, so that 0 can mean none.
 */
#pragma once

#include "util/pipeline/pipeline.h"
#include "util/pipeline/processes.h"
#include "util/profile/filter.h"
#include "util/profile/source_files.h"

/* The sum of some samples' periods, and their number. */
struct weight {
	u64 period, samples;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->period += more.period;
	sum->samples += more.samples;
}

/* For sorting, with the heavier first. */
static inline int compare_weights(struct weight a, struct weight b)
{
	return COMPARE(b.period, a.period);
}

/* Unsampled time has a period but no samples, and a sample may have a period of zero. */
static inline bool weight_exists(struct weight weight)
{
	return weight.period || weight.samples;
}

/* Whose stacks a tree holds. `pid`, `tid`, `cpu` and `program` are 0 unless the options split by
 * them. */
struct origin {
	const char *comm;
	const char *command; /* of its process; may be NULL */
	u32 event;
	s32 machine, pid, tid, cpu;
	u32 program;      /* in the profile's processes */
	u32 root;         /* the stack with no frames */
	bool waits;       /* its samples are of time off the CPU, */
	bool is_runnable; /* spent waiting for one */
	const char *pool; /* see pools.h */
	/* See wait_log.h for these two. */
	bool is_idle;      /* its samples are the waits of threads that never woke */
	bool is_interrupt; /* its stacks are of interrupts that woke a thread */
};

/* The first locations are in no binary. Each shows as a name in brackets. */
enum {
	LOCATION_TRUNCATED = 1,
	LOCATION_UNKNOWN,
	LOCATION_UNSAMPLED,
	LOCATION_RUNNABLE, /* in wall-clock time, the leaf of a wait for a CPU */
	FIRST_LOCATION
};

struct location {
	struct binary *binary; /* NULL outside any mapping */
	u64 offset;            /* of the instruction; for a caller, inside its call */
	u64 address;           /* as first recorded */
	u64 function_start;    /* an offset too */
	u32 first_frame;       /* the innermost; the last is the function that holds the code */
	u16 frame_count;
	bool is_return; /* the recorded address is one past `offset` */
	u8 marks;       /* enum stack_mark */
};

/* Strings below are safe to print and interned: equal text has equal pointers. */
struct frame {
	u32 function;
	u32 line;
	/* NULL if unknown, or if the options did not ask for lines. */
	const struct source_file *file;
	bool inlined;
};

/* A name in a binary, whether it is inlined or not. */
struct function {
	const char *name, *dso;
	struct binary *binary;
	bool named; /* false for [unknown] and [libfoo.so+0x1a2b0] */
};

static inline bool function_equal(const struct function *a, const struct function *b)
{
	return a->name == b->name && a->dso == b->dso;
}

/* What is known of a location, and so of the stacks through it. */
enum stack_mark {
	MARK_TRUNCATED = 1,
	MARK_FOCUSED = 2,    /* it matches the filter's `focus` */
	MARK_IGNORED = 4,    /* it matches the filter's `ignore` */
	MARK_WRONG_LEAF = 8, /* the filter rejects samples taken here; callees do not inherit it */
	MARK_PYTHON = 16,
	MARK_USER_CODE = 32, /* it is not in the kernel */
};

/* A parent comes before its children. */
struct stack {
	u32 parent, location; /* both 0 at a root */
	u32 leaf;             /* 0 if no sample ends here */
	u32 origin : 24, marks : 8;
};

/* The samples that end in one stack. Most stacks are only callers, and have none. */
struct leaf {
	u32 stack;
	struct weight weight;
};

/* A thread. */
struct task {
	s32 pid, tid;
	const char *comm; /* the latest */
};

/* One sample, or a piece of unsampled time, as the views over time need it. */
struct timed_sample {
	u64 time, period;
	u32 stack, task;
};

/* When the first and the last of some samples were taken. Both are 0 until there is one. */
struct time_span {
	u64 first, last;
};

static inline void time_span_include(struct time_span *span, u64 time)
{
	if (!span->first || time < span->first)
		span->first = time;
	span->last = MAX(span->last, time);
}

/* Which frames are folded into their callers: see folding.h. A zeroed one folds none. */
struct folding {
	bool inlines;
	bool interpreter;  /* CPython's own, in stacks that have a Python frame */
	bool wait_kernel;  /* the kernel's, in the waits of user code */
	name_vec binaries; /* by name or by path */
	/* These two are for graphs that are drawn. */
	bool recursion;   /* a cycle of calls, once each of its calls has been seen */
	bool above_focus; /* the callers of `focus`, or without it those of the filter's focus */
	const struct function *focus;
};

struct profile_options {
	struct search_options search;
	const struct filter *filter; /* may be NULL; must outlive the profile */
	struct folding folding;      /* what the command line asks for */
	bool by_pid, by_tid, by_cpu, by_cmdline;
	bool no_inline, lines;
	bool leaf_only;          /* callers will not be asked for */
	bool keep_timed_samples; /* for views over time */
	bool keep_addresses;     /* tell apart addresses outside any mapping */
	bool events_apart;       /* wall-clock time will not be shown, unless the filter names it */
	u64 max_stack;           /* the calls to keep, from the leaf; 0 for all */
	bool is_compared;        /* it is one side of a diff */
	bool live, force_libunwind;
};

struct profile {
	struct profile_options options;
	struct pipeline *pipeline;
	struct header *header;

	VEC(struct origin) origins;
	VEC(struct stack) stacks;
	VEC(struct leaf) leaves;
	VEC(struct location) locations;
	VEC(struct frame) frames;
	VEC(struct function) functions;
	struct source_files files;
	VEC(struct task) tasks;
	struct processes processes; /* only for `by_cmdline`, or for a file's timed samples */
	/* These start at index 0. They are in time order, but for stragglers. */
	VEC(struct timed_sample) timed_samples;
	VEC(struct block) blocks;  /* an index of those, which reorders them: see blocks.h */
	struct wait_log *wait_log; /* NULL unless timed samples are kept */
	struct time_span span;     /* of what passed the filter, from the start of any wait */
	/* Of all samples. Relative times count from the first that was read. */
	struct time_span recorded;
	bool time_selects_any;
	struct map filtered_out; /* samples, by event index */
	struct {
		bool shown;
		struct time_span span;
		VEC(struct thread_exit) exits;
	} unsampled;

	/* How far through its table each step has got. */
	size_t locations_named, locations_preloaded, stacks_marked;
	struct map function_by_name;
	struct arena strings;
	struct interner *interner;
	VEC(struct leaf) unweighed; /* samples of a file that are not in `leaves` yet */
};

/* Takes over `source`, and reads nothing yet. */
NEVER_NULL struct profile *profile_new(struct source *source,
				       const struct profile_options *options);
void profile_free(struct profile *profile);
DEFINE_DROP(profile)
/* Frees the tables of a profile that was filled in by hand, and has no pipeline. */
void profile_clear(struct profile *profile);

/* Counts a sample from the profile's pipeline. Gives its stack, or 0 if it is filtered out. */
u32 profile_add(struct profile *profile, struct item *item);
/* Adds weight to the samples that end in a stack. */
void profile_weigh(struct profile *profile, u32 stack, struct weight weight);
/* Names and marks what has been added since the last call. Only a settled profile is queried. */
void profile_settle(struct profile *profile);
/* After the pipeline's last item: settles, and warns of each binary that has no names. */
MUST_USE struct error *profile_finish(struct profile *profile);

/* For a command that needs only names from here on: gives back the memory that binaries take. */
void profile_close_binaries(struct profile *profile);

/* Reads and finishes a recording. */
MUST_USE struct error *profile_load(const char *path, const struct profile_options *options,
				    struct profile **out);

/* Whether a binary is the kernel's although the events exclude it: an interrupt can come late. */
bool profile_is_skid(const struct profile *profile, const struct binary *binary);
bool profile_has_inlines(const struct profile *profile);
/* The index of the task with the same pid and tid, or 0. */
u32 profile_find_task(const struct profile *profile, const struct task *task);

static inline const struct origin *stack_origin(const struct profile *profile, u32 stack)
{
	return &profile->origins.items[profile->stacks.items[stack].origin];
}

/* The brief form of its command line. */
static inline const char *origin_brief(const struct profile *profile, u32 origin)
{
	return program_brief(&profile->processes, profile->origins.items[origin].program)
		       ?: UNKNOWN_CMDLINE;
}

static inline const struct location *stack_location(const struct profile *profile, u32 stack)
{
	return &profile->locations.items[profile->stacks.items[stack].location];
}

/* False for a piece of unsampled time. */
static inline bool timed_sample_is_sample(const struct profile *profile,
					  const struct timed_sample *timed_sample)
{
	return profile->stacks.items[timed_sample->stack].location != LOCATION_UNSAMPLED;
}

/* What a sample weighs in a stretch of time; false if it lies outside. */
static inline bool timed_sample_weight(const struct profile *profile,
				       const struct timed_sample *timed_sample, u64 from, u64 until,
				       struct weight *weight)
{
	u64 began = timed_sample->time - MIN(timed_sample->period, timed_sample->time);

	if (timed_sample->time < from || began >= until)
		return false;
	*weight = (struct weight){ timed_sample->period,
				   timed_sample_is_sample(profile, timed_sample) };
	/* A wait is dated at its end, and only its part inside counts. */
	if ((began < from || timed_sample->time >= until) &&
	    stack_origin(profile, timed_sample->stack)->waits) {
		weight->period = MIN(timed_sample->time, until) - MAX(began, from);
		return true;
	}
	return timed_sample->time < until;
}

/* Whether the filter lets through the samples that end in this stack. */
static inline bool profile_keeps(const struct profile *profile, const struct stack *stack)
{
	const struct filter *filter = profile->options.filter;

	if (stack->location == LOCATION_UNSAMPLED && !profile->unsampled.shown)
		return false;
	return !(stack->marks & (MARK_IGNORED | MARK_WRONG_LEAF)) &&
	       (!filter || !filter->has_focus || stack->marks & MARK_FOCUSED);
}

static inline const struct function *profile_function(const struct profile *profile, u32 frame)
{
	return &profile->functions.items[profile->frames.items[frame].function];
}

/* The frame of the function that holds a location's code. */
static inline u32 location_outer_frame(const struct location *location)
{
	return location->first_frame + location->frame_count - 1;
}
