/* The features that say where, when and how a recording was made. */
#pragma once

#include "util/events/events.h"
#include "util/format/header.h"

/* `events` are the header's, in the same order. */
void describe_recording(struct header *header, const struct event_list *events,
			char *const *command_line);
