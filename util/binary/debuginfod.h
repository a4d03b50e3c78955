/* Downloads from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "util/base/build_id.h"
#include "util/base/error.h"

bool debuginfod_is_configured(void);
/* ", or set DEBUGINFOD_URLS", to end a sentence of advice with; "" if it is set. */
NEVER_NULL const char *debuginfod_advice(void);
/* Fetches the `debug` file or the executable, and gives the path of the local copy. */
MUST_USE struct error *debuginfod_fetch(const struct build_id *id, const char *name, bool debug,
					char **path);
