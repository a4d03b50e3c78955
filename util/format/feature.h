/* The bodies of perf.data's features, and the attr and build-id structures that they share. */
#pragma once

#include "util/base/cursor.h"
#include "util/base/text.h"
#include "util/format/header.h"

/* The largest that perf 6.1 accepts. */
enum {
	WRITTEN_ATTR_SIZE = 128
};

struct perf_event_attr attr_read(struct cursor *in, size_t size);
void attr_write(struct buffer *out, const struct perf_event_attr *attr);

const char *feature_read_string(struct cursor *in);
void feature_write_string(struct buffer *out, const char *text);

struct cursor feature_body(const struct header *header, enum feature feature);
/* A feature that is one string; "" if absent. */
const char *feature_text(const struct header *header, enum feature feature);
/* The wall-clock time of an event's time stamp; 0 if the recording does not relate the two. */
u64 feature_wall_time(const struct header *header, u64 time);
/* When it was recorded, as "2027-01-08 13:05:59 +0100"; empty if that is not known. */
struct short_text feature_date(const struct header *header);

/* Takes in a body from a recording. */
MUST_USE struct error *feature_load(struct header *header, u64 feature, struct cursor body);
/* Brings the bodies for events and build ids up to date. */
void features_store(struct header *header);

/* One entry, as a table holds it (type 0) or as a record. */
MUST_USE struct error *build_id_entry_load(struct header *header, struct cursor *in);
void build_id_entry_write(struct buffer *out, u32 type, const struct build_id_entry *entry);
