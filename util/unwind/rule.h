/*
 * An unwind rule says how to get from a frame's registers to its caller's, at one address.
 *
 * The terms are DWARF's. The CFA (canonical frame address) is the caller's stack pointer, and saved
 * registers are found from it. CFI (call frame information) is the table of rules that a compiler
 * writes. A frame record is the caller's frame pointer with the return address just above it.
 */
#pragma once

#include <assert.h>
#include <elfutils/libdw.h>

#include "util/binary/binary.h"
#include "util/binary/image.h"

enum rule_kind {
	RULE_FRAME_POINTER, /* nothing is known of the code, but it may keep a frame record */
	RULE_UNKNOWN,       /* the caller cannot be found */
	RULE_ROOT,          /* the outermost frame of a thread */
	RULE_CFA,           /* the rule gives the CFA, and the registers that were saved */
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
	bool signal_frame; /* the caller was interrupted, and so made no call */
	bool made_no_call; /* the address was planted for a function to return to */
	bool go;           /* it has a frame record at every call, of which its CFI says nothing */
	bool may_switch_stack; /* to Go's system stack, of which its CFI says nothing either */
	s32 cfa_offset;
	const struct rule_expression *cfa_expression;
	struct saved_register saved[];
};

/* A rule that is being made. Rules are compared as bytes, so clear one with memset(). */
union rule_draft {
	struct rule rule;
	u8 room[sizeof(struct rule) + ARCH_MAX_REGISTERS * sizeof(struct saved_register)];
};

/* `rule` must be in a draft. */
static inline void rule_add_saved(struct rule *rule, u8 number, s32 offset,
				  const struct rule_expression *expression)
{
	assert(rule->saved_count < ARCH_MAX_REGISTERS);

	struct saved_register *saved = &rule->saved[rule->saved_count++];

	saved->number = number;
	saved->offset = offset;
	saved->expression = expression;
}

/* The place in an ELF file that a rule is wanted for. */
struct rule_site {
	struct binary *binary;
	struct image *image;
	const struct arch *arch;
	u64 offset, address;
};
