/* `report -D` and `--stats`: the records of a recording, in file order, and their counts. */
#pragma once

#include "util/format/source.h"

MUST_USE struct error *stdio_dump(struct source *source, bool each_record, FILE *out);
