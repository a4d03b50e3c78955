/*
 * Keeps a live pipeline from growing for as long as it runs. Its consumer calls these, since only
 * that knows what it still has to name.
 */
#pragma once

#include "util/pipeline/pipeline.h"

/* Whether so many binaries have come since the last closing that it is time for another. */
bool upkeep_is_due(const struct pipeline *pipeline);
/*
 * Closes the binaries that no known process maps, and that `is_needed` does not ask for. One that
 * is mapped again is opened again.
 */
void upkeep_close_binaries(struct pipeline *pipeline,
			   bool (*is_needed)(void *context, struct binary *binary), void *context);
/* Forgets the JIT functions that others have replaced. All samples so far must have been named. */
void upkeep_forget_jit_code(struct pipeline *pipeline);
