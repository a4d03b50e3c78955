#include "tests/unit/unit.h"

#include "util/pipeline/wait_examples.h"

enum {
	MICROSECOND = 1000,
	WAITS = 200000,
	STACK_COST = 30 * MICROSECOND /* of the kernel's sample, or of a read */
};

/* A thread that waits in two places, whose addresses are 1 and 2. Address 0 is for no stack. */
struct simulation {
	u64 lengths[2];
	u64 first_in_ten; /* how many of its waits are in the first place */
	bool reads;
	u64 truth[3], found[3];
};

static void take_estimates(struct simulation *simulation, struct wait_queue *queue)
{
	for (struct item item; wait_queue_take(queue, &item);)
		simulation->found[item.sample.ip] += item.sample.period;
}

static bool gets_stack(const struct simulation *simulation, u64 length)
{
	if (simulation->reads)
		return STACK_COST + random_below(2 * NSEC_PER_MSEC) < length;
	return !random_below(20);
}

static void simulate(struct simulation *simulation)
{
	struct header *header = header_new();
	struct wait_queue queue = { header };
	struct wait_examples examples = { 0 };
	u64 now = 1;

	header->live.switches = header_add_event(header, &(struct perf_event_attr){ 0 }, "waits");
	header_add_id(header, header->live.switches, 1);
	for (int i = 0; i < WAITS; i++) {
		size_t place = random_below(10) < simulation->first_in_ten ? 1 : 2;
		u64 length = simulation->lengths[place - 1] * MICROSECOND;
		struct wait wait = { .began = now, .ended = now + length };

		if (gets_stack(simulation, length)) {
			wait.stack = (struct kept_stack){ true, .ip = place };
			wait.was_read = simulation->reads;
			wait.reading_time = STACK_COST;
			wait.ended += simulation->reads ? 0 : STACK_COST;
			wait_examples_add(&examples, &wait, &queue);
		} else {
			simulation->truth[place] += length;
			wait_examples_charge(&examples, &wait, &queue);
		}
		now = wait.ended;
		take_estimates(simulation, &queue);
	}
	wait_examples_settle(&examples, now, &queue);
	take_estimates(simulation, &queue);
	wait_queue_free(&queue);
	header_free(header);
}

/* No time is lost, and the second place gets its own to within a tenth. */
static void assert_is_fair(struct simulation simulation)
{
	simulate(&simulation);

	const u64 *truth = simulation.truth, *found = simulation.found;

	assert_int_equal(found[0] + found[1] + found[2], truth[1] + truth[2]);
	assert_in_range(found[2], truth[2] * 9 / 10, truth[2] * 11 / 10);
}

TEST(the_cost_of_a_sample_does_not_favour_short_waits)
{
	assert_is_fair((struct simulation){ { 20, 150 }, 8 });
}

TEST(the_cost_of_a_sample_does_not_move_a_wait_to_another_class)
{
	assert_is_fair((struct simulation){ { 40, 245 }, 8 });
}

TEST(reads_do_not_favour_long_waits)
{
	assert_is_fair((struct simulation){ { 50, 200 }, 8, .reads = true });
}

TEST(waits_too_short_to_read_are_not_charged_to_long_ones)
{
	assert_is_fair((struct simulation){ { 25, 1000 }, 9, .reads = true });
}
