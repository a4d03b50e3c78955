#include "util/profile/intern.h"

#include "util/profile/metric.h"

enum {
	RECENT_THREADS = 256,
	CACHED_ADDRESSES = 1 << 15,
	SHORT_RECORDING = 1 << 19 /* samples */
};

/* A thread's previous stack, whose outer frames its next one nearly always shares. */
struct recent_stack {
	struct origin origin;
	u64 user_version, kernel_version; /* of the mappings that it was resolved in */
	u32 base;                         /* the stack that its outermost frame hangs from */
	size_t user_frames;
	u64_vec addresses; /* from the leaf */
	u32_vec stacks;    /* from the root */
};

/* The location of an address, for as long as the mappings keep this version. */
struct cached_address {
	u64 address;
	u32 version, location;
};

struct interner {
	struct map children; /* by parent and location */
	/*
	 * Stacks, by a hash of a whole sample's chain and context. A walk down a large tree misses
	 * the cache at every fork. This misses once, which pays when most samples are repeats.
	 */
	struct map chains;
	u64 samples;
	struct map origins, tasks, unmapped;
	VEC(struct map) locations; /* for each binary, by offset */
	u64_vec addresses;         /* of the sample in hand */
	struct recent_stack recent[RECENT_THREADS];
	struct cached_address cache[CACHED_ADDRESSES];
};

struct interner *interner_new(void)
{
	return xcalloc(1, sizeof(struct interner));
}

void interner_free(struct interner *interner)
{
	if (!interner)
		return;
	for (size_t i = 0; i < RECENT_THREADS; i++) {
		vec_free(&interner->recent[i].addresses);
		vec_free(&interner->recent[i].stacks);
	}
	vec_foreach(map, &interner->locations)
		map_free(map);
	vec_free(&interner->locations);
	vec_free(&interner->addresses);
	map_free(&interner->children);
	map_free(&interner->chains);
	map_free(&interner->origins);
	map_free(&interner->tasks);
	map_free(&interner->unmapped);
	free(interner);
}

u32 intern_task(struct profile *profile, const struct thread *thread)
{
	struct map_entry *entry =
		map_entry(&profile->interner->tasks, pair_key(thread->process->pid, thread->tid));

	if (!entry->value) {
		entry->value = profile->tasks.len;
		vec_push(&profile->tasks, (struct task){ thread->process->pid, thread->tid });
	}
	profile->tasks.items[entry->value].comm = thread->comm;
	return entry->value;
}

/* Most stacks are made straight after their parent, and are found there. The map has the others. */
static inline u32 child_of(struct profile *profile, u32 parent, u32 location, u32 origin)
{
	const struct stack *next = &profile->stacks.items[parent + 1];
	u32 made = profile->stacks.len;

	if (parent + 1 < made) {
		if (next->parent == parent && next->location == location)
			return parent + 1;

		struct map_entry *entry =
			map_entry(&profile->interner->children, pair_key(parent, location));

		if (entry->value)
			return entry->value;
		entry->value = made;
	}
	vec_push(&profile->stacks, (struct stack){ parent, location, .origin = origin });
	return made;
}

/* Hangs a line of stacks from the newest one. `items` has their locations, and gets the stacks. */
static u32 add_descendants(struct profile *profile, u32 stack, u32 *items, size_t count, u32 origin)
{
	vec_reserve(&profile->stacks, count);

	struct stack *added = &profile->stacks.items[profile->stacks.len];

	for (size_t i = 0; i < count; i++) {
		added[i] = (struct stack){ stack, items[i], .origin = origin };
		items[i] = ++stack;
	}
	profile->stacks.len += count;
	return stack;
}

/* Whether two origins agree in all that comes before `root`. */
static bool same_origin(const struct origin *a, const struct origin *b)
{
	return !memcmp(a, b, offsetof(struct origin, root));
}

/* The origin's entry in the map, which has no value if it is new. A taken key leads to the next. */
static struct map_entry *origin_entry(struct profile *profile, const struct origin *origin)
{
	for (u64 key = hash_bytes(origin, offsetof(struct origin, root), 0);; key++) {
		struct map_entry *entry = map_entry(&profile->interner->origins, key);

		if (!entry->value || same_origin(origin, &profile->origins.items[entry->value]))
			return entry;
	}
}

