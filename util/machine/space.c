#include "util/machine/space.h"

#include <search.h>

/* Mappings in the tree never overlap, so one that compares equal is one that is overlapped. */
static int compare_mappings(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct mapping *find_overlap(struct space *space, const struct mapping *range)
{
	struct mapping **node = space ? tfind(range, &space->tree, compare_mappings) : NULL;

	return node ? *node : NULL;
}

const struct mapping *space_search(struct space *space, u64 address)
{
	/* No range can end past the last address. */
	if (address == UINT64_MAX)
		return NULL;

	const struct mapping *found =
		find_overlap(space, &(struct mapping){ address, address + 1 });

	if (found)
		space->recent[space->oldest++ % ARRAY_SIZE(space->recent)] = *found;
	return found;
}

const struct mapping *space_first_in(struct space *space, u64 start, u64 end)
{
	const struct mapping *first = NULL;

	while (start < end) {
		const struct mapping *found = find_overlap(space, &(struct mapping){ start, end });

		if (!found)
			break;
		first = found;
		end = found->start;
	}
	return first;
}

static void insert(struct space *space, struct mapping mapping)
{
	if (mapping.binary && mapping.start < mapping.end)
		tsearch(xcopy(&mapping, sizeof(mapping)), &space->tree, compare_mappings);
}

static void copy_node(const void *node, VISIT visit, void *copy)
{
	if (visit == postorder || visit == leaf)
		insert(copy, **(struct mapping *const *)node);
}

static struct space *unshared(struct space *space)
{
	if (space && space->references == 1)
		return space;

	struct space *copy = NEW(struct space, .references = 1, .top = space ? space->top : 0);

	if (space)
		twalk_r(space->tree, copy_node, copy);
	space_release(space);
	return copy;
}

static bool already_has(struct space *space, const struct mapping *mapping)
{
	const struct mapping *old = find_overlap(space, mapping);

	return old && old->binary == mapping->binary && old->start <= mapping->start &&
	       old->end >= mapping->end && mapping_offset(old, mapping->start) == mapping->offset;
}

bool space_map(struct space **shared, struct mapping mapping)
{
	/* Every mprotect() reports its range again. */
	if (mapping.start >= mapping.end || already_has(*shared, &mapping))
		return false;

	struct space *space = *shared = unshared(*shared);

	for (struct mapping *old = find_overlap(space, &mapping); old;
	     old = find_overlap(space, &mapping)) {
		tdelete(old, &space->tree, compare_mappings);
		insert(space,
		       (struct mapping){ old->start, mapping.start, old->offset, old->binary });
		insert(space, (struct mapping){ mapping.end, old->end,
						mapping_offset(old, mapping.end), old->binary });
		free(old);
	}
	insert(space, mapping);
	space->top = MAX(space->top, mapping.end);
	memset(space->recent, 0, sizeof(space->recent));
	return true;
}

static void replace_in_node(const void *node, VISIT visit, void *pair)
{
	struct mapping *mapping = *(struct mapping *const *)node;
	struct binary **from_and_to = pair;

	if (mapping->binary == from_and_to[0])
		mapping->binary = from_and_to[1];
}

void space_replace_binary(struct space **shared, const struct binary *from, struct binary *to)
{
	struct space *space = *shared = unshared(*shared);

	twalk_r(space->tree, replace_in_node, (const struct binary *[]){ from, to });
	memset(space->recent, 0, sizeof(space->recent));
}

struct space *space_share(struct space *space)
{
	if (space)
		space->references++;
	return space;
}

void space_release(struct space *space)
{
	if (!space || --space->references)
		return;
	tdestroy(space->tree, free);
	free(space);
}
