#include "util/binary/cfi.h"

#include <dwarf.h>

#include "util/base/text.h"
#include "util/binary/debuginfo.h"
#include "util/binary/depth.h"
#include "util/binary/locate.h"
#include "util/binary/symbols.h"

/* How long the hand-written code at a program's entry point can be. */
enum {
	ENTRY_CODE_SIZE = 96
};

union rule_draft {
	struct cfi_rule rule;
	u8 room[sizeof(struct cfi_rule) + ARCH_MAX_REGISTERS * sizeof(struct cfi_saved)];
};

static struct cfi *cfi_of(struct binary *binary)
{
	if (!binary->cfi) {
		const struct image *code =
			binary->key.kind <= BINARY_VDSO ? locate(binary, NEED_CODE) : NULL;

		binary->cfi =
			NEW(struct cfi, .eh_frame = code ? dwarf_getcfi_elf(code->elf) : NULL);
	}
	return binary->cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	map_free(&cfi->rules);
	map_free(&cfi->distinct);
	vec_free(&cfi->functions);
	free(cfi);
}

/* Whether a CIE's functions give their start as 32 bits from here, as all compilers do. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
	const char *letter = strchr(cie->augmentation, 'R');
	size_t size = cie->augmentation_data_size;

	/* 'R' is the last letter that has data. */
	return letter && size &&
	       cie->augmentation_data[size - 1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static void list_functions(const struct image *image, range_vec *functions)
{
	AUTO(map_free) struct map usual_cies = { 0 };
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(image_section(image, ".eh_frame", &header), NULL);
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next;
	     data && data->d_buf &&
	     !dwarf_next_cfi(image->header.e_ident, data, true, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			if (has_usual_encoding(&entry.cie))
				map_entry(&usual_cies, at)->value = true;
		} else if (map_get(&usual_cies, entry.fde.CIE_pointer)) {
			struct cursor in =
				cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
			u64 start = header.sh_addr + (entry.fde.start - (const u8 *)data->d_buf) +
				    (s32)cursor_u32(&in);

			ranges_add(functions, start, start + cursor_u32(&in), 0);
		}
	}
	ranges_index(functions);
}

const struct range *cfi_function_at(struct binary *binary, u64 address)
{
	struct cfi *cfi = cfi_of(binary);

	if (!EXCHANGE(cfi->functions_listed, true) && cfi->eh_frame)
		list_functions(locate(binary, NEED_CODE), &cfi->functions);
	return ranges_find(&cfi->functions, address);
}

static const struct cfi_expression *keep_expression(struct binary *binary,
						    const Dwarf_Op *operations, size_t len)
{
	struct cfi_expression *kept =
		arena_alloc(&binary->arena, sizeof(*kept) + len * sizeof(*operations));

	kept->len = len;
	memcpy(kept->operations, operations, len * sizeof(*operations));
	return kept;
}

static void add_saved(struct cfi_rule *rule, u8 number, s32 offset,
		      const struct cfi_expression *expression)
{
	struct cfi_saved *saved = &rule->saved[rule->saved_count++];

	saved->number = number;
	saved->offset = offset;
	saved->expression = expression;
}

static void read_register(struct binary *binary, Dwarf_Frame *frame, u8 number,
			  struct cfi_rule *rule)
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
			rule->kind = CFI_ROOT;
	} else if (operations[0].atom == DW_OP_call_frame_cfa &&
		   (len == 1 || (len == 2 && operations[1].atom == DW_OP_plus_uconst))) {
		add_saved(rule, number, len == 2 ? (s32)operations[1].number : 0, NULL);
	} else {
		add_saved(rule, number, 0, keep_expression(binary, operations, len));
	}
}

static bool read_rule(struct binary *binary, const struct arch *arch, Dwarf_CFI *cfi, u64 address,
		      struct cfi_rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t len;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
	    dwarf_frame_cfa(frame, &cfa, &len) || !len)
		return false;

	int return_address = dwarf_frame_info(frame, NULL, NULL, &rule->signal_frame);

	if (return_address < 0 || return_address >= arch->register_count)
		return false;
	rule->kind = CFI_RULE;
	rule->return_address = return_address;
	if (len == 1 && cfa->atom == DW_OP_bregx && cfa->number < arch->register_count) {
		rule->cfa_register = cfa->number;
		rule->cfa_offset = (s32)cfa->number2;
	} else {
		rule->cfa_expression = keep_expression(binary, cfa, len);
	}
	for (u8 number = 0; number < arch->register_count; number++) {
		bool switches_stack = number == arch->sp &&
				      (rule->signal_frame || rule->cfa_register != arch->sp);

		if (rule->signal_frame || switches_stack || number == return_address ||
		    arch->callee_saved & BIT(number))
			read_register(binary, frame, number, rule);
		/* libdw spells out that the caller's stack pointer is the CFA. */
		if (number == arch->sp && rule->saved_count &&
		    rule->saved[rule->saved_count - 1].number == number) {
			const struct cfi_expression *how =
				rule->saved[rule->saved_count - 1].expression;

			rule->saved_count -= how && how->len == 2 &&
					     how->operations[0].atom == DW_OP_call_frame_cfa;
		}
	}
	return true;
}

