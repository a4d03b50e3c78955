/*
 * The BPF helper: programs that run with each sample, and copy what the kernel's sample cannot
 * hold. They unwind and name nothing. stack.bpf.c sends the rest of a deep stack, and then calls
 * the walker, a second program that is loaded only once an interpreter needs it. What they send
 * reaches the pipeline as payloads (payload.h).
 *
 * Only descriptors keep any of it in the kernel, so it all goes with mprof, however that ends.
 */
#pragma once

#include "util/format/header.h"

/* NULL if it cannot be had, and `absence` then says why. */
struct helper *helper_open(enum helper_absence *absence);
void helper_free(struct helper *helper);
/* What the user can do to get one, such as "record with sudo"; NULL if none was wanted. */
const char *helper_remedy(enum helper_absence absence);

void helper_set_sizes(struct helper *helper, u32 dump_size, size_t ring_size);
/* Payloads on that CPU go to this PERF_COUNT_SW_BPF_OUTPUT event. */
MUST_USE struct error *helper_set_output(struct helper *helper, u32 cpu, int event);
/* Threads born later inherit it. The kernel refuses it for tracepoints, which stay as they are. */
void helper_attach(const struct helper *helper, int event);
/* Call before and after emptying the rings, so that it knows how full they are. NULL is fine. */
void helper_note_draining(struct helper *helper, bool is_draining);
/* Whether it has left a stack uncopied, for lack of time or of room in a ring. */
bool helper_has_skipped(const struct helper *helper);

/*
 * Loads an object with one program, as the walker. The bytes must outlive the helper. Only the
 * first call does anything.
 */
MUST_USE struct error *helper_load_walker(struct helper *helper, const void *object, size_t size);
/* These change a map of the walker's. */
bool helper_map_set(struct helper *helper, const char *map, const void *key, const void *value);
void helper_map_delete(struct helper *helper, const char *map, const void *key);
