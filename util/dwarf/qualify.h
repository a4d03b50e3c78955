/* Whole names from DWARF. GCC gives no mangled one to what is private to its unit. */
#pragma once

#include <elfutils/libdw.h>

#include "util/base/arena.h"

typedef VEC(Dwarf_Die) die_vec;

/* Zeroed, it is ready. */
struct qualifier {
	struct map children; /* of each entry that was searched, by its address */
};

/* Its mangled name, its origin's or its declaration's; NULL if there is none. */
const char *mangled_name(Dwarf_Die *function);
/* As the demangler would write it, interned. A lambda is "f()::{lambda#1}::operator()". */
NEVER_NULL const char *qualify(struct qualifier *qualifier, Dwarf_Die *function,
			       struct arena *arena);
/* "ns::class::" for the named scopes around an entry; "" if there are none. */
NEVER_NULL const char *qualify_scope(struct qualifier *qualifier, Dwarf_Die *die,
				     struct arena *arena);
bool is_cplusplus(Dwarf_Die *die);
void qualifier_free(struct qualifier *qualifier);
