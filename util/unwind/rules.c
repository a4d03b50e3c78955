#include "util/unwind/rules.h"

#include "util/binary/address.h"
#include "util/binary/locate.h"
#include "util/unwind/cfi.h"
#include "util/unwind/derive.h"

static bool from_eh_frame(const struct rule_site *site, struct rule *rule)
{
	return cfi_read_rule(site->binary->rules->eh_frame, site->arch, site->address,
			     &site->binary->rules->arena, rule);
}

/* The usual case, which needs no look at the code, and so does not fault its page in. */
static bool from_eh_frame_within_function(const struct rule_site *site, struct rule *rule)
{
	u64 end = cfi_read_rule(site->binary->rules->eh_frame, site->arch, site->address,
				&site->binary->rules->arena, rule);

	return end > site->address + 1 && !rule->signal_frame;
}

/* A return address is looked up one byte early, and not every signal return has CFI there. */
static bool from_eh_frame_of_next_byte(const struct rule_site *site, struct rule *rule)
{
	struct rule_site next = *site;

	next.address++;
	return !site->exact && from_eh_frame(&next, rule) && rule->signal_frame;
}

static bool from_debug_frame(const struct rule_site *site, struct rule *rule)
{
	return cfi_read_rule(cfi_debug_frame(site->binary), site->arch, site->address,
			     &site->binary->rules->arena, rule);
}

/* Where the rule for code in an ELF file can come from. The first that has one wins. */
static bool (*const sources[])(const struct rule_site *site, struct rule *rule) = {
	from_eh_frame_within_function,
	derive_before_signal_return,
	from_eh_frame,
	derive_after_signal_return,
	from_eh_frame_of_next_byte,
	derive_stub,
	derive_for_go,
	from_debug_frame,
	derive_coroutine_entry,
	derive_from_confirmed_height,
	derive_from_return,
	derive_program_entry,
	derive_from_likely_height,
	derive_from_tail_call,
};

static void draft_for_file(struct binary *binary, u64 offset, bool exact, union rule_draft *draft)
{
	struct rule_site site = { binary, locate(binary, NEED_CODE), .offset = offset,
				  .exact = exact };

	if (!site.image || !site.image->arch || !binary_address(binary, offset, &site.address)) {
		draft->rule.kind = RULE_UNKNOWN;
		return;
	}
	site.arch = site.image->arch;
	for (size_t i = 0; i < ARRAY_SIZE(sources) && !sources[i](&site, &draft->rule); i++)
		memset(draft, 0, sizeof(*draft));
	if (frame_is_being_overwritten(&site, &draft->rule))
		draft->rule.kind = RULE_UNKNOWN;
}

/* A few hundred distinct rules serve a whole compiler, and so stay in the CPU's cache. */
static struct rule *intern_rule(struct binary *binary, const union rule_draft *draft)
{
	size_t size = rule_size(&draft->rule);
	struct map_entry *twin = map_entry(&binary->rules->distinct, hash_bytes(draft, size, 0));

	if (!twin->pointer || rule_size(twin->pointer) != size ||
	    memcmp(twin->pointer, draft->room, size))
		twin->pointer = memcpy(arena_alloc(&binary->rules->arena, size), draft, size);
	return twin->pointer;
}

static void close_rules(struct binary *binary)
{
	struct binary_rules *rules = TAKE(binary->rules);

	dwarf_cfi_end(rules->eh_frame);
	map_foreach(entry, &rules->heights)
		stack_heights_free(entry->pointer);
	map_free(&rules->heights);
	map_free(&rules->by_offset);
	map_free(&rules->distinct);
	map_free(&rules->habits.calls_without);
	arena_free(&rules->arena);
	free(rules);
}

static void open_rules(struct binary *binary)
{
	const struct image *code = binary_is_user_elf(binary) ? locate(binary, NEED_CODE) : NULL;

	binary->rules = NEW(struct binary_rules, .eh_frame = code ? cfi_open_eh_frame(code) : NULL);
	binary_on_close(binary, close_rules);
}

const struct rule *rules_learn(struct binary *binary, u64 offset, bool exact)
{
	union rule_draft draft;

	if (!binary->rules)
		open_rules(binary);
	memset(&draft, 0, sizeof(draft));
	if (binary_is_user_elf(binary))
		draft_for_file(binary, offset, exact, &draft);
	else if (binary_is_jit(binary))
		derive_for_jit(binary, offset, &draft.rule);

	struct rule *rule = intern_rule(binary, &draft);

	map_entry(&binary->rules->by_offset, rule_key(offset, exact))->pointer = rule;
	return rule;
}

void rules_forget(struct binary *binary)
{
	if (binary->rules)
		map_free(&binary->rules->by_offset);
}

void rules_replace(struct binary *binary, u64 offset, const struct rule *rule)
{
	map_entry(&binary->rules->by_offset, rule_key(offset, false))->pointer = (void *)rule;
}
