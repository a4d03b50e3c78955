/*
 * Writes perf.data, in file or pipe form. mprof can read a file at any moment, and perf can after
 * every flush. Documentation/formats.md gives the order of the writes.
 */
#pragma once

#include "util/format/header.h"

struct writer_options {
	int fd; /* stays the caller's */
	const char *name;
	bool pipe_form;
	int zstd_level; /* 0 for none */
};

struct writer;

/* Takes over `header`, whose events and features are final; its build ids may grow. */
NEVER_NULL struct writer *writer_new(const struct writer_options *options, struct header *header);
void writer_free(struct writer *writer);
DEFINE_DROP(writer)

/* Append whole records here. */
struct buffer *writer_records(struct writer *writer);
void writer_add_build_id(struct writer *writer, const struct build_id_entry *entry);

/* After a failure, a file holds what the last successful flush left. */
MUST_USE struct error *writer_flush(struct writer *writer);
MUST_USE struct error *writer_finish(struct writer *writer, u64 first_time, u64 last_time);
/* For a file that has been finished, and that stays good if this fails. */
MUST_USE struct error *writer_add_names(struct writer *writer, const struct buffer *table);
u64 writer_size(const struct writer *writer);
