/*
 * Qualified names, such as "ns::stack::push". They are demangled where there is a mangled name. GCC
 * gives none to what is private to its unit, and that is named from its owners: the namespaces,
 * classes and functions that it is declared in.
 */
#pragma once

#include "util/base/arena.h"
#include "util/dwarf/die.h"

/* Remembers the parts of the tree that were searched. Zeroed, it is ready. */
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
