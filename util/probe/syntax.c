#include "util/probe/syntax.h"

#include <ctype.h>
#include <limits.h>

#include "util/base/text.h"

#define BLANKS " \t\n\v\f\r"
#define DIGITS "0123456789"
#define POINT_FORMS "A probe point is FUNC, FUNC+OFFSET, FUNC:LINE, FUNC%%return or FILE:LINE."

enum {
	MAX_LINE = INT_MAX / 2 /* so that two can be added */
};

static size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (isalnum((u8)text[length]) || text[length] == '_')
		length++;
	return isdigit((u8)*text) ? 0 : length;
}

static struct error *check_name(const char *kind, const char *name, size_t limit)
{
	if (!*name || name[identifier_length(name)])
		return error_hint(error_usage("'%s' cannot be the name of %s", name, kind),
				  "Use letters, digits and _, and start with a letter.");
	if (strlen(name) > limit)
		return error_usage("the name '%s' is longer than the kernel's limit of %zu", name,
				   limit);
	return NULL;
}

const char *probe_name_from(struct arena *arena, const char *text, size_t limit)
{
	AUTO_VEC struct buffer name = { 0 };
	bool gap = false; /* a run of other characters becomes one _ */

	for (; *text; text++) {
		if (!isalnum((u8)*text) && *text != '_') {
			gap = name.len;
			continue;
		}
		if (gap || (!name.len && isdigit((u8)*text)))
			vec_push(&name, '_');
		gap = false;
		vec_push(&name, *text);
	}
	return name.len ? arena_strndup(arena, name.items, MIN(name.len, limit)) : "_";
}

/* Ends `text` at the first `separator`, and returns what follows; NULL if there is none. */
static char *cut(char *text, char separator)
{
	char *at = strchr(text, separator);

	if (at)
		*at++ = '\0';
	return at;
}

/* The same for a colon that is not half of C++'s "::". */
static char *cut_at_colon(char *text)
{
	for (char *at = strchr(text, ':'); at; at = strchr(at + 2, ':')) {
		if (at[1] != ':') {
			*at = '\0';
			return at + 1;
		}
	}
	return NULL;
}

static struct error *parse_line(const char *text, int *line)
{
	u64 value;

	if (!text_to_u64(text, &value) || value > MAX_LINE)
		return error_usage("'%s' is not a line number", text);
	*line = value;
	return NULL;
}

static struct error *parse_place(char *text, bool may_be_file, struct probe_point *point)
{
	point->file = cut(text, '@');
	if (!*text || (point->file && !*point->file))
		return error_hint(error_usage("'%s' names no function or file", point->text),
				  POINT_FORMS);
	if (may_be_file && !point->file && strpbrk(text, "./"))
		point->file = text;
	else
		point->function = text;
	return NULL;
}

static struct error *parse_point(char *text, struct arena *arena, struct probe_point *point)
{
	point->text = arena_intern(arena, text);

	const char *suffix = cut(text, '%'), *line = cut_at_colon(text);
	char *plus = strrchr(text, '+');

	/* "operator+" and "c++/vector.h" have no offset. */
	point->has_offset = plus && !strstr(text, "operator+") && !strpbrk(plus, "./");
	point->has_line = line;
	point->returns = suffix;
	if (suffix && strcasecmp(suffix, "return"))
		return error_hint(error_usage("unknown suffix '%%%s'", suffix), POINT_FORMS);
	if (point->has_offset + point->has_line + point->returns > 1)
		return error_usage("'%s' may have only one of +OFFSET, :LINE and %%return",
				   point->text);
	if (point->has_offset) {
		*plus++ = '\0';
		if (!text_to_u64(plus, &point->offset))
			return error_usage("'%s' is not an offset", plus);
	}
	if (line)
		TRY(parse_line(line, &point->line));
	point->last_line = point->line;
	return parse_place(text, line, point);
}

struct error *probe_parse_range(const char *text, struct arena *arena, struct probe_point *point)
{
	text += strspn(text, BLANKS);

