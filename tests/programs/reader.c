/* Makes system calls with values that a kernel probe can be checked against. */
#include <fcntl.h>
#include <unistd.h>

int main(void)
{
	static char bytes[4321];
	int fd = open("/dev/zero", O_RDONLY | O_NONBLOCK);

	/* A sleep never reaches schedule() if its time runs out on the way, so this one is long. */
	return read(fd, bytes, sizeof(bytes)) != sizeof(bytes) || usleep(500000);
}
