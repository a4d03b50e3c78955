/*
 * distinct FUNCTIONS DEPTH SECONDS: descends through functions chosen at random, as a parser seems
 * to, so that no two samples have the same stack. There are at most 32 functions.
 */
#include "burn.h"

#define EIGHT(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 0) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3)

static void (*const rules[32])(int depth);
static unsigned long nr_rules, state = 1;
static volatile long sink;

#define DEFINE(n)                                                         \
	static FRAME void rule_##n(int depth)                             \
	{                                                                 \
		state = state * 6364136223846793005 + 1;                  \
		if (depth)                                                \
			rules[(state >> 32) * nr_rules >> 32](depth - 1); \
		else                                                      \
			for (int i = 0; i < 2000; i++)                    \
				sink++;                                   \
	}
#define NAME(n) rule_##n,

ALL(DEFINE)
static void (*const rules[32])(int depth) = { ALL(NAME) };

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	int depth = atoi(argv[2]);
	clock_t end = atof(argv[3]) * CLOCKS_PER_SEC;

	nr_rules = atoi(argv[1]);
	while (clock() < end)
		for (int i = 0; i < 100; i++)
			rule_00(depth);
	return 0;
}
