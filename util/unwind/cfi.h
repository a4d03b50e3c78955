/* Unwind rules from the CFI that compilers write into .eh_frame and .debug_frame. */
#pragma once

#include "util/unwind/rule.h"

/* NULL if the image has none. The caller ends it with dwarf_cfi_end(). */
Dwarf_CFI *cfi_open_eh_frame(const struct image *image);
/* NULL if the binary has none. The binary owns it. */
Dwarf_CFI *cfi_debug_frame(struct binary *binary);

/*
 * Fills a cleared draft, and returns the address where its rule stops holding. Returns 0 if `cfi`
 * is NULL or has no rule there. Expressions are kept in the arena.
 */
u64 cfi_read_rule(Dwarf_CFI *cfi, const struct arch *arch, u64 address, struct arena *arena,
		  struct rule *rule);
