#include "util/pipeline/python_stack.h"

#include "util/binary/cpython.h"
#include "util/bpf/helper.h"
#include "util/bpf/payload.h"
#include "util/symbols/jit.h"
#include "util/unwind/unwind.h"

/* How much of a thread's list of frames is known. */
enum extent {
	EXTENT_NONE,
	EXTENT_INNERMOST,
	EXTENT_WHOLE
};

static void add_frame(struct python_stacks *stacks, const struct python_step *step, u64 time)
{
	struct python_codes *codes = &stacks->codes;
	const struct python_code *code = python_codes_find(codes, step->value);

	if (!code) {
		/* Has the walker describe it again. */
		helper_map_delete(codes->machines->header->live.helper, "described", &step->value);
		vec_push(&stacks->frames, python_codes_unknown(codes, time));
	} else if (!code->is_shim) {
		vec_push(&stacks->frames, python_code_address(code, step->instruction));
	}
}

static void end_run(struct python_stacks *stacks, u64 stack_address)
{
	if (stacks->frames.len > (stacks->runs.len ? vec_last(&stacks->runs).end : 0))
		vec_push(&stacks->runs, (struct python_run){ stacks->frames.len, stack_address });
}

static enum extent read_steps(struct python_stacks *stacks, const struct item *item)
{
	struct payloads rest = payloads_of(&item->record);
	u32 expected = 0;

	stacks->frames.len = stacks->runs.len = 0;
	for (struct cursor body; payloads_next(&rest, PAYLOAD_PYTHON, &body);) {
		u32 first = cursor_u32(&body), count = cursor_u32(&body);
		const struct python_step *steps = cursor_take_array(&body, count, sizeof(*steps));

		if (!steps || first != expected)
			break;
		expected += count;
		for (const struct python_step *step = steps; step < steps + count; step++) {
			if (step->kind == PYTHON_FRAME)
				add_frame(stacks, step, item->sample.time);
			else
				end_run(stacks, step->value);
			if (step->kind == PYTHON_ROOT || step->kind == PYTHON_CUT)
				return step->kind == PYTHON_ROOT ? EXTENT_WHOLE : EXTENT_INNERMOST;
		}
	}
	return EXTENT_NONE;
}

/* The mapping of an entry in the user's part of a chain; NULL for any other. */
static const struct mapping *mapping_at(const struct item *item, size_t index, u64 *offset)
{
	const unaligned_u64 *entries = item->sample.chain.entries;
	u64 address = entries[index] - (index && !chain_is_marker(entries[index - 1]));
	const struct mapping *mapping = process_find(item->thread->process, address);

	*offset = mapping ? mapping_offset(mapping, address) : 0;
	return mapping;
}

static void find_evaluators(struct python_stacks *stacks, const struct item *item)
{
	stacks->evaluators.len = 0;
	for (size_t i = 0; i < item->sample.chain.len; i++) {
		u64 offset;
		const struct mapping *mapping = mapping_at(item, i, &offset);
		const struct cpython *cpython = mapping ? cpython_of(mapping->binary) : NULL;

		if (cpython && cpython_is_evaluator(cpython, offset))
			vec_push(&stacks->evaluators, i);
	}
}

/* Each run follows the native frame that holds its address. Returns how many found one. */
static size_t place_by_address(struct python_stacks *stacks, const u64_vec *stack_pointers)
{
	const u64 *pointers = stack_pointers->items;
	size_t placed = 0, frame = 0;

	for (size_t caller = 0; caller < stack_pointers->len; caller++) {
		if (!pointers[caller])
			continue;
		while (placed < stacks->runs.len && pointers[frame] &&
		       stacks->runs.items[placed].stack_address >= pointers[frame] &&
		       stacks->runs.items[placed].stack_address < pointers[caller])
			stacks->runs.items[placed++].after = frame;
		frame = caller;
	}
	return placed;
}

/*
 * Likewise, pairing runs with evaluators in order. The innermost evaluator has no run while it
 * starts or ends, so they are paired from the root, unless that was not reached or more are
 * left over: those are from before a greenlet began.
 */
static size_t place_by_order(struct python_stacks *stacks, bool from_root)
{
	const u32_vec *evaluators = &stacks->evaluators;
	ssize_t next = from_root ? (ssize_t)evaluators->len - (ssize_t)stacks->runs.len : 0;
	size_t placed = 0;

	for (; placed < stacks->runs.len && (size_t)MAX(next, 0) < evaluators->len; next++)
		stacks->runs.items[placed++].after = evaluators->items[MAX(next, 0)];
	return placed;
}

