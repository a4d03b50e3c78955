/* Survives the crash of a library that trusts its input. Whatever it had allocated is lost. */
#pragma once

#include "util/base/core.h"

/* False if the work read a wild pointer or divided by zero. It must hold no lock of ours. */
bool guard_call(void (*work)(void *context), void *context);
