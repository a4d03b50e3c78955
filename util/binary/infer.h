/* Unwind rules for code whose CFI is missing, from what else can be known of it. */
#pragma once

#include "util/binary/cfi.h"
#include "util/binary/image.h"

/* Each leaves the rule as it is if it has nothing to say. `rule` has room for every register. */
bool infer_signal_return(const struct image *image, u64 start, struct cfi_rule *rule);
bool infer_stub(const struct image *image, u64 address, struct cfi_rule *rule);
void infer_for_go(struct binary *binary, const struct image *image, u64 offset,
		  struct cfi_rule *rule);
void infer_from_code(struct binary *binary, const struct image *image, u64 offset, u64 address,
		     struct cfi_rule *rule);
void infer_for_jit(struct binary *binary, u64 offset, struct cfi_rule *rule);
