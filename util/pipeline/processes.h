/*
 * Every process that a recording knows, with its parent, its lifetime and its command line. Unlike
 * util/machine/tasks.h, this keeps the dead. A program is what a process runs from one exec to the
 * next. Its command line is recorded a little after its first samples may be.
 */
#pragma once

#include "util/format/arguments.h"
#include "util/pipeline/item.h"

#define UNKNOWN_CMDLINE "[unknown]"

/* Strings are safe to print, and interned. */
struct program {
	u64 exec_time;       /* 0 if that was before the recording */
	const char *cmdline; /* NULL if unknown */
	const char *brief;   /* see brief_cmdlines.h */
};

struct lifetime {
	s32 pid;
	u32 parent;  /* 0 if unknown; it comes before its children */
	u32 earlier; /* the last process that had the same pid, or 0 */
	u32 program; /* its latest; 0 after a fork, as it then has none of its own */
	const char *comm;
	u64 born;   /* 0 if that was before the recording */
	u64 exited; /* 0 while it lives */
};

/* Index 0 of each table stands for none. A zeroed one is empty. */
struct processes {
	VEC(struct lifetime) all;
	VEC(struct program) programs;
	struct map by_pid; /* the latest with each */
	u64 lost_until;    /* an exec may have gone unreported before this */
	struct arena strings;
};

/* Takes in any record other than a sample. */
void processes_note(struct processes *processes, const struct item *item);
void processes_free(struct processes *processes);
/*
 * Forgets the dead, and each program that no living process runs, unless it has a mark. Turns the
 * mark of each program that stays into its new index. Parents are not kept.
 */
void processes_compact(struct processes *processes, u32 *marks);

/* False for the record of a command line that may be another program's, or another process's. */
bool processes_believe(const struct processes *processes, const struct arguments_record *arguments);

/* The program that a pid is running, as of the last record. */
u32 processes_program(const struct processes *processes, s32 pid);
/* The process that had a pid at some time, or 0. */
u32 processes_find(const struct processes *processes, s32 pid, u64 time);

/* These two give NULL if it is unknown. */
static inline const char *program_cmdline(const struct processes *processes, u32 program)
{
	return program ? processes->programs.items[program].cmdline : NULL;
}

static inline const char *program_brief(const struct processes *processes, u32 program)
{
	return program ? processes->programs.items[program].brief : NULL;
}