/* `last` is the outermost native frame. False if the runs do not fit the native stack. */
static bool place_runs(struct python_stacks *stacks, const struct item *item,
		       const u64_vec *stack_pointers, size_t last, bool is_cut)
{
	size_t placed;

	if (stacks->runs.items[0].stack_address && last < stack_pointers->len) {
		placed = place_by_address(stacks, stack_pointers);
	} else {
		find_evaluators(stacks, item);
		placed = place_by_order(stacks,
					!is_cut && stacks->evaluators.len <= stacks->runs.len + 1);
	}
	while (is_cut && placed < stacks->runs.len)
		stacks->runs.items[placed++].after = last;
	return placed == stacks->runs.len;
}

/* Under -X perf each function also has a trampoline, which would show it twice. */
static bool is_trampoline(const struct item *item, size_t index)
{
	u64 offset;
	const struct mapping *mapping = mapping_at(item, index, &offset);

	return index && mapping && binary_is_perf_map(mapping->binary) &&
	       !chain_is_marker(item->sample.chain.entries[index - 1]) &&
	       jit_is_from_python(mapping->binary);
}

/* Copies the native chain up to entry `last`, with the runs. */
static void interleave(struct python_stacks *stacks, const struct item *item, size_t last)
{
	size_t run = 0, frame = 0;

	stacks->chain.len = 0;
	for (size_t i = 0; i <= last; i++) {
		if (!item->thread->process->jit_map || !is_trampoline(item, i))
			vec_push(&stacks->chain, item->sample.chain.entries[i]);
		for (; run < stacks->runs.len && stacks->runs.items[run].after == i; run++)
			/* A reader takes one off, as from any return address. */
			while (frame < stacks->runs.items[run].end)
				vec_push(&stacks->chain, stacks->frames.items[frame++] + 1);
	}
}

/* One frame, outside the outermost evaluator, says that there were some, unless trampolines do. */
static void mark_as_unknown(struct python_stacks *stacks, const struct item *item)
{
	stacks->frames.len = stacks->runs.len = 0;
	find_evaluators(stacks, item);
	if (!stacks->evaluators.len)
		return;
	for (size_t i = 0; i < item->sample.chain.len; i++)
		if (is_trampoline(item, i))
			return;
	vec_push(&stacks->frames, python_codes_unknown(&stacks->codes, item->sample.time));
	vec_push(&stacks->runs, (struct python_run){ 1, .after = vec_last(&stacks->evaluators) });
}

static bool has_user_frames(struct chain chain)
{
	for (size_t i = 0; i + 1 < chain.len; i++)
		if (chain.entries[i] == (u64)PERF_CONTEXT_USER)
			return true;
	return false;
}

struct chain python_stacks_merge(struct python_stacks *stacks, const struct item *item,
				 const u64_vec *stack_pointers)
{
	const struct sample *sample = &item->sample;
	struct payloads rest = payloads_of(&item->record);

	/* The helper does not run for these. */
	if (sample->event->attr.type == PERF_TYPE_TRACEPOINT)
		return sample->chain;
	for (struct cursor body; payloads_next(&rest, PAYLOAD_PYTHON_CODE, &body);)
		python_codes_add(&stacks->codes, body, sample->time);

	enum extent extent = read_steps(stacks, item);

	if ((extent != EXTENT_NONE && !stacks->runs.len) || !has_user_frames(sample->chain))
		return sample->chain;

	bool ends_in_marker = sample_is_truncated(sample);
	bool is_cut = ends_in_marker || extent == EXTENT_INNERMOST;
	size_t last = sample->chain.len - 1 - ends_in_marker;

	if (extent == EXTENT_NONE || !place_runs(stacks, item, stack_pointers, last, is_cut))
		mark_as_unknown(stacks, item);
	if (!stacks->runs.len)
		return sample->chain;
	interleave(stacks, item, last);
	if (is_cut || stacks->chain.len > MAX_FRAMES) {
		stacks->chain.len = MIN(stacks->chain.len, MAX_FRAMES);
		vec_push(&stacks->chain, PERF_CONTEXT_USER);
	}
	return (struct chain){ stacks->chain.items, stacks->chain.len };
}

void python_stacks_free(struct python_stacks *stacks)
{
	python_codes_free(&stacks->codes);
	vec_free(&stacks->frames);
	vec_free(&stacks->runs);
	vec_free(&stacks->evaluators);
	vec_free(&stacks->chain);
}
