/* The pages of a sample's stack that the BPF helper sent, because the kernel's copy lacks them. */
#pragma once

#include "util/bpf/payload.h"

struct stack_pages {
	u64 start;
	VEC(const u8 *) all; /* NULL for a page that could not be read */
};

/* Replaces them with those of a sample from a capture. They last as long as its record. */
static inline void stack_pages_gather(struct stack_pages *pages, const struct record *sample)
{
	struct payloads rest = payloads_of(sample);

	pages->all.len = 0;
	for (struct cursor body; payloads_next(&rest, PAYLOAD_STACK_PAGE, &body);) {
		u64 address = cursor_u64(&body);

		if (!pages->all.len)
			pages->start = address;

		u64 index = (address - pages->start) / STACK_PAGE_SIZE;

		if (index > DEEPEST_STACK / STACK_PAGE_SIZE)
			continue;
		vec_extend_to(&pages->all, index + 1);
		pages->all.items[index] = cursor_take(&body, STACK_PAGE_SIZE);
	}
}

/* The bytes at an address; NULL unless one page has them all. */
static inline const u8 *stack_pages_find(const struct stack_pages *pages, u64 address, size_t size)
{
	u64 index = (address - pages->start) / STACK_PAGE_SIZE, at = address % STACK_PAGE_SIZE;

	if (index >= pages->all.len || !pages->all.items[index] || at + size > STACK_PAGE_SIZE)
		return NULL;
	return pages->all.items[index] + at;
}
