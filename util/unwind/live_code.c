#include "util/unwind/live_code.h"

#include <sys/uio.h>

#include "util/unwind/state.h"
#include "util/unwind/way_out.h"

enum {
	PAGE_BYTES = 4096,
	OVERLAP = 16, /* so that an instruction which starts in a page is whole there */
	MAX_PAGES = 4096
};

struct code_page {
	u64 read_at;
	size_t size;
	u8 bytes[PAGE_BYTES + OVERLAP];
	struct map rules;
};

struct code_request {
	struct live_code *live;
	const struct snapshot *snapshot;
	bool keeps_records;
};

static void forget_rules(struct code_page *page)
{
	map_foreach(entry, &page->rules)
		free(entry->pointer);
	map_free(&page->rules);
}

static void read_page(struct code_page *page, s32 pid, u64 start)
{
	u8 bytes[sizeof(page->bytes)];
	/* In two parts, as the next page may not be there. */
	struct iovec parts[] = { { (void *)start, PAGE_BYTES },
				 { (void *)(start + PAGE_BYTES), OVERLAP } };

	page->read_at = clock_now(CLOCK_MONOTONIC);

	ssize_t size = process_vm_readv(pid, &(struct iovec){ bytes, sizeof(bytes) }, 1, parts,
					ARRAY_SIZE(parts), 0);

	if (size <= 0 || ((size_t)size == page->size && !memcmp(bytes, page->bytes, size)))
		return;
	forget_rules(page);
	page->size = size;
	memcpy(page->bytes, bytes, size);
}

/* Samples come in batches, so one read that is later than a sample serves many of them. */
static struct code_page *page_around(const struct code_request *request, u64 address)
{
	s32 pid = request->snapshot->process->pid;
	u64 start = address / PAGE_BYTES * PAGE_BYTES;
	struct map_entry *entry = map_entry(&request->live->pages, hash_u64(pid) ^ start);

	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct code_page));

	struct code_page *page = entry->pointer;

	if (page->read_at < request->snapshot->time)
		read_page(page, pid, start);
	return page;
}

static struct code read_code(void *context, u64 address)
{
	const struct code_request *request = context;

	/* Reading anything else might disturb a device, or wait for a disk. */
	if (!process_find(request->snapshot->process, address))
		return (struct code){ .address = address };

	const struct code_page *page = page_around(request, address);
	size_t into = MIN(address % PAGE_BYTES, page->size);

	return (struct code){ page->bytes + into, page->size - into, address };
}

static struct rule *derive_rule(struct code_request *request, u64 pc, bool exact)
{
	struct code_reader reader = { request->snapshot->arch, read_code, request,
				      request->keeps_records };
	union rule_draft draft = { .rule.kind = RULE_UNKNOWN };
	struct frame_layout layout;
	enum way_out found = way_out_find(&reader, pc, !exact, &layout);

	if (found == WAY_OUT_RETURN || (found == WAY_OUT_JUMP && exact))
		rule_from_layout(reader.arch, &layout, &draft.rule);
	draft.rule.needs_check = true;
	return xcopy(&draft, rule_size(&draft.rule));
}

const struct rule *live_code_rule(struct live_code *live, const struct snapshot *snapshot, u64 pc,
				  bool exact, bool keeps_records)
{
	struct code_request request = { live, snapshot, keeps_records };

	if (live->pages.len > MAX_PAGES)
		live_code_free(live);

	struct code_page *page = page_around(&request, pc);
	u64 key = pair_key(keeps_records, rule_key(pc % PAGE_BYTES, exact));
	struct rule *rule = map_get_pointer(&page->rules, key);

	if (!rule) {
		rule = derive_rule(&request, pc, exact);
		map_entry(&page->rules, key)->pointer = rule;
	}
	return rule->kind == RULE_CFA ? rule : NULL;
}

void live_code_free(struct live_code *live)
{
	map_foreach(entry, &live->pages) {
		forget_rules(entry->pointer);
		free(entry->pointer);
	}
	map_free(&live->pages);
}
