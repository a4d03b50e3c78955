/* What differs between processors. The recording or the binary chooses, not the build. */
#pragma once

#include <assert.h>

#include "util/base/core.h"

enum {
	ARCH_MAX_REGISTERS = 33,
	NO_REGISTER = 0xff,
	ARCH_CALL_SIZE = 7 /* the most that a call instruction takes, without prefixes */
};

struct arch_register {
	const char *name; /* as kprobes and uprobes spell it */
	u8 sample_bit;    /* in perf_event_attr.sample_regs_user */
	u8 signal_slot;   /* in words, from signal_return.registers_at */
};

enum instruction_flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN
};

/* An instruction as it is shown. */
struct instruction {
	u8 size;
	enum instruction_flow flow;
	u64 target;    /* of a direct jump or call, else 0 */
	u64 reference; /* the address in a PC-relative operand, else 0 */
	char text[128];
};

enum move_kind {
	MOVE_ADD,   /* number = base + offset */
	MOVE_LOAD,  /* number = the word at base + offset */
	MOVE_STORE, /* the word at base + offset = number, or NO_REGISTER for any other value */
};

struct register_move {
	u8 kind, number, base;
	s32 offset;
};

/*
 * What an instruction does, as far as finding the caller goes. A call is described as of when it
 * has returned. A return moves its destination into the pc.
 */
struct stack_effect {
	u8 size;
	enum instruction_flow flow;
	bool falls_through;
	bool is_padding;
	bool ends_thread; /* it is how start-up code stops, having nothing to return to */
	u64 target;       /* of a direct jump, else 0 */
	u64 callee;       /* of a direct call, else 0 */

	struct register_move moves[3]; /* in order */
	u8 move_count;
	u64 overwritten; /* a bit for each register that is then set in some other way */
};

static inline void stack_effect_add_move(struct stack_effect *effect, enum move_kind kind,
					 u8 number, u8 base, s32 offset)
{
	assert(effect->move_count < ARRAY_SIZE(effect->moves));
	effect->moves[effect->move_count++] = (struct register_move){ kind, number, base, offset };
}

/* Bytes of code, and the address of the first. */
struct code {
	const u8 *bytes;
	size_t size;
	u64 address;
};

/* Registers are numbered as in DWARF. */
struct arch {
	const char *name;
	u16 elf_machine;
	u8 word_size;

	const struct arch_register *registers;
	u8 register_count, pc, sp, fp, return_address;
	u64 callee_saved;
	u8 arguments[8], argument_count; /* the registers that carry integer arguments */
	/*
	 * Calls leave the return address in a register, where it may be signed, and a frame
	 * record may lie anywhere in its frame. Otherwise calls push it and the record is on top.
	 */
	bool has_link_register;

	/* The code that signal handlers return to, which may have no CFI. */
	struct {
		const char *code;
		u8 size;
		u16 registers_at; /* from the stack pointer */
	} signal_return;

	u8 plt_alignment, plt_max_size;
	/* The GOT slot that the PLT stub starting at `code` jumps through; else 0. */
	u64 (*plt_slot)(struct code code, u64 got);

	/* On failure, `out->size` is how far to skip. */
	bool (*decode)(struct code code, bool intel_syntax, struct instruction *out);
	/* False if the bytes are no instruction. */
	bool (*stack_effect)(struct code code, struct stack_effect *out);
	/* Whether these ARCH_CALL_SIZE bytes may end in a call, and where to if it is direct. */
	bool (*ends_in_call)(struct code code, u64 *callee);
};

extern const struct arch arch_x86_64, arch_i386, arch_arm64;

/* Each gives NULL for an architecture that mprof cannot unwind. */
const struct arch *arch_host(void);
const struct arch *arch_by_uname(const char *machine);
const struct arch *arch_by_elf_machine(unsigned machine);
/* What a 32-bit process runs on such a kernel. */
const struct arch *arch_compat(const struct arch *kernel);

/* The registers to ask the kernel for. */
u64 arch_sample_mask(const struct arch *arch);
