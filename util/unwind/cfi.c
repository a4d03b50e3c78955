#include "util/unwind/cfi.h"

#include <dwarf.h>

#include "util/binary/locate.h"
#include "util/dwarf/debuginfo.h"
#include "util/symbols/symbols.h"
#include "util/unwind/derive.h"
#include "util/unwind/stack_height.h"

union rule_draft {
	struct cfi_rule rule;
	u8 room[sizeof(struct cfi_rule) + ARCH_MAX_REGISTERS * sizeof(struct cfi_saved)];
};

bool cfi_search_table(const struct image *image, struct cfi_search_table *table)
{
	GElf_Shdr section;
	struct {
		u8 version, frame_encoding, count_encoding, table_encoding;
		u32 frame, count;
	} head;

	if (!image_section(image, ".eh_frame_hdr", &section))
		return false;

	struct code bytes = image_code_at(image, section.sh_addr);
	struct cursor in = cursor_over(bytes.bytes, bytes.size);

	cursor_copy(&in, &head, sizeof(head));
	*table = (struct cfi_search_table){
		.base = section.sh_addr,
		.address = section.sh_addr + sizeof(head),
		.size = head.count * 2ULL * sizeof(u32),
		.first_function = section.sh_addr + (s32)cursor_u32(&in),
	};
	return !in.overrun && head.count && head.count_encoding == DW_EH_PE_udata4 &&
	       head.table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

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
	struct cfi_search_table table;

	nameless.sh_name = 0;
	if (!entries || elf_ndxscn(index) < elf_ndxscn(entries) ||
	    !cfi_search_table(image, &table) || !gelf_update_shdr(entries, &nameless))
		return NULL;

	Dwarf_CFI *cfi = dwarf_getcfi_elf(image->elf);

	gelf_update_shdr(entries, &header);
	if (has_frame_at(cfi, table.first_function))
		return cfi;
	dwarf_cfi_end(cfi);
	return NULL;
}

static Dwarf_CFI *open_eh_frame(const struct image *image)
{
	return open_by_program_headers(image) ?: dwarf_getcfi_elf(image->elf);
}

static struct cfi *cfi_of(struct binary *binary)
{
	if (!binary->cfi) {
		const struct image *code =
			binary->key.kind <= BINARY_VDSO ? locate(binary, NEED_CODE) : NULL;

		binary->cfi = NEW(struct cfi, .eh_frame = code ? open_eh_frame(code) : NULL);
	}
	return binary->cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	map_foreach(entry, &cfi->heights)
		stack_heights_free(entry->pointer);
	map_free(&cfi->heights);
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

static struct range search_function(const struct image *image, const struct cfi_search_table *table,
				    u64 address)
{
	struct __attribute__((packed)) entry {
		s32 function, fde;
	};
	struct code bytes = image_code_at(image, table->address);
	const VEC(const struct entry) entries = {
		(const void *)bytes.bytes, MIN(bytes.size, table->size) / sizeof(struct entry)
	};
	size_t count = vec_count_upto(&entries, function, (s64)(address - table->base));

	if (!count)
		return (struct range){ 0 };

	const struct entry *entry = &entries.items[count - 1];
	u64 start_field = table->base + entry->fde + 2 * sizeof(u32); /* after the length and CIE */
	struct code fde = image_code_at(image, start_field);
	struct cursor in = cursor_over(fde.bytes, fde.size);
	u64 start = start_field + (s32)cursor_u32(&in), size = cursor_u32(&in);

	/* The two starts agree only if the entry has the usual encoding. */
	if (start != table->base + entry->function || address - start >= size)
		return (struct range){ 0 };
	return (struct range){ start, start + size };
}

struct range cfi_function_at(struct binary *binary, u64 address)
{
	struct cfi *cfi = cfi_of(binary);

	if (!cfi->eh_frame)
		return (struct range){ 0 };

	const struct image *image = locate(binary, NEED_CODE);

	if (!EXCHANGE(cfi->functions_sought, true)) {
		cfi->has_table = cfi_search_table(image, &cfi->table);
		if (!cfi->has_table)
			list_functions(image, &cfi->functions);
	}
	if (cfi->has_table)
		return search_function(image, &cfi->table, address);

	const struct range *listed = ranges_find(&cfi->functions, address);

	return listed ? *listed : (struct range){ 0 };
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
		cfi_rule_add_saved(rule, number, len == 2 ? (s32)operations[1].number : 0, NULL);
	} else {
		cfi_rule_add_saved(rule, number, 0, keep_expression(binary, operations, len));
	}
}

/* Returns where the rule stops holding, or 0 if there is none. */
static u64 read_rule(struct binary *binary, const struct arch *arch, Dwarf_CFI *cfi, u64 address,
		     struct cfi_rule *rule)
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
	return end;
}

static Dwarf_CFI *debug_frame(struct binary *binary)
{
	const struct image *debug = locate_nearby(binary, NEED_DWARF);
	GElf_Shdr header;

	/* Opening DWARF unpacks most of it, so look first. */
	if (!debug || !(image_section(debug, ".debug_frame", &header) ||
			image_section(debug, ".zdebug_frame", &header)))
		return NULL;
	return debuginfo_cfi(binary);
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
	u64 end = read_rule(binary, image->arch, binary->cfi->eh_frame, address, rule);

	/* Within a function there is no need to look at the code, and fault its page in. */
	if (end > address + 1 && !rule->signal_frame)
		return;
	/* A handler returns to its start, looked up one byte early; the kernel is entered at its
	 * end. */
	if (derive_signal_return(image, address + 1, &next.rule) ||
	    (!end &&
	     derive_signal_return(image, address - image->arch->signal_return.size, &next.rule))) {
		*draft = next;
		return;
	}
	if (end || derive_stub(image, address, rule))
		return;
	derive_for_go(binary, image, offset, rule);
	if (rule->kind != CFI_ROOT &&
	    !read_rule(binary, image->arch, debug_frame(binary), address, rule))
		derive_from_code(binary, image, offset, address, rule);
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
	else if (binary->key.kind == BINARY_JIT_MAP)
		derive_for_jit(binary, offset, &draft.rule);

	/* A few hundred rules serve a whole compiler, and so stay in the CPU's cache. */
	size_t size = sizeof(draft.rule) + draft.rule.saved_count * sizeof(struct cfi_saved);
	struct map_entry *twin = map_entry(&cfi->distinct, hash_bytes(&draft, size, 0));
	const struct cfi_rule *known = twin->pointer;

	if (!known || known->saved_count != draft.rule.saved_count ||
	    memcmp(twin->pointer, draft.room, size))
		twin->pointer = memcpy(arena_alloc(&binary->arena, size), &draft, size);
	return map_entry(&cfi->rules, offset)->pointer = twin->pointer;
}
