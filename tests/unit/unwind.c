/* DWARF expressions, CFI rules and stack heights, on code and tables that are written out here. */
#include <dwarf.h>

#include "tests/unit/unit.h"
#include "util/unwind/cfi.h"
#include "util/unwind/stack_height.h"
#include "util/unwind/state.h"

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
		[RULE_FRAME_POINTER] = "none", [RULE_UNKNOWN] = "unknown", [RULE_ROOT] = "root"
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

enum {
	NOT_KNOWN = -1
};

static s32 height_at(const u8 *bytes, size_t size, u64 at)
{
	struct stack_heights *heights =
		stack_heights_survey(&arch_x86_64, (struct code){ bytes, size, FUNCTION });
	const struct stack_height *height = stack_heights_at(heights, FUNCTION + at);
	s32 result = height ? height->bytes : NOT_KNOWN;

	stack_heights_free(heights);
	return result;
}

TEST(stack_height_follows_pushes_and_branches)
{
	/* 0: je 11; 2: push %rbx; 3: sub $32,%rsp; 7: jmp 12; 9: nop; nop; 11: ret; 12: hlt */
	static const char code[] = "\x74\x09\x53\x48\x83\xec\x20\xeb\x03\x90\x90\xc3\xf4";

	assert_int_equal(height_at(BYTES(code), 3), 8);
	assert_int_equal(height_at(BYTES(code), 9), NOT_KNOWN);
	assert_int_equal(height_at(BYTES(code), 11), 0);
	assert_int_equal(height_at(BYTES(code), 12), 40);
}

TEST(stack_height_is_not_known_where_the_code_does_not_prove_it)
{
	/* je 3; push %rbx; 3: hlt */
	assert_int_equal(height_at(BYTES("\x74\x01\x53\xf4"), 3), NOT_KNOWN);
	/* push %rbx; ret */
	assert_int_equal(height_at(BYTES("\x53\xc3"), 1), NOT_KNOWN);
	/* and $-64,%rsp; hlt */
	assert_int_equal(height_at(BYTES("\x48\x83\xe4\xc0\xf4"), 4), NOT_KNOWN);
}
