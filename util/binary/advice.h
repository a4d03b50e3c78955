/* Puts the outcome of the search for a binary's files into words, and says what to do about it. */
#pragma once

#include "util/binary/locate.h"

/* Why a file was rejected, as a clause such as "it has no build id". It may be in `arena`. */
NEVER_NULL const char *attempt_reason(const struct attempt *attempt, struct arena *arena);
/* How to get the right file. A whole sentence. */
NEVER_NULL const char *search_remedy(struct binary *binary);
