#include "arch/arch.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#include "util/base/cursor.h"

_Static_assert(ZYDIS_VERSION_MAJOR(ZYDIS_VERSION) >= 4, "mprof needs Zydis 4 or later");

static bool skip(struct cursor *in, const char *bytes)
{
	size_t size = strlen(bytes);

	return in->left >= size && !memcmp(in->at, bytes, size) && cursor_take(in, size);
}

/* Steps over what linkers put before a stub's indirect jump. */
static struct cursor at_plt_jump(struct code code)
{
	struct cursor in = cursor_over(code.bytes, code.size);

	if (!skip(&in, "\xf3\x0f\x1e\xfa"))             /* endbr64 */
		skip(&in, "\xf3\x0f\x1e\xfb");          /* endbr32 */
	if (skip(&in, "\x41\xbb") || skip(&in, "\xb9")) /* mold: mov $index, %r11d or %ecx */
		cursor_u32(&in);
	skip(&in, "\xf2"); /* bnd */
	return in;
}

static u64 plt_slot_64(struct code code, u64 got)
{
	struct cursor in = at_plt_jump(code);

	if (!skip(&in, "\xff\x25")) /* jmp *offset(%rip) */
		return 0;
	s32 offset = cursor_u32(&in);

	return code.address + (code.size - in.left) + offset;
}

static u64 plt_slot_32(struct code code, u64 got)
{
	struct cursor in = at_plt_jump(code);

	if (skip(&in, "\xff\xa3")) /* jmp *offset(%ebx) */
		return (u32)(got + cursor_u32(&in));
	return skip(&in, "\xff\x25") ? cursor_u32(&in) : 0; /* jmp *address */
}

static enum instruction_flow flow_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	default:
		return FLOW_NEXT;
	}
}

/* AT&T syntax tells "call *%rax" from a direct call by a star, which Zydis leaves out. */
static void mark_indirect(struct instruction *out)
{
	char *operand = strrchr(out->text, '(') ?: strchr(out->text, '\0');

	while (operand > out->text && operand[-1] != ' ')
		operand--;
	if (operand > out->text && *operand != '*' && strlen(out->text) + 1 < sizeof(out->text)) {
		memmove(operand + 1, operand, strlen(operand) + 1);
		*operand = '*';
	}
}

static bool decode_operands(bool wide, struct code code, ZydisDecodedInstruction *decoded,
			    ZydisDecodedOperand *operands)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, decoded, operands));
}

static bool decode(bool wide, struct code code, bool intel_syntax, struct instruction *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisFormatter formatter;

	*out = (struct instruction){ .size = 1 };
	if (!decode_operands(wide, code, &decoded, operands))
		return false;
	out->size = decoded.length;
	out->flow = flow_of(&decoded);
	for (size_t i = 0; i < decoded.operand_count_visible; i++) {
		ZyanU64 address;

		if (ZYAN_FAILED(ZydisCalcAbsoluteAddress(&decoded, &operands[i], code.address,
							 &address)))
			continue;
		if (operands[i].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			out->target = address;
		else if (operands[i].mem.base == ZYDIS_REGISTER_RIP)
			out->reference = address;
	}
	ZydisFormatterInit(&formatter,
			   intel_syntax ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL,
				  ZYAN_TRUE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING,
				  ZYDIS_PADDING_DISABLED);
	if (ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
							decoded.operand_count_visible, out->text,
							sizeof(out->text), code.address, NULL)))
		return false;
	if (!intel_syntax && (out->flow == FLOW_CALL || out->flow == FLOW_JUMP) &&
	    decoded.operand_count_visible == 1 && operands->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		mark_indirect(out);
	return true;
}

/* The DWARF number of a general register or part of one; -1 for any other operand. */
static int register_number(const struct arch *arch, const ZydisDecodedOperand *operand)
{
	static const u8 by_encoding[] = {
		0, 2, 1, 3, 7, 6, 4, 5
	}; /* i386's numbers are the encoding */
	int encoding = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
			       ? (int)ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
								       operand->reg.value) -
					 ZYDIS_REGISTER_RAX
			       : -1;

	if (encoding < 0 || encoding > ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_RAX)
		return -1;
	return arch->word_size == 8 && encoding < (int)sizeof(by_encoding) ? by_encoding[encoding]
									   : encoding;
}

