#include "util/binary/demangle.h"

#include <ctype.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Red Hat's place for it */
#endif

#include "util/base/text.h"

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define OCAML_PREFIX "caml"

/* The demangler keeps its work on the stack, in proportion to the name. */
enum {
	LONGEST_MANGLED = 16384
};

/* The D demangler calls this. libiberty's own would bring a second xmalloc() with it. */
void *xrealloc(void *old, size_t size)
{
	return xresize(old, size, 1);
}

static char *demangle_rust(const char *symbol)
{
	return rust_demangle(symbol, DMGL_NO_OPTS);
}

/*
 * The demangler drops suffixes such as ".cold" and ".isra.0", which mark parts and copies of a
 * function. An OpenMP region is a function in its own right: GCC adds "._omp_fn.0" to the name of
 * the one around it, and clang ".omp_outlined".
 */
static char *demangle_cplusplus(const char *symbol)
{
	AUTO_FREE char *plain = cplus_demangle_v3(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
	const char *region = strstr(symbol, "._omp_") ?: strstr(symbol, ".omp_");

	if (!plain || !region)
		return TAKE(plain);

	int length = 1 + strcspn(region + 1, ".");

	if (region[length] && isdigit((u8)region[length + 1]))
		length += 1 + strspn(region + length + 1, DIGITS);
	return xasprintf("%s%.*s", plain, length, region);
}

/* Rust's older mangling is a subset of C++'s. */
static char *demangle_itanium(const char *symbol)
{
	return demangle_rust(symbol) ?: demangle_cplusplus(symbol);
}

/* The demangler always ends a function with its parameters, and any qualifiers of `this`. */
static char *demangle_d(const char *symbol)
{
	char *plain = dlang_demangle(symbol, DMGL_NO_OPTS);
	char *at = plain ? strrchr(plain, ')') : NULL;

	if (!at || (at[1] && at[1] != ' '))
		return plain;
	for (int depth = 0; at > plain; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			*at = '\0';
			break;
		}
	}
	return plain;
}

/*
 * "camlStdlib__List__map_12" is Stdlib.List.map_12. The number tells apart functions of one name.
 * Later releases end a module's name with "." or "$". Elsewhere, "$" starts a character in hex.
 */
static char *demangle_ocaml(const char *symbol)
{
	AUTO_VEC struct buffer plain = { 0 };
	const char *at = symbol + strlen(OCAML_PREFIX), *part = at;

	while (*at) {
		const char *hex = at + strspn(at, "$");

		if (isupper((u8)*part) && (*at == '.' || *at == '$' || starts_with(at, "__"))) {
			vec_push(&plain, '.');
			at += *at == '_' ? 2 : 1;
			part = at;
		} else if (hex > at && isxdigit((u8)hex[0]) && isxdigit((u8)hex[1])) {
			vec_push(&plain, strtol((char[]){ hex[0], hex[1], '\0' }, NULL, 16));
			at = hex + 2;
		} else {
			vec_push(&plain, *at++);
		}
	}
	return strchr(buffer_text(&plain), '.') ? TAKE(plain.items) : NULL;
}

static const struct mangling {
	const char *prefix;
	const char *next; /* the characters that may follow the prefix; NULL for any */
	char *(*demangle)(const char *symbol); /* NULL if it cannot; the caller frees the result */
} manglings[] = {
	{ "_Z", NULL, demangle_itanium },
	{ "_R", NULL, demangle_rust },
	{ "_D", DIGITS "m", demangle_d }, /* "_Dmain" is the one without a module */
	{ OCAML_PREFIX, CAPITALS, demangle_ocaml },
};

static const struct mangling *mangling_of(const char *symbol)
{
	for (size_t i = 0; i < ARRAY_SIZE(manglings); i++) {
		const struct mangling *mangling = &manglings[i];

		if (starts_with(symbol, mangling->prefix) &&
		    (!mangling->next || strspn(symbol + strlen(mangling->prefix), mangling->next)))
			return mangling;
	}
	return NULL;
}

bool is_mangled(const char *symbol)
{
	return mangling_of(symbol);
}

static bool demangling = true;

void demangling_set(bool on)
{
	demangling = on;
}

bool demangling_is_on(void)
{
	return demangling;
}

const char *demangle(struct arena *arena, const char *symbol)
{
	const char *version = *symbol ? strchr(symbol + 1, '@') : NULL;
	AUTO_FREE char *bare = version ? xstrndup(symbol, version - symbol) : NULL;
	const struct mangling *mangling = mangling_of(symbol);
	AUTO_FREE char *plain = NULL;

	if (bare)
		symbol = bare;
	if (demangling && mangling && strlen(symbol) <= LONGEST_MANGLED)
		plain = mangling->demangle(symbol);
	return text_intern_safe(arena, plain ?: symbol);
}
