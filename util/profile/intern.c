#include "util/profile/intern.h"

#include "util/profile/metric.h"

enum {
	RECENT_THREADS = 256,
	CACHED_ADDRESSES = 1 << 15
};

/* A thread's previous stack, whose outer frames its next one nearly always shares. */
struct recent {
	struct origin origin;
	u64 user_version, kernel_version;
	u32 base;
	size_t user_frames;
	u64_vec addresses; /* from the leaf */
	u32_vec stacks;    /* from the root */
};

struct cached_address {
	u64 address;
	u32 version, location;
};

struct interner {
	struct map children; /* by parent and location */
	struct map origins, tasks, unmapped;
	VEC(struct map) locations; /* for each binary, by offset */
	u64_vec addresses;
	struct recent recent[RECENT_THREADS];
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

/* Most stacks are made straight after their parent. Only the others need be in the map. */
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

static u32 root_of(struct profile *profile, const struct item *item, struct recent *recent)
{
	const struct profile_options *options = &profile->options;
	const size_t key_size = offsetof(struct origin, root);
	struct origin origin = {
		.comm = item->thread->comm,
		.event = item->sample.event->index,
		.machine = item->machine->pid,
		.pid = options->by_pid ? item->sample.pid : 0,
		.tid = options->by_tid ? item->sample.tid : 0,
		.cpu = options->by_cpu ? item->sample.cpu : 0,
	};

	if (!memcmp(&origin, &recent->origin, key_size))
		return recent->origin.root;
	for (u64 key = hash_bytes(&origin, key_size, 0);; key++) {
		struct map_entry *entry = map_entry(&profile->interner->origins, key);

		if (!entry->value) {
			entry->value = profile->origins.len;
			origin.root = profile->stacks.len;
			origin.waits = event_is_off_cpu(item->sample.event);
			vec_push(&profile->stacks, (struct stack){ .origin = entry->value });
			vec_push(&profile->origins, origin);
		}
		recent->origin = profile->origins.items[entry->value];
		if (!memcmp(&origin, &recent->origin, key_size))
			return recent->origin.root;
	}
}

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

	u64 offset = mapping ? mapping_offset(mapping, address) : address;
	struct map_entry *entry =
		map_entry(locations_in(interner, mapping ? mapping->binary : NULL), offset);

	if (!entry->value) {
		bool is_return = is_return_address(&item->sample, address);

		entry->value = profile->locations.len;
		vec_push(&profile->locations,
			 (struct location){ mapping ? mapping->binary : NULL, offset,
					    address + is_return, .is_return = is_return });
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

/* Lists the addresses to look up, from the leaf. Returns how many are the kernel's: the first. */
static size_t list_addresses(const struct sample *sample, struct chain chain, u64_vec *out)
{
	bool leaf_in_kernel = sample_in_kernel(sample), in_kernel = leaf_in_kernel;
	bool has_ip = sample->event->attr.sample_type & PERF_SAMPLE_IP;
	size_t kernel_frames = has_ip && leaf_in_kernel, len = has_ip;
	const unaligned_u64 *entry = chain.entries, *end = chain.len ? entry + chain.len : entry;

	out->len = 0;
	vec_reserve(out, chain.len + 1);
	u64 *addresses = out->items;

	addresses[0] = sample->ip;
	while (entry < end) {
		for (; entry < end && chain_is_marker(*entry); entry++)
			in_kernel = *entry == (u64)PERF_CONTEXT_KERNEL && len == kernel_frames;
		if (entry == end)
			break;
		/* The first address of a context is exact. The sample's own is better still. */
		if (!EXCHANGE(has_ip, false) || in_kernel != leaf_in_kernel)
			addresses[len++] = *entry;
		for (entry++; entry < end && !chain_is_marker(*entry); entry++)
			addresses[len++] = *entry - 1;
		if (in_kernel)
			kernel_frames = len;
	}
	out->len = MAX(len, 1);
	return kernel_frames;
}

u32 intern_stack(struct profile *profile, const struct item *item)
{
	struct interner *interner = profile->interner;
	const struct sample *sample = &item->sample;
	struct recent *recent =
		&interner->recent[hash_u64(pair_key(sample->event->index, sample->tid)) %
				  RECENT_THREADS];
	u32 stack = root_of(profile, item, recent), origin = profile->stacks.items[stack].origin;
	u64 kernel_version = item->machine->version;
	u64 user_version =
		item->machine->pid == HOST_PID ? item->thread->process->version : ~kernel_version;

	if (!profile->options.leaf_only && sample_is_truncated(sample))
		stack = child_of(profile, stack, LOCATION_TRUNCATED, origin);

	size_t kernel_frames = list_addresses(
		sample, profile->options.leaf_only ? (struct chain){ 0 } : sample->chain,
		&interner->addresses);
	size_t len = interner->addresses.len, user_frames = len - kernel_frames, depth = 0;
	const u64 *outermost = &vec_last(&interner->addresses);

	if (recent->base == stack && recent->user_version == user_version &&
	    recent->kernel_version == kernel_version) {
		const u64 *previous = &vec_last(&recent->addresses);
		size_t most = user_frames == recent->user_frames
				      ? MIN(len, recent->addresses.len)
				      : MIN(user_frames, recent->user_frames);

		while (depth < most && *(outermost - depth) == *(previous - depth))
			depth++;
	}
	recent->base = stack;
	recent->user_version = user_version;
	recent->kernel_version = kernel_version;
	recent->user_frames = user_frames;
	vec_reserve(&recent->stacks, len);
	u32 *stacks = recent->stacks.items;

	/* Two loops, because the cache misses of the first can overlap and the second's cannot. */
	for (size_t i = depth; i < len; i++)
		stacks[i] = location_of(profile, item, *(outermost - i), i >= user_frames,
					i >= user_frames ? kernel_version : user_version);
	for (stack = depth ? stacks[depth - 1] : stack; depth < len; depth++)
		stack = stacks[depth] = child_of(profile, stack, stacks[depth], origin);
	recent->addresses = EXCHANGE(interner->addresses, recent->addresses);
	return stack;
}

u32 intern_unsampled(struct profile *profile, const struct item *item)
{
	u32 root = root_of(profile, item, &(struct recent){ 0 });

	return child_of(profile, root, LOCATION_UNSAMPLED, profile->stacks.items[root].origin);
}

void intern_anew(struct profile *profile)
{
	interner_free(profile->interner);
	struct interner *interner = profile->interner = interner_new();

	for (size_t i = 1; i < profile->origins.len; i++) {
		u64 key = hash_bytes(&profile->origins.items[i], offsetof(struct origin, root), 0);

		while (map_get(&interner->origins, key))
			key++;
		map_entry(&interner->origins, key)->value = i;
	}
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
