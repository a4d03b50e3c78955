#include "util/query/waits.h"

#include "util/base/text.h"

enum {
	MOST_RIVALS = 32
};

struct builder {
	struct wait_table *table;
	struct map rows, wakers; /* by a hash of their text: a place in the table or row, from 1 */
	struct map texts;        /* by stack */
	struct map threads;      /* a set, of rows and tasks */
};

static u64 combine(u64 hash, u64 more)
{
	return hash_u64(hash_u64(hash + 1) ^ more);
}

static bool ends_in_kernel(const struct profile *profile, u32 stack)
{
	const struct binary *binary = stack_location(profile, stack)->binary;

	return binary && binary_in_kernel(binary);
}

/* The call of a stack's last frame in user code. A kernel thread has none, and keeps them all. */
static u32 user_call(const struct graph *graph, u32 stack)
{
	const struct stack *stacks = graph->profile->stacks.items;
	u32 user = stack;

	if (stack_origin(graph->profile, stack)->is_interrupt)
		return 0;
	while (stacks[user].marks & MARK_USER_CODE && ends_in_kernel(graph->profile, user))
		user = stacks[user].parent;
	return graph->call_of_stack.items[user];
}

u32_vec wait_frames(const struct graph *graph, u32 stack, bool with_kernel)
{
	const struct call *calls = graph->calls.items;
	u32 call = with_kernel ? graph->call_of_stack.items[stack] : user_call(graph, stack);
	u32_vec frames = { 0 };

	for (; calls[call].frame; call = calls[call].parent)
		vec_push(&frames, calls[call].frame);
	return frames;
}

/* A hash of a stack's frames in user code. It is kept for each call on the way. */
static u64 path_of(const struct wait_table *table, u32 stack)
{
	const struct call *calls = table->graph->calls.items;
	u32 call = user_call(table->graph, stack);
	AUTO_VEC u32_vec unknown = { 0 };

	for (u32 at = call; calls[at].frame && !table->paths[at]; at = calls[at].parent)
		vec_push(&unknown, at);
	while (unknown.len) {
		u32 at = unknown.items[--unknown.len];

		table->paths[at] =
			combine(table->paths[calls[at].parent], call_label(table->graph, at));
	}
	return table->paths[call];
}

static bool is_timer(const struct profile *profile, u32 stack)
{
	static const char *const expiries[] = { "hrtimer_wakeup", "__hrtimer_run_queues",
						"call_timer_fn" };

	for (; profile->stacks.items[stack].parent; stack = profile->stacks.items[stack].parent) {
		u32 frame = location_outer_frame(stack_location(profile, stack));

		for (size_t i = 0; i < ARRAY_SIZE(expiries); i++)
			if (!strcmp(profile_function(profile, frame)->name, expiries[i]))
				return true;
	}
	return false;
}

static const char *waker_name(const struct graph *graph, u32 stack)
{
	const struct origin *origin = stack_origin(graph->profile, stack);

	if (origin->is_interrupt)
		return is_timer(graph->profile, stack) ? "[timer]" : "[interrupt]";
	return sort_keys_mask(&graph->keys) & BIT(BY_POOL) ? origin->pool : origin->comm;
}

/* A hash of what a stack reads as. Stacks recur, so it is kept. */
static u64 text_of(struct builder *builder, u32 stack, bool is_waker)
{
	struct map_entry *text = map_entry(&builder->texts, pair_key(is_waker, stack));

	if (!text->value) {
		const char *name = is_waker ? waker_name(builder->table->graph, stack) : "";

		text->value = hash_text(name, path_of(builder->table, stack)) | 1; /* never 0 */
	}
	return text->value;
}

static struct waker_row *find_waker(struct builder *builder, struct wait_row *row, u32 stack)
{
	const struct wait_table *table = builder->table;
	u64 key = combine(text_of(builder, stack, true), row - table->rows.items);
	struct map_entry *place = map_entry(&builder->wakers, key);

	if (!place->value) {
		vec_push(&row->wakers, (struct waker_row){ waker_name(table->graph, stack) });
		place->value = row->wakers.len;
	}
	return &row->wakers.items[place->value - 1];
}

