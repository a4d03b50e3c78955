#include "util/pipeline/wait_examples.h"

#include <math.h>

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
	double charged_count;
};

static u64 length_of(const struct wait *wait)
{
	return wait->ended - wait->began;
}

static struct example_class *class_of(struct wait_examples *all, const struct wait *wait)
{
	u64 least = all->has_kernel_samples ? 0 : BIT(FIRST_CLASS_BITS_FOR_READS) - 1;
	u64 multiples = MAX(length_of(wait), least) >> FIRST_CLASS_BITS;
	size_t index = multiples ? 64 - __builtin_clzll(multiples) : 0;

	assert(index < LENGTH_CLASSES);
	return wait->is_runnable ? &all->runnable[index] : &all->blocked[index];
}

/* The time is split between blocked and runnable as the example's own was. */
static void queue_charges(struct example *example, u64 now, struct wait_queue *queue)
{
	struct wait *wait = &example->wait;
	u64 time = EXCHANGE(example->charged_time, 0), runnable = 0;

	if (!time)
		return;
	if (wait->is_runnable)
		runnable = time;
	else if (wait->woken)
		runnable = time * (wait->ended - wait->woken) / length_of(wait);
	wait->facts.count = (u32)fmax(round(example->charged_count), 1);
	example->charged_count -= wait->facts.count;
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
	all->has_kernel_samples |= !wait->was_read;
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

/* Relative to the others in its class. */
static double time_weight(const struct example *example)
{
	return example->wait.was_read ? (double)BIT(FIRST_CLASS_BITS)
				      : (double)length_of(&example->wait);
}

static double count_weight(const struct example *example)
{
	return time_weight(example) / (double)length_of(&example->wait);
}

/* Shares the wait's count among all the examples, and draws the one that is to have its time. */
static struct example *draw(struct example_class *class, const struct wait *wait)
{
	struct example *drawn = NULL;
	double times = 0, counts = 0;

	vec_foreach(example, &class->examples) {
		times += time_weight(example);
		counts += count_weight(example);
	}

	double left = times * ldexp((double)hash_u64(wait->ended), -64);

	vec_foreach(example, &class->examples) {
		example->charged_count += count_weight(example) / counts;
		if (left >= 0)
			drawn = example;
		left -= time_weight(example);
	}
	assert(drawn);
	return drawn;
}

static bool has_examples(const struct example_class *class)
{
	return class->examples.len && class->examples.items[0].wait.stack.is_known;
}

static struct example_class *class_to_charge(struct wait_examples *all, const struct wait *wait,
					     struct wait_queue *queue)
{
	if (length_of(wait) >= LONG_WAIT)
		return &all->on_cpu;

	struct example_class *class = class_of(all, wait);
	struct example_class *end =
		(wait->is_runnable ? all->runnable : all->blocked) + LENGTH_CLASSES;

	/* A wait at the top of its class may have had all its examples pushed into the next. */
	for (struct example_class *near = class; near < end && near <= class + 1; near++) {
		expire(near, MOST_EXAMPLES, EXAMPLE_LIFE, wait->ended, queue);
		if (has_examples(near))
			return near;
	}
	return wait->is_runnable ? &all->on_cpu : class;
}

void wait_examples_charge(struct wait_examples *all, const struct wait *wait,
			  struct wait_queue *queue)
{
	struct example_class *class = class_to_charge(all, wait, queue);

	if (!class->examples.len)
		vec_push(&class->examples,
			 (struct example){ { wait->pid, wait->tid, wait->cpu, wait->began,
					     wait->ended, .is_runnable = wait->is_runnable } });

	struct example *example = draw(class, wait);

	example->charged_time += length_of(wait);
	example->wait.facts.was_refused = wait->facts.was_refused && !wait->is_runnable;
	if (example->charged_time >= (has_examples(class) ? ESTIMATE_PERIOD : MOST_UNEXPLAINED))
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
