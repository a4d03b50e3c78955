/*
 * Runs code on paper, to see what it does with the stack. A path is one way through the code. It
 * knows no values, only how each relates to the registers as they were where the path started.
 */
#pragma once

#include "arch/arch.h"

/* No frame is larger, and sums of such offsets cannot overflow. */
enum {
	LARGEST_FRAME = 1 << 28
};

enum symbolic_kind {
	VALUE_UNKNOWN,
	VALUE_SUM,    /* what `base` held at the start, plus `offset` */
	VALUE_LOADED, /* what was at that address at the start */
};

struct symbolic_value {
	u8 kind, base;
	s32 offset;
};

struct stored_word {
	struct symbolic_value address, value;
};

struct path {
	const struct arch *arch;
	u64 address; /* of the next instruction */
	struct symbolic_value registers[ARCH_MAX_REGISTERS];
	struct stored_word stores[24]; /* the first ones, which include any prologue's */
	u8 store_count;
};

/* Where the caller's registers are at one instruction. Compare layouts as bytes. */
struct frame_layout {
	u64 saved, lost;                  /* a bit for each register; the others are unchanged */
	s32 saved_at[ARCH_MAX_REGISTERS]; /* from the CFA */
	s32 cfa_offset;
	s32 height;         /* of the CFA above the stack pointer; 0 if that is not known */
	u16 cfa_register;   /* NO_REGISTER if the layout is not known */
	u16 return_address; /* the register that holds it, once any saved one is restored */
};

static inline struct symbolic_value value_sum(u8 base, s32 offset)
{
	return (struct symbolic_value){ VALUE_SUM, base, offset };
}

static inline bool values_are_equal(struct symbolic_value a, struct symbolic_value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static inline void frame_layout_save(struct frame_layout *layout, u8 number, s32 offset)
{
	layout->saved |= BIT(number);
	layout->saved_at[number] = offset;
}

void path_start(struct path *path, const struct arch *arch, u64 address);
/* Moves on to the next instruction in memory. The caller follows jumps. */
void path_apply(struct path *path, const struct stack_effect *effect);
/* Forgets the registers that a call need not preserve. */
void path_cross_call(struct path *path);
struct symbolic_value path_load(const struct path *path, struct symbolic_value address);
void path_store(struct path *path, struct symbolic_value address, struct symbolic_value value);
