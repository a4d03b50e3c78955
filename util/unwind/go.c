/* Unwind rules for Go, from the table of frame sizes that even a stripped binary has. */
#include "util/unwind/derive.h"

#include "util/base/text.h"
#include "util/symbols/go.h"
#include "util/symbols/symbols.h"

/*
 * After mcall and morestack the goroutine is no longer running, so it is no caller. Names also
 * serve before Go 1.18, where they come from the symbol table, and may have a suffix.
 */
static bool is_root(const char *name)
{
	static const char *const roots[] = { "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
					     "runtime.mcall", "runtime.morestack" };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		const char *rest = starts_with(name, roots[i]) ? name + strlen(roots[i]) : NULL;

		if (rest && (!*rest || !strcmp(rest, ".abi0")))
			return true;
	}
	return false;
}

static bool makes_frame_record(const struct arch *arch, const struct stack_heights *heights)
{
	vec_foreach(layout, &heights->layouts)
		if (layout->cfa_register == arch->fp)
			return true;
	return false;
}

/*
 * For a function that may move to another stack, such as systemstack, asmcgocall or a caller of the
 * vdso. Once it has, only the frame pointer leads back. On i386 Go keeps none.
 */
static void rule_for_switcher(const struct rule_site *site, struct rule *rule)
{
	const struct arch *arch = site->arch;
	const struct stack_heights *heights = derive_stack_heights(site);
	const struct frame_layout *layout =
		heights ? stack_heights_at(heights, site->address) : NULL;

	if (layout && layout->cfa_register == arch->sp) {
		rule_from_layout(arch, layout, rule);
		return;
	}
	rule->switches_stack = true;
	if (layout)
		rule->kind = RULE_FRAME_RECORD;
	else if (heights && !site->exact && arch->word_size == sizeof(u64) &&
		 !makes_frame_record(arch, heights))
		rule->kind = RULE_CALLERS_RECORD; /* before Go 1.21 */
	else
		rule->kind = RULE_UNKNOWN;
}

/* `size` is how far the function has lowered the stack pointer. Every frame has a record. */
static void rule_from_frame_size(const struct arch *arch, s32 size, struct rule *rule)
{
	struct frame_layout layout = { .cfa_register = arch->sp,
				       .cfa_offset = size,
				       .return_address = arch->return_address };
	s32 word = arch->word_size, return_at = -size;

	if (!arch->has_link_register) {
		layout.cfa_offset += word;
		return_at = -word;
	}
	if (size || !arch->has_link_register)
		frame_layout_save(&layout, arch->return_address, return_at);
	if (size && word == sizeof(u64))
		frame_layout_save(&layout, arch->fp, return_at - word);
	rule_from_layout(arch, &layout, rule);
}

bool derive_for_go(const struct rule_site *site, struct rule *rule)
{
	struct go_frame frame;
	bool in_table = go_frame_at(site->binary, site->address, &frame);

	if (is_root(in_table ? frame.name : symbols_find(site->binary, site->offset).name))
		rule->kind = RULE_ROOT;
	else if (!in_table || frame.size < 0 || frame.size > LARGEST_FRAME)
		return false;
	else if (frame.writes_sp)
		rule_for_switcher(site, rule);
	else
		rule_from_frame_size(site->arch, frame.size, rule);
	return true;
}
