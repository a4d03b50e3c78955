/*
 * The bundle's `mprof`: a static program that starts the real one with the bundle's own dynamic
 * linker and libraries. The library path is an argument of the linker, so no child inherits it.
 */
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
	STATUS_CANNOT_RUN = 127
};

static char *path_in(const char *directory, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", directory, name) < 0)
		err(STATUS_CANNOT_RUN, "cannot start");
	return path;
}

int main(int argc, char **argv)
{
	/* Unlike /proc/self/exe, this needs nothing to be mounted. */
	char *self = realpath((const char *)getauxval(AT_EXECFN), NULL);

	if (!self)
		err(STATUS_CANNOT_RUN, "cannot find the directory of the bundle");

	const char *bundle = dirname(self);
	/* A process is named after the file that it executes, so the linker is called mprof. */
	const char *linker = path_in(bundle, "lib/linker/mprof");
	const char *first[] = { linker,    "--library-path", "$ORIGIN",
				"--argv0", argv[0],          path_in(bundle, "lib/mprof") };
	char **arguments = malloc(sizeof(first) + argc * sizeof(*argv));

	if (arguments) {
		memcpy(mempcpy(arguments, first, sizeof(first)), argv + 1, argc * sizeof(*argv));
		execv(linker, arguments);
	}
	warn("cannot run %s", linker);
	fputs("  Keep the bundle's directory whole; to put mprof on PATH, use a symbolic link.\n",
	      stderr);
	return STATUS_CANNOT_RUN;
}
