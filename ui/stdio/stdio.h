/* Plain-text outputs that need no options of their own. Each of the others has its own header. */
#pragma once

#include "util/format/source.h"
#include "util/query/diff.h"

/* `diff`. Leaves out rows that changed by less than `least_percent` of the old total. */
void stdio_diff(const struct diff *diff, double least_percent, FILE *out);
/* `report --header`: where, when and how a recording was made. */
void stdio_header(const struct header *header, FILE *out);
/* Appends a record's type and contents. `sample` is the parsed sample, or the record's trailer. */
void stdio_add_record(const struct header *header, const struct record *record,
		      const struct sample *sample, struct buffer *out);
/* `report --stats`: how many records there are of each type. `-D` first lists each record. */
MUST_USE struct error *stdio_dump(struct source *source, bool each_record, FILE *out);
