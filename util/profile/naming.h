/* Gives each location its frames: once, and with the binaries in parallel. */
#pragma once

#include "util/profile/profile.h"

void name_new_locations(struct profile *profile);
