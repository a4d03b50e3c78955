/*
 * Unwind rules for code that has no CFI, from what else can be known of it. Those that return a
 * bool are rule sources: each fills a cleared draft, which is of no use if it returns false.
 */
#pragma once

#include "util/unwind/rule.h"
#include "util/unwind/stack_height.h"

/*
 * A signal return is the code that a handler returns to. Its start is looked up one byte early,
 * like any return address. Its end is where the thread enters the kernel.
 */
bool derive_before_signal_return(const struct rule_site *site, struct rule *rule);
bool derive_after_signal_return(const struct rule_site *site, struct rule *rule);
/* Go's own table gives the size of each frame: see go.c. */
bool derive_for_go(const struct rule_site *site, struct rule *rule);
/* A PLT stub makes no frame. Only bfd and gold write CFI to say so. */
bool derive_stub(const struct rule_site *site, struct rule *rule);
/* A coroutine's first function is given a return address that no call made. That is its root. */
bool derive_coroutine_entry(const struct rule_site *site, struct rule *rule);
/* A program or the dynamic linker starts in hand-written code, which is a root. */
bool derive_program_entry(const struct rule_site *site, struct rule *rule);

/* From the function's entry (stack_height.h), if a symbol gives that and it has an exit. */
bool derive_from_confirmed_height(const struct rule_site *site, struct rule *rule);
/* The same if it has none, or its entry has to be guessed. */
bool derive_from_likely_height(const struct rule_site *site, struct rule *rule);
/* From the function's way out (way_out.h). */
bool derive_from_return(const struct rule_site *site, struct rule *rule);
bool derive_from_tail_call(const struct rule_site *site, struct rule *rule);

/* Those of the function around the site; NULL if it has no symbol. The binary owns them. */
const struct stack_heights *derive_stack_heights(const struct rule_site *site);
/* How far the CFA is above the stack pointer, in a frame that has a record; 0 if not known. */
s32 derive_frame_height(struct binary *binary, u64 offset);
/* Whether a call may end just before an ELF address, and where to if it is direct; else 0. */
bool follows_call(const struct image *image, u64 address, u64 *callee);

/* Whether a C++ throw has made the function's CFI rule false by the site: see exceptions.c. */
bool frame_is_being_overwritten(const struct rule_site *site, const struct rule *rule);

/* RULE_JIT, unless the code is one of Python's trampolines. */
void derive_for_jit(struct binary *binary, u64 offset, struct rule *rule);
