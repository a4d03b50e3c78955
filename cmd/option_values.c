/* Checks the value of an option, and stores it where the option's row says. */
#include <unistd.h>

#include "cmd/options.h"
#include "util/base/text.h"

u64 usage_number(const char *option, const char *text, u64 least, u64 most)
{
	u64 value;

	if (!text_to_u64(text, &value) || value < least || value > most)
		usage_fail("%s needs a whole number from %llu to %llu, not '%s'", option, least,
			   most, text);
	return value;
}

double usage_decimal(const char *option, const char *text, double least, double most)
{
	char *end;
	double value = strtod(text, &end);
	bool is_number = end != text && (!*end || !strcmp(end, "%"));

	if (!is_number || !(value >= least && value <= most))
		usage_fail("%s needs a number from %g to %g, not '%s'", option, least, most, text);
	return value;
}

void usage_numbers(const char *option, const char *list, u32_vec *numbers)
{
	if (!text_to_numbers(list, numbers))
		usage_fail("%s needs a list of numbers such as 1,4-6, not '%s'", option, list);
}

unsigned usage_choice(const char *kind, const char *text, const char *const *choices)
{
	AUTO_VEC struct buffer list = { 0 };
	unsigned i;

	for (i = 0; choices[i]; i++) {
		if (!strcasecmp(text, choices[i]))
			return i;
		buffer_printf(&list, "%s%s", i ? ", " : "", choices[i]);
	}
	usage_check(error_hint(error_unknown(kind, text, choices, i), "The choices are: %s.",
			       buffer_text(&list)));
	abort();
}

/* How errors name the option. */
static struct short_text spelling(const struct option_row *row)
{
	struct short_text option;

	if (row->letter)
		snprintf(option.text, sizeof(option.text), "-%c", row->letter);
	else
		snprintf(option.text, sizeof(option.text), "--%s", row->name);
	return option;
}

void store_flag(const struct option_row *row, const char *value)
{
	*row->flag = row->constant;
}

void store_constant(const struct option_row *row, const char *value)
{
	*row->enumeration = row->constant;
}

void store_text(const struct option_row *row, const char *value)
{
	*row->text = value;
}

void store_readable_path(const struct option_row *row, const char *value)
{
	if (access(value, R_OK))
		usage_check(error_errno("cannot read %s", value));
	*row->text = value;
}

void store_number(const struct option_row *row, const char *value)
{
	*row->number = usage_number(spelling(row).text, value, (u64)row->least, (u64)row->most);
}

void store_decimal(const struct option_row *row, const char *value)
{
	*row->decimal = usage_decimal(spelling(row).text, value, row->least, row->most);
}

void store_seconds(const struct option_row *row, const char *value)
{
	double seconds = usage_decimal(spelling(row).text, value, row->least, row->most);

	*row->number = (u64)(seconds * NSEC_PER_SEC);
}

void store_milliseconds(const struct option_row *row, const char *value)
{
	store_number(row, value);
	*row->number *= NSEC_PER_MSEC;
}

void store_numbers(const struct option_row *row, const char *value)
{
	usage_numbers(spelling(row).text, value, row->numbers);
}

void store_names(const struct option_row *row, const char *value)
{
	text_split(value, row->arena, row->names);
}

void store_choice(const struct option_row *row, const char *value)
{
	*row->enumeration = usage_choice(row->kind, value, row->choices);
}
