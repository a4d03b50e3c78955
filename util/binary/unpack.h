/* Decompression: whole files (kernel modules, MiniDebugInfo) and ELF sections. */
#pragma once

#include "util/base/buffer.h"
#include "util/base/error.h"

bool is_packed(const void *bytes, size_t size);
MUST_USE struct error *unpack(const void *bytes, size_t size, struct buffer *out);
/* Decodes a section, by its ELFCOMPRESS_* type. False unless that fills `plain` exactly. */
bool unpack_section(u32 type, const void *bytes, size_t size, void *plain, size_t plain_size);
