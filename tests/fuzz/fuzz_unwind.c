/* The unwinder, on this process's own libraries, with any registers and any stack. */
#include <unistd.h>

#include "tests/fuzz/support.h"
#include "util/capture/existing.h"
#include "util/format/window.h"
#include "util/machine/machine.h"
#include "util/unwind/unwind.h"

enum {
	STACK_START = 0x10000
};

static struct machines *machines;
static VEC(struct mmap_record) mappings;

static void map_self(void)
{
	struct header *header = header_new();
	struct perf_event_attr attr = { .sample_regs_user = arch_sample_mask(arch_host()) };
	AUTO_VEC struct buffer records = { 0 };
	struct mmap_record mmap;
	struct record record;

	header_add_event(header, &attr, "event");
	machines = machines_new(
		&(struct search_options){ .cache = fuzz_search.cache, .offline = true }, header);
	machines->binaries->live = true;
	existing_process(&records, header, getpid(), 0);
	for (struct window all = { cursor_over(records.items, records.len) };
	     window_take(&all, &record) == WINDOW_RECORD;) {
		machines_update(machines, &record, 0);
		if (record.type == PERF_RECORD_MMAP2 && mmap_record_parse(&record, &mmap))
			vec_push(&mappings, mmap);
	}
}

/* Chance would never hit code or the stack, so the top byte of a word says where it points. */
static u64 aim(u64 word)
{
	const struct mmap_record *code = &mappings.items[(word >> 56) / 4 % mappings.len];

	return (word >> 56) % 4 == 0   ? STACK_START + (word & 0xff8)
	       : (word >> 56) % 4 == 1 ? word
				       : code->start + (u32)word % code->size;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	enum {
		CHAIN = 8,
		HEAD = ARCH_MAX_REGISTERS + CHAIN
	};
	static struct unwinder unwinder;
	size_t count = size / sizeof(u64);

	if (!machines)
		map_self();
	if (count < HEAD)
		return 0;

	AUTO_FREE u64 *words = xcopy(data, size);

	for (size_t i = 0; i < count; i++)
		words[i] = aim(words[i]);
	words[ARCH_MAX_REGISTERS] = PERF_CONTEXT_USER;

	struct sample sample = {
		.event = machines->header->events.items[0],
		.cpumode = PERF_RECORD_MISC_USER,
		.registers_abi = data[0] % 16 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32,
		.registers = words,
		.chain = { words + ARCH_MAX_REGISTERS, CHAIN },
		.stack = (const u8 *)(words + HEAD),
		.stack_size = size - HEAD * sizeof(u64),
	};

	unwinder.force_libunwind = data[1] % 4 == 1;
	if (unwind(&unwinder, arch_host(), tasks_process(&machines->tasks, getpid(), getpid()),
		   &sample)
		    .len > MAX_FRAMES + CHAIN + 2)
		abort();
	return 0;
}