static u32 root_of(struct profile *profile, const struct item *item, struct recent_stack *recent)
{
	const struct profile_options *options = &profile->options;
	struct origin origin = {
		.comm = item->thread->comm,
		.command = item->thread->process->command,
		.event = item->sample.event->index,
		.machine = item->machine->pid,
		.pid = options->by_pid ? item->sample.pid : 0,
		.tid = options->by_tid ? item->sample.tid : 0,
		.cpu = options->by_cpu ? item->sample.cpu : 0,
		.program = options->by_cmdline
				   ? processes_program(&profile->processes, item->sample.pid)
				   : 0,
	};

	if (same_origin(&origin, &recent->origin))
		return recent->origin.root;

	struct map_entry *entry = origin_entry(profile, &origin);

	if (!entry->value) {
		entry->value = profile->origins.len;
		origin.root = profile->stacks.len;
		origin.waits = event_is_wait(item->sample.event);
		origin.is_runnable = event_is_runqueue(item->sample.event);
		vec_push(&profile->stacks, (struct stack){ .origin = entry->value });
		vec_push(&profile->origins, origin);
	}
	recent->origin = profile->origins.items[entry->value];
	return recent->origin.root;
}

/* A caller is looked up one byte before its recorded address, which is not in the sample. */
static bool is_return_address(const struct sample *sample, u64 address)
{
	for (size_t i = 0; i < sample->chain.len; i++)
		if (sample->chain.entries[i] == address)
			return false;
	return address != sample->ip;
}

static struct map *locations_in(struct interner *interner, const struct binary *binary)
{
	if (!binary)
		return &interner->unmapped;
	vec_extend_to(&interner->locations, binary->index + 1);
	return &interner->locations.items[binary->index];
}

static u32 resolve(struct profile *profile, const struct item *item, u64 address, bool in_kernel)
{
	struct interner *interner = profile->interner;
	const struct mapping *mapping = item_find(item, address, in_kernel);

	if (!mapping && !profile->options.keep_addresses)
		return LOCATION_UNKNOWN;

	struct binary *binary = mapping ? mapping->binary : NULL;
	u64 offset = mapping ? mapping_offset(mapping, address) : address;
	struct map_entry *entry = map_entry(locations_in(interner, binary), offset);

	if (!entry->value) {
		bool is_return = is_return_address(&item->sample, address);

		entry->value = profile->locations.len;
		vec_push(&profile->locations,
			 (struct location){ binary, offset, address + is_return,
					    .is_return = is_return });
	}
	return entry->value;
}

static u32 location_of(struct profile *profile, const struct item *item, u64 address,
		       bool in_kernel, u32 version)
{
	struct cached_address *cached =
		&profile->interner->cache[hash_u64(address) % CACHED_ADDRESSES];

	if (cached->address != address || cached->version != version)
		*cached = (struct cached_address){ address, version,
						   resolve(profile, item, address, in_kernel) };
	return cached->location;
}

/* How many addresses, from the root, are those of the recent stack, and in the same context. */
static size_t shared_depth(const struct recent_stack *recent, const u64_vec *addresses,
			   size_t user_frames)
{
	const u64 *outermost = &vec_last(addresses), *previous = &vec_last(&recent->addresses);
	size_t most = user_frames == recent->user_frames
			      ? MIN(addresses->len, recent->addresses.len)
			      : MIN(user_frames, recent->user_frames);
	size_t depth = 0;

	while (depth < most && *(outermost - depth) == *(previous - depth))
		depth++;
	return depth;
}

/* What the stack of a sample depends on, besides its call chain. */
struct context {
	u64 user_version, kernel_version; /* of the mappings */
	u64 ip;
	u32 root;
	u16 cpumode, leaf_only;
};