static struct wait_row *find_row(struct builder *builder, u32 stack)
{
	struct wait_table *table = builder->table;
	u32 place = map_number(&builder->rows, text_of(builder, stack, false));

	vec_extend_to(&table->rows, place);
	return &table->rows.items[place - 1];
}

/* `period` is the wait's part inside the slice. */
static void add_wait(struct builder *builder, const struct logged_wait *wait, u64 period,
		     struct slice slice)
{
	struct wait_table *table = builder->table;
	struct wait_row *row = find_row(builder, wait->sample.stack);
	u64 end = MIN(wait->sample.time, slice.until);
	u64 length = MIN(wait->earlier + period / wait->count, end - slice.from);
	/* A later piece of a wait is no new wait, unless the earlier ones were left out. */
	u32 count = wait->earlier && row->count ? 0 : wait->count;

	table->total += period;
	table->count += count;
	table->has_estimates |= wait->is_estimate;
	row->total += period;
	row->count += count;
	row->is_estimate |= wait->is_estimate;
	row->threads +=
		set_add(&builder->threads, pair_key(row - table->rows.items, wait->sample.task));
	if (length >= row->longest.period)
		row->longest =
			(struct timed_sample){ end, length, wait->sample.stack, wait->sample.task };
	if (!wait->waker.stack)
		return;

	struct waker_row *waker = find_waker(builder, row, wait->waker.stack);

	table->has_wakers = true;
	waker->total += period;
	if (length >= waker->longest) {
		waker->longest = length;
		waker->example = wait->waker;
	}
}

static int compare_wakers(const void *left, const void *right)
{
	const struct waker_row *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(a->example.stack, b->example.stack);
}

struct wait_table wait_table_of(const struct graph *graph, struct slice slice)
{
	const struct profile *profile = graph->profile;
	struct wait_table table = { graph, .paths = xcalloc(graph->calls.len, sizeof(u64)) };
	struct builder builder = { &table };
	struct weight weight;

	vec_foreach(wait, &profile->wait_log->waits) {
		const struct timed_sample *sample = &wait->sample;

		/* A live profile may have gained stacks since the graph was built. */
		if (MAX(wait->waker.stack, wait->waker.before) >= graph->call_of_stack.len)
			break;
		if (timeline_weigh(profile, &graph->weights, slice, sample, &weight))
			add_wait(&builder, wait, weight.period, slice);
	}
	wait_table_sort(&table, WAITS_BY_TOTAL);
	vec_foreach(row, &table.rows) {
		vec_sort(&row->wakers, compare_wakers);
		if (table.heaviest.len < MOST_RIVALS)
			vec_push(&table.heaviest, row->longest.stack);
	}
	map_free(&builder.rows);
	map_free(&builder.texts);
	map_free(&builder.wakers);
	map_free(&builder.threads);
	return table;
}

void wait_table_limit(struct wait_table *table, double least_percent)
{
	while (table->rows.len &&
	       percent(vec_last(&table->rows).total, table->total) < least_percent) {
		vec_free(&vec_last(&table->rows).wakers);
		table->rows.len--;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct wait_row *a = left, *b = right;
	const enum wait_order *order = context;
	int first = 0;

	if (*order == WAITS_BY_LONGEST)
		first = COMPARE(b->longest.period, a->longest.period);
	else if (*order == WAITS_BY_COUNT)
		first = COMPARE(b->count, a->count);
	if (first)
		return first;
	return COMPARE(b->total, a->total) ?: COMPARE(a->longest.stack, b->longest.stack);
}

void wait_table_sort(struct wait_table *table, enum wait_order order)
{
	vec_sort_with(&table->rows, compare_rows, &order);
}

void wait_table_free(struct wait_table *table)
{
	vec_foreach(row, &table->rows)
		vec_free(&row->wakers);
	vec_free(&table->rows);
	vec_free(&table->heaviest);
	free(TAKE(table->paths));
}

const struct wait_row *wait_table_find(const struct wait_table *table, u32 stack)
{
	if (!stack || stack >= table->graph->call_of_stack.len)
		return NULL;
	vec_foreach(row, &table->rows)
		if (path_of(table, row->longest.stack) == path_of(table, stack))
			return row;
	return NULL;
}
