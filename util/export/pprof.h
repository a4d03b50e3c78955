/* The gzipped protocol buffer that pprof, Pyroscope and Parca read. */
#pragma once

#include "util/profile/metric.h"

/* Turns on what a profile must keep for this format. */
void pprof_request(struct profile_options *options);
void pprof_write(const struct profile *profile, const struct metric *metric, FILE *out);