/* Goes down the tree of stacks, adding what is missing. */
static u32 walk_down(struct profile *profile, const struct item *item, struct recent_stack *recent,
		     const struct context *context)
{
	struct interner *interner = profile->interner;
	const struct sample *sample = &item->sample;
	u32 stack = context->root, origin = profile->stacks.items[stack].origin;

	if (!context->leaf_only && sample_is_truncated(sample))
		stack = child_of(profile, stack, LOCATION_TRUNCATED, origin);

	size_t kernel_frames = sample_list_addresses(
		sample, context->leaf_only ? (struct chain){ 0 } : sample->chain,
		&interner->addresses);

	if (UNLIKELY(profile->options.max_stack)) {
		interner->addresses.len = MIN(interner->addresses.len, profile->options.max_stack);
		kernel_frames = MIN(kernel_frames, interner->addresses.len);
	}

	size_t len = interner->addresses.len, user_frames = len - kernel_frames, depth = 0;
	const u64 *outermost = &vec_last(&interner->addresses);
	u64 user_version = context->user_version, kernel_version = context->kernel_version;

	if (recent->base == stack && recent->user_version == user_version &&
	    recent->kernel_version == kernel_version)
		depth = shared_depth(recent, &interner->addresses, user_frames);
	recent->base = stack;
	recent->user_version = user_version;
	recent->kernel_version = kernel_version;
	recent->user_frames = user_frames;
	vec_reserve(&recent->stacks, len);
	u32 *stacks = recent->stacks.items;

	/* Two loops, so that the cache misses of the first can overlap. */
	for (size_t i = depth; i < len; i++)
		stacks[i] = location_of(profile, item, *(outermost - i), i >= user_frames,
					i >= user_frames ? kernel_version : user_version);
	if (depth)
		stack = stacks[depth - 1];
	for (; depth < len && stack + 1 < profile->stacks.len; depth++)
		stacks[depth] = stack = child_of(profile, stack, stacks[depth], origin);
	stack = add_descendants(profile, stack, stacks + depth, len - depth, origin);

	u64_vec spare = recent->addresses;

	recent->addresses = interner->addresses;
	interner->addresses = spare;
	if (recent->origin.is_runnable &&
	    metrics_want_wall_clock(profile->options.filter, !profile->options.events_apart))
		return child_of(profile, stack, LOCATION_RUNNABLE, origin);
	return stack;
}

u32 intern_stack(struct profile *profile, const struct item *item)
{
	struct interner *interner = profile->interner;
	const struct sample *sample = &item->sample;
	struct recent_stack *recent =
		&interner->recent[hash_u64(pair_key(sample->event->index, sample->tid)) %
				  RECENT_THREADS];
	struct context context = { .kernel_version = item->machine->version,
				   .ip = sample->ip,
				   .root = root_of(profile, item, recent),
				   .cpumode = sample->cpumode };

	/* A guest's processes are not tracked, so any version will do that is not its kernel's. */
	context.user_version = item->machine->pid == HOST_PID ? item->thread->process->version
							      : ~context.kernel_version;
	/* Where a wait's kernel frames fold, its Self goes to their caller. */
	context.leaf_only = profile->options.leaf_only &&
			    !(recent->origin.waits && profile->options.folding.wait_kernel);
	if (context.leaf_only || interner->samples++ < SHORT_RECORDING)
		return walk_down(profile, item, recent, &context);

	/* Each new mapping leaves entries behind that will never be found again. */
	if (interner->chains.len > 2 * profile->leaves.len)
		map_free(&interner->chains);

	struct map_entry *entry =
		map_entry(&interner->chains,
			  hash_bytes(sample->chain.entries, sample->chain.len * sizeof(u64),
				     hash_bytes(&context, sizeof(context), 0)));

	if (!entry->value)
		entry->value = walk_down(profile, item, recent, &context);
	return entry->value;
}

u32 intern_unsampled(struct profile *profile, const struct item *item)
{
	u32 root = root_of(profile, item, &(struct recent_stack){ 0 });

	return child_of(profile, root, LOCATION_UNSAMPLED, profile->stacks.items[root].origin);
}

void intern_anew(struct profile *profile)
{
	interner_free(profile->interner);
	struct interner *interner = profile->interner = interner_new();

	for (size_t i = 1; i < profile->origins.len; i++)
		origin_entry(profile, &profile->origins.items[i])->value = i;
	for (size_t i = 1; i < profile->tasks.len; i++) {
		const struct task *task = &profile->tasks.items[i];

		map_entry(&interner->tasks, pair_key(task->pid, task->tid))->value = i;
	}
	for (size_t i = FIRST_LOCATION; i < profile->locations.len; i++) {
		const struct location *location = &profile->locations.items[i];

		map_entry(locations_in(interner, location->binary), location->offset)->value = i;
	}
	for (size_t i = 1; i < profile->stacks.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		if (stack->parent && stack->parent != i - 1)
			map_entry(&interner->children, pair_key(stack->parent, stack->location))
				->value = i;
	}
}
