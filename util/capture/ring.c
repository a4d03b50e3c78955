#include "util/capture/ring.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/base/text.h"
#include "util/bpf/payload.h"
#include "util/events/refusal.h"

/* From here up the kernel may have shortened the dump to fit the record. */
enum {
	LARGEST_REGULAR_RECORD = UINT16_MAX - 16
};
/* Enough for a path of a thousand bytes, and the LOST record that may have to go before it. */
enum {
	ROOM_FOR_A_MAPPING = 1280
};

/*
 * The ring belongs to a dummy event on mprof itself, not to one of the target's: it then outlives
 * any thread, and its size is known before the size of the stack copy must be chosen.
 */
static struct error *ring_open(ring_vec *rings, const struct rings_options *options)
{
	int cpu = options->cpus->items[rings->len];
	size_t size = options->size;
	struct event_spec owner = { dummy_attr(), "a ring buffer" };

	owner.attr.use_clockid = owner.attr.watermark = 1;
	owner.attr.clockid = CLOCK_MONOTONIC;
	owner.attr.wakeup_watermark = size >= 4 << 20 ? size / 2 : size / 4;
	if (options->only_wakes)
		owner.attr.wakeup_watermark = 1;

	AUTO_CLOSE int fd = perf_event_open(&owner.attr, 0, cpu, -1, 0);

	if (fd < 0)
		return refusal_explain(&owner, options->for_machine ? -1 : 0, errno);

	/* The kernel overwrites a read-only ring, which therefore never fills. */
	int protection = options->only_wakes ? PROT_READ : PROT_READ | PROT_WRITE;
	u8 *pages = mmap(NULL, getpagesize() + size, protection, MAP_SHARED, fd, 0);

	if (pages == MAP_FAILED)
		return error_hint(error_errno("cannot lock %s of memory for each CPU's ring",
					      text_size(size).text),
				  "Use a smaller -m, raise 'ulimit -l', or stop other recordings.");
	vec_push(rings,
		 (struct ring){ TAKE_FD(fd), cpu, (void *)pages, pages + getpagesize(), size });
	return NULL;
}

struct error *rings_open(ring_vec *rings, struct rings_options options)
{
	enum {
		SMALLEST = 64 << 10
	};

	while (rings->len < options.cpus->len) {
		struct error *err = ring_open(rings, &options);

		if (!err)
			continue;
		if (!options.may_shrink || options.size <= SMALLEST ||
		    (err->code != EPERM && err->code != ENOMEM))
			return err;
		error_free(err);
		rings_close(rings);
		options.size /= 2;
	}
	return NULL;
}

void rings_close(ring_vec *rings)
{
	vec_foreach(ring, rings) {
		munmap(ring->control, getpagesize() + ring->size);
		close(ring->fd);
	}
	vec_free(rings);
}

/* Records are whole words, so a word never wraps. */
static const u64 *word_at(const struct ring *ring, u64 position)
{
	return (const u64 *)(ring->data + (position & (ring->size - 1)));
}

static void copy_out(const struct ring *ring, u64 position, size_t size, u8 *to)
{
	size_t at = position & (ring->size - 1), first = MIN(size, ring->size - at);

	memcpy(to, ring->data + at, first);
	memcpy(to + first, ring->data, size - first);
}

/* The BPF helper's records are samples too, whose raw data starts with a kind of payload. */
static bool is_payload(const struct ring *ring, u64 position)
{
	struct record record = record_at(word_at(ring, position), NULL);

	if (!ring->payload_offset || record.type != PERF_RECORD_SAMPLE)
		return false;

	u64 word = *word_at(ring, position + ring->payload_offset);
	u32 raw_size = word, kind = word >> 32;

	return kind >= PAYLOAD_STACK_PAGE && kind < PAYLOAD_KINDS_END &&
	       ring->payload_offset + sizeof(raw_size) + raw_size == record.size;
}

static void copy_payloads(const struct ring *ring, u64 from, u64 until, struct chunk *chunk)
{
	for (u64 at = from, size; at < until; at += size) {
		size = record_at(word_at(ring, at), NULL).size;

		struct perf_event_header header = { RECORD_PAYLOAD, 0,
						    sizeof(header) + size - ring->payload_offset };
		u8 *to = chunk->bytes + chunk->size;

		memcpy(to, &header, sizeof(header));
		copy_out(ring, at + ring->payload_offset, size - ring->payload_offset,
			 to + sizeof(header));
		chunk->size += header.size;
	}
}

