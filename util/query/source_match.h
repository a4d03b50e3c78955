/* Finds which source files of two profiles are the same, wherever each program was built. */
#pragma once

#include "util/profile/profile.h"

/* Renames the files of both, so that two have the same name only if they are the same file. */
void source_match(struct profile *old, struct profile *new);
