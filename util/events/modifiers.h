/* Parses the letters after an event's name, such as the u of "cycles:u". */
#pragma once

#include "util/events/events.h"

bool are_modifiers(const char *text);
/* Changes the event, but not its name. */
MUST_USE struct error *apply_modifiers(struct event_spec *spec, const char *modifiers);
