/*
 * Opens binaries' symbols and DWARF on another core while samples are still being read. The
 * reader goes on using each binary, so the work is done on a twin, whose state is swapped in.
 */
#pragma once

#include "util/binary/binary.h"

/* NULL if there is no other core. The set frees it. */
struct preload *preload_start(struct binaries *set, bool with_dwarf);
/* Once for each binary, with any offset of code in it. */
void preload_request(struct preload *preload, const struct binary *binary, u64 offset);
/* From the thread that will use the binary next: takes what is ready, or waits if under way. */
void preload_claim(struct preload *preload, struct binary *binary);
void preload_free(struct preload *preload);
