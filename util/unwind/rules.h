/* Each binary's unwind rules. One is worked out when its address is first met, and then kept. */
#pragma once

#include "util/unwind/rule.h"

/* What has been seen of the calls in a runtime's JIT code, whose functions have been read. */
struct jit_habits {
	size_t calls_with_record;
	struct map calls_without; /* a set of addresses */
	size_t false_records;     /* times that the frame pointer was saved only to be reused */
};

struct binary_rules {
	struct map by_offset; /* see rule_key() */
	struct map distinct;  /* by the hash of their bytes: equal rules are shared */
	struct map heights;   /* of functions without CFI, by their start */
	Dwarf_CFI *eh_frame;
	struct jit_habits habits;
	struct arena arena;
};

NEVER_NULL const struct rule *rules_learn(struct binary *binary, u64 offset, bool exact);

/* Unless it is `exact`, the offset is one byte before a return address. */
static inline const struct rule *rules_find(struct binary *binary, u64 offset, bool exact)
{
	const struct rule *rule =
		binary->rules ? map_get_pointer(&binary->rules->by_offset, rule_key(offset, exact))
			      : NULL;

	return rule ?: rules_learn(binary, offset, exact);
}

/* Has each address's rule worked out anew. */
void rules_forget(struct binary *binary);
/* Replaces the rule that rules_find() has given for a call, by one that outlives the binary. */
void rules_replace(struct binary *binary, u64 offset, const struct rule *rule);
