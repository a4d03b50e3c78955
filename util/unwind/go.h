/*
 * Unwind rules for Go. Its tables do not say where the runtime starts a stack, or switches from a
 * goroutine's stack to the thread's own, so the functions that do are known by name.
 */
#pragma once

#include "util/unwind/rule.h"

/* A rule source, as in derive.h. */
bool derive_for_go(const struct rule_site *site, struct rule *rule);
