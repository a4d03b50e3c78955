/* DWARF expressions, CFI rules and rules derived from code, on bytes that are written out here. */
#include <dwarf.h>

#include "tests/unit/unit.h"
#include "util/unwind/cfi.h"
#include "util/unwind/stack_height.h"
#include "util/unwind/state.h"
#include "util/unwind/way_out.h"

/* DWARF's numbers on x86-64. */
enum {
	RBX = 3,
	RBP = 6,
	RSP = 7,
	RIP = 16
};

enum {
	STACK = 0x7000,
	CFA = 0x7100,
	FUNCTION = 0x1000
};

#define BYTES(text) (const u8 *)(text), sizeof(text) - 1

struct evaluated {
	enum step_result step;
	u64 result;
	bool is_value;
};

/* Only the stack pointer and the pc are known, and the stack holds 11 and 22. */
static struct evaluated evaluate(const Dwarf_Op *operations, size_t size)
{
	static const u64 stack[] = { 11, 22 };
	struct snapshot snapshot = { &arch_x86_64, NULL, (const u8 *)stack, STACK, sizeof(stack) };
	struct registers registers = { BIT(RSP) | BIT(RIP), { [RSP] = STACK, [RIP] = 0x102b } };
	AUTO_FREE struct rule_expression *expression = xmalloc(sizeof(*expression) + size);
	struct evaluated out = { 0 };

	expression->len = size / sizeof(*operations);
	memcpy(expression->operations, operations, size);
	out.step = expression_evaluate(expression, &snapshot, &registers, CFA, &out.result,
				       &out.is_value);
	return out;
}

#define EVALUATE(...) evaluate((Dwarf_Op[]){ __VA_ARGS__ }, sizeof((Dwarf_Op[]){ __VA_ARGS__ }))

TEST(an_expression_gives_an_address_or_a_value)
{
	struct evaluated address = EVALUATE({ DW_OP_call_frame_cfa }, { DW_OP_plus_uconst, 8 });
	struct evaluated value =
		EVALUATE({ DW_OP_breg7, 8 }, { DW_OP_deref }, { DW_OP_stack_value });

	assert_int_equal(address.result, CFA + 8);
	assert_false(address.is_value);
	assert_int_equal(value.result, 22);
	assert_true(value.is_value);
	assert_int_equal(EVALUATE({ DW_OP_lit9 }, { DW_OP_lit2 }, { DW_OP_minus }).result, 7);
}

/* From the eleventh byte of its sixteen, a stub has pushed one more word. */
TEST(the_expression_for_plt_stubs_is_evaluated)
{
	struct evaluated cfa = EVALUATE({ DW_OP_breg7, 8 }, { DW_OP_breg16 }, { DW_OP_lit15 },
					{ DW_OP_and }, { DW_OP_lit11 }, { DW_OP_ge },
					{ DW_OP_lit3 }, { DW_OP_shl }, { DW_OP_plus });

	assert_int_equal(cfa.step, STEPPED);
	assert_int_equal(cfa.result, STACK + 16);
}

TEST(an_expression_never_makes_up_a_value)
{
	assert_int_equal(EVALUATE({ DW_OP_breg3 }).step, STOPPED);
	assert_int_equal(EVALUATE({ DW_OP_bregx, 1000 }).step, STOPPED);
	assert_int_equal(EVALUATE({ DW_OP_breg7, 9 }, { DW_OP_deref }).step, STOPPED);
	assert_int_equal(EVALUATE({ DW_OP_lit1 }, { DW_OP_plus }).step, UNSUPPORTED);
	assert_int_equal(EVALUATE({ DW_OP_lit1 }, { DW_OP_drop }).step, UNSUPPORTED);
	assert_int_equal(EVALUATE({ DW_OP_lit1 }, { DW_OP_lit1 }, { DW_OP_xor }).step, UNSUPPORTED);
}

