#include "util/binary/demangle.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Red Hat's place for it */
#endif

#include "util/base/text.h"

/* The demangler keeps its work on the stack, in proportion to the name. */
enum {
	LONGEST_MANGLED = 16384
};

const char *demangle(struct arena *arena, const char *symbol)
{
	const char *version = *symbol ? strchr(symbol + 1, '@') : NULL;
	AUTO_FREE char *bare = version ? xstrndup(symbol, version - symbol) : NULL;
	AUTO_FREE char *plain = NULL;

	if (bare)
		symbol = bare;
	if ((starts_with(symbol, "_Z") || starts_with(symbol, "_R")) &&
	    strlen(symbol) <= LONGEST_MANGLED)
		plain = rust_demangle(symbol, DMGL_NO_OPTS)
				?: cplus_demangle_v3(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
	return text_intern_safe(arena, plain ?: symbol);
}
