#include "util/unwind/go.h"

#include "util/base/text.h"
#include "util/symbols/symbols.h"
#include "util/unwind/cfi.h"
#include "util/unwind/derive.h"

/* After mcall and morestack the goroutine is no longer running, so it is no caller. */
static const char *const roots[] = { "runtime.goexit", "runtime.mstart",    "runtime.rt0_go",
				     "runtime.mcall",  "runtime.morestack", NULL };

/* The last five call the vdso. */
static const char *const switchers[] = { "runtime.systemstack",
					 "runtime.asmcgocall",
					 "runtime.cgocallback",
					 "time.now",
					 "runtime.nanotime1",
					 "runtime.walltime",
					 "runtime.walltime1",
					 "runtime.vgetrandom1",
					 NULL };

/* In a symbol table, assembly functions have a suffix. */
static bool is_among(const char *name, const char *const *names)
{
	for (; *names; names++) {
		const char *rest = starts_with(name, *names) ? name + strlen(*names) : NULL;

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

/* Once it has switched, only the frame pointer leads back. On i386 Go keeps none. */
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
	else if (heights && arch->word_size == sizeof(u64) && !makes_frame_record(arch, heights))
		rule->kind = RULE_CALLERS_RECORD; /* before Go 1.21 */
	else
		rule->kind = RULE_UNKNOWN;
}

/* How far the function has lowered the stack pointer. */
static bool find_frame_size(const struct rule_site *site, s32 *size)
{
	union rule_draft draft = { 0 };

	if (!cfi_read_rule(cfi_debug_frame(site->binary), site->arch, site->address,
			   &site->binary->arena, &draft.rule))
		return false;
	*size = draft.rule.cfa_offset - (site->arch->has_link_register ? 0 : site->arch->word_size);
	return true;
}

/* Go's CFI leaves out the frame pointer, which every frame has just below its return address. */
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
	if (!image_section(site->image, ".go.buildinfo", &(GElf_Shdr){ 0 }))
		return false;

	const char *name = symbols_find(site->binary, site->offset).name;
	s32 size;

	if (is_among(name, roots))
		rule->kind = RULE_ROOT;
	else if (is_among(name, switchers))
		rule_for_switcher(site, rule);
	else if (find_frame_size(site, &size))
		rule_from_frame_size(site->arch, size, rule);
	else
		return false;
	return true;
}
