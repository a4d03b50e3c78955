/* `report --header`: where, when and how a recording was made. */
#pragma once

#include "util/format/header.h"

void stdio_header(const struct header *header, FILE *out);
