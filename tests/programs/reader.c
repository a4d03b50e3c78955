/* Makes system calls with values that a kernel probe can be checked against. */
#include <fcntl.h>
#include <unistd.h>

int main(void)
{
	static char bytes[4321];
	int fd = open("/dev/zero", O_RDONLY | O_NONBLOCK);

	return read(fd, bytes, sizeof(bytes)) != sizeof(bytes) || usleep(1000);
}
