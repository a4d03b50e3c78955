/* loader LIBRARY...: loads, runs and unloads each in turn, so that they share an address. */
#include <dlfcn.h>

#include "burn.h"

FRAME int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);

		if (!library)
			return 1;
		((void (*)(void))dlsym(library, "entry"))();
		dlclose(library);
	}
	return 0;
}
