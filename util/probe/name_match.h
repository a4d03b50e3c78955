/* Whether a path or a qualified name is the one that the user typed. */
#pragma once

#include "util/base/core.h"

/* `path` is from the DWARF. */
bool source_path_matches(const char *path, const char *typed);
/* The user may leave out outer namespaces and classes, and all template arguments. */
bool name_matches(const char *whole, const char *typed);
/* "push" for "ns::stack<a::b>::push". */
const char *unqualified(const char *whole);

/* GCC splits the bulk of a function off as NAME.part.N, and its unlikely paths as NAME.cold. */
static inline bool name_is_part(const char *symbol)
{
	return strstr(symbol, ".part.");
}

static inline bool name_is_cold(const char *symbol)
{
	return strstr(symbol, ".cold");
}
