/* Whole files in xz, zstd or gzip: kernel modules and MiniDebugInfo. */
#pragma once

#include "util/base/buffer.h"
#include "util/base/error.h"

bool is_packed(const void *bytes, size_t size);
MUST_USE struct error *unpack(const void *bytes, size_t size, struct buffer *out);
