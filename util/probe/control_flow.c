#include "util/probe/control_flow.h"

bool control_flow_is_loop_head(struct probed_binary *probed, const struct probe_site *site)
{
	const struct image *image = probed->code;
	struct instruction instruction;

	for (u64 at = site->address;
	     image && image->arch && at - site->symbol->start < site->symbol->size &&
	     image->arch->decode(image_code_at(image, at), false, &instruction);
	     at += instruction.size)
		if (instruction.flow == FLOW_JUMP && instruction.target == site->address)
			return true;
	return false;
}

struct error *control_flow_check_boundary(struct probed_binary *probed,
					  const struct probe_site *site)
{
	const struct image *image = probed->code;
	struct instruction instruction = { 0 };
	u64 at = site->symbol->start;

	if (!image || !image->arch)
		return NULL;
	while (at < site->address &&
	       image->arch->decode(image_code_at(image, at), false, &instruction))
		at += instruction.size;
	if (at == site->address)
		return NULL;

	struct error *err = error_new("no instruction starts at %s", site_name(probed, site));

	at -= site->symbol->start;
	return at < site->address - site->symbol->start
		       ? err
		       : error_hint(err, "The nearest are at +%llu and +%llu.",
				    at - instruction.size, at);
}

/* clang lists ranges by address, and a rotated loop puts the end of a call before its start. */
void control_flow_find_entry(struct probed_binary *probed, struct probe_site *site)
{
	const struct image *image = probed->code;
	Dwarf_Die *call = site_function(site);
	AUTO(map_free) struct map seen = { 0 };
	AUTO_VEC u64_vec pending = { 0 };
	struct stack_effect step;
	u64 entry = ~0ULL;

	if (!site->function || !dwarf_hasattr(call, DW_AT_ranges) ||
	    dwarf_hasattr(call, DW_AT_entry_pc) || !image || !image->arch ||
	    !image->arch->stack_effect)
		return;
	vec_push(&pending, site->symbol->start);
	while (pending.len && entry != site->address) {
		u64 at = pending.items[--pending.len];

		if (at - site->symbol->start >= site->symbol->size || map_get(&seen, at))
			continue;
		map_entry(&seen, at)->value = true;
		if (dwarf_haspc(call, at) > 0) {
			entry = MIN(entry, at);
		} else if (image->arch->stack_effect(image_code_at(image, at), &step)) {
			vec_push(&pending, step.target);
			vec_push(&pending, step.falls_through ? at + step.size : 0);
		}
	}
	if (entry != ~0ULL)
		site->address = entry;
}
