/* Reads perf.data in its file, pipe and directory forms, compressed or not. */
#pragma once

#include "util/format/source.h"

/*
 * "-" is stdin. Records come in file order; those that only carry the header or compressed
 * data come too, after the reader has taken in what they hold.
 */
MUST_USE struct error *reader_open(const char *path, struct source **out);
/* Whether the reader has turned this record into something else, so a copy must leave it out. */
bool reader_absorbs(u32 type);
