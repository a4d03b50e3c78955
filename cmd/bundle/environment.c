/*
 * Linked into the bundle's mprof only. It points curses and the C library at the bundle's terminal
 * descriptions and locale. Both are told through the environment alone, so each child of mprof gets
 * the user's values back.
 */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

#include "util/base/vec.h"

struct saved_variable {
	const char *name;
	const char *value; /* NULL if it was not set */
};

static VEC(struct saved_variable) originals;

static void override(const char *name, const char *value)
{
	const char *original = getenv(name);

	vec_push(&originals, (struct saved_variable){ name, original ? xstrdup(original) : NULL });
	setenv(name, value, true);
}

static void restore_originals(void)
{
	vec_foreach(original, &originals) {
		if (original->value)
			setenv(original->name, original->value, true);
		else
			unsetenv(original->name);
	}
}

/* Goes by the locale's name, as the locale itself may be absent, or made for another C library. */
static bool user_wants_utf8(void)
{
	static const char *const by_precedence[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(by_precedence); i++) {
		const char *locale = getenv(by_precedence[i]);

		if (locale && *locale)
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
}

__attribute__((constructor)) static void use_bundled_data(void)
{
	char lib[PATH_MAX];

	if (dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_ORIGIN, lib))
		return;

	AUTO_FREE char *terminals = xasprintf("%s:%s/terminfo", getenv("TERMINFO_DIRS") ?: "", lib);
	AUTO_FREE char *locales = xasprintf("%s/locale", lib);

	override("TERMINFO_DIRS", terminals);
	override("LOCPATH", locales);
	override("LC_ALL", user_wants_utf8() ? "C.UTF-8" : "C");
	pthread_atfork(NULL, NULL, restore_originals);
}
