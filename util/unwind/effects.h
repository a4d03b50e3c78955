/* Code without CFI is decoded again and again, and most of it is a few thousand instructions. */
#pragma once

#include "arch/arch.h"

/* The same as arch->stack_effect(), but remembers what it gave for the same bytes. */
bool effect_of(const struct arch *arch, struct code code, struct stack_effect *out);
