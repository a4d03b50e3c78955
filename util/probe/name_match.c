#include "util/probe/name_match.h"

#include "util/base/text.h"

static bool is_path_tail(const char *path, const char *tail)
{
	while (starts_with(tail, "./") || starts_with(tail, "../"))
		tail = strchr(tail, '/') + 1;
	return ends_with(path, tail) &&
	       (strlen(path) == strlen(tail) || path[strlen(path) - strlen(tail) - 1] == '/');
}

bool source_path_matches(const char *path, const char *typed)
{
	return *path && (is_path_tail(path, typed) || (*typed == '/' && is_path_tail(typed, path)));
}

const char *unqualified(const char *whole)
{
	const char *name = whole;
	int nesting = 0;

	for (const char *at = whole; *at; at++) {
		nesting += (*at == '<') - (*at == '>');
		if (!nesting && starts_with(at, "::"))
			name = at + 2;
	}
	return name;
}

static bool is_name_tail(const char *whole, const char *tail)
{
	size_t before = strlen(whole) - strlen(tail);

	return ends_with(whole, tail) &&
	       (!before || (before >= 2 && starts_with(whole + before - 2, "::")));
}

bool name_matches(const char *whole, const char *typed)
{
	AUTO_VEC struct buffer plain = { 0 }; /* `whole` without template arguments */
	const char *at = whole;

	for (int nesting = 0; *at && (nesting || !starts_with(at, "operator")); at++) {
		nesting += *at == '<';
		if (!nesting)
			vec_push(&plain, *at);
		else if (*at == '>')
			nesting--;
	}
	buffer_add_text(&plain, at); /* an operator's angles are its name */
	return is_name_tail(whole, typed) || is_name_tail(buffer_text(&plain), typed);
}
