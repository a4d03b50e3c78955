/* The events of --off-cpu: which of them this user may open, and what a recording calls them. */
#pragma once

#include "util/events/events.h"
#include "util/format/header.h"

/* Appends them to the user's own. */
void wait_events_choose(struct event_list *events);
/* Completes one's attr, once it is like that of the other events. */
void wait_events_configure(struct event_spec *spec, u32 largest_dump);
/* Adds one to the header, as what it is going to become. */
void wait_events_describe(struct header *header, const struct event_spec *spec);
