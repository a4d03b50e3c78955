/*
 * To throw, libgcc's _Unwind_RaiseException and its kin overwrite their own saved registers and
 * return address with those of the frame that will catch. From then on, their CFI is false.
 */
#pragma once

#include "util/unwind/rule.h"

/* Whether the site, in a function that has this CFI rule, comes after the overwriting starts. */
bool frame_is_being_overwritten(const struct rule_site *site, const struct rule *rule);
