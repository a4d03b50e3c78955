/* The file that `record` writes, locked so that no other recorder takes its name. */
#pragma once

#include "util/base/file.h"

/* Opens it under a temporary name, or as a stream. Fails if another recorder is writing there. */
MUST_USE struct error *destination_open(struct output *output, const char *path);
/* Gives the file its name, and the previous recording that name with ".old". */
MUST_USE struct error *destination_take_name(struct output *output);
/* Brings `path` up to date, in case the file has been renamed. Fails if it has been deleted. */
MUST_USE struct error *destination_follow(struct output *output);