	size_t length = strcspn(text, BLANKS);
	char *place = arena_strndup(arena, text, length), *first = cut_at_colon(place);
	const char *last = first ? cut(first, '-') : NULL;
	const char *count = first && !last ? cut(first, '+') : NULL;

	*point = (struct probe_point){ .text = arena_strndup(arena, text, length),
				       .has_line = true,
				       .last_line = MAX_LINE };
	if (text[length + strspn(text + length, BLANKS)])
		return error_usage("'%s' is more than one function or file", text);
	if (first)
		TRY(parse_line(first, &point->line));
	if (last || count)
		TRY(parse_line(last ?: count, &point->last_line));
	if (count)
		point->last_line = MIN(point->line + point->last_line - 1, MAX_LINE);
	if (point->last_line < point->line)
		return error_usage("the range '%s' has no lines", point->text);
	return parse_place(place, true, point);
}

/* Whether the first `length` bytes of a text are one of the words, which end with NULL. */
static bool is_one_of(const char *text, size_t length, const char *const *words)
{
	for (; *words; words++)
		if (strlen(*words) == length && starts_with(text, *words))
			return true;
	return false;
}

/* "[COUNT]" */
static bool is_array_suffix(const char *text)
{
	size_t digits = strspn(text + 1, DIGITS);

	return digits && !strcmp(text + 1 + digits, "]");
}

static bool is_cast(const char *cast)
{
	static const char *const words[] = {
		"string", "ustring", "symbol", "symstr", "char", NULL
	};
	static const char *const widths[] = { "8", "16", "32", "64", NULL };
	size_t length = strcspn(cast, "[");

	if (cast[length] && !is_array_suffix(cast + length))
		return false;
	if (is_one_of(cast, length, words))
		return true;
	/* A bit field is bWIDTH@OFFSET/SIZE. */
	if (*cast == 'b')
		return strchr(cast, '@') && strchr(cast, '/') &&
		       !cast[1 + strspn(cast + 1, DIGITS "@/")];
	return length && strchr("usx", *cast) &&
	       (!cast[1] || is_one_of(cast + 1, length - 1, widths));
}

/* Moves past one step. */
static bool parse_step(const char **text, struct arena *arena, struct probe_step *step)
{
	const char *at = *text;

	if (*at == '[') {
		bool negative = at[1] == '-';
		const char *digits = at + 1 + negative, *end = strchr(at, ']');
		u64 index;

		if (!end || !text_to_u64(arena_strndup(arena, digits, end - digits), &index) ||
		    index > INT32_MAX)
			return false;
		step->index = negative ? -(s64)index : (s64)index;
		*text = end + 1;
		return true;
	}
	if (!starts_with(at, "->") && *at != '.')
		return false;
	at += *at == '.' ? 1 : 2;
	step->member = arena_strndup(arena, at, identifier_length(at));
	*text = at + strlen(step->member);
	return *step->member;
}

/* Of the "$name" or "ns::name" that a text starts with. */
static size_t variable_length(const char *text)
{
	if (*text == '$')
		return 1 + identifier_length(text + 1);

	size_t length = identifier_length(text);

	while (starts_with(text + length, "::") && identifier_length(text + length + 2))
		length += 2 + identifier_length(text + length + 2);
	return length;
}

static bool parse_steps(const char *text, struct arena *arena, struct probe_argument *argument)
{
	/* Each step takes two characters or more. */
	argument->steps = arena_alloc(arena, (strlen(text) / 2 + 1) * sizeof(*argument->steps));
	for (; *text; argument->step_count++)
		if (!parse_step(&text, arena, &argument->steps[argument->step_count]))
			return false;
	return true;
}

static struct error *parse_expression(struct arena *arena, struct probe_argument *argument)
{
	const char *text = argument->expression;
	size_t length = variable_length(text);

