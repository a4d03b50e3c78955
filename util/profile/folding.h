/*
 * Folding hides frames. A folded frame's Self goes to the nearest caller that stays, and its
 * callees hang from that caller, so no other function's Total changes. The outermost frame of a
 * stack has no caller to take its samples, and never folds.
 *
 * `struct folding`, in profile.h, says what to fold. A folder applies it to one profile.
 */
#pragma once

#include "util/profile/profile.h"

/* When the frames at a location fold. */
enum fold_rule {
	FOLD_ALWAYS = 1,
	FOLD_UNDER_PYTHON = 2,
	FOLD_IN_WAITS = 4,
};

/* It is valid until the profile gains a location. */
struct folder {
	const struct profile *profile;
	u8 *rules; /* enum fold_rule, by location */
};

struct folder folder_of(const struct profile *profile, const struct folding *folding);
void folder_free(struct folder *folder);

/* The `dso` of the binary that has this name or path; NULL if no stack has a frame of it. */
const char *folding_find_binary(const struct profile *profile, const char *name);
/* Warns of each binary that the command line folds, and that both lack. `other` may be NULL. */
void folding_warn_of_unknown_binaries(const struct profile *profile, const struct profile *other);

/* By function, whether stacks start at it. NULL if they keep their roots; else the caller frees it.
 */
bool *folding_find_focus(const struct profile *profile, const struct folding *folding);

/* Whether it is CPython itself: the program, or libpython. */
bool binary_is_interpreter(const struct binary *binary);
/* Whether a named location is in a Python function, from mprof's helper or from `-X perf`. */
bool location_is_python(const struct profile *profile, const struct location *location);

static inline bool stack_is_outermost(const struct profile *profile, const struct stack *stack)
{
	u32 caller = profile->stacks.items[stack->parent].location;

	return !caller || caller == LOCATION_TRUNCATED;
}

/* Whether the frames at the end of a stack fold into their caller. */
static inline bool folder_folds(const struct folder *folder, const struct stack *stack)
{
	u8 rules = folder->rules[stack->location];

	if (!rules || stack_is_outermost(folder->profile, stack))
		return false;
	return rules & FOLD_ALWAYS || (rules & FOLD_UNDER_PYTHON && stack->marks & MARK_PYTHON) ||
	       (rules & FOLD_IN_WAITS && stack->marks & MARK_USER_CODE &&
		folder->profile->origins.items[stack->origin].waits);
}

/*
 * A stack's parent. For the first Python frame, it is the one above the interpreter's frames that
 * lead to it. Those cannot fold by themselves, as they also lead to samples with no Python frame.
 */
static inline u32 folder_parent(const struct folder *folder, const struct stack *stack)
{
	const struct stack *stacks = folder->profile->stacks.items;
	u32 parent = stack->parent;

	if (!(stack->marks & MARK_PYTHON) || stacks[parent].marks & MARK_PYTHON)
		return parent;
	while (folder->rules[stacks[parent].location] & FOLD_UNDER_PYTHON)
		parent = stacks[parent].parent;
	return parent;
}

/* The stack that takes the Self of the samples that end in this one. */
static inline u32 folder_leaf(const struct folder *folder, u32 stack)
{
	const struct stack *stacks = folder->profile->stacks.items;

	while (folder_folds(folder, &stacks[stack]))
		stack = stacks[stack].parent;
	return stack;
}
