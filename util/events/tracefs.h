/* The kernel's tracepoints. */
#pragma once

#include "util/base/arena.h"
#include "util/format/header.h"

/* Where tracefs is. If it is not mounted, root gets a private mount that no one else sees. */
MUST_USE struct error *tracefs_root(const char **path);
/* Appends "system:event" for each tracepoint that matches the two shell patterns. */
MUST_USE struct error *tracefs_match(const char *system, const char *event, struct arena *arena,
				     name_vec *names);
MUST_USE struct error *tracefs_id(const char *name, u64 *id);
/* Where one of its fields is in a sample's raw data; 0 if that is not known. */
u16 tracefs_field_offset(const char *name, const char *field);
/* Adds the tracing data that describes the header's tracepoints, if it has any. */
MUST_USE struct error *tracefs_describe(struct header *header);
