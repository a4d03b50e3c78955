/*
 * Merges records into time order. A recorder empties each CPU's ring in turn, and ends such a round
 * with a FINISHED_ROUND record. The next round may still bring older records, but the one after
 * cannot. So each round releases the records that are no later than any of the round before.
 */
#include "util/format/sample.h"
#include "util/pipeline/stages.h"

/* A stream that never marks a round is released in halves once this much is waiting. */
#define MAX_HELD_BYTES (1ULL << 30)

struct held {
	u64 time;
	const u8 *bytes;
	struct chunk *chunk;
};

struct order {
	struct source source;
	struct source *input;
	VEC(struct held) queue;
	size_t delivered, released; /* positions in the queue */
	u64 held_bytes;
	u64 latest, safe;   /* the highest time seen, and the same as of the previous round */
	struct chunk *lent; /* holds the record that was delivered last */
	bool round_due, ended;
};

static void release_upto(struct order *order, u64 time)
{
	vec_sort_by_key(&order->queue, time);
	order->released = vec_count_upto(&order->queue, time, time);
}

static void forget_delivered(struct order *order)
{
	order->queue.len -= order->delivered;
	memmove(order->queue.items, order->queue.items + order->delivered,
		order->queue.len * sizeof(struct held));
	order->delivered = order->released = 0;
}

static void hold(struct order *order, const struct record *record, u64 time)
{
	vec_push(&order->queue, (struct held){ time, record->bytes, record->chunk });
	order->latest = MAX(order->latest, time);
	if (!record->chunk)
		return;
	record->chunk->references++;
	order->held_bytes += record->size + sizeof(struct held);
	if (order->held_bytes > MAX_HELD_BYTES) {
		vec_sort_by_key(&order->queue, time);
		order->released = order->queue.len / 2;
	}
}

/* Reads one record. True if it has no time, and so is to be passed on at once. */
static bool read_input(struct order *order, struct record *record)
{
	if (!order->input->next(order->input, record)) {
		order->ended = true;
		release_upto(order, UINT64_MAX);
		return false;
	}
	if (record->type == RECORD_FINISHED_ROUND) {
		release_upto(order, order->safe);
		order->safe = order->latest;
		order->round_due = true;
		return false;
	}

	u64 time = record_time(order->source.header, record);

	/* Tools mark the records that they make up with either of these. */
	if (time == 0 || time == UINT64_MAX)
		return true;
	hold(order, record, time);
	return false;
}

static struct record deliver(struct order *order)
{
	const struct held *held = &order->queue.items[order->delivered++];
	struct record record = record_at(held->bytes, held->chunk);

	if (order->delivered + 1 < order->released)
		prefetch(held[2].bytes, 512);
	order->lent = held->chunk;
	if (held->chunk)
		order->held_bytes -= record.size + sizeof(*held);
	/* A mapped file can change under us; its records were checked when they were read. */
	if (UNLIKELY(record.size < sizeof(struct perf_event_header)))
		return finished_round();
	return record;
}

static bool order_next(struct source *source, struct record *record)
{
	struct order *order = CONTAINER_OF(source, struct order, source);

	chunk_release(TAKE(order->lent));
	while (order->delivered == order->released) {
		if (order->delivered)
			forget_delivered(order);
		if (order->round_due) {
			order->round_due = false;
			*record = finished_round();
			return true;
		}
		if (order->ended) {
			source->error = error_first(source->error, TAKE(order->input->error));
			return false;
		}
		if (read_input(order, record))
			return true;
	}
	*record = deliver(order);
	return true;
}

static void order_close(struct source *source)
{
	struct order *order = CONTAINER_OF(source, struct order, source);

	chunk_release(order->lent);
	for (size_t i = order->delivered; i < order->queue.len; i++)
		chunk_release(order->queue.items[i].chunk);
	vec_free(&order->queue);
	source_free(order->input);
	free(order);
}

struct source *order_by_time(struct source *unordered)
{
	struct order *order = NEW(
		struct order, .input = unordered,
		.source = { order_next, order_close, unordered->name, unordered->header, NULL });

	return &order->source;
}
