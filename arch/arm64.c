#include "arch/arch.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdio.h>

#include "util/base/cursor.h"

#define BTI_C 0xd503245f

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

static void decode_flow(u32 word, u64 address, struct instruction *out)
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
		out->flow = branches[i].flow;
		if (branches[i].offset_bits)
			out->target = address + 4 * signed_field(word, branches[i].offset_at,
								 branches[i].offset_bits);
	}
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
	decode_flow(word, code.address, out);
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
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.return_address = 30,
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
};
