/* x86-64 and i386. Zydis decodes their instructions. */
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

/* The DWARF number of a general register or part of one; else NO_REGISTER. */
static u8 register_number(const struct arch *arch, ZydisRegister name)
{
	/* i386's numbers are the encoding. x86-64 reorders the first eight. */
	static const u8 by_encoding[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NO_REGISTER;

	u8 encoding = whole - ZYDIS_REGISTER_RAX;

	return arch->word_size == 8 && encoding < sizeof(by_encoding) ? by_encoding[encoding]
								      : encoding;
}

/* The number of an operand that is a whole general register; else NO_REGISTER. */
static u8 whole_register(const struct arch *arch, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || operand->size != arch->word_size * 8)
		return NO_REGISTER;
	return register_number(arch, operand->reg.value);
}

/* The base of an operand that is memory at a register plus a constant; else NO_REGISTER. */
static u8 memory_base(const struct arch *arch, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return NO_REGISTER;
	return register_number(arch, operand->mem.base);
}

static void add_push(const struct arch *arch, u8 number, struct stack_effect *out)
{
	stack_effect_add_move(out, MOVE_STORE, number, arch->sp, -arch->word_size);
	stack_effect_add_move(out, MOVE_ADD, arch->sp, arch->sp, -arch->word_size);
}

static void add_pop(const struct arch *arch, u8 number, struct stack_effect *out)
{
	if (number != NO_REGISTER)
		stack_effect_add_move(out, MOVE_LOAD, number, arch->sp, 0);
	if (number != arch->sp)
		stack_effect_add_move(out, MOVE_ADD, arch->sp, arch->sp, arch->word_size);
}

static void add_mov(const struct arch *arch, const ZydisDecodedOperand *to,
		    const ZydisDecodedOperand *from, struct stack_effect *out)
{
	u8 destination = whole_register(arch, to), source = whole_register(arch, from);

	if (destination != NO_REGISTER && source != NO_REGISTER)
		stack_effect_add_move(out, MOVE_ADD, destination, source, 0);
	else if (destination != NO_REGISTER && memory_base(arch, from) != NO_REGISTER)
		stack_effect_add_move(out, MOVE_LOAD, destination, memory_base(arch, from),
				      (s32)from->mem.disp.value);
	else if (memory_base(arch, to) != NO_REGISTER)
		stack_effect_add_move(out, MOVE_STORE, source, memory_base(arch, to),
				      (s32)to->mem.disp.value);
}

/* Adds none for an instruction that moves cannot describe. */
static void add_moves(const struct arch *arch, ZydisMnemonic name,
		      const ZydisDecodedOperand *operands, struct stack_effect *out)
{
	const ZydisDecodedOperand *second = &operands[1];
	u8 first = whole_register(arch, &operands[0]);

	switch (name) {
	case ZYDIS_MNEMONIC_PUSH:
		add_push(arch, first, out);
		break;
	case ZYDIS_MNEMONIC_POP:
		add_pop(arch, first, out);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		stack_effect_add_move(out, MOVE_ADD, arch->sp, arch->fp, 0);
		add_pop(arch, arch->fp, out);
		break;
	case ZYDIS_MNEMONIC_RET:
		add_pop(arch, arch->pc, out);
		break;
	case ZYDIS_MNEMONIC_MOV:
		add_mov(arch, &operands[0], second, out);
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (first != NO_REGISTER && memory_base(arch, second) != NO_REGISTER)
			stack_effect_add_move(out, MOVE_ADD, first, memory_base(arch, second),
					      (s32)second->mem.disp.value);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (first != NO_REGISTER && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			stack_effect_add_move(out, MOVE_ADD, first, first,
					      (s32)(name == ZYDIS_MNEMONIC_ADD
							    ? second->imm.value.s
							    : -second->imm.value.s));
		break;
	default:
		break;
	}
}

static u64 written_registers(const struct arch *arch, const ZydisDecodedOperand *operands,
			     size_t count)
{
	u64 written = 0;

	for (const ZydisDecodedOperand *operand = operands; operand < operands + count; operand++) {
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;

		u8 number = register_number(arch, operand->reg.value);

		if (number != NO_REGISTER)
			written |= BIT(number);
	}
	return written;
}

static bool never_falls_through(ZydisMnemonic name)
{
	return name == ZYDIS_MNEMONIC_RET || name == ZYDIS_MNEMONIC_JMP ||
	       name == ZYDIS_MNEMONIC_HLT || name == ZYDIS_MNEMONIC_INT3 ||
	       name == ZYDIS_MNEMONIC_UD2;
}

static bool stack_effect(const struct arch *arch, struct code code, struct stack_effect *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	/* Two zero bytes are an instruction, but one that only unwritten memory has. */
	if (!decode_operands(arch->word_size == 8, code, &decoded, operands) ||
	    (!code.bytes[0] && !code.bytes[1]))
		return false;

	ZydisMnemonic name = decoded.mnemonic;
	u64 next = code.address + decoded.length;
	u64 destination = decoded.raw.imm[0].is_relative ? next + decoded.raw.imm[0].value.s : 0;

	*out = (struct stack_effect){
		.size = decoded.length,
		.flow = flow_of(&decoded),
		.falls_through = !never_falls_through(name),
		/* An endbr counts too, so that the prologue after it is seen to start a function.
		 */
		.is_padding = name == ZYDIS_MNEMONIC_NOP || name == ZYDIS_MNEMONIC_INT3 ||
			      name == ZYDIS_MNEMONIC_ENDBR64 || name == ZYDIS_MNEMONIC_ENDBR32,
		.ends_thread = name == ZYDIS_MNEMONIC_HLT,
	};
	if (out->flow == FLOW_CALL && destination == next && arch->word_size == 4) {
		/* This is how i386 code learns its own address. */
		out->flow = FLOW_NEXT;
		add_push(arch, NO_REGISTER, out);
	} else if (out->flow == FLOW_CALL) {
		out->callee = destination;
	} else {
		out->target = destination;
		add_moves(arch, name, operands, out);
		if (!out->move_count)
			out->overwritten = written_registers(arch, operands, decoded.operand_count);
		/* i386 code is padded with `lea 0(%esi), %esi`. */
		out->is_padding |= name == ZYDIS_MNEMONIC_LEA && out->move_count &&
				   out->moves->number == out->moves->base && !out->moves->offset;
	}
	return true;
}

static bool ends_in_call(struct code code, u64 *callee)
{
	enum {
		DIRECT = 0xe8,
		DIRECT_SIZE = 5,
		/* Then a ModRM byte with these middle bits, and the operand's own bytes. */
		INDIRECT = 0xff,
		MIDDLE_BITS = 0x38,
		INDIRECT_MIDDLE = 0x10
	};
	const u8 *end = code.bytes + ARCH_CALL_SIZE;
	s32 distance;

	*callee = 0;
	if (end[-DIRECT_SIZE] == DIRECT) {
		memcpy(&distance, end - sizeof(distance), sizeof(distance));
		*callee = code.address + ARCH_CALL_SIZE + distance;
		return true;
	}
	for (const u8 *at = code.bytes; at + 1 < end; at++)
		if (at[0] == INDIRECT && (at[1] & MIDDLE_BITS) == INDIRECT_MIDDLE)
			return true;
	return false;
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
	.ends_in_call = ends_in_call,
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
	.ends_in_call = ends_in_call,
};
