#include "util/unwind/cfi.h"

#include <dwarf.h>

#include "util/binary/eh_frame.h"
#include "util/binary/locate.h"
#include "util/dwarf/debuginfo.h"

static bool has_frame_at(Dwarf_CFI *cfi, u64 address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;

	return cfi && !dwarf_cfi_addrframe(cfi, address, &frame);
}

/*
 * libdw misses the search table if its section comes after .eh_frame, as with gold, and then reads
 * every entry. If it sees no .eh_frame section, it finds both through the program headers. Nothing
 * promises that, so the result is used only if it knows the table's first function.
 */
static Dwarf_CFI *open_by_program_headers(const struct image *image)
{
	GElf_Shdr header;
	Elf_Scn *index = image_section(image, ".eh_frame_hdr", &header);
	Elf_Scn *entries = image_section(image, ".eh_frame", &header);
	GElf_Shdr nameless = header;
	struct eh_frame_table table;

	nameless.sh_name = 0;
	if (!entries || elf_ndxscn(index) < elf_ndxscn(entries) ||
	    !eh_frame_table_of(image, &table) || !gelf_update_shdr(entries, &nameless))
		return NULL;

	Dwarf_CFI *cfi = dwarf_getcfi_elf(image->elf);

	gelf_update_shdr(entries, &header);
	if (has_frame_at(cfi, table.first_function))
		return cfi;
	dwarf_cfi_end(cfi);
	return NULL;
}

Dwarf_CFI *cfi_open_eh_frame(const struct image *image)
{
	return open_by_program_headers(image) ?: dwarf_getcfi_elf(image->elf);
}

Dwarf_CFI *cfi_debug_frame(struct binary *binary)
{
	const struct image *debug = locate_nearby(binary, NEED_DWARF);
	GElf_Shdr header;

	/* Opening DWARF unpacks most of it, so look first. */
	if (!debug || !(image_section(debug, ".debug_frame", &header) ||
			image_section(debug, ".zdebug_frame", &header)))
		return NULL;
	return debuginfo_cfi(binary);
}

static const struct rule_expression *keep_expression(struct arena *arena,
						     const Dwarf_Op *operations, size_t len)
{
	struct rule_expression *kept =
		arena_alloc(arena, sizeof(*kept) + len * sizeof(*operations));

	kept->len = len;
	memcpy(kept->operations, operations, len * sizeof(*operations));
	return kept;
}

static void read_register(Dwarf_Frame *frame, const struct arch *arch, u8 number,
			  struct arena *arena, struct rule *rule)
{
	Dwarf_Op room[3], *operations;
	size_t len;

	if (dwarf_frame_register(frame, number, room, &operations, &len))
		return;
	if (!len) {
		/*
		 * Undefined, or unchanged. Only for the return address is that a real difference:
		 * libdw's defaults call some callee-saved registers undefined.
		 */
		if (operations && number == rule->return_address)
			rule->kind = RULE_ROOT;
		return;
	}

	bool from_cfa = operations[0].atom == DW_OP_call_frame_cfa;

	/* libdw spells out that the caller's stack pointer is the CFA, which is the default. */
	if (from_cfa && len == 2 && operations[1].atom == DW_OP_stack_value && number == arch->sp)
		return;
	if (from_cfa && len == 1)
		rule_add_saved(rule, number, 0, NULL);
	else if (from_cfa && len == 2 && operations[1].atom == DW_OP_plus_uconst)
		rule_add_saved(rule, number, (s32)operations[1].number, NULL);
	else
		rule_add_saved(rule, number, 0, keep_expression(arena, operations, len));
}

/* On all three architectures, a handler gets its exception in register 0. */
static bool saves_exception_register(Dwarf_Frame *frame)
{
	Dwarf_Op room[3], *operations;
	size_t len;

	return !dwarf_frame_register(frame, 0, room, &operations, &len) && len;
}

/* Whether the caller's frame can depend on a register. Rules for the others are left out. */
static bool matters_to_caller(const struct arch *arch, const struct rule *rule, u8 number)
{
	if (rule->signal_frame || number == rule->return_address)
		return true;
	/* A function can be on another stack only if it does not find its CFA from this one. */
	if (number == arch->sp)
		return rule->cfa_register != arch->sp;
	return arch->callee_saved & BIT(number);
}

u64 cfi_read_rule(Dwarf_CFI *cfi, const struct arch *arch, u64 address, struct arena *arena,
		  struct rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Addr end;
	Dwarf_Op *cfa;
	size_t len;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
	    dwarf_frame_cfa(frame, &cfa, &len) || !len)
		return 0;

	int return_address = dwarf_frame_info(frame, NULL, &end, &rule->signal_frame);

	if (return_address < 0 || return_address >= arch->register_count)
		return 0;
	rule->kind = RULE_CFA;
	rule->return_address = return_address;
	if (len == 1 && cfa->atom == DW_OP_bregx && cfa->number < arch->register_count) {
		rule->cfa_register = cfa->number;
		rule->cfa_offset = (s32)cfa->number2;
	} else {
		rule->cfa_expression = keep_expression(arena, cfa, len);
	}
	for (u8 number = 0; number < arch->register_count; number++)
		if (matters_to_caller(arch, rule, number))
			read_register(frame, arch, number, arena, rule);
	rule->saves_exception_register = saves_exception_register(frame);
	return end;
}
