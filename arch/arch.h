/* What differs between processors. The recording or the binary chooses, not the build. */
#pragma once

#include "util/base/core.h"

enum {
	ARCH_MAX_REGISTERS = 33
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

struct instruction {
	u8 size;
	enum instruction_flow flow;
	u64 target;    /* of a direct jump or call, else 0 */
	u64 reference; /* the address in a PC-relative operand, else 0 */
	char text[128];
};

struct stack_effect {
	u8 size;
	enum instruction_flow flow;
	bool falls_through;
	u64 target;       /* of a direct jump, else 0 */
	s64 growth;       /* in bytes, once any call has returned */
	u64 pushed;       /* a bit for the register */
	bool unknown;     /* it sets the stack pointer in some other way */
	bool makes_frame; /* it sets the frame pointer from the stack pointer */
	bool is_padding;
};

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
	/* NULL with a link register, where a leaf needs no stack to be crossed. */
	bool (*stack_effect)(struct code code, struct stack_effect *out);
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
