/* Unwind rules for code whose CFI is missing, from what else can be known of it. */
#pragma once

#include "util/binary/image.h"
#include "util/unwind/cfi.h"

/* Each leaves the rule as it is if it has nothing to say. `rule` has room for every register. */
bool derive_signal_return(const struct image *image, u64 start, struct cfi_rule *rule);
bool derive_stub(const struct image *image, u64 address, struct cfi_rule *rule);
void derive_for_go(struct binary *binary, const struct image *image, u64 offset,
		   struct cfi_rule *rule);
void derive_from_code(struct binary *binary, const struct image *image, u64 offset, u64 address,
		      struct cfi_rule *rule);
void derive_for_jit(struct binary *binary, u64 offset, struct cfi_rule *rule);
