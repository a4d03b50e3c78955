/*
 * Gives each location its frames: function names, inlined calls and source lines. Each location is
 * named once, and binaries are read in parallel. To preload a binary is to open its symbols in
 * another thread, while samples are still being read.
 */
#pragma once

#include "util/profile/profile.h"

/* Preloads the binaries sampled since the last call. For a profile that is settled only once. */
void preload_new_binaries(struct profile *profile);
/* Stops preloading if the record changes the header, which the search for binaries depends on. */
void preload_check_record(struct profile *profile, const struct record *record);
void name_new_locations(struct profile *profile);
