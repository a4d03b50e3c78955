/*
 * endless MODE COUNT ROUNDS: does in seconds what a service or a build does in an hour. After each
 * round of COUNT steps it prints what its parent, the profiler, holds: kilobytes of private memory,
 * mappings and descriptors. A step is, for each mode:
 *
 *   code       a new function in a perf map, in a code cache whose addresses are used again
 *   processes  a short process
 *   programs   a short process of a new program; all are deleted at the end
 *   runtimes   a short process with a perf map of its own
 *
 * The pid of each perf map is printed too, so that the caller can remove it. All goes to stderr.
 */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "burn.h"
#include "jit_code.h"

enum {
	SLOT_SIZE = 64,
	SLOTS = 1024
};

FRAME static void work(long turns)
{
	for (volatile long turn = 0; turn < turns; turn = turn + 1)
		continue;
}

FRAME static void even(void)
{
	work(10000);
}

FRAME static void odd(void)
{
	work(10000);
}

FRAME static void compile_and_run(long step)
{
	static FILE *map;
	static char *cache;

	if (!map) {
		map = open_map();
		fprintf(stderr, "map %d\n", getpid());
		cache = mmap(NULL, SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	}

	char *slot = cache + step % SLOTS * SLOT_SIZE;

	memcpy(slot, code, sizeof(code));
	__builtin___clear_cache(slot, slot + sizeof(code));
	fprintf(map, "%lx %zx %s_%0200ld\n", (unsigned long)slot, sizeof(code),
		step % 2 ? "odd" : "even", step);
	fflush(map);
	((void (*)(void (*)(void)))slot)(step % 2 ? odd : even);
}

FRAME static void run_child(const char *program, const char *job)
{
	pid_t child = fork();

	if (!child) {
		execl(program, program, job, NULL);
		_exit(1);
	}
	waitpid(child, NULL, 0);
}

/* A copy of this program with another build id. */
FRAME static void run_new_program(long step)
{
	static char bytes[1 << 20];
	static ssize_t size;
	const struct {
		Elf64_Nhdr header;
		char owner[4];
	} note = { { 4, 20, NT_GNU_BUILD_ID }, "GNU" };
	char path[64];

	if (!size)
		size = read(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), bytes, sizeof(bytes));
	memcpy((char *)memmem(bytes, size, &note, sizeof(note)) + sizeof(note), &step,
	       sizeof(step));
	snprintf(path, sizeof(path), "./program-%ld", step);

	int fd = open(path, O_WRONLY | O_CREAT, 0755);

	if (write(fd, bytes, size) != size)
		exit(1);
	close(fd);
	run_child(path, step % 16 ? "exit" : "work");
}

static void print_holdings(void)
{
	char command[256];

	snprintf(
		command, sizeof(command),
		"cd /proc/%d; echo holds $(awk '/RssAnon/ {print $2}' status) $(wc -l <maps) $(ls fd | wc -l) >&2",
		getppid());
	if (system(command))
		exit(1);
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];

	if (!strcmp(mode, "work"))
		work(3000000);
	for (long step = 0; step < 20 && !strcmp(mode, "compile"); step++)
		compile_and_run(step);
	for (long step = 1; argc > 3 && step <= atol(argv[2]) * atol(argv[3]); step++) {
		if (!strcmp(mode, "code"))
			compile_and_run(step);
		else if (!strcmp(mode, "programs"))
			run_new_program(step);
		else
			run_child(argv[0], strcmp(mode, "runtimes") ? "exit" : "compile");
		if (step % atol(argv[2]) == 0)
			print_holdings();
	}
	return !strcmp(mode, "programs") && system("rm program-*");
}
