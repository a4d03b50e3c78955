#include "util/pipeline/wait_examples.h"

#include <math.h>

/* Charges are gathered into samples of about the weight of those on a CPU. */
#define ESTIMATE_PERIOD NSEC_PER_MSEC
/* How much time may await an example, before it is given up as having no stack. */
#define MOST_UNEXPLAINED (100 * NSEC_PER_MSEC)
/* A program changes what it does, so examples expire: sooner if there are newer ones. */
#define EXAMPLE_LIFE NSEC_PER_SEC
#define SUPERSEDED_LIFE (50 * NSEC_PER_MSEC)

/* The most that the kernel's samples are believed to add to a wait. */
#define MOST_SAMPLING_COST (NSEC_PER_MSEC / 10)

enum {
	MOST_EXAMPLES = 32, /* in a class */
	/* The waits that a mean goes back over. Far more are missed than sampled. */
	RECENT_SAMPLED = 256,
	RECENT_MISSED = 4096,
	MOST_CORRECTION = 4 /* as a factor of an example's weight */
};

struct example {
	struct wait wait;
	double time_weight, count_weight; /* relative to the others in its class */
	u64 charged_time;
	double charged_count;
};

static u64 length_of(const struct wait *wait)
{
	return wait->ended - wait->began;
}

/* A long wait would tell only of chance, so its length is capped. */
static void add_to_mean(struct recent_mean *mean, u32 most, const struct wait *wait)
{
	mean->count = MIN(mean->count + 1, most);
	mean->value += ((double)MIN(length_of(wait), BIT(FIRST_CLASS_BITS + 1)) - mean->value) /
		       mean->count;
}

/* Chance alone decides which waits the kernel samples, so any difference is what that costs. */
static u64 sampling_cost(const struct wait_examples *all)
{
	double cost = all->sampled_length.value - all->missed_length.value;

	if (MIN(all->sampled_length.count, all->missed_length.count) < MOST_EXAMPLES)
		return 0;
	return MIN((u64)fmax(cost, 0), MOST_SAMPLING_COST);
}

static u64 less_cost(u64 length, u64 cost)
{
	return length - MIN(cost, length * (MOST_CORRECTION - 1) / MOST_CORRECTION);
}

static struct example_class *class_of(struct wait_examples *all, const struct wait *wait,
				      u64 length)
{
	u64 multiples = length >> FIRST_CLASS_BITS;
	size_t index = multiples ? 64 - __builtin_clzll(multiples) : 0;

	if (index && !all->sampled_length.count)
		index = MAX(index, SECOND_CLASS_BITS_FOR_READS - FIRST_CLASS_BITS);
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

	struct example example = { *wait };
	u64 length = length_of(wait);

	if (wait->was_read) {
		example.count_weight =
			BIT(FIRST_CLASS_BITS) / (double)less_cost(length, wait->reading_time);
	} else {
		add_to_mean(&all->sampled_length, RECENT_SAMPLED, wait);
		length = less_cost(length, sampling_cost(all));
		example.count_weight = 1;
	}
	example.time_weight = example.count_weight * (double)length;
	add_to(class_of(all, wait, length), MOST_EXAMPLES, example, queue);
	wait->stack = wait->waker = (struct kept_stack){ 0 };
}

void wait_examples_add_cpu_sample(struct wait_examples *all, const struct sample *sample,
				  struct wait_queue *queue)
{
	struct wait wait = { sample->pid,         sample->tid,
			     sample->cpu,         .ended = sample->time,
			     .is_runnable = true, .facts.is_near_cpu_sample = true };

	kept_stack_set(&wait.stack, sample);
	add_to(&all->on_cpu, 1, (struct example){ wait, 1, 1 }, queue);
}

/* Shares the wait's count among all the examples, and draws the one that is to have its time. */
static struct example *draw(struct example_class *class, const struct wait *wait)
{
	struct example *drawn = NULL;
	double times = 0, counts = 0;

	vec_foreach(example, &class->examples) {
		times += example->time_weight;
		counts += example->count_weight;
	}

	double left = times * ldexp((double)hash_u64(wait->ended), -64);

	vec_foreach(example, &class->examples) {
		example->charged_count += example->count_weight / counts;
		if (left >= 0)
			drawn = example;
		left -= example->time_weight;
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

	struct example_class *class = class_of(all, wait, length_of(wait));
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

	add_to_mean(&all->missed_length, RECENT_MISSED, wait);
	if (!class->examples.len)
		vec_push(&class->examples,
			 (struct example){ { wait->pid, wait->tid, wait->cpu, wait->began,
					     wait->ended, .is_runnable = wait->is_runnable },
					   1,
					   1 });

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
