/* Puts the outcome of the search for a binary's files into words, and says what to do about it. */
#pragma once

#include "util/binary/locate.h"

/* Why a file was rejected, as a clause such as "it has no build id". It may be in `arena`. */
NEVER_NULL const char *attempt_reason(const struct attempt *attempt, struct arena *arena);
/* How to get the right file. A whole sentence. */
NEVER_NULL const char *search_remedy(struct binary *binary);
/* Adds the id wanted, each file found, and the remedy, as hints. */
NEVER_NULL struct error *search_explain(struct binary *binary, struct error *err);
/* Warns with an explained error. Files that only their inode tells apart share one warning. */
void search_warn(const struct binary *binary, struct error *err);
/* What to do about a binary whose code was found, but not its names. A whole sentence. */
NEVER_NULL const char *search_advice_for_stripped(struct binary *binary);

/* For the table of kinds. */
const char *remedy_for_file(struct binary *binary);
const char *remedy_for_kernel(struct binary *binary);
const char *remedy_for_module(struct binary *binary);
const char *remedy_for_perf_map(struct binary *binary);
const char *remedy_for_jitdump(struct binary *binary);
