/* arm64. Capstone gives the text of instructions; what they do is read from their bits. */
#include "arch/arch.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdio.h>

#include "util/base/cursor.h"

#define BTI_C 0xd503245f
#define NOP 0xd503201f
#define MOV_X8_NR_EXIT 0xd2800ba8

enum {
	FP = 29,
	LR = 30,
	SP = 31, /* in most instructions, this number is the zero register */
	PC = 32
};

static u32 field(u32 word, int at, int bits)
{
	return word >> at & (BIT(bits) - 1);
}

/* The signed field of `bits` bits at bit `at`. */
static s64 signed_field(u64 word, int at, int bits)
{
	return (s64)(word << (64 - at - bits)) >> (64 - bits);
}

static u64 plt_slot(struct code code, u64 got)
{
	struct cursor in = cursor_over(code.bytes, code.size);
	u32 adrp = cursor_u32(&in);

	if (adrp == BTI_C) {
		adrp = cursor_u32(&in);
		code.address += sizeof(adrp);
	}
	u32 ldr = cursor_u32(&in);

	/* adrp x16, PAGE; ldr x17, [x16, #OFFSET] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	s64 pages = signed_field(adrp, 5, 19) * 4 + (adrp >> 29 & 3);

	return (code.address & ~0xfffULL) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}

/* `target` is left as it is unless the branch is direct. */
static enum instruction_flow decode_flow(u32 word, u64 address, u64 *target)
{
	static const struct {
		u32 mask, value;
		enum instruction_flow flow;
		u8 offset_at, offset_bits;
	} branches[] = {
		{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },  /* b */
		{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 },  /* bl */
		{ 0xff000000, 0x54000000, FLOW_JUMP, 5, 19 },  /* b.cond */
		{ 0x7e000000, 0x34000000, FLOW_JUMP, 5, 19 },  /* cbz, cbnz */
		{ 0x7e000000, 0x36000000, FLOW_JUMP, 5, 14 },  /* tbz, tbnz */
		{ 0xfeff0000, 0xd61f0000, FLOW_JUMP, 0, 0 },   /* br */
		{ 0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0 },   /* blr */
		{ 0xffff0000, 0xd65f0000, FLOW_RETURN, 0, 0 }, /* ret */
	};

	for (size_t i = 0; i < ARRAY_SIZE(branches); i++) {
		if ((word & branches[i].mask) != branches[i].value)
			continue;
		if (branches[i].offset_bits)
			*target = address + 4 * signed_field(word, branches[i].offset_at,
							     branches[i].offset_bits);
		return branches[i].flow;
	}
	return FLOW_NEXT;
}

/* A load or store at a register plus a constant. */
struct memory_access {
	u8 count;        /* of registers: 1 or 2 */
	bool is_general; /* as opposed to vector registers */
	bool is_whole;   /* all 64 bits of general registers */
	bool loads;
	bool writes_back, is_post_indexed;
	s32 offset;
};

static bool decode_access(u32 word, struct memory_access *out)
{
	enum {
		POST_INDEXED = 1,
		PRE_INDEXED = 3
	};
	u32 size = field(word, 30, 2), indexing = 0;

	*out = (struct memory_access){ .count = 1, .is_general = !field(word, 26, 1) };
	out->is_whole = out->is_general && size == 3 && !field(word, 23, 1);
	out->loads = field(word, 22, 1);
	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		out->count = 2;
		out->is_whole = out->is_general && size == 2;
		out->offset =
			signed_field(word, 15, 7) * (4 << (out->is_general ? size / 2 : size));
		indexing = field(word, 23, 2);
	} else if ((word & 0x3b200000) == 0x38000000) { /* ldr, str with a signed offset */
		out->offset = signed_field(word, 12, 9);
		indexing = field(word, 10, 2);
	} else if ((word & 0x3b000000) == 0x39000000) { /* with a scaled, unsigned one */
		out->offset = field(word, 10, 12) << size;
	} else {
		return false;
	}
	out->is_post_indexed = indexing == POST_INDEXED;
	out->writes_back = indexing == POST_INDEXED || indexing == PRE_INDEXED;
	return true;
}

static void add_access(u32 word, const struct memory_access *access, struct stack_effect *out)
{
	u8 base = field(word, 5, 5), numbers[] = { field(word, 0, 5), field(word, 10, 5) };
	s32 offset = access->is_post_indexed ? 0 : access->offset;

	/* Backwards, since `ldp x29, x30, [x29]` loads over its own base. */
	for (int i = access->count - 1; i >= 0; i--) {
		if (!access->is_general || numbers[i] == SP)
			continue;
		if (access->is_whole)
			stack_effect_add_move(out, access->loads ? MOVE_LOAD : MOVE_STORE,
					      numbers[i], base, offset + 8 * i);
		else if (access->loads)
			out->overwritten |= BIT(numbers[i]);
	}
	if (access->writes_back)
		stack_effect_add_move(out, MOVE_ADD, base, base, access->offset);
}

/* Whether an instruction that moves cannot describe sets the register in its lowest bits. */
static bool overwrites(u32 word)
{
	if (field(word, 0, 5) == SP)
		return (word & 0x3fe00000) == 0x0b200000 || /* add, sub of a register */
		       (word & 0x7f800000) == 0x12000000;   /* and with a constant */
	return (word & 0x1c000000) == 0x10000000 ||         /* arithmetic with a constant */
	       (word & 0x0e000000) == 0x0a000000 ||         /* arithmetic on registers */
	       (word & 0x0e400000) == 0x08400000;           /* other loads */
}