	argument->variable = arena_strndup(arena, text, length);
	if (!strcmp(text, "$params") || !strcmp(text, "$vars")) {
		argument->kind = strcmp(text, "$vars") ? ARGUMENT_PARAMS : ARGUMENT_VARS;
		if (argument->name || argument->cast)
			return error_usage("%s takes neither a name nor a cast", text);
		return NULL;
	}
	if (!strcmp(argument->variable, "$retval")) {
		argument->kind = ARGUMENT_RETVAL;
	} else if (*text && strchr("$%@+-\\", *text) && !strchr(text, '#')) {
		argument->kind = ARGUMENT_RAW;
		return NULL;
	}
	if (length && parse_steps(text + length, arena, argument))
		return NULL;
	return error_hint(error_usage("cannot understand the argument '%s'", text),
			  "An argument is [NAME=]VARIABLE[:TYPE], such as size=a->b.c[2]:u32.");
}

static struct error *parse_argument(char *text, struct arena *arena,
				    struct probe_argument *argument)
{
	char *value = cut(text, '=');

	if (value) {
		TRY(check_name("an argument", text, PROBE_MAX_ARGUMENT_NAME));
		argument->name = text;
		text = value;
	}

	char *cast = cut_at_colon(text);

	for (char *letter = cast; letter && *letter; letter++)
		*letter = tolower((u8)*letter);
	if (cast && !is_cast(cast))
		return error_hint(
			error_usage("unknown type '%s'", cast),
			"The types are u8 to u64, s8 to s64, x8 to x64, string, ustring and symbol.");
	argument->cast = cast;
	argument->expression = text;
	return parse_expression(arena, argument);
}

/* Moves past "[GROUP:]EVENT=", if that is there. */
static struct error *parse_event_name(char **text, struct probe_spec *spec)
{
	const char *equals = strchr(*text, '='), *operator_name = strstr(*text, "::operator");

	if (!equals || (operator_name && operator_name < equals))
		return NULL;

	char *name = *text;

	*text = cut(name, '=');

	const char *event = cut(name, strchr(name, ':') ? ':' : '/');

	spec->event = event ?: name;
	spec->group = event ? name : NULL;
	if (spec->group)
		TRY(check_name("a group", spec->group, PROBE_MAX_EVENT_NAME));
	return check_name("an event", spec->event, PROBE_MAX_EVENT_NAME);
}

static struct error *check_argument(const struct probe_spec *spec,
				    const struct probe_argument *argument)
{
	if (argument->kind == ARGUMENT_RETVAL && !spec->point.returns)
		return error_usage("$retval needs a return probe: FUNC%%return");
	for (const struct probe_argument *other = spec->arguments; other < argument; other++)
		if (argument->name && other->name && !strcmp(argument->name, other->name))
			return error_usage("two arguments are named '%s'", argument->name);
	return NULL;
}

struct error *probe_parse(const char *text, struct arena *arena, struct probe_spec *spec)
{
	AUTO_VEC VEC(char *) words = { 0 };
	char *rest = arena_strndup(arena, text, strlen(text));

	*spec = (struct probe_spec){ 0 };
	while (rest) {
		char *word = strsep(&rest, BLANKS);

		if (*word)
			vec_push(&words, word);
	}
	if (!words.len)
		return error_hint(error_usage("the probe is empty"), POINT_FORMS);
	if (words.len - 1 > PROBE_MAX_ARGUMENTS)
		return error_usage("a probe may have at most %d arguments", PROBE_MAX_ARGUMENTS);
	TRY(parse_event_name(&words.items[0], spec));
	TRY(parse_point(words.items[0], arena, &spec->point));
	spec->arguments = arena_alloc(arena, words.len * sizeof(*spec->arguments));
	for (size_t i = 1; i < words.len; i++) {
		struct probe_argument *argument = &spec->arguments[spec->argument_count++];

		TRY(parse_argument(words.items[i], arena, argument));
		TRY(check_argument(spec, argument));
	}
	return NULL;
}

bool probe_reads_variables(const struct probe_spec *spec)
{
	for (size_t i = 0; i < spec->argument_count; i++) {
		const struct probe_argument *argument = &spec->arguments[i];
		bool is_bare_result = argument->kind == ARGUMENT_RETVAL && !argument->step_count;

		if (argument->kind != ARGUMENT_RAW && !is_bare_result)
			return true;
	}
	return false;
}

bool probe_needs_dwarf(const struct probe_spec *spec)
{
	return spec->point.has_line || spec->point.file || probe_reads_variables(spec);
}
