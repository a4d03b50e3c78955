/* Gathers the code in a recording's stacks, and at the end makes the table of its names. */
#pragma once

#include "util/pipeline/item.h"

struct sampled_code;

/* Tells long work to give up. The function may be NULL, and is called from several threads. */
struct stopper {
	bool (*should_stop)(const void *context);
	const void *context;
};

static inline bool is_stopped(struct stopper stopper)
{
	return stopper.should_stop && stopper.should_stop(stopper.context);
}

NEVER_NULL struct sampled_code *sampled_code_new(struct binaries *set);
void sampled_code_free(struct sampled_code *code);
DEFINE_DROP(sampled_code)

/* Takes in a sample. */
void sampled_code_note(struct sampled_code *code, const struct item *item);
/* Appends the stored form of the table; or nothing, if it has no names or is stopped. */
MUST_USE struct error *sampled_code_name(struct sampled_code *code, struct stopper stopper,
					 struct buffer *out);
