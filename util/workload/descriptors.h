/* Each thread takes a descriptor for each event and CPU, so mprof can run short of them. */
#pragma once

#include "util/base/core.h"

/* Raises the limit as far as it goes. */
void descriptors_allow_many(void);
/* For a forked child: undoes that. */
void descriptors_restore_limit(void);
/* Whether that many leave a quarter of the limit for everything else. */
bool descriptors_leave_room(u64 count);
