#include "util/capture/existing.h"

#include <sys/mman.h>

#include "arch/arch.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/binary/kernel.h"
#include "util/bpf/payload.h"
#include "util/machine/machine.h"
#include "util/symbols/elf_symbols.h"

/* Finding its true end would mean reading all of kallsyms. Symbols bound it later. */
#define KERNEL_TEXT_LIMIT (256ULL << 20)

#define HUGE_PAGE_SIZE (2 << 20)

struct process_description {
	struct buffer *out;
	const struct header *header;
	s32 pid;
	u64 time;
	struct mmap_record previous; /* its path is `previous_path` */
	struct buffer previous_path;
};

/*
 * Anonymous code soon after a read-only part of a file may be a copy of a part that follows.
 * This reports the mapping that it would have replaced, for util/pipeline/moved_text.h to check.
 */
static void suggest_moved_text(const struct process_description *process,
			       const struct mmap_record *anonymous)
{
	struct mmap_record text = process->previous;
	u64 gap = anonymous->start - (text.start + text.size);

	if (!text.inode.number || gap > HUGE_PAGE_SIZE || text.protection & PROT_WRITE ||
	    mapping_is_jit_code(&text))
		return;
	text.offset += text.size + gap;
	text.start = anonymous->start;
	text.size = anonymous->size;
	mmap_record_write(process->out, process->header, &text);
}

static void add_mapping(void *context, const struct proc_mapping *mapping)
{
	struct process_description *process = context;
	struct mmap_record mmap = {
		.pid = process->pid,
		.tid = process->pid,
		.start = mapping->start,
		.size = mapping->end - mapping->start,
		.offset = mapping->offset,
		.inode = { mapping->major, mapping->minor, mapping->inode },
		.protection = PROT_EXEC | (mapping->readable ? PROT_READ : 0) |
			      (mapping->writable ? PROT_WRITE : 0),
		.flags = mapping->shared ? MAP_SHARED : MAP_PRIVATE,
		.cpumode = PERF_RECORD_MISC_USER,
		.path = *mapping->path ? mapping->path : "//anon",
		.time = process->time,
	};

	if (mapping->executable && mapping_is_jit_code(&mmap))
		suggest_moved_text(process, &mmap);
	if (mapping->executable)
		mmap_record_write(process->out, process->header, &mmap);
	process->previous_path.len = 0;
	buffer_add_text(&process->previous_path, mmap.path);
	process->previous = mmap;
	process->previous.path = buffer_text(&process->previous_path);
}

void existing_process(struct buffer *out, const struct header *header, u32 pid, u64 time)
{
	AUTO_VEC u32_vec tids = { 0 };

	proc_list_threads(pid, &tids);
	vec_foreach(tid, &tids) {
		AUTO_FREE char *name = proc_thread_name(pid, *tid);

		if (name)
			comm_record_write(out, header,
					  &(struct comm_record){ pid, *tid, name, .time = time });
	}

	struct process_description process = { out, header, pid, time };

	proc_visit_mappings(pid, add_mapping, &process);
	vec_free(&process.previous_path);
}

/* As the kernel would write them. */
static void add_registers_and_stack(struct buffer *out, const struct blocked_thread *thread)
{
	const struct arch *arch = arch_host();
	bool sp_is_first =
		arch->registers[arch->sp].sample_bit < arch->registers[arch->pc].sample_bit;
	u64 size = thread->stack_size / sizeof(u64) * sizeof(u64);

	buffer_add_u64(out, thread->pc ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_NONE);
	if (thread->pc) {
		buffer_add_u64(out, sp_is_first ? thread->sp : thread->pc);
		buffer_add_u64(out, sp_is_first ? thread->pc : thread->sp);
	}
	buffer_add_u64(out, size);
	buffer_add(out, thread->stack, size);
	if (size)
		buffer_add_u64(out, size);
}

/* Appends the pages that were read, from the one in which the stack dump ends. */
static void add_stack_pages(struct buffer *out, const struct blocked_thread *thread, size_t read)
{
	u64 dump_end = thread->sp + thread->stack_size;

	for (u64 page = ALIGN_UP(thread->sp, STACK_PAGE_SIZE);
	     page + STACK_PAGE_SIZE <= thread->sp + read; page += STACK_PAGE_SIZE) {
		if (page + STACK_PAGE_SIZE <= dump_end)
			continue;

		struct payload_header header = { { RECORD_PAYLOAD }, .kind = PAYLOAD_STACK_PAGE };
		size_t start = out->len;

		buffer_add(out, &header, sizeof(header));
		buffer_add_u64(out, page);
		buffer_add(out, thread->stack + (page - thread->sp), STACK_PAGE_SIZE);
		record_set_size(out, start);
	}
}

