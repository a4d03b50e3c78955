/* Decompression: whole files (kernel modules, MiniDebugInfo) and ELF sections. */
#pragma once

#include "util/base/buffer.h"
#include "util/base/error.h"

bool is_packed(const void *bytes, size_t size);
MUST_USE struct error *unpack(const void *bytes, size_t size, struct buffer *out);
/* Into the room that `out` has. `type` is from the section's compression header. */
bool unpack_section(u32 type, const void *bytes, size_t size, struct buffer *out);