/* An x86-64 ELF file with nothing but CFI, for one function of 16 bytes. */
static struct image *image_with_cfi(const u8 *instructions, size_t size)
{
	/* At a function's entry, the CFA is rsp + 8 and the return address is at CFA - 8. */
	static const char cie[] = "\x0e\0\0\0\0\0\0\0\x01\0\x01\x78\x10\x0c\x07\x08\x90\x01";
	static const char names[] = "\0.eh_frame";
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
	} head = { { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		     .e_machine = EM_X86_64,
		     .e_shoff = sizeof(Elf64_Ehdr),
		     .e_shentsize = sizeof(Elf64_Shdr),
		     .e_shnum = 3,
		     .e_shstrndx = 1 } };
	size_t cie_size = sizeof(cie) - 1, fde_size = 2 * sizeof(u32) + 2 * sizeof(u64) + size;
	AUTO_VEC struct buffer file = { 0 };
	struct image *image = NULL;

	head.sections[1] = (Elf64_Shdr){ 0, SHT_STRTAB, .sh_offset = sizeof(head), sizeof(names) };
	head.sections[2] = (Elf64_Shdr){ 1, SHT_PROGBITS, .sh_offset = sizeof(head) + sizeof(names),
					 cie_size + fde_size };
	buffer_add(&file, &head, sizeof(head));
	buffer_add(&file, names, sizeof(names));
	buffer_add(&file, cie, cie_size);
	buffer_add_u32(&file, fde_size - sizeof(u32));
	buffer_add_u32(&file, cie_size + sizeof(u32)); /* back to the CIE */
	buffer_add_u64(&file, FUNCTION);
	buffer_add_u64(&file, 16);
	buffer_add(&file, instructions, size);
	assert_no_error(image_from_bytes("cfi", file.items, file.len, &image));
	return image;
}

/* As in "cfa=sp+16 bp@-16 ip@-8". A question mark stands for an expression. */
static void assert_rule_is(const struct arch *arch, const struct rule *rule, const char *expected)
{
	static const char *const kinds[] = {
		[RULE_NONE] = "none", [RULE_UNKNOWN] = "unknown", [RULE_ROOT] = "root"
	};
	AUTO_VEC struct buffer text = { 0 };

	if (rule->kind != RULE_CFA) {
		assert_string_equal(kinds[rule->kind], expected);
		return;
	}
	if (rule->cfa_expression)
		buffer_add_text(&text, "cfa=?");
	else
		buffer_printf(&text, "cfa=%s%+d", arch->registers[rule->cfa_register].name,
			      rule->cfa_offset);
	for (size_t i = 0; i < rule->saved_count; i++) {
		buffer_printf(&text, " %s@", arch->registers[rule->saved[i].number].name);
		if (rule->saved[i].expression)
			buffer_add_text(&text, "?");
		else
			buffer_printf(&text, "%d", rule->saved[i].offset);
	}
	if (rule->return_address != arch->return_address)
		buffer_printf(&text, " ip=%s", arch->registers[rule->return_address].name);
	assert_string_equal(buffer_text(&text), expected);
}

static void assert_cfi_gives(const u8 *instructions, size_t size, u64 at, const char *expected)
{
	AUTO(image_drop) struct image *image = image_with_cfi(instructions, size);
	AUTO(arena_free) struct arena arena = { 0 };
	Dwarf_CFI *cfi = cfi_open_eh_frame(image);
	union rule_draft draft = { 0 };

	cfi_read_rule(cfi, image->arch, FUNCTION + at, &arena, &draft.rule);
	dwarf_cfi_end(cfi);
	assert_rule_is(image->arch, &draft.rule, expected);
}

TEST(cfi_follows_a_prologue)
{
	/* advance 1; def_cfa_offset 16; offset rbp, -16; advance 3; def_cfa_register rbp */
	static const char prologue[] = "\x41\x0e\x10\x86\x02\x43\x0d\x06";

	assert_cfi_gives(BYTES(prologue), 0, "cfa=sp+8 ip@-8");
	assert_cfi_gives(BYTES(prologue), 1, "cfa=sp+16 bp@-16 ip@-8");
	assert_cfi_gives(BYTES(prologue), 15, "cfa=bp+16 bp@-16 ip@-8");
	assert_cfi_gives(BYTES(prologue), 16, "none");
}

