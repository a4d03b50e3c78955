/* Finds the commonest word in made-up text, by sorting. The demo profiles it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	WORDS = 400000,
	WORD_SIZE = 8,
	ROUNDS = 8
};

static unsigned next_random(unsigned *state)
{
	*state = *state * 1664525 + 1013904223;
	return *state >> 16;
}

__attribute__((noinline)) static void make_words(char (*words)[WORD_SIZE], unsigned seed)
{
	for (int i = 0; i < WORDS; i++) {
		unsigned length = 3 + next_random(&seed) % 4;

		memset(words[i], 0, WORD_SIZE);
		for (unsigned letter = 0; letter < length; letter++)
			words[i][letter] = "etaoinshr"[next_random(&seed) % 9];
	}
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

__attribute__((noinline)) static const char *commonest(char (*words)[WORD_SIZE])
{
	int best = 0, best_run = 0;

	qsort(words, WORDS, WORD_SIZE, compare_words);
	for (int start = 0, end = 0; start < WORDS; start = end) {
		while (end < WORDS && !strcmp(words[start], words[end]))
			end++;
		if (end - start > best_run) {
			best = start;
			best_run = end - start;
		}
	}
	return words[best];
}

int main(void)
{
	static char words[WORDS][WORD_SIZE];

	for (unsigned round = 1; round <= ROUNDS; round++) {
		make_words(words, round);
		printf("%s%c", commonest(words), round < ROUNDS ? ' ' : '\n');
	}
	return 0;
}
