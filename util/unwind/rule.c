#include "util/unwind/rule.h"

void rule_add_saved(struct rule *rule, u8 number, s32 offset,
		    const struct rule_expression *expression)
{
	assert(rule->saved_count < ARCH_MAX_REGISTERS);

	struct saved_register *saved = &rule->saved[rule->saved_count++];

	saved->number = number;
	saved->offset = offset;
	saved->expression = expression;
}

void rule_from_layout(const struct arch *arch, const struct frame_layout *layout, struct rule *rule)
{
	rule->kind = RULE_CFA;
	rule->is_derived = true;
	rule->cfa_register = layout->cfa_register;
	rule->cfa_offset = layout->cfa_offset;
	rule->return_address = layout->return_address;
	rule->lost = layout->lost;
	for (u8 number = 0; number < arch->register_count; number++)
		if (layout->saved & BIT(number))
			rule_add_saved(rule, number, layout->saved_at[number], NULL);
}

s32 rule_frame_record(const struct arch *arch, const struct rule *rule)
{
	s32 fp_at = 0, return_at = 0;

	for (size_t i = 0; i < rule->saved_count; i++) {
		if (rule->saved[i].number == arch->fp)
			fp_at = rule->saved[i].offset;
		if (rule->saved[i].number == rule->return_address)
			return_at = rule->saved[i].offset;
	}
	if (rule->signal_frame || rule->cfa_expression || (s64)return_at - fp_at != arch->word_size)
		return 0;
	if (arch->has_link_register || rule->is_derived)
		return fp_at;
	/* On x86 any function may push that register first. A CFA based on it shows use. */
	return rule->cfa_register == arch->fp && rule->cfa_offset == -(s64)fp_at ? fp_at : 0;
}