TEST(cfi_keeps_only_what_the_caller_needs)
{
	/* offset rcx, -16; undefined rbx */
	assert_cfi_gives(BYTES("\x82\x02\x07\x03"), 0, "cfa=sp+8 ip@-8");
	/* undefined rip */
	assert_cfi_gives(BYTES("\x07\x10"), 0, "root");
	/* def_cfa_expression (breg6 -8; deref); expression rbp (breg6 0) */
	assert_cfi_gives(BYTES("\x0f\x03\x76\x78\x06\x10\x06\x02\x76\x00"), 0, "cfa=? bp@? ip@-8");
}

#define X86(text)                     \
	&arch_x86_64, (struct code)   \
	{                             \
		BYTES(text), FUNCTION \
	}
#define I386(text)                    \
	&arch_i386, (struct code)     \
	{                             \
		BYTES(text), FUNCTION \
	}
#define ARM64(...)                                                                           \
	&arch_arm64, (struct code)                                                           \
	{                                                                                    \
		(const u8 *)(u32[]){ __VA_ARGS__ }, sizeof((u32[]){ __VA_ARGS__ }), FUNCTION \
	}

static void assert_layout_is(const struct arch *arch, const struct frame_layout *layout,
			     const char *expected)
{
	union rule_draft draft = { 0 };

	if (layout)
		rule_from_layout(arch, layout, &draft.rule);
	assert_rule_is(arch, &draft.rule, expected);
}

static void assert_height(const struct arch *arch, struct code function, u64 at,
			  const char *expected)
{
	struct stack_heights *heights = stack_heights_survey(arch, function);

	assert_layout_is(arch, stack_heights_at(heights, FUNCTION + at), expected);
	stack_heights_free(heights);
}

TEST(stack_height_follows_pushes_and_branches)
{
	/* je 11; push %rbx; 3: sub $32,%rsp; jmp 12; 9: nop; nop; 11: ret; 12: hlt */
	static const char code[] = "\x74\x09\x53\x48\x83\xec\x20\xeb\x03\x90\x90\xc3\xf4";

	assert_height(X86(code), 3, "cfa=sp+16 bx@-16 ip@-8");
	assert_height(X86(code), 9, "none");
	assert_height(X86(code), 11, "cfa=sp+8 ip@-8");
	assert_height(X86(code), 12, "cfa=sp+48 bx@-16 ip@-8");
}

TEST(stack_height_knows_other_ways_to_make_a_frame)
{
	/* lea -24(%rsp),%rsp; hlt */
	assert_height(X86("\x48\x8d\x64\x24\xe8\xf4"), 5, "cfa=sp+32 ip@-8");
	/* push %rbp; mov %rsp,%rbp; and $-64,%rsp; hlt */
	assert_height(X86("\x55\x48\x89\xe5\x48\x83\xe4\xc0\xf4"), 8, "cfa=bp+16 bp@-16 ip@-8");
	/* call 5; 5: pop %ebx; hlt */
	assert_height(I386("\xe8\0\0\0\0\x5b\xf4"), 6, "cfa=sp+4 ip@-4");
	/* stp x29,x30,[sp,#-32]!; mov x29,sp; str x19,[sp,#16]; brk */
	assert_height(ARM64(0xa9be7bfd, 0x910003fd, 0xf9000bf3, 0xd4200000), 12,
		      "cfa=x29+32 x19@-16 x29@-32 x30@-24");
}

TEST(stack_height_is_not_known_where_the_code_does_not_prove_it)
{
	/* je 3; push %rbx; 3: hlt */
	assert_height(X86("\x74\x01\x53\xf4"), 3, "none");
	/* push %rbx; ret */
	assert_height(X86("\x53\xc3"), 1, "none");
	/* and $-64,%rsp; hlt */
	assert_height(X86("\x48\x83\xe4\xc0\xf4"), 4, "none");
}