void existing_wait(struct buffer *out, struct event *event, u32 pid, u32 tid, bool goes_deep)
{
	u64 began = clock_now(CLOCK_MONOTONIC);
	size_t room = goes_deep ? DEEPEST_STACK : event->attr.sample_stack_user;
	AUTO_FREE u8 *stack = xmalloc(room + 1);
	struct blocked_thread thread = { .stack = stack, .stack_size = room };
	size_t start = out->len;

	if (!proc_read_blocked(tid, &thread))
		return;

	u64 now = clock_now(CLOCK_MONOTONIC);
	const u64 chain[] = { PERF_CONTEXT_USER, thread.pc };
	size_t read = thread.stack_size;

	thread.stack_size = MIN(read, event->attr.sample_stack_user);
	sample_write(out, &(struct sample){ .event = event,
					    .ip = thread.pc,
					    .time = now,
					    .period = now - began,
					    .id = event->ids.items[0],
					    .pid = pid,
					    .tid = tid,
					    .cpu = -1,
					    .cpumode = PERF_RECORD_MISC_USER,
					    .chain = { chain, ARRAY_SIZE(chain) } });
	if (event_has_stack_dumps(event))
		add_registers_and_stack(out, &thread);
	record_set_size(out, start);
	/* What has no end in sight is a heap, or else too deep anyway. */
	if (read < room)
		add_stack_pages(out, &thread, read);
}

struct mmap_record kernel_mapping(s32 machine, u64 start, u64 size)
{
	return (struct mmap_record){
		.pid = machine,
		.start = start,
		.size = size,
		.protection = PROT_READ | PROT_EXEC,
		.cpumode = machine == HOST_PID ? PERF_RECORD_MISC_KERNEL
					       : PERF_RECORD_MISC_GUEST_KERNEL,
	};
}

/* perf's name for a kernel's text, which ends in the symbol at its start. */
static const char *kernel_path(s32 machine, const char *anchor, struct arena *arena)
{
	if (machine == HOST_PID)
		return arena_printf(arena, KERNEL_NAME "%s", anchor);
	if (machine == DEFAULT_GUEST_PID)
		return arena_printf(arena, GUEST_KERNEL_PREFIX "]%s", anchor);
	return arena_printf(arena, GUEST_KERNEL_PREFIX ".%d]%s", machine, anchor);
}

void existing_kernel(struct buffer *out, const struct header *header,
		     const struct search_options *search, s32 machine)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(image_drop) struct image *vmlinux = NULL;
	struct kernel_files files = kernel_files_of(search, machine, &arena);
	AUTO_FREE char *modules = files.modules ? file_text("%s", files.modules) : NULL;
	struct loaded_module module;
	u64 start = 0;
	const char *anchor = files.kallsyms ? kernel_anchor(files.kallsyms, &start) : "_text";

	if (!files.root && search->guestvmlinux)
		log_warning(image_open(search->guestvmlinux, &vmlinux));
	if (vmlinux && !start)
		elf_symbol_value(vmlinux, anchor, &start);

	if (machine == HOST_PID && !start && header_samples_kernel(header))
		log_warning(error_hint(
			error_new(
				"the kernel hides its addresses, so its functions will have no names"),
			"Run mprof with sudo, and with kernel.kptr_restrict below 2."));

	struct mmap_record mmap =
		kernel_mapping(machine, start, start ? MIN(KERNEL_TEXT_LIMIT, ~start) : 0);

	for (char *rest = modules; rest && modules_next(&rest, &module);)
		mmap.size = MIN(mmap.size, module.start - start);
	mmap.offset = start;
	mmap.id = vmlinux ? vmlinux->id : kernel_build_id(files.root, NULL);
	mmap.path = kernel_path(machine, anchor, &arena);
	mmap_record_write(out, header, &mmap);
}

void existing_guests(const struct search_options *search, u32_vec *machines)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };
	u64 pid;

	if (search->guestkallsyms || search->guestmodules || search->guestvmlinux)
		vec_push(machines, DEFAULT_GUEST_PID);
	if (search->guestmount)
		file_list(search->guestmount, &arena, &names);
	vec_foreach(name, &names)
		if (text_to_u64(*name, &pid) && pid && pid <= INT32_MAX)
			vec_push(machines, pid);
}
