/* Counts signals, and answers each line on stdin with the counts. Exits with 7 at its end. */
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t counts[NSIG];

static void count(int number)
{
	counts[number]++;
}

int main(void)
{
	const int numbers[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
				SIGUSR2, SIGALRM, SIGCONT, SIGRTMIN };
	char line[16];

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaction(numbers[i],
			  &(struct sigaction){ .sa_handler = count, .sa_flags = SA_RESTART }, NULL);
	while (fgets(line, sizeof(line), stdin)) {
		for (int number = 1; number < NSIG; number++)
			if (counts[number])
				printf("%d=%d ", number, counts[number]);
		puts("");
		fflush(stdout);
	}
	return 7;
}
