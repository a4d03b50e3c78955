/* For programs that stand in for a JIT runtime. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* Makes a frame record, and calls its argument. */
#ifdef __x86_64__
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

static inline FILE *open_map(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	return fopen(path, "w");
}
