/* Each binary's unwind rules. One is worked out when its address is first met, and then kept. */
#pragma once

#include "util/unwind/rule.h"

struct cfi {
	struct map by_offset;
	struct map distinct; /* by the hash of their bytes: equal rules are shared */
	struct map heights;  /* of functions without CFI, by their start */
	Dwarf_CFI *eh_frame;
};

NEVER_NULL const struct rule *rules_learn(struct binary *binary, u64 offset);

static inline const struct rule *rules_find(struct binary *binary, u64 offset)
{
	const struct rule *rule =
		binary->cfi ? map_get_pointer(&binary->cfi->by_offset, offset) : NULL;

	return rule ?: rules_learn(binary, offset);
}
