#include "util/pipeline/order.h"

#include "util/format/sample.h"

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
	u64 latest, safe; /* the highest time seen, and the same as of the previous round */
	struct chunk *lent;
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
		release_upto(order, 0);
		order->released = order->queue.len / 2;
	}
}

static bool order_next(struct source *source, struct record *record)
{
	static const struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };
	struct order *order = CONTAINER_OF(source, struct order, source);

	chunk_release(TAKE(order->lent));
	while (order->delivered == order->released) {
		if (order->delivered)
			forget_delivered(order);
		if (EXCHANGE(order->round_due, false)) {
			*record = record_at(&round, NULL);
			return true;
		}
		if (order->ended) {
			source->error = error_first(source->error, TAKE(order->input->error));
			return false;
		}
		if (!order->input->next(order->input, record)) {
			order->ended = true;
			release_upto(order, ~0ULL);
		} else if (record->type == RECORD_FINISHED_ROUND) {
			/* A later round may still bring records older than this round's. */
			release_upto(order, EXCHANGE(order->safe, order->latest));
			order->round_due = true;
		} else {
			u64 time = record_time(source->header, record);

			if (!time || time == ~0ULL)
				return true;
			hold(order, record, time);
		}
	}
	const struct held *held = &order->queue.items[order->delivered++];

	if (order->delivered + 1 < order->released)
		prefetch(held[2].bytes, 512);
	*record = record_at(held->bytes, held->chunk);
	/* A mapped file can change under us; its records were checked when they were read. */
	if (UNLIKELY(record->size < sizeof(round)))
		*record = record_at(&round, NULL);
	order->lent = held->chunk;
	order->held_bytes -= held->chunk ? record->size + sizeof(*held) : 0;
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
