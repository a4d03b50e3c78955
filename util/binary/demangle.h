/* Symbol names as people write them. */
#pragma once

#include "util/base/arena.h"

/* Whether a symbol starts as those of C++, Rust, D or OCaml do. */
bool is_mangled(const char *symbol);
/* Demangled, without parameters, hash or version; safe to print; interned. */
NEVER_NULL const char *demangle(struct arena *arena, const char *symbol);
