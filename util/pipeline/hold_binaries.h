/* For live records: opens each binary as soon as it is reported, before it can be deleted. */
#pragma once

#include "util/machine/machine.h"

/*
 * Takes over `live`, whose records must be writable: a mapping that came without a build id
 * gains the one in its file. Goes before ordering, which holds records back.
 */
NEVER_NULL struct source *hold_binaries(struct source *live, struct machines *machines);