static bool read_signal_return(const struct image *image, u64 address, struct cfi_rule *rule)
{
	const struct arch *arch = image->arch;
	/* A handler returns to the first instruction, and that is looked up one byte early. */
	struct code code = image_code_at(image, address + 1);
	size_t size = arch->signal_return.size;

	if (!size || code.size < size || memcmp(code.bytes, arch->signal_return.code, size))
		return false;
	rule->kind = CFI_RULE;
	rule->signal_frame = true;
	rule->cfa_register = arch->sp;
	rule->return_address = arch->pc;
	for (u8 number = 0; number < arch->register_count; number++)
		add_saved(rule, number,
			  arch->signal_return.registers_at +
				  arch->registers[number].signal_slot * arch->word_size,
			  NULL);
	return true;
}

static void rule_from_depth(const struct arch *arch, const struct stack_depth *depth,
			    struct cfi_rule *rule)
{
	rule->kind = CFI_RULE;
	rule->cfa_register = arch->sp;
	rule->return_address = arch->return_address;
	if (arch->has_link_register)
		return;
	rule->cfa_offset = depth->bytes + arch->word_size;
	add_saved(rule, arch->return_address, -arch->word_size, NULL);
	for (u8 number = 0; number < arch->register_count; number++)
		if (depth->saved_at[number])
			add_saved(rule, number, -arch->word_size - depth->saved_at[number], NULL);
}

/* Only bfd and gold write CFI for stubs, but none of them makes a frame. */
static bool read_stub(const struct image *image, u64 address, struct cfi_rule *rule)
{
	if (image_in_plt(image, address))
		rule_from_depth(image->arch, &(struct stack_depth){ 0 }, rule);
	return rule->kind == CFI_RULE;
}

/* Following the frame pointer out of a function that keeps none would skip its caller. */
static void read_code(struct binary *binary, const struct image *image, u64 offset, u64 address,
		      struct cfi_rule *rule)
{
	struct function_extent function = symbols_find(binary, offset);
	struct code code = image_code_at(image, address - (offset - function.start));
	struct stack_depth depth;

	code.size = MIN(code.size, function.size);
	if (stack_depth_at(image->arch, code, address, &depth))
		rule_from_depth(image->arch, &depth, rule);
}

static Dwarf_CFI *debug_frame(struct binary *binary)
{
	const struct image *debug = locate_nearby(binary, NEED_DWARF);
	GElf_Shdr header;

	/* Opening DWARF unpacks all of it, so look first. */
	if (!debug || !(image_section(debug, ".debug_frame", &header) ||
			image_section(debug, ".zdebug_frame", &header)))
		return NULL;
	return dwarf_getcfi(debuginfo_dwarf(binary));
}

/* The dynamic linker starts in hand-written code without CFI. */
static bool is_loader_entry(const struct image *image, u64 address)
{
	return image->header.e_entry && address - image->header.e_entry < ENTRY_CODE_SIZE &&
	       !image_section(image, ".interp", &(GElf_Shdr){ 0 });
}

/* Go's CFI does not tell where its runtime starts a stack or switches to another. */
static bool is_go_stack_base(struct binary *binary, const struct image *image, u64 offset)
{
	static const char *const bases[] = { "goexit",    "mstart",      "rt0_go",    "mcall",
					     "morestack", "systemstack", "asmcgocall" };

	if (!image_section(image, ".go.buildinfo", &(GElf_Shdr){ 0 }))
		return false;

	const char *name = symbols_find(binary, offset).name;

	if (!starts_with(name, "runtime."))
		return false;
	name += strlen("runtime.");
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++)
		if (strcspn(name, ".") == strlen(bases[i]) && starts_with(name, bases[i]))
			return true;
	return false;
}

static void draft_rule(struct binary *binary, u64 offset, union rule_draft *draft)
{
	const struct image *image = locate(binary, NEED_CODE);
	struct cfi_rule *rule = &draft->rule;
	union rule_draft next = { 0 };
	u64 address;

	if (!image || !image->arch || !binary_address(binary, offset, &address)) {
		rule->kind = CFI_UNKNOWN;
		return;
	}
	if (!read_signal_return(image, address, rule) &&
	    !read_rule(binary, image->arch, binary->cfi->eh_frame, address, rule) &&
	    !read_stub(image, address, rule)) {
		bool found = read_rule(binary, image->arch, debug_frame(binary), address, rule);

		if ((!found && is_loader_entry(image, address)) ||
		    is_go_stack_base(binary, image, offset))
			rule->kind = CFI_ROOT;
		else if (!found && image->arch->stack_effect)
			read_code(binary, image, offset, address, rule);
	}
	/* Not every signal return has CFI for the byte before it. */
	if (rule->kind != CFI_RULE &&
	    read_rule(binary, image->arch, binary->cfi->eh_frame, address + 1, &next.rule) &&
	    next.rule.signal_frame)
		*draft = next;
}

const struct cfi_rule *cfi_learn_rule(struct binary *binary, u64 offset)
{
	struct cfi *cfi = cfi_of(binary);
	union rule_draft draft;

	memset(&draft, 0, sizeof(draft));
	if (binary->key.kind <= BINARY_VDSO)
		draft_rule(binary, offset, &draft);

	/* A few hundred rules serve a whole compiler, and so stay in the CPU's cache. */
	size_t size = sizeof(draft.rule) + draft.rule.saved_count * sizeof(struct cfi_saved);
	struct map_entry *twin = map_entry(&cfi->distinct, hash_bytes(&draft, size, 0));
	const struct cfi_rule *known = twin->pointer;

	if (!known || known->saved_count != draft.rule.saved_count ||
	    memcmp(twin->pointer, draft.room, size))
		twin->pointer = memcpy(arena_alloc(&binary->arena, size), &draft, size);
	return map_entry(&cfi->rules, offset)->pointer = twin->pointer;
}
