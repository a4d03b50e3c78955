/* libunwind on a snapshot: the fallback for rules that we cannot evaluate, and our check. */
#pragma once

#include "util/unwind/state.h"

struct reference;

/* Only for the host's architecture. Makes `*made` on first use. */
enum outcome reference_walk(struct reference **made, const struct snapshot *snapshot,
			    const struct registers *registers, u64_vec *chain);
void reference_free(struct reference *reference);
