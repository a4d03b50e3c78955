#include "util/probe/control_flow.h"

/* NULL if the code cannot be read. */
static const struct arch *arch_of_code(const struct probed_binary *probed)
{
	return probed->code ? probed->code->arch : NULL;
}

static bool decode(const struct probed_binary *probed, u64 address, struct instruction *instruction)
{
	const struct arch *arch = arch_of_code(probed);

	return arch && arch->decode(image_code_at(probed->code, address), false, instruction);
}

bool control_flow_is_loop_head(struct probed_binary *probed, const struct probe_site *site)
{
	struct instruction instruction;

	for (u64 at = site->address;
	     site_symbol_holds(site, at) && decode(probed, at, &instruction);
	     at += instruction.size)
		if (instruction.flow == FLOW_JUMP && instruction.target == site->address)
			return true;
	return false;
}

struct error *control_flow_check_boundary(struct probed_binary *probed,
					  const struct probe_site *site)
{
	struct instruction instruction = { 0 };
	u64 start = site->symbol->start, at = start;

	while (at < site->address && decode(probed, at, &instruction))
		at += instruction.size;
	if (at == site->address || !arch_of_code(probed))
		return NULL;

	struct error *err = error_new("no instruction starts at %s", site_name(probed, site));

	if (at > site->address)
		error_hint(err, "The nearest are at +%llu and +%llu.",
			   at - start - instruction.size, at - start);
	return err;
}

/*
 * clang lists a call's ranges by address, and a rotated loop puts the end of a call before its
 * start. So follow every path from the top of the function, and take the lowest way into the call.
 */
void control_flow_find_entry(struct probed_binary *probed, struct probe_site *site)
{
	const struct arch *arch = arch_of_code(probed);
	Dwarf_Die *call = site_function(site);
	AUTO(map_free) struct map seen = { 0 };
	AUTO_VEC u64_vec pending = { 0 };
	struct stack_effect step;
	bool found = false;

	if (!site_is_inlined(site) || !dwarf_hasattr(call, DW_AT_ranges) ||
	    dwarf_hasattr(call, DW_AT_entry_pc) || !arch || !arch->stack_effect)
		return;

	u64 listed_first = site->address;

	vec_push(&pending, site->symbol->start);
	while (pending.len) {
		u64 at = pending.items[--pending.len];

		if (!site_symbol_holds(site, at) || map_get(&seen, at))
			continue;
		map_entry(&seen, at)->value = true;
		if (dwarf_haspc(call, at) > 0) {
			site->address = found ? MIN(site->address, at) : at;
			found = true;
			if (site->address == listed_first)
				return;
		} else if (arch->stack_effect(image_code_at(probed->code, at), &step)) {
			vec_push(&pending, step.target);
			if (step.falls_through)
				vec_push(&pending, at + step.size);
		}
	}
}
