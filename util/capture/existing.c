#include "util/capture/existing.h"

#include <sys/mman.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/binary/kernel.h"
#include "util/symbols/elf_symbols.h"

/* Finding its true end would mean reading all of kallsyms. Symbols bound it later. */
#define KERNEL_TEXT_LIMIT (256ULL << 20)

static void add_mapping(struct buffer *out, const struct header *header, u32 pid, u64 time,
			const char *line)
{
	struct mmap_record mmap = { pid, pid, .cpumode = PERF_RECORD_MISC_USER, .time = time };
	char access[5];
	int path_at = 0;
	u64 end;

	if (sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %n", &mmap.start, &end, access,
		   &mmap.offset, &mmap.inode.major, &mmap.inode.minor, &mmap.inode.number,
		   &path_at) < 7 ||
	    access[2] != 'x')
		return;
	mmap.size = end - mmap.start;
	mmap.protection = PROT_EXEC | (access[0] == 'r' ? PROT_READ : 0) |
			  (access[1] == 'w' ? PROT_WRITE : 0);
	mmap.flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	mmap.path = line[path_at] ? line + path_at : "//anon";
	mmap_record_write(out, header, &mmap);
}

void existing_process(struct buffer *out, const struct header *header, u32 pid, u64 time)
{
	AUTO_VEC u32_vec tids = { 0 };
	AUTO_FREE char *maps = NULL;

	proc_list_threads(pid, &tids);
	vec_foreach(tid, &tids) {
		AUTO_FREE char *name = file_text("/proc/%u/task/%u/comm", pid, *tid);

		if (name)
			comm_record_write(out, header,
					  &(struct comm_record){ pid, *tid, name, .time = time });
		/* A first thread that has exited has no mappings to show. */
		if (!maps || !*maps)
			free(EXCHANGE(maps, file_text("/proc/%u/task/%u/maps", pid, *tid)));
	}
	for (char *rest = maps; rest;)
		add_mapping(out, header, pid, time, strsep(&rest, "\n"));
}

struct mmap_record kernel_mapping(s32 machine, u64 start, u64 size)
{
	return (struct mmap_record){ machine,
				     0,
				     start,
				     size,
				     .protection = PROT_READ | PROT_EXEC,
				     .cpumode = machine == HOST_PID
							? PERF_RECORD_MISC_KERNEL
							: PERF_RECORD_MISC_GUEST_KERNEL };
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
	mmap.path = machine == HOST_PID ? arena_printf(&arena, KERNEL_NAME "%s", anchor)
		    : machine == DEFAULT_GUEST_PID
			    ? arena_printf(&arena, GUEST_KERNEL_PREFIX "]%s", anchor)
			    : arena_printf(&arena, GUEST_KERNEL_PREFIX ".%d]%s", machine, anchor);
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
