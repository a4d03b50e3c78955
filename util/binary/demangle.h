/* Symbol names as people write them. */
#pragma once

#include "util/base/arena.h"

/* C++ and Rust demangled; without parameters, hash or version; safe to print; interned. */
NEVER_NULL const char *demangle(struct arena *arena, const char *symbol);
