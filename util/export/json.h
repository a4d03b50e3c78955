/* `report --json` and `diff --json`, and the pieces that other commands' JSON shares. */
#pragma once

#include <jansson.h>

#include "util/query/diff.h"
#include "util/query/table.h"
#include "util/query/waits.h"

/* Takes over `value`, and prints it as one line. */
void json_print(json_t *value, FILE *out);
/* An object with a member for each of the graph's sort keys. */
NEVER_NULL json_t *json_row_keys(const struct graph *graph, const struct row *row);

void json_write_report(struct graph *graph, const metric_vec *metrics,
		       const struct table_options *options, FILE *out);
void json_write_waits(const struct wait_table *table, FILE *out);
void json_write_diff(const struct diff *diff, double least_percent, FILE *out);
