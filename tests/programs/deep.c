/*
 * deep FRAMES BYTES MODE [MILLISECONDS]: works at the bottom of FRAMES calls of descend(), each of
 * which keeps BYTES on the stack. MODE has any of these letters: u  leave those bytes untouched t
 * do it in a thread too, under in_thread() f  do it in a forked child w  wait at the bottom,
 * instead of working
 */
#include <alloca.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static int frames, bytes, milliseconds;
static const char *mode;

FRAME static void bottom(void)
{
	if (strchr(mode, 'w'))
		usleep(milliseconds * 1000);
	else
		BURN(milliseconds);
}

FRAME static void descend(int left)
{
	char *kept = alloca(bytes);

	for (int at = 0; at + 16 <= bytes && !strchr(mode, 'u'); at += 16)
		memcpy(kept + at, "SECRET!!", sizeof("SECRET!!"));
	if (left > 1)
		descend(left - 1);
	else
		bottom();
	__asm__ volatile("" : : "r"(kept) : "memory");
}

FRAME static void *in_thread(void *unused)
{
	descend(frames);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	frames = atoi(argv[1]);
	bytes = atoi(argv[2]);
	mode = argv[3];
	milliseconds = argc > 4 ? atoi(argv[4]) : 200;
	if (strchr(mode, 'f') && fork())
		return wait(NULL) < 0;
	descend(frames);
	if (strchr(mode, 't') && !pthread_create(&thread, NULL, in_thread, NULL))
		pthread_join(thread, NULL);
	return 0;
}
