#include "util/unwind/derive.h"

#include "util/base/text.h"
#include "util/binary/eh_frame.h"
#include "util/symbols/jit.h"
#include "util/symbols/symbols.h"
#include "util/unwind/rules.h"
#include "util/unwind/stack_height.h"

/* How long the hand-written code at a program's entry point can be. */
enum {
	ENTRY_CODE_SIZE = 96
};

static bool signal_return_at(const struct image *image, u64 start, struct rule *rule)
{
	const struct arch *arch = image->arch;
	struct code code = image_code_at(image, start);
	size_t size = arch->signal_return.size;

	if (!size || code.size < size || memcmp(code.bytes, arch->signal_return.code, size))
		return false;
	rule->kind = RULE_CFA;
	rule->signal_frame = true;
	rule->cfa_register = arch->sp;
	rule->return_address = arch->pc;
	for (u8 number = 0; number < arch->register_count; number++)
		rule_add_saved(rule, number,
			       arch->signal_return.registers_at +
				       arch->registers[number].signal_slot * arch->word_size,
			       NULL);
	return true;
}

bool derive_before_signal_return(const struct rule_site *site, struct rule *rule)
{
	return signal_return_at(site->image, site->address + 1, rule);
}

bool derive_after_signal_return(const struct rule_site *site, struct rule *rule)
{
	return signal_return_at(site->image, site->address - site->arch->signal_return.size, rule);
}

static void rule_from_height(const struct arch *arch, const struct stack_height *height,
			     struct rule *rule)
{
	rule->kind = RULE_CFA;
	rule->cfa_register = arch->sp;
	rule->return_address = arch->return_address;
	if (arch->has_link_register)
		return;
	rule->cfa_offset = height->bytes + arch->word_size;
	rule_add_saved(rule, arch->return_address, -arch->word_size, NULL);
	for (u8 number = 0; number < arch->register_count; number++)
		if (height->saved_at[number])
			rule_add_saved(rule, number, -arch->word_size - height->saved_at[number],
				       NULL);
}

bool derive_stub(const struct rule_site *site, struct rule *rule)
{
	if (!image_in_plt(site->image, site->address))
		return false;
	rule_from_height(site->arch, &(struct stack_height){ 0 }, rule);
	return true;
}

/* Assembly functions have a suffix, such as ".abi0". */
static bool is_among(const char *name, const char *const *names)
{
	for (; name && *names; names++)
		if (starts_with(name, *names) && strchr(".", name[strlen(*names)]))
			return true;
	return false;
}

static bool is_go(const struct rule_site *site)
{
	return !eh_frame_function_at(site->image, site->address).end &&
	       image_section(site->image, ".go.buildinfo", &(GElf_Shdr){ 0 });
}

bool derive_go_root(const struct rule_site *site, struct rule *rule)
{
	static const char *const roots[] = { "runtime.goexit",     "runtime.mstart",
					     "runtime.rt0_go",     "runtime.mcall",
					     "runtime.morestack",  "runtime.systemstack",
					     "runtime.asmcgocall", NULL };

	rule->kind = RULE_ROOT;
	return is_go(site) && is_among(symbols_find(site->binary, site->offset).name, roots);
}

void derive_go_flags(const struct rule_site *site, struct rule *rule)
{
	static const char *const vdso_callers[] = {
		"time.now",          "runtime.nanotime1",   "runtime.walltime",
		"runtime.walltime1", "runtime.vgetrandom1", NULL
	};

	rule->go = is_go(site);
	rule->may_switch_stack =
		rule->go && is_among(symbols_find(site->binary, site->offset).name, vdso_callers);
}

bool derive_loader_entry(const struct rule_site *site, struct rule *rule)
{
	u64 entry = site->image->header.e_entry;

	rule->kind = RULE_ROOT;
	return entry && site->address - entry < ENTRY_CODE_SIZE &&
	       !image_section(site->image, ".interp", &(GElf_Shdr){ 0 });
}

bool derive_from_stack_height(const struct rule_site *site, struct rule *rule)
{
	if (!site->arch->stack_effect)
		return false;

	struct function_extent function = symbols_find(site->binary, site->offset);
	struct code code =
		image_code_at(site->image, site->address - (site->offset - function.start));

	if (!function.size)
		return false;
	code.size = MIN(code.size, function.size);

	struct map_entry *entry = map_entry(&site->binary->cfi->heights, function.start);

	if (!entry->pointer)
		entry->pointer = stack_heights_survey(site->arch, code);

	const struct stack_heights *heights = entry->pointer;
	const struct stack_height *height = stack_heights_at(heights, site->address);
	/* V8 jumps to its bytecode handlers, which run in the interpreter's own frame. */
	bool may_share_frame = starts_with(function.name, "Builtins_");

	if (height && (heights->returns || !may_share_frame))
		rule_from_height(site->arch, height, rule);
	else if (heights->makes_frame || may_share_frame)
		rule->kind = RULE_FRAME_POINTER;
	else
		rule->kind = RULE_UNKNOWN; /* an ancestor's frame pointer would skip the callers */
	return true;
}

bool derive_coroutine_entry(const struct rule_site *site, struct rule *rule)
{
	enum {
		DIRECT_CALL = 0xe8,
		DIRECT_CALL_SIZE = 5
	};
	u64 returns_to = site->address + 1;
	struct range next = eh_frame_function_at(site->image, returns_to);
	struct code before = image_code_at(site->image, returns_to - DIRECT_CALL_SIZE);

	rule->kind = RULE_ROOT;
	rule->made_no_call = true;
	return !site->arch->has_link_register && next.end && next.start == returns_to &&
	       before.size && *before.bytes != DIRECT_CALL;
}

/* `python -X perf` names each call by "[endbr64;] sub $8,%rsp; call *%rcx; add $8,%rsp; ret". */
void derive_for_jit(struct binary *binary, u64 offset, struct rule *rule)
{
	enum {
		SIZE = 11,
		ENDBR_SIZE = 4,
		AFTER_SUB = 7 /* from the end */
	};
	const struct symbol *symbol =
		jit_is_from_python(binary) ? jit_symbol(binary, offset) : NULL;

	if (!symbol || !starts_with(symbol->name, "py::") ||
	    (symbol->size != SIZE && symbol->size != SIZE + ENDBR_SIZE))
		return;

	u64 left = symbol->start + symbol->size - offset;
	bool between_sub_and_add = left > 1 && left <= AFTER_SUB;

	rule_from_height(&arch_x86_64, &(struct stack_height){ between_sub_and_add ? 8 : 0 }, rule);
}
