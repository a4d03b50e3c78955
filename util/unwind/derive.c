#include "util/unwind/derive.h"

#include "util/base/text.h"
#include "util/binary/address.h"
#include "util/binary/eh_frame.h"
#include "util/binary/locate.h"
#include "util/symbols/jit.h"
#include "util/symbols/symbols.h"
#include "util/unwind/rules.h"
#include "util/unwind/way_out.h"

enum {
	ENTRY_CODE_SIZE = 96, /* how long the hand-written code at a program's entry point can be */
	GUESSING_REACH = 2048 /* how far a function without a symbol is sought, in each direction */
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
	return !site->exact && signal_return_at(site->image, site->address + 1, rule);
}

bool derive_after_signal_return(const struct rule_site *site, struct rule *rule)
{
	return site->exact &&
	       signal_return_at(site->image, site->address - site->arch->signal_return.size, rule);
}

/* For code that has saved nothing. On x86, `height` bytes lie below the return address. */
static void rule_from_height(const struct arch *arch, s32 height, struct rule *rule)
{
	struct frame_layout layout = { .cfa_register = arch->sp,
				       .return_address = arch->return_address };

	if (!arch->has_link_register) {
		layout.cfa_offset = height + arch->word_size;
		frame_layout_save(&layout, arch->return_address, -arch->word_size);
	}
	rule_from_layout(arch, &layout, rule);
}

bool derive_stub(const struct rule_site *site, struct rule *rule)
{
	rule_from_height(site->arch, 0, rule);
	return image_in_plt(site->image, site->address);
}

bool follows_call(const struct image *image, u64 address, u64 *callee)
{
	struct code before = image_code_at(image, address - ARCH_CALL_SIZE);

	*callee = 0;
	return before.size >= ARCH_CALL_SIZE && image->arch->ends_in_call(before, callee);
}

static struct code read_image(void *image, u64 address)
{
	return image_code_at(image, address);
}

static enum way_out find_way_out(const struct rule_site *site, struct frame_layout *layout)
{
	struct code_reader reader = { site->arch, read_image, site->image };

	return way_out_find(&reader, site->exact ? site->address : site->address + 1, !site->exact,
			    layout);
}

/* makecontext() plants a function's start. Others plant code that ends the process. */
bool derive_coroutine_entry(const struct rule_site *site, struct rule *rule)
{
	u64 returns_to = site->address + 1, callee;
	struct frame_layout layout;

	if (site->exact || follows_call(site->image, returns_to, &callee))
		return false;
	rule->kind = RULE_ROOT;
	rule->made_no_call = true;
	if (eh_frame_function_at(site->image, returns_to).start == returns_to)
		return true;

	enum way_out found = find_way_out(site, &layout);

	return found == WAY_OUT_NONE || found == WAY_OUT_THREAD_END;
}

bool derive_program_entry(const struct rule_site *site, struct rule *rule)
{
	u64 entry = site->image->header.e_entry;

	rule->kind = RULE_ROOT;
	return entry && site->address - entry < ENTRY_CODE_SIZE;
}

static const struct stack_heights *survey_once(const struct rule_site *site, struct code function)
{
	struct map_entry *entry = map_entry(&site->binary->rules->heights, function.address);

	if (!entry->pointer)
		entry->pointer = stack_heights_survey(site->arch, function);
	return entry->pointer;
}

const struct stack_heights *derive_stack_heights(const struct rule_site *site)
{
	struct function_extent function = symbols_find(site->binary, site->offset);
	struct code code =
		image_code_at(site->image, site->address - (site->offset - function.start));

	code.size = MIN(code.size, function.size);
	return code.size ? survey_once(site, code) : NULL;
}

