/*
 * Turns a sample's call chain into a stack of the profile. This is the hot loop of every report. To
 * intern a thing is to find its index in the profile, adding it if it is new. The interner holds
 * the maps and caches that make that quick.
 */
#pragma once

#include "util/profile/profile.h"

NEVER_NULL struct interner *interner_new(void);
void interner_free(struct interner *interner);

/* Rebuilds the interner from the profile's tables, after their indexes have changed. */
void intern_anew(struct profile *profile);

u32 intern_stack(struct profile *profile, const struct item *item);
/* The stack [unsampled] of the item's thread. */
u32 intern_unsampled(struct profile *profile, const struct item *item);
u32 intern_task(struct profile *profile, const struct thread *thread);
