/* Gives each location its frames: once, and with the binaries in parallel. */
#pragma once

#include "util/profile/profile.h"

/* Starts early on the binaries that have been sampled. Only if they are named once, at the end. */
void preload_new_binaries(struct profile *profile);
/* Stops that if the record changes the header, since the search for binaries depends on it. */
void preload_check_record(struct profile *profile, const struct record *record);
void name_new_locations(struct profile *profile);
