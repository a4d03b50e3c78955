#include "util/unwind/derive.h"

#include "util/base/text.h"
#include "util/symbols/jit.h"
#include "util/symbols/symbols.h"
#include "util/unwind/stack_height.h"

/* How long the hand-written code at a program's entry point can be. */
enum {
	ENTRY_CODE_SIZE = 96
};

bool derive_signal_return(const struct image *image, u64 start, struct cfi_rule *rule)
{
	const struct arch *arch = image->arch;
	struct code code = image_code_at(image, start);
	size_t size = arch->signal_return.size;

	if (!size || code.size < size || memcmp(code.bytes, arch->signal_return.code, size))
		return false;
	rule->kind = CFI_RULE;
	rule->signal_frame = true;
	rule->cfa_register = arch->sp;
	rule->return_address = arch->pc;
	for (u8 number = 0; number < arch->register_count; number++)
		cfi_rule_add_saved(rule, number,
				   arch->signal_return.registers_at +
					   arch->registers[number].signal_slot * arch->word_size,
				   NULL);
	return true;
}

static void rule_from_height(const struct arch *arch, const struct stack_height *height,
			     struct cfi_rule *rule)
{
	rule->kind = CFI_RULE;
	rule->cfa_register = arch->sp;
	rule->return_address = arch->return_address;
	if (arch->has_link_register)
		return;
	rule->cfa_offset = height->bytes + arch->word_size;
	cfi_rule_add_saved(rule, arch->return_address, -arch->word_size, NULL);
	for (u8 number = 0; number < arch->register_count; number++)
		if (height->saved_at[number])
			cfi_rule_add_saved(rule, number,
					   -arch->word_size - height->saved_at[number], NULL);
}

/* Only bfd and gold write CFI for stubs, but none of them makes a frame. */
bool derive_stub(const struct image *image, u64 address, struct cfi_rule *rule)
{
	if (image_in_plt(image, address))
		rule_from_height(image->arch, &(struct stack_height){ 0 }, rule);
	return rule->kind == CFI_RULE;
}

/* Assembly functions have a suffix, such as ".abi0". */
static bool is_among(const char *name, const char *const *names)
{
	for (; name && *names; names++)
		if (starts_with(name, *names) && strchr(".", name[strlen(*names)]))
			return true;
	return false;
}

/* Go's CFI does not tell where its runtime starts a stack or switches to another. */
void derive_for_go(struct binary *binary, const struct image *image, u64 offset,
		   struct cfi_rule *rule)
{
	static const char *const bases[] = { "runtime.goexit",     "runtime.mstart",
					     "runtime.rt0_go",     "runtime.mcall",
					     "runtime.morestack",  "runtime.systemstack",
					     "runtime.asmcgocall", NULL };
	static const char *const vdso_callers[] = {
		"time.now",          "runtime.nanotime1",   "runtime.walltime",
		"runtime.walltime1", "runtime.vgetrandom1", NULL
	};

	if (!image_section(image, ".go.buildinfo", &(GElf_Shdr){ 0 }))
		return;

	const char *name = symbols_find(binary, offset).name;

	rule->go = true;
	rule->may_switch_stack = is_among(name, vdso_callers);
	if (is_among(name, bases))
		rule->kind = CFI_ROOT;
}

/* The dynamic linker starts in hand-written code without CFI. */
static bool is_loader_entry(const struct image *image, u64 address)
{
	return image->header.e_entry && address - image->header.e_entry < ENTRY_CODE_SIZE &&
	       !image_section(image, ".interp", &(GElf_Shdr){ 0 });
}

/* makecontext() has a coroutine return to a function's start, which is looked up in padding. */
static bool is_padding_before_function(struct binary *binary, const struct image *image,
				       u64 address)
{
	enum {
		DIRECT_CALL = 0xe8,
		DIRECT_CALL_SIZE = 5
	};
	struct range next = cfi_function_at(binary, address + 1);
	struct code before = image_code_at(image, address + 1 - DIRECT_CALL_SIZE);

	return next.end && next.start == address + 1 && before.size && *before.bytes != DIRECT_CALL;
}

void derive_from_code(struct binary *binary, const struct image *image, u64 offset, u64 address,
		      struct cfi_rule *rule)
{
	if (is_loader_entry(image, address))
		rule->kind = CFI_ROOT;
	if (rule->kind == CFI_ROOT || !image->arch->stack_effect)
		return;

	struct function_extent function = symbols_find(binary, offset);
	struct code code = image_code_at(image, address - (offset - function.start));

	if (!function.size) {
		rule->signal_frame = is_padding_before_function(binary, image, address);
		rule->kind = rule->signal_frame ? CFI_ROOT : CFI_NONE;
		return;
	}
	code.size = MIN(code.size, function.size);

	struct map_entry *entry = map_entry(&binary->cfi->heights, function.start);
	const struct stack_heights *heights = entry->pointer =
		entry->pointer ?: stack_heights_survey(image->arch, code);
	const struct stack_height *height = stack_heights_at(heights, address);
	/* V8 jumps to its bytecode handlers, which run in the interpreter's own frame. */
	bool may_share_frame = starts_with(function.name, "Builtins_");

	if (height && (heights->returns || !may_share_frame))
		rule_from_height(image->arch, height, rule);
	else if (!heights->makes_frame && !may_share_frame)
		rule->kind = CFI_UNKNOWN; /* an ancestor's frame pointer would skip the callers */
}

/* `python -X perf` names each call by "[endbr64;] sub $8,%rsp; call *%rcx; add $8,%rsp; ret". */
void derive_for_jit(struct binary *binary, u64 offset, struct cfi_rule *rule)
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

	rule_from_height(&arch_x86_64,
			 &(struct stack_height){ left > 1 && left <= AFTER_SUB ? 8 : 0 }, rule);
}