s32 derive_frame_height(struct binary *binary, u64 offset)
{
	struct rule_site site = { binary, locate(binary, NEED_CODE), .offset = offset };

	if (!site.image || !site.image->arch || !binary_address(binary, offset, &site.address))
		return 0;
	site.arch = site.image->arch;

	const struct stack_heights *heights = derive_stack_heights(&site);
	const struct frame_layout *layout =
		heights && !heights->varies ? stack_heights_at(heights, site.address) : NULL;

	return layout && layout->cfa_register == site.arch->fp ? layout->height : 0;
}

static const struct stack_heights *guess_stack_heights(const struct rule_site *site)
{
	struct code around = image_code_at(site->image, site->address);
	u64 reach = GUESSING_REACH;

	if (!around.size)
		return NULL;
	/* The segment may start sooner than that. */
	while (reach &&
	       image_code_at(site->image, site->address - reach).size != around.size + reach)
		reach /= 2;
	around = image_code_at(site->image, site->address - reach);
	around.size = MIN(around.size, reach + GUESSING_REACH);

	struct code function = guess_function(site->arch, around, site->address);

	return function.size ? survey_once(site, function) : NULL;
}

static bool rule_from_heights(const struct rule_site *site, const struct stack_heights *heights,
			      struct rule *rule)
{
	const struct frame_layout *layout =
		heights ? stack_heights_at(heights, site->address) : NULL;

	if (layout)
		rule_from_layout(site->arch, layout, rule);
	return layout;
}

bool derive_from_confirmed_height(const struct rule_site *site, struct rule *rule)
{
	const struct stack_heights *heights = derive_stack_heights(site);

	if (!heights || !(heights->returns || heights->jumps_away))
		return false;
	/* Haskell's functions are themselves reached by jumps, and so have no return address. */
	rule->needs_check = !heights->returns;
	return rule_from_heights(site, heights, rule);
}

bool derive_from_likely_height(const struct rule_site *site, struct rule *rule)
{
	const struct stack_heights *heights = derive_stack_heights(site);

	rule->needs_check = true;
	if (heights)
		return rule_from_heights(site, heights, rule);
	/* A call without a frame suggests that the guess is of a block within some function. */
	return rule_from_heights(site, guess_stack_heights(site), rule) &&
	       (site->exact || rule->cfa_offset > site->arch->word_size);
}

bool derive_from_return(const struct rule_site *site, struct rule *rule)
{
	struct frame_layout layout;
	enum way_out found = find_way_out(site, &layout);

	if (found == WAY_OUT_THREAD_END && !site->exact) {
		rule->kind = RULE_ROOT;
		return true;
	}
	if (found != WAY_OUT_RETURN)
		return false;
	rule_from_layout(site->arch, &layout, rule);
	rule->needs_check = true;
	return true;
}

bool derive_from_tail_call(const struct rule_site *site, struct rule *rule)
{
	struct frame_layout layout;

	if (find_way_out(site, &layout) != WAY_OUT_JUMP)
		return false;
	rule_from_layout(site->arch, &layout, rule);
	rule->needs_check = true;
	return true;
}

/* `python -X perf` names each call by "[endbr64;] sub $8,%rsp; call *%rcx; add $8,%rsp; ret". */
void derive_for_jit(struct binary *binary, u64 offset, struct rule *rule)
{
	enum {
		SIZE = 11,
		ENDBR_SIZE = 4,
		AFTER_SUB = 7 /* from the end */
	};
	const struct symbol *symbol = binary_is_perf_map(binary) && jit_is_from_python(binary)
					      ? jit_symbol(binary, offset)
					      : NULL;

	rule->kind = RULE_JIT;
	if (!symbol || !starts_with(symbol->name, "py::") ||
	    (symbol->size != SIZE && symbol->size != SIZE + ENDBR_SIZE))
		return;

	u64 left = symbol->start + symbol->size - offset;
	bool between_sub_and_add = left > 1 && left <= AFTER_SUB;

	rule_from_height(&arch_x86_64, between_sub_and_add ? 8 : 0, rule);
}
