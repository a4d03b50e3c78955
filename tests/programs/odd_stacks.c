/* odd_stacks KIND: works on a stack that CFI alone does not describe. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "burn.h"

enum {
	MILLISECONDS = 150
};

static _Alignas(16) char other_stack[1 << 16];

FRAME static void grind(void)
{
	BURN(MILLISECONDS);
}

FRAME static int compare(const void *a, const void *b)
{
	for (volatile int turn = 0; turn < 1000; turn = turn + 1)
		;
	return *(const char *)a - *(const char *)b;
}

FRAME static void *sorter(void *unused)
{
	while (cpu_milliseconds() < MILLISECONDS)
		qsort(other_stack, 100, 1, compare);
	return NULL;
}

FRAME static void sorting(void)
{
	pthread_t thread;

	sorter(NULL);
	pthread_create(&thread, NULL, sorter, NULL);
	pthread_join(thread, NULL);
}

static int child(void *unused)
{
	return 0;
}

FRAME static void cloning(void)
{
	while (cpu_milliseconds() < MILLISECONDS)
		waitpid(clone(child, other_stack + sizeof(other_stack), SIGCHLD, NULL), NULL, 0);
}

static volatile sig_atomic_t handled;

FRAME static void on_signal(int number)
{
	grind();
	handled = 1;
}

#ifdef __x86_64__
#define FUNCTION(name, body) \
	".text\n.type " #name ", @function\n" #name ":\n" body "\n.size " #name ", . - " #name "\n"

/* With CFI, but no frame. */
void await(volatile sig_atomic_t *flag);
__asm__(FUNCTION(await, ".cfi_startproc\n 1: cmpl $0, (%rdi)\n je 1b\n ret\n .cfi_endproc"));

/* As Boost.Context does, this plants a return address that leads to the end of the process. */
void start_fiber(void *stack_top, void (*body)(void));
__asm__(FUNCTION(start_fiber, "mov %rdi, %rsp\n lea 1f(%rip), %rax\n push %rax\n jmp *%rsi\n"
			      ".fill 8, 1, 0x90\n 1: xor %edi, %edi\n call _exit@plt\n hlt"));

/* As Haskell does, this jumps to code that jumps back, and has a zero where a call would push. */
void jump_around(long turns);
__asm__(FUNCTION(jump_around, "push $0\n lea 1f(%rip), %rax\n jmp jumped_to\n 1: pop %rax\n ret"));
__asm__(FUNCTION(jumped_to, "1: dec %rdi\n jnz 1b\n jmp *%rax"));

FRAME static void waiter(void)
{
	timer_t timer;

	timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 10000000 }, NULL);
	await(&handled);
}

FRAME static void alternate(void)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	waiter();
}
#endif

FRAME int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "sorting"))
		sorting();
	if (!strcmp(argv[1], "cloning"))
		cloning();
#ifdef __x86_64__
	if (!strcmp(argv[1], "alternate"))
		alternate();
	if (!strcmp(argv[1], "fiber"))
		start_fiber(other_stack + sizeof(other_stack), grind);
	while (!strcmp(argv[1], "jumping") && cpu_milliseconds() < MILLISECONDS)
		jump_around(1000000);
#endif
	return 0;
}
