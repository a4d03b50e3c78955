/* The options of every command that can annotate. */
#pragma once

#include "cmd/command.h"

/* struct annotate_options; the caller frees `source_dirs`. */
extern const struct argp annotated_argp;
