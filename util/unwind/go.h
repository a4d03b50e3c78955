/* Unwind rules for Go, from the table of frame sizes that even a stripped binary has. */
#pragma once

#include "util/unwind/rule.h"

/* A rule source, as in derive.h. */
bool derive_for_go(const struct rule_site *site, struct rule *rule);