static void add_moves(u32 word, struct stack_effect *out)
{
	u8 destination = field(word, 0, 5);
	struct memory_access access;

	if (decode_access(word, &access)) {
		add_access(word, &access, out);
	} else if ((word & 0xbf800000) == 0x91000000) { /* add, sub of a constant */
		s32 amount = field(word, 10, 12) << (field(word, 22, 1) ? 12 : 0);

		stack_effect_add_move(out, MOVE_ADD, destination, field(word, 5, 5),
				      field(word, 30, 1) ? -amount : amount);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && field(word, 16, 5) != SP &&
		   destination != SP) { /* mov */
		stack_effect_add_move(out, MOVE_ADD, destination, field(word, 16, 5), 0);
	} else if (overwrites(word)) {
		out->overwritten = BIT(destination);
	}
}

static bool stack_effect(struct code code, struct stack_effect *out)
{
	struct cursor in = cursor_over(code.bytes, code.size);
	u32 word = cursor_u32(&in);
	u64 destination = 0;
	bool traps = !(word >> 16) || (word & 0xffe0001f) == 0xd4200000; /* udf, brk */

	*out = (struct stack_effect){
		.size = sizeof(word),
		.flow = decode_flow(word, code.address, &destination),
		.falls_through = !traps,
		.is_padding = word == NOP || !word,
		.ends_thread = word == MOV_X8_NR_EXIT,
	};
	switch (out->flow) {
	case FLOW_NEXT:
		add_moves(word, out);
		break;
	case FLOW_CALL:
		out->callee = destination;
		break;
	case FLOW_JUMP:
		out->target = destination;
		out->falls_through = destination && (word & 0xfc000000) != 0x14000000; /* b */
		break;
	case FLOW_RETURN:
		out->falls_through = false;
		/* retaa and retab have no field for the register. */
		stack_effect_add_move(out, MOVE_ADD, PC,
				      field(word, 5, 5) == SP ? LR : field(word, 5, 5), 0);
		break;
	}
	return !in.overrun;
}

static bool ends_in_call(struct code code, u64 *callee)
{
	u32 word;
	size_t at = ARCH_CALL_SIZE - sizeof(word);

	memcpy(&word, code.bytes + at, sizeof(word));
	*callee = 0;
	return decode_flow(word, code.address + at, callee) == FLOW_CALL;
}

/* Capstone 4 shows pointer authentication and branch targets as numbered hints. */
static const char *hint_name(u32 word)
{
	static const struct {
		u32 word;
		const char *name;
	} hints[] = {
		{ 0xd503233f, "paciasp" }, { 0xd50323bf, "autiasp" }, { 0xd503237f, "pacibsp" },
		{ 0xd50323ff, "autibsp" }, { 0xd50320ff, "xpaclri" }, { 0xd65f0bff, "retaa" },
		{ 0xd65f0fff, "retab" },   { BTI_C, "bti c" },        { 0xd503249f, "bti j" },
		{ 0xd50324df, "bti jc" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		if (hints[i].word == word)
			return hints[i].name;
	return NULL;
}

/* Relocating Capstone takes longer than most commands do, so it is loaded on first use. */
static struct {
	csh handle;
	__typeof__(&cs_disasm) disassemble;
	__typeof__(&cs_free) release;
} capstone;

static void load_capstone(void)
{
	char name[32];

	snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
	void *library = dlopen(name, RTLD_LAZY);
	__typeof__(&cs_open) start = library ? dlsym(library, "cs_open") : NULL;

	if (start && start(CS_ARCH_ARM64, CS_MODE_ARM, &capstone.handle) == CS_ERR_OK) {
		capstone.disassemble = dlsym(library, "cs_disasm");
		capstone.release = dlsym(library, "cs_free");
	}
}

static bool decode(struct code code, bool intel_syntax, struct instruction *out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct cursor in = cursor_over(code.bytes, code.size);
	u32 word = cursor_u32(&in);
	cs_insn *decoded;

	*out = (struct instruction){ .size = sizeof(word) };
	if (in.overrun)
		return false;
	out->flow = decode_flow(word, code.address, &out->target);
	pthread_once(&once, load_capstone);
	if (hint_name(word)) {
		snprintf(out->text, sizeof(out->text), "%s", hint_name(word));
	} else if (capstone.disassemble &&
		   capstone.disassemble(capstone.handle, code.bytes, sizeof(word), code.address, 1,
					&decoded)) {
		snprintf(out->text, sizeof(out->text), "%.31s%s%.95s", decoded->mnemonic,
			 *decoded->op_str ? " " : "", decoded->op_str);
		capstone.release(decoded, 1);
	} else {
		snprintf(out->text, sizeof(out->text), ".inst 0x%08x%s", word,
			 capstone.disassemble ? "" : " (install libcapstone to decode it)");
	}
	return true;
}

/* clang-format off */
#define X(n) { "x" #n, n, n }

static const struct arch_register registers[] = {
	X(0),  X(1),  X(2),  X(3),  X(4),  X(5),  X(6),  X(7),  X(8),  X(9),  X(10),
	X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19), X(20), X(21),
	X(22), X(23), X(24), X(25), X(26), X(27), X(28), X(29), X(30),
	{ "sp", 31, 31 }, { "pc", 32, 32 },
};
/* clang-format on */

const struct arch arch_arm64 = {
	.name = "arm64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.pc = PC,
	.sp = SP,
	.fp = FP,
	.return_address = LR,
	.callee_saved = BIT(30) - BIT(19),
	.arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.argument_count = 8,
	.has_link_register = true,
	/* mov x8, #__NR_rt_sigreturn; svc #0 */
	.signal_return = { "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8, 312 },
	.plt_alignment = 4,
	.plt_max_size = 24,
	.plt_slot = plt_slot,
	.decode = decode,
	.stack_effect = stack_effect,
	.ends_in_call = ends_in_call,
};
