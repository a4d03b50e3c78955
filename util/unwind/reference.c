#include "util/unwind/reference.h"

#include <libunwind.h>

#include "util/binary/address.h"
#include "util/binary/eh_frame.h"
#include "util/binary/locate.h"
#include "util/unwind/unwind.h"

/*
 * libunwind has no public way to read another process's DWARF. It exports this one for its ptrace
 * and core-dump libraries, so each answer is checked to be a function around the address.
 */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *context);

struct reference {
	unw_addr_space_t space;
	u64 version; /* of the process whose rules libunwind has cached */
	const struct snapshot *snapshot;
	const struct registers *registers;
	const struct image *image; /* whose tables are being read */
	u64 bias;                  /* an address in the process, less the same in that image */
};

static bool enter_image(struct reference *reference, u64 ip)
{
	const struct mapping *mapping = process_find(reference->snapshot->process, ip);
	u64 address;

	reference->image = mapping && binary_is_user_elf(mapping->binary)
				   ? locate(mapping->binary, NEED_CODE)
				   : NULL;
	if (!reference->image ||
	    !binary_address(mapping->binary, mapping_offset(mapping, ip), &address))
		return false;
	reference->bias = ip - address;
	return true;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *context)
{
	struct reference *reference = context;
	struct eh_frame_table found;

	if (!reference->image || !eh_frame_table_of(reference->image, &found))
		return -UNW_EINVAL;

	unw_dyn_info_t table = {
		.start_ip = ip,
		.end_ip = ip + 1,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = reference->bias + found.base,
			   .table_data = reference->bias + found.address,
			   .table_len = found.size / sizeof(unw_word_t) },
	};

	/* For "no information" libunwind would go on by guessing. */
	if (search_unwind_table(space, ip, &table, info, need_unwind_info, context))
		return -UNW_EINVAL;
	return info->start_ip <= ip && ip < info->end_ip ? 0 : -UNW_EINVAL;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
			 void *context)
{
	const struct reference *reference = context;
	u64 word = 0;

	if (!snapshot_read(reference->snapshot, address, &word)) {
		if (!reference->image)
			return -UNW_EINVAL;
		struct code code = image_code_at(reference->image, address - reference->bias);

		if (!code.size)
			return -UNW_EINVAL;
		memcpy(&word, code.bytes, MIN(code.size, sizeof(word)));
	}
	*value = word;
	return 0;
}

/* libunwind numbers registers as DWARF does on both hosts. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
			   int write, void *context)
{
	const struct reference *reference = context;

	if (write || (u32)number >= ARCH_MAX_REGISTERS ||
	    !register_is_known(reference->registers, number))
		return -UNW_EBADREG;
	*value = reference->registers->values[number];
	return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
	return -UNW_ENOINFO;
}

struct reference *reference_new(void)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = no_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
	};
	struct reference *reference =
		NEW(struct reference, .space = unw_create_addr_space(&accessors, 0));

	unw_set_caching_policy(reference->space, UNW_CACHE_GLOBAL);
	return reference;
}

enum step_result reference_walk(struct reference *reference, const struct snapshot *snapshot,
				const struct registers *registers, u64_vec *chain)
{
	bool exact = true;
	unw_cursor_t cursor;
	unw_word_t pc;

	if (reference->version != snapshot->process->version)
		unw_flush_cache(reference->space, 0, 0);
	reference->version = snapshot->process->version;
	reference->snapshot = snapshot;
	reference->registers = registers;
	if (unw_init_remote(&cursor, reference->space, reference))
		return STOPPED;
	while (chain->len < MAX_FRAMES && !unw_get_reg(&cursor, UNW_REG_IP, &pc)) {
		const struct rule *rule = snapshot_add_frame(snapshot, pc, exact, chain);

		if (rule && rule->kind == RULE_ROOT)
			return REACHED_ROOT;
		if (!rule || !enter_image(reference, exact ? pc : pc - 1) || unw_step(&cursor) <= 0)
			break;
		exact = rule->signal_frame;
	}
	return STOPPED;
}

void reference_free(struct reference *reference)
{
	if (reference)
		unw_destroy_addr_space(reference->space);
	free(reference);
}