TEST(a_function_without_a_symbol_is_not_split_at_its_own_branches)
{
	/* ret; nop; 2: push %rbx; je 7; jmp .; 7: call *%rax; 9: push %rbp; ret */
	struct code function =
		guess_function(X86("\xc3\x90\x53\x74\x02\xeb\xfe\xff\xd0\x55\xc3"), FUNCTION + 8);

	assert_int_equal(function.address, FUNCTION + 2);
	assert_int_equal(function.size, 7);
}

static struct code read_from(void *context, u64 address)
{
	const struct code *code = context;
	u64 into = MIN(address - code->address, code->size);

	return (struct code){ code->bytes + into, code->size - into, address };
}

static void assert_way_out(const struct arch *arch, struct code code, u64 at, const char *expected)
{
	struct code_reader reader = { arch, read_from, &code };
	struct frame_layout layout;
	enum way_out found = way_out_find(&reader, FUNCTION + at, false, &layout);

	assert_layout_is(arch, found == WAY_OUT_RETURN ? &layout : NULL, expected);
}

TEST(the_way_out_is_right_in_a_prologue_and_an_epilogue)
{
	/* push %rbp; 1: mov %rsp,%rbp; 4: call *%rax; 6: leave; 7: ret */
	static const char code[] = "\x55\x48\x89\xe5\xff\xd0\xc9\xc3";

	assert_way_out(X86(code), 0, "cfa=sp+8 ip@-8");
	assert_way_out(X86(code), 1, "cfa=sp+16 bp@-16 ip@-8");
	assert_way_out(X86(code), 4, "cfa=bp+16 bp@-16 ip@-8");
	assert_way_out(X86(code), 7, "cfa=sp+8 ip@-8");
	/* push %rax; push %rcx; ret */
	assert_way_out(X86("\x50\x51\xc3"), 0, "none");
	/* pop %rax; push %rcx; ret */
	assert_way_out(X86("\x58\x51\xc3"), 0, "cfa=sp+8 ip=cx");
}

TEST(the_way_out_is_right_with_a_link_register)
{
	/* paciasp; stp x29,x30,[sp,#-48]!; mov x29,sp; stp d8,d9,[sp,#-16]!; blr x0 */
	/* ldp d8,d9,[sp],#16; ldr x19,[sp,#16]; ldp x29,x30,[sp],#48; retaa */
	static const u32 words[] = { 0xd503233f, 0xa9bd7bfd, 0x910003fd, 0x6dbf27e8, 0xd63f0000,
				     0x6cc127e8, 0xf9400bf3, 0xa8c37bfd, 0xd65f0bff };
	struct code code = { (const u8 *)words, sizeof(words), FUNCTION };

	assert_way_out(&arch_arm64, code, 0, "cfa=sp+0 x19@-32");
	assert_way_out(&arch_arm64, code, 16, "cfa=sp+64 x19@-32 x29@-48 x30@-40");
	assert_way_out(&arch_arm64, code, 32, "cfa=sp+0");
}

TEST(the_way_out_does_not_run_into_the_next_function)
{
	/* call *%rax, which never returns; push %rbx; call *%rax; pop %rbx; ret */
	assert_way_out(X86("\xff\xd0\x53\xff\xd0\x5b\xc3"), 0, "none");
	/* je 5; call *%rax; ret; 5: pop %rbx; ret */
	assert_way_out(X86("\x74\x03\xff\xd0\xc3\x5b\xc3"), 0, "cfa=sp+16 bx@-16 ip@-8");
	/* A callee that returns needs no frame: call 6; ret; 6: ret */
	assert_way_out(X86("\xe8\x01\0\0\0\xc3\xc3"), 0, "cfa=sp+8 ip@-8");
	/* bl .; ret */
	assert_way_out(ARM64(0x94000000, 0xd65f03c0), 0, "none");
	/* mov %rsi,%rsp; ret */
	assert_way_out(X86("\x48\x89\xf4\xc3"), 0, "none");
}
