/* The options of every command that can annotate. */
#pragma once

#include "cmd/command.h"

/* struct excerpt_options; the caller frees `source_dirs`. */
extern const struct argp excerpt_argp;
