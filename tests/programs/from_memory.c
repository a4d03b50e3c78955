/* from_memory PROGRAM [ARGUMENT...]: runs a copy of the program from a memfd. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int copy = memfd_create("program", MFD_CLOEXEC);

	if (argc > 1 && sendfile(copy, open(argv[1], O_RDONLY | O_CLOEXEC), NULL, 1 << 30) > 0)
		fexecve(copy, argv + 1, environ);
	return 1;
}
