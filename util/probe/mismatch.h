/* The message for when no debug file belongs to the kernel that is running. */
#pragma once

#include "util/base/error.h"
#include "util/binary/binary.h"

/* Says which other builds were found, how they differ, and where to get the right one. */
MUST_USE NEVER_NULL struct error *mismatch_explain(struct binary *binary, const char *module);