/* How a record is to be copied. */
struct copy_plan {
	u16 size, kept;
	u16 dump_at; /* where its size is, if the dump is to be trimmed; else 0 */
	u64 valid;
};

static struct copy_plan plan_copy(const struct ring *ring, u64 position, u32 dump_size)
{
	struct record record = record_at(word_at(ring, position), NULL);
	struct copy_plan plan = { record.size, record.size };

	if (record.type != PERF_RECORD_SAMPLE || !dump_size || is_payload(ring, position) ||
	    record.size >= LARGEST_REGULAR_RECORD)
		return plan;

	/* A sample ends in its dump: a size, that many bytes, and how many of them are valid. */
	size_t whole_dump = dump_size + 2 * sizeof(u64);

	if (record.size <= whole_dump ||
	    *word_at(ring, position + record.size - whole_dump) != dump_size)
		return plan;
	plan.dump_at = record.size - whole_dump;
	plan.valid = MIN(*word_at(ring, position + record.size - sizeof(u64)), dump_size);
	plan.kept = plan.dump_at + sizeof(u64);
	/* A dump of no bytes has no second size. */
	if (plan.valid)
		plan.kept += ALIGN_UP(plan.valid, sizeof(u64)) + sizeof(u64);
	return plan;
}

static void copy_record(const struct ring *ring, u64 position, struct copy_plan plan, u8 *to)
{
	u64 reserved = ALIGN_UP(plan.valid, sizeof(u64));

	copy_out(ring, position, plan.kept, to);
	if (!plan.dump_at)
		return;
	memcpy(to + offsetof(struct perf_event_header, size), &plan.kept, sizeof(plan.kept));
	memcpy(to + plan.kept - sizeof(u64), &plan.valid, sizeof(u64));
	memcpy(to + plan.dump_at, &reserved, sizeof(u64));
}

/*
 * Moves the records before `head` to the chunk, and gives their room back to the kernel.
 *
 * The helper writes its payloads just before the kernel writes their sample. Had that been lost, a
 * LOST record would come next. So payloads belong to the record after them if it is a sample, and
 * else to none. Those with nothing after them yet stay in the ring.
 */
static void ring_drain(struct ring *ring, u64 head, u32 dump_size, struct drained *drained)
{
	struct chunk *chunk = drained->chunk;
	u64 tail = ring->control->data_tail, too_full = tail + ring->size - ROOM_FOR_A_MAPPING;
	struct copy_plan plan;

	ring->filled_by = NULL;
	for (u64 at = tail; at < head; at += plan.size) {
		u8 *copy = chunk->bytes + chunk->size;

		plan = plan_copy(ring, at, dump_size);
		if (is_payload(ring, at))
			continue;
		copy_record(ring, at, plan, copy);
		drained->has_mappings |= record_at(copy, NULL).type == PERF_RECORD_MMAP2;
		if (tail <= too_full && at + plan.size > too_full)
			ring->filled_by = copy;
		chunk->size += plan.kept;
		if (record_at(copy, NULL).type == PERF_RECORD_SAMPLE)
			copy_payloads(ring, tail, at, chunk);
		tail = at + plan.size;
	}
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_SEQ_CST);
	/* The head is read again, as the ring may have filled while it was being copied. */
	drained->overflowed |=
		__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) > too_full;
}

struct drained rings_drain(const ring_vec *rings, u32 dump_size)
{
	struct record round = finished_round();
	struct drained drained = { .time = clock_now(CLOCK_MONOTONIC) };
	AUTO_FREE u64 *heads = xcalloc(rings->len, sizeof(*heads));
	size_t needed = round.size;
	struct copy_plan plan;

	for (size_t i = 0; i < rings->len; i++) {
		const struct ring *ring = &rings->items[i];

		heads[i] = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		for (u64 at = ring->control->data_tail; at < heads[i]; at += plan.size) {
			plan = plan_copy(ring, at, dump_size);
			needed += plan.kept;
		}
	}

	struct chunk *chunk = drained.chunk = chunk_new(needed);

	for (size_t i = 0; i < rings->len; i++)
		ring_drain(&rings->items[i], heads[i], dump_size, &drained);
	memcpy(chunk->bytes + chunk->size, round.bytes, round.size);
	chunk->size += round.size;
	return drained;
}

void rings_reuse_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
	mallopt(M_TOP_PAD, 32 << 20);
}
