#include "util/pipeline/wait_queue.h"

void kept_stack_set(struct kept_stack *stack, const struct sample *sample)
{
	u64_vec chain = stack->chain;

	chain.len = 0;
	for (size_t i = 0; i < sample->chain.len; i++)
		vec_push(&chain, sample->chain.entries[i]);
	*stack = (struct kept_stack){ true,        sample->pid,     sample->tid,
				      sample->cpu, sample->cpumode, sample->ip,
				      chain };
}

void wait_free(struct wait *wait)
{
	vec_free(&wait->stack.chain);
	vec_free(&wait->waker.chain);
}

static void add(struct wait_queue *queue, struct sample sample, const struct kept_stack *stack)
{
	sample.id = sample.event->ids.items[0];
	sample.cpumode = PERF_RECORD_MISC_USER;
	if (stack->is_known) {
		u64 *chain = xcalloc(stack->chain.len + 1, sizeof(*chain));

		for (size_t i = 0; i < stack->chain.len; i++)
			chain[i] = stack->chain.items[i];
		sample.chain = (struct chain){ chain, stack->chain.len };
		sample.cpumode = stack->cpumode;
		sample.ip = stack->ip;
	}
	vec_push(&queue->samples, sample);
}

static void add_part(struct wait_queue *queue, struct event *event, const struct wait *wait,
		     struct wait_facts facts, u64 now, u64 length)
{
	facts.has_no_stack = !wait->stack.is_known;
	facts.was_refused &= facts.has_no_stack;
	add(queue,
	    (struct sample){ event, .time = now, .period = length,
			     .address = wait_facts_pack(facts), .pid = wait->pid, .tid = wait->tid,
			     .cpu = wait->cpu },
	    &wait->stack);
}

void wait_queue_add_blocked(struct wait_queue *queue, const struct wait *wait, u64 now, u64 length)
{
	const struct kept_stack *waker = &wait->waker;
	struct waker_facts facts = { wait->tid, wait->woken_by_interrupt };

	if (!length)
		return;
	if (waker->is_known)
		add(queue,
		    (struct sample){ queue->header->live.wakings, .time = now, .period = 1,
				     .address = waker_facts_pack(facts), .pid = waker->pid,
				     .tid = waker->tid, .cpu = waker->cpu },
		    waker);
	add_part(queue, queue->header->live.switches, wait, wait->facts, now, length);
}

void wait_queue_add_runnable(struct wait_queue *queue, const struct wait *wait, u64 now, u64 length)
{
	struct wait_facts facts = wait->facts;

	facts.after_wakeup = !wait->is_runnable;
	facts.open_at_start = false; /* only its blocked part can have been */
	if (length)
		add_part(queue, queue->header->live.runqueue, wait, facts, now, length);
}

static void empty(struct wait_queue *queue)
{
	vec_foreach(sample, &queue->samples)
		free((void *)sample->chain.entries);
	queue->samples.len = queue->taken = 0;
}

bool wait_queue_take(struct wait_queue *queue, struct item *item)
{
	if (queue->taken == queue->samples.len) {
		empty(queue);
		return false;
	}
	*item = (struct item){ .sample = queue->samples.items[queue->taken++] };
	queue->record.len = 0;
	sample_write(&queue->record, &item->sample);
	item->record = record_at(queue->record.items, NULL);
	return true;
}

void wait_queue_free(struct wait_queue *queue)
{
	empty(queue);
	vec_free(&queue->samples);
	vec_free(&queue->record);
}
