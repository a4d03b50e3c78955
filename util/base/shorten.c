#include "util/base/shorten.h"

#include <ctype.h>
#include <limits.h>

/*
 * A pair of brackets that follows a name holds its arguments. Any other pair is a part of the name:
 * Rust's "<Type as Trait>", Go's "(*Type)", "(anonymous namespace)" or "{closure#0}".
 */
struct bracket {
	char closer;
	bool holds_arguments;
	size_t start;    /* in the output, just after the opening bracket */
	size_t trait_at; /* where " as Trait" starts in the output; 0 if it has not */
};

/* One way to write a name shorter. Each leaves out the scopes of names inside brackets. */
struct abridgement {
	int depth; /* arguments that are nested deeper than this become ".." */
	bool bare; /* arguments go with their brackets, and "<Type as Trait>" becomes "Type" */
};

static const struct abridgement abridgements[] = { { INT_MAX }, { 1 }, { 0 }, { 0, .bare = true } };

struct abridger {
	struct abridgement how;
	struct buffer *out;
	VEC(struct bracket) open;
	int depth; /* how many of the open brackets hold arguments */
};

static bool is_word_character(char character)
{
	return isalnum((u8)character) || character == '_' || character == '$' || character & 0x80;
}

/* The length of the first of the prefixes that the text starts with; 0 if there is none. */
static size_t prefix_among(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (starts_with(text, *prefixes))
			return strlen(*prefixes);
	return 0;
}

/* The length of a word. That of an operator includes its sign, which may look like brackets. */
static size_t word_length(const char *text)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "<< ", "<<", ">>", "<=", ">=",
					     "< ",  "->",  "()",  "[]",  "<",  ">",  NULL };
	size_t length = 0;

	while (is_word_character(text[length]))
		length++;
	if (length != strlen("operator") || !starts_with(text, "operator"))
		return length;
	/* Clang writes no blank between "operator<" and its arguments. */
	if (starts_with(text + length, "<<") && is_word_character(text[length + 2]))
		return length + 1;
	return length +
	       (prefix_among(text + length, signs) ?: strspn(text + length, "+-*/%^&|~!=,"));
}

static bool is_writing(const struct abridger *abridger)
{
	return abridger->depth <= abridger->how.depth;
}

static void write_text(struct abridger *abridger, const char *text, size_t length)
{
	if (is_writing(abridger))
		buffer_add(abridger->out, text, length);
}

static void open_bracket(struct abridger *abridger, char opener, bool holds_arguments)
{
	static const char pairs[] = "<>()[]{}";
	bool hides = holds_arguments && abridger->depth == abridger->how.depth;

	if (!hides || !abridger->how.bare)
		write_text(abridger, &opener, 1);
	vec_push(&abridger->open,
		 (struct bracket){ strchr(pairs, opener)[1], holds_arguments, abridger->out->len });
	if (hides && !abridger->how.bare)
		buffer_add_text(abridger->out, ELLIPSIS);
	abridger->depth += holds_arguments;
}

/* Makes "Type" of "<Type as Trait", "<impl Trait for Type" or "<Type", which ends the output. */
static void keep_type(struct buffer *out, const struct bracket *bracket)
{
	out->len = bracket->trait_at ?: out->len;

	const char *type = buffer_text(out) + bracket->start;

	if (starts_with(type, "impl "))
		type = strstr(type, " for ") ? strstr(type, " for ") + strlen(" for ")
					     : type + strlen("impl ");

	size_t length = strlen(type);

	memmove(out->items + bracket->start - 1, type, length);
	out->len = bracket->start - 1 + length;
}

/* Whether the output ends in "<Type as Trait", with a trait that says more than the type does. */
static bool has_telling_trait(const struct buffer *out, const struct bracket *bracket)
{
	size_t length = bracket->trait_at - bracket->start,
	       trait = bracket->trait_at + strlen(" as ");

	return bracket->trait_at &&
	       (out->len - trait != length ||
		memcmp(out->items + bracket->start, out->items + trait, length));
}

static void close_bracket(struct abridger *abridger, const char *at)
{
	struct bracket bracket = abridger->open.items[--abridger->open.len];

	abridger->depth -= bracket.holds_arguments;
	if (!is_writing(abridger) || (abridger->how.bare && bracket.holds_arguments))
		return;
	if (!bracket.holds_arguments && starts_with(at, ">::") &&
	    (abridger->how.bare || !has_telling_trait(abridger->out, &bracket)))
		keep_type(abridger->out, &bracket);
	else
		vec_push(abridger->out, *at);
}

/* The length of a list such as "<K,V>", which rustc writes in place of the real types; or 0. */
static size_t placeholders_length(const char *text)
{
	const char *at = text;

	while (*at == (at == text ? '<' : ',') && isupper((u8)at[1]))
		at += 2;
	return at > text && *at == '>' ? at + 1 - text : 0;
}

