/*
 * Finds members of the kernel's structs in its BTF. libbpf's relocations would do the same, but
 * they take 20 ms to index all the types, which is longer than the rest of a short recording.
 */
#pragma once

#include "util/base/error.h"
#include "util/bpf/shared.h"

/* Sets what depends on the kernel and the architecture. */
MUST_USE struct error *offsets_find(struct helper_settings *settings);
