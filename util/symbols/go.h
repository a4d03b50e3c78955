/*
 * The name source for Go code, from the table that every Go binary has: see util/binary/go_table.h.
 * It gives names, lines and inlined frames, so a stripped build reads just as a whole one does.
 */
#pragma once

#include "util/binary/binary.h"

/* Whether the binary has such a table. If so, no symbol table or DWARF knows its Go code better. */
bool go_has_table(struct binary *binary);

/* What the unwinder needs to know of an address. */
struct go_frame {
	const char *name; /* of the function, as the table spells it; not safe to print */
	u64 entry;        /* its ELF address */
	s32 size;         /* how far the stack pointer is below where it was at the entry */
	bool is_top;      /* tracebacks end here */
	bool writes_sp;   /* in a way that `size` does not tell */
};

/* False if no Go function is at this ELF address. */
bool go_frame_at(struct binary *binary, u64 address, struct go_frame *out);