static bool stack_effect(const struct arch *arch, struct code code, struct stack_effect *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };
	ZydisDecodedInstruction decoded;

	if (!decode_operands(arch->word_size == 8, code, &decoded, operands))
		return false;

	ZydisMnemonic name = decoded.mnemonic;
	int first = register_number(arch, &operands[0]);

	*out = (struct stack_effect){ .size = decoded.length, .flow = flow_of(&decoded) };
	out->falls_through = out->flow != FLOW_RETURN && name != ZYDIS_MNEMONIC_JMP;
	if (out->flow == FLOW_JUMP && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		out->target = code.address + decoded.length + operands[0].imm.value.s;
	if ((name == ZYDIS_MNEMONIC_PUSH || name == ZYDIS_MNEMONIC_POP) && first != arch->sp) {
		out->growth = name == ZYDIS_MNEMONIC_PUSH ? arch->word_size : -arch->word_size;
		out->pushed = name == ZYDIS_MNEMONIC_PUSH && first >= 0 ? BIT(first) : 0;
	} else if ((name == ZYDIS_MNEMONIC_SUB || name == ZYDIS_MNEMONIC_ADD) &&
		   first == arch->sp && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->growth = name == ZYDIS_MNEMONIC_SUB ? operands[1].imm.value.s
							 : -operands[1].imm.value.s;
	} else if (out->flow == FLOW_NEXT) {
		for (size_t i = 0; i < decoded.operand_count; i++)
			out->unknown |= register_number(arch, &operands[i]) == arch->sp &&
					operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		out->makes_frame = name == ZYDIS_MNEMONIC_ENTER ||
				   (name == ZYDIS_MNEMONIC_MOV && first == arch->fp &&
				    register_number(arch, &operands[1]) == arch->sp);
		out->is_padding = name == ZYDIS_MNEMONIC_NOP || name == ZYDIS_MNEMONIC_INT3;
	}
	return true;
}

static bool stack_effect_64(struct code code, struct stack_effect *out)
{
	return stack_effect(&arch_x86_64, code, out);
}

static bool stack_effect_32(struct code code, struct stack_effect *out)
{
	return stack_effect(&arch_i386, code, out);
}

static bool decode_64(struct code code, bool intel_syntax, struct instruction *out)
{
	return decode(true, code, intel_syntax, out);
}

static bool decode_32(struct code code, bool intel_syntax, struct instruction *out)
{
	return decode(false, code, intel_syntax, out);
}

static const struct arch_register registers_64[] = {
	{ "ax", 0, 13 },  { "dx", 3, 12 },  { "cx", 2, 14 },  { "bx", 1, 11 },  { "si", 4, 9 },
	{ "di", 5, 8 },   { "bp", 6, 10 },  { "sp", 7, 15 },  { "r8", 16, 0 },  { "r9", 17, 1 },
	{ "r10", 18, 2 }, { "r11", 19, 3 }, { "r12", 20, 4 }, { "r13", 21, 5 }, { "r14", 22, 6 },
	{ "r15", 23, 7 }, { "ip", 8, 16 },
};

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.registers = registers_64,
	.register_count = ARRAY_SIZE(registers_64),
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.return_address = 16,
	.callee_saved = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
	.arguments = { 5, 4, 1, 2, 8, 9 },
	.argument_count = 6,
	/* mov $__NR_rt_sigreturn, %rax; syscall */
	.signal_return = { "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9, 40 },
	.plt_alignment = 8,
	.plt_max_size = 16,
	.plt_slot = plt_slot_64,
	.decode = decode_64,
	.stack_effect = stack_effect_64,
};

static const struct arch_register registers_32[] = {
	{ "ax", 0, 0 }, { "cx", 2, 0 }, { "dx", 3, 0 }, { "bx", 1, 0 }, { "sp", 7, 0 },
	{ "bp", 6, 0 }, { "si", 4, 0 }, { "di", 5, 0 }, { "ip", 8, 0 },
};

/* Its signal returns are in the vdso, with CFI. */
const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.word_size = 4,
	.registers = registers_32,
	.register_count = ARRAY_SIZE(registers_32),
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.return_address = 8,
	.callee_saved = BIT(3) | BIT(5) | BIT(6) | BIT(7),
	.plt_alignment = 8,
	.plt_max_size = 16,
	.plt_slot = plt_slot_32,
	.decode = decode_32,
	.stack_effect = stack_effect_32,
};
