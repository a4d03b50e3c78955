#include "util/pipeline/wait_examples.h"

/* Charges are gathered into samples of about the weight of those on a CPU. */
#define ESTIMATE_PERIOD NSEC_PER_MSEC
/* How much time may await an example, before it is given up as having no stack. */
#define MOST_UNEXPLAINED (100 * NSEC_PER_MSEC)
/* A program changes what it does, so examples expire: sooner if there are newer ones. */
#define EXAMPLE_LIFE NSEC_PER_SEC
#define SUPERSEDED_LIFE (50 * NSEC_PER_MSEC)

enum {
	MOST_EXAMPLES = 32 /* in a class */
};

struct example {
	struct wait wait;
	u64 charged_time;
	u32 charged_count;
};

static u64 length_of(const struct wait *wait)
{
	return wait->ended - wait->began;
}

static struct example_class *class_of(struct wait_examples *all, const struct wait *wait)
{
	u64 multiples = length_of(wait) >> FIRST_CLASS_BITS;
	size_t index = multiples ? 64 - __builtin_clzll(multiples) : 0;

	assert(index < LENGTH_CLASSES);
	return wait->is_runnable ? &all->runnable[index] : &all->blocked[index];
}

/* The time is split between blocked and runnable as the example's own was. */
static void queue_charges(struct example *example, u64 now, struct wait_queue *queue)
{
	struct wait *wait = &example->wait;
	u64 time = EXCHANGE(example->charged_time, 0), runnable = 0;

	if (wait->is_runnable)
		runnable = time;
	else if (wait->woken)
		runnable = time * (wait->ended - wait->woken) / length_of(wait);
	wait->facts.count = EXCHANGE(example->charged_count, 0);
	wait->facts.is_estimate = true;
	wait_queue_add_blocked(queue, wait, now, time - runnable);
	wait_queue_add_runnable(queue, wait, now, runnable);
}

/* Keeps at most `most` examples, and none that ended more than `life` ago. */
static void expire(struct example_class *class, size_t most, u64 life, u64 now,
		   struct wait_queue *queue)
{
	size_t expired = 0;

	vec_foreach(example, &class->examples) {
		if (class->examples.len - expired <= most && example->wait.ended + life >= now)
			break;
		queue_charges(example, now, queue);
		wait_free(&example->wait);
		expired++;
	}
	if (!expired)
		return;
	class->examples.len -= expired;
	memmove(class->examples.items, class->examples.items + expired,
		class->examples.len * sizeof(struct example));
}

/* The new example takes over any charges that were awaiting one. */
static void add_to(struct example_class *class, size_t most, struct example example,
		   struct wait_queue *queue)
{
	u64 now = example.wait.ended;
	struct example *first = class->examples.items;

	if (class->examples.len && !first->wait.stack.is_known &&
	    first->wait.ended + EXAMPLE_LIFE >= now) {
		example.charged_time = first->charged_time;
		example.charged_count = first->charged_count;
		class->examples.len = 0;
		queue_charges(&example, now, queue);
	}
	expire(class, most - 1, SUPERSEDED_LIFE, now, queue);
	vec_push(&class->examples, example);
}

void wait_examples_add(struct wait_examples *all, struct wait *wait, struct wait_queue *queue)
{
	if (length_of(wait) >= LONG_WAIT || wait->facts.open_at_start || wait->facts.open_at_end)
		return;
	add_to(class_of(all, wait), MOST_EXAMPLES, (struct example){ *wait }, queue);
	wait->stack = wait->waker = (struct kept_stack){ 0 };
}

void wait_examples_add_cpu_sample(struct wait_examples *all, const struct sample *sample,
				  struct wait_queue *queue)
{
	struct wait wait = { sample->pid,         sample->tid,
			     sample->cpu,         .ended = sample->time,
			     .is_runnable = true, .facts.is_near_cpu_sample = true };

	kept_stack_set(&wait.stack, sample);
	add_to(&all->on_cpu, 1, (struct example){ wait }, queue);
}

static u64 distance(const struct wait *a, const struct wait *b)
{
	return MAX(length_of(a), length_of(b)) - MIN(length_of(a), length_of(b));
}

static struct example *nearest_in(struct example_class *class, const struct wait *wait)
{
	if (!class->examples.len)
		vec_push(&class->examples,
			 (struct example){ { wait->pid, wait->tid, wait->cpu, .ended = wait->ended,
					     .is_runnable = wait->is_runnable } });

	struct example *examples = class->examples.items;
	size_t nearest = 0;

	assert(examples);
	for (size_t i = 1; i < class->examples.len; i++)
		if (distance(&examples[i].wait, wait) < distance(&examples[nearest].wait, wait))
			nearest = i;
	return &examples[nearest];
}

void wait_examples_charge(struct wait_examples *all, const struct wait *wait,
			  struct wait_queue *queue)
{
	struct example_class *class = length_of(wait) < LONG_WAIT ? class_of(all, wait) : NULL;

	if (class)
		expire(class, MOST_EXAMPLES, EXAMPLE_LIFE, wait->ended, queue);
	if (!class || (wait->is_runnable && !class->examples.len))
		class = &all->on_cpu;

	struct example *example = nearest_in(class, wait);
	bool has_stack = example->wait.stack.is_known;

	example->charged_time += length_of(wait);
	example->charged_count++;
	example->wait.facts.was_refused = wait->facts.was_refused && !wait->is_runnable;
	if (example->charged_time >= (has_stack ? ESTIMATE_PERIOD : MOST_UNEXPLAINED))
		queue_charges(example, wait->ended, queue);
}

static void settle_class(struct example_class *class, u64 now, struct wait_queue *queue)
{
	expire(class, 0, 0, now, queue);
	vec_free(&class->examples);
}

void wait_examples_settle(struct wait_examples *all, u64 now, struct wait_queue *queue)
{
	for (size_t i = 0; i < LENGTH_CLASSES; i++) {
		settle_class(&all->blocked[i], now, queue);
		settle_class(&all->runnable[i], now, queue);
	}
	settle_class(&all->on_cpu, now, queue);
}
