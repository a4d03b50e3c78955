/* digest MILLISECONDS ALGORITHM: keeps one of the kernel's hash modules busy. */
#include <err.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../programs/burn.h"

int main(int argc, char **argv)
{
	static char bytes[1 << 16];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);

	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", argv[argc - 1]);
	if (algorithm < 0 || bind(algorithm, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", address.salg_name);

	int hash = accept(algorithm, NULL, NULL);

	for (long end = cpu_milliseconds() + argument_or(argc, argv, 0); cpu_milliseconds() < end;)
		if (write(hash, bytes, sizeof(bytes)) < 0)
			err(1, "write");
	return 0;
}