static void abridge(struct buffer *out, const char *name, struct abridgement how)
{
	static const char *const trimmings[] = { "()", " const", ".kallsyms", NULL };
	struct abridger abridger = { how, out };
	bool follows_name = false;

	out->len = 0;
	for (const char *at = name; *at;) {
		struct bracket *inner = abridger.open.len ? &vec_last(&abridger.open) : NULL;
		size_t length = word_length(at);
		/* Expressions among arguments have their operands in parentheses. */
		bool is_sign = at > name && at[-1] == ')' && *at == '<' && !follows_name;

		if (length) {
			if (inner && starts_with(at + length, "::") &&
			    is_word_character(at[length + 2]))
				length += strlen("::");
			else
				write_text(&abridger, at, length);
			follows_name = true;
		} else if (*name == '<' && follows_name && placeholders_length(at)) {
			length = placeholders_length(at);
		} else if (how.bare && prefix_among(at, trimmings)) {
			length = prefix_among(at, trimmings);
		} else if (starts_with(at, "::<") && !starts_with(at, "::<impl ") &&
			   !starts_with(at, "::<lambda")) {
			length = strlen("::"); /* Rust's way to start arguments */
		} else if (is_sign || starts_with(at, "->") || starts_with(at, "()")) {
			length = is_sign ? strspn(at, "<") : 2;
			write_text(&abridger, at, length);
			follows_name = false;
		} else if (strchr("<([{", *at)) {
			open_bracket(&abridger, *at, follows_name && *at != '{');
			follows_name = false;
		} else if (inner && *at == inner->closer) {
			follows_name = *at != ')';
			close_bracket(&abridger, at);
		} else {
			if (inner && starts_with(at, " as ") && is_writing(&abridger))
				inner->trait_at = out->len;
			write_text(&abridger, at, 1);
			follows_name = false;
		}
		at += MAX(length, 1);
	}
	vec_free(&abridger.open);
}

/* Whether any part after a "::" has a name of its own. A closure and its ways in have none. */
static bool has_named_part(const char *scopes)
{
	static const char *const unnamed[] = { "{",    "<",        "lambda::",  "$_", "operator()",
					       "_FUN", "__invoke", "call_once", NULL };

	while ((scopes = strstr(scopes, "::")))
		if (!prefix_among(scopes += strlen("::"), unnamed))
			return true;
	return false;
}

/* What is left of a bare name without its outermost scope; NULL if it needs that. */
static const char *without_outer_scope(const char *name)
{
	const char *scope = strstr(name, "::");

	if (starts_with(name, "operator "))
		return NULL; /* "operator std::string" is one part */
	if (scope)
		return has_named_part(scope) ? scope + strlen("::") : NULL;
	if (strchr(name, ':') || *name == '[')
		return NULL; /* a place, such as "f /a/b.js:1" or "[libm.so+0x10]" */

	const char *folder_end = name + strcspn(name, "/ ");

	if (*folder_end == '/' && strchr(folder_end, '.'))
		return folder_end + 1;
	/* Other dots may start a suffix, as in "f.part.0". */
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if (dot[1] == '(' || (isupper((u8)dot[1]) && islower((u8)dot[2])))
			return dot + 1;
	return NULL;
}

/* False if there is no step left. A step need not make the name shorter. */
static bool take_step(struct name_forms *forms)
{
	struct buffer *text = &forms->text;

	if (forms->steps_taken < ARRAY_SIZE(abridgements)) {
		abridge(text, forms->name, abridgements[forms->steps_taken++]);
		return true;
	}

	bool is_marked = forms->steps_taken++ > ARRAY_SIZE(abridgements) &&
			 starts_with(buffer_text(text), ELLIPSIS);
	const char *name = buffer_text(text) + (is_marked ? strlen(ELLIPSIS) : 0);
	const char *rest = without_outer_scope(name);

	if (!rest && !is_marked)
		return false;

	/* The mark of the missing scopes is the last thing to go. */
	AUTO_FREE char *shorter = xasprintf("%s%s", rest ? ELLIPSIS : "", rest ?: name);

	text->len = 0;
	buffer_add_text(text, shorter);
	return true;
}

const char *name_forms_next(struct name_forms *forms)
{
	enum {
		MOST_STEPS = 64 /* no real name has as many scopes */
	};

	if (!forms->width) {
		forms->width = MAX(text_width(forms->name), 1);
		return forms->name;
	}
	while (forms->steps_taken < MOST_STEPS && take_step(forms)) {
		size_t width = text_width(buffer_text(&forms->text));

		if (width && width < forms->width) {
			forms->width = width;
			return forms->text.items;
		}
	}
	return NULL;
}

void name_forms_free(struct name_forms *forms)
{
	vec_free(&forms->text);
}

size_t name_add_shortened(struct buffer *out, const char *name, size_t width)
{
	AUTO(name_forms_free) struct name_forms forms = { name };
	size_t start = out->len, used = 0;

	for (const char *form; (form = name_forms_next(&forms));) {
		out->len = start;
		used = text_add_clipped(out, form, width);
		if (forms.width <= width)
			break;
	}
	return used;
}

size_t name_add_showing(struct buffer *out, const char *name, const char *sought, size_t width)
{
	const char *match = strcasestr(name, sought), *gap = " " ELLIPSIS;
	size_t start = out->len, used = name_add_shortened(out, name, width);

	if (!match || strcasestr(buffer_text(out) + start, sought))
		return used;

	/* The name gives up room to an excerpt that starts at the match. */
	size_t needed = strlen(gap) + text_width(sought) + strlen(ELLIPSIS);

	out->len = start;
	used = name_add_shortened(out, name, MIN(width - MIN(needed, width), width * 2 / 3));
	if (used)
		used += text_add_clipped(out, gap, width - used);
	return used + text_add_clipped(out, match, width - used);
}
