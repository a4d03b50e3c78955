/* What the fuzz targets share. Each reads and writes only under $MPROF_FUZZ_SCRATCH. */
#pragma once

#include <stdio.h>

#include "util/binary/binary.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* An empty root and cache. */
extern struct search_options fuzz_search;
extern FILE *fuzz_sink;

/* A file with these contents, until the next call. */
const char *fuzz_file(const u8 *data, size_t size);
