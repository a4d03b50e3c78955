/*
 * An unwind rule says how to get from a frame's registers to its caller's, at one address.
 *
 * The terms are DWARF's. The CFA (canonical frame address) is the caller's stack pointer, and saved
 * registers are found from it. CFI (call frame information) is the table of rules that a compiler
 * writes. A frame record is the caller's frame pointer with the return address just above it.
 */
#pragma once

#include <elfutils/libdw.h>

#include "util/binary/binary.h"
#include "util/binary/image.h"
#include "util/unwind/path.h"

enum rule_kind {
	RULE_NONE,           /* nothing is known of the code, but it may keep a frame record */
	RULE_UNKNOWN,        /* the caller cannot be found */
	RULE_ROOT,           /* the outermost frame of a thread */
	RULE_CFA,            /* the rule gives the CFA, and the registers that were saved */
	RULE_JIT,            /* only the running process has the code */
	RULE_FRAME_RECORD,   /* the frame pointer leads to the frame's record */
	RULE_CALLERS_RECORD, /* it leads to the caller's, and the return address is out of reach */
};

/* A DWARF expression as libdw decoded it, for what is not a register plus an offset. */
struct rule_expression {
	size_t len;
	Dwarf_Op operations[];
};

struct saved_register {
	u8 number;
	s32 offset; /* from the CFA, unless there is an expression */
	const struct rule_expression *expression;
};

/* A rule that is kept has room only for the registers that it saves. */
struct rule {
	u8 kind;
	u8 cfa_register;
	u8 return_address; /* the register that holds it once the rule has been applied */
	u8 saved_count;
	bool signal_frame;   /* the caller was interrupted, and so made no call */
	bool made_no_call;   /* the address was planted for a function to return to */
	bool is_derived;     /* as opposed to read from CFI */
	bool needs_check;    /* it may be wrong, so what it finds must look like a return address */
	bool switches_stack; /* the frame's record is on another stack than its callees */
	bool saves_exception_register; /* as only the functions that throw do */
	u32 lost; /* a bit for each preserved register that it cannot restore */
	s32 cfa_offset;
	const struct rule_expression *cfa_expression;
	struct saved_register saved[];
};

/* A rule that is being made. Rules are compared as bytes, so clear one with memset(). */
union rule_draft {
	struct rule rule;
	u8 room[sizeof(struct rule) + ARCH_MAX_REGISTERS * sizeof(struct saved_register)];
};

static inline size_t rule_size(const struct rule *rule)
{
	return sizeof(*rule) + rule->saved_count * sizeof(*rule->saved);
}

/* For maps of rules. A return address and an interrupted instruction never share an entry. */
static inline u64 rule_key(u64 place, bool exact)
{
	return place << 1 | exact;
}

/* For these two, `rule` must be in a draft. */
void rule_add_saved(struct rule *rule, u8 number, s32 offset,
		    const struct rule_expression *expression);
void rule_from_layout(const struct arch *arch, const struct frame_layout *layout,
		      struct rule *rule);

/* Where the rule has a frame record, from the CFA; 0 if it has none. */
s32 rule_frame_record(const struct arch *arch, const struct rule *rule);

/* The place in an ELF file that a rule is wanted for. */
struct rule_site {
	struct binary *binary;
	struct image *image;
	const struct arch *arch;
	u64 offset, address;
	bool exact; /* otherwise this is the last byte of a call, just before a return address */
};
