/* Symbol names as people write them. */
#pragma once

#include "util/base/arena.h"

/* Whether a symbol starts as those of C++, Rust, D or OCaml do. */
bool is_mangled(const char *symbol);
/* Demangled, without parameters, hash or version; safe to print; interned. */
NEVER_NULL const char *demangle(struct arena *arena, const char *symbol);
/* With this off, names stay mangled. It is for the whole program, so set it before any naming. */
void demangling_set(bool on);
bool demangling_is_on(void);
