/*
 * Unwind rules for code that has no CFI, from what else can be known of it. Those that return a
 * bool are rule sources: each fills a cleared draft, which is of no use if it returns false.
 */
#pragma once

#include "util/unwind/rule.h"

/*
 * A signal return is the code that a handler returns to. Its start is looked up one byte early,
 * like any return address. Its end is where the thread enters the kernel.
 */
bool derive_before_signal_return(const struct rule_site *site, struct rule *rule);
bool derive_after_signal_return(const struct rule_site *site, struct rule *rule);
/* A PLT stub makes no frame. Only bfd and gold write CFI to say so. */
bool derive_stub(const struct rule_site *site, struct rule *rule);
/* Go's CFI does not tell where its runtime starts a stack. */
bool derive_go_root(const struct rule_site *site, struct rule *rule);
/* The dynamic linker starts in hand-written code, which is a root. */
bool derive_loader_entry(const struct rule_site *site, struct rule *rule);
/* For a function whose symbol tells where it starts and ends. */
bool derive_from_stack_height(const struct rule_site *site, struct rule *rule);
/* makecontext() has a coroutine return to a function's start, which is looked up in padding. */
bool derive_coroutine_entry(const struct rule_site *site, struct rule *rule);

/* Adds what is special about Go's frames to a finished rule. */
void derive_go_flags(const struct rule_site *site, struct rule *rule);
/* Leaves the rule as it is, unless the code is one of Python's trampolines. */
void derive_for_jit(struct binary *binary, u64 offset, struct rule *rule);
