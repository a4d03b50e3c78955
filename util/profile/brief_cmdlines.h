/*
 * A compiler's command line is several screens wide, and differs from the next in a word or two.
 * Its brief form has the program's base name, and only the words that most of its other runs lack:
 *
 *	cc1 .. util/parse.c ..
 */
#pragma once

#include "util/pipeline/processes.h"

/* Fills in the `brief` of each program that has a command line. */
void brief_cmdlines(struct processes *processes);
