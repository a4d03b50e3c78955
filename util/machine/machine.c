#include "util/machine/machine.h"

#include <fnmatch.h>
#include <sys/mman.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/kernel.h"
#include "util/binary/runtime.h"
#include "util/format/arguments.h"
#include "util/format/feature.h"
#include "util/format/python_frame.h"
#include "util/symbols/jit_file.h"
#include "util/symbols/preload.h"

#define JIT_MAP_PATH "/tmp/perf-%d.map"
#define DELETED " (deleted)"
#define MISC_SYNTHESIZED_FORK PERF_RECORD_MISC_FORK_EXEC

static struct machine *machine_with(struct machines *machines, s32 pid)
{
	struct map_entry *entry = map_entry(&machines->by_pid, (u32)pid);

	if (!entry->pointer) {
		entry->pointer =
			NEW(struct machine, .pid = pid, .version = ++machines->tasks.last_version);
		vec_push(&machines->all, entry->pointer);
	}
	return entry->pointer;
}

struct machines *machines_new(const struct search_options *search, const struct header *header)
{
	struct machines *machines =
		NEW(struct machines, .binaries = binaries_new(search, header), .header = header);

	machine_with(machines, HOST_PID);
	return machines;
}

void machines_free(struct machines *machines)
{
	vec_foreach(machine, &machines->all) {
		space_release((*machine)->kernel);
		space_release((*machine)->python);
		vec_free(&(*machine)->binaries);
		free(*machine);
	}
	vec_free(&machines->all);
	map_free(&machines->by_pid);
	tasks_free(&machines->tasks);
	preload_stop(machines->binaries);
	if (machines->binaries->live)
		map_watch_end_all();
	binaries_free(machines->binaries);
	free(machines);
}

const struct arch *machines_arch(const struct machines *machines)
{
	const char *name = feature_text(machines->header, FEATURE_ARCH);

	return *name ? arch_by_uname(name) : arch_host();
}

struct binary *machines_binary(struct machines *machines, const struct binary_key *key)
{
	size_t known = machines->binaries->all.len;
	struct binary *binary = binaries_intern(machines->binaries, key);
	struct machine *machine = machine_with(machines, key->machine);

	if (binary->index != known)
		return binary;
	vec_push(&machine->binaries, binary);
	if (binary_is_file(binary))
		binary->runtime = runtime_of_file(binary->name);
	return binary;
}

static void describe_kernel_code(const struct mmap_record *mmap, struct binary_key *key,
				 struct buffer *scratch)
{
	const char *path = mmap->path, *bracket = strchr(path, ']');

	if (bracket && (starts_with(path, KERNEL_NAME) || starts_with(path, GUEST_KERNEL_PREFIX))) {
		buffer_add(scratch, path, bracket + 1 - path);
		key->kind = BINARY_KERNEL;
		key->path = buffer_text(scratch);
		key->base = mmap->offset;
		/* The anchor follows the name. Its address is 0 if addresses were hidden. */
		if (key->base)
			key->anchor = bracket[1] ? bracket + 1 : "_text";
	} else {
		key->kind = *path == '/' || *path == '[' ? BINARY_MODULE : BINARY_OPAQUE;
		key->base = mmap->start;
	}
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon",    "[anon",          "[heap]", "[stack",
						"/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	/* A memfd with a build id is a program; the rest are JIT code mapped twice. */
	return !*path || starts_with(path, "/memfd:");
}

/* .NET maps its precompiled assemblies, which are not ELF, and names their code as JIT code. */
bool mapping_is_jit_code(const struct mmap_record *mmap)
{
	return !mmap->id.size && (is_anonymous(mmap->path) || ends_with(mmap->path, ".dll"));
}

static void describe_user_code(const struct machines *machines, const struct mmap_record *mmap,
			       struct binary_key *key, struct buffer *scratch)
{
	const char *path = mmap->path;

	if (mapping_is_jit_code(mmap)) {
		buffer_printf(scratch, JIT_MAP_PATH, mmap->pid);
		*key = (struct binary_key){ BINARY_JIT_MAP, key->machine, buffer_text(scratch),
					    .mapped_at = key->mapped_at };
	} else if (!strcmp(path, VDSO_NAME)) {
		const struct arch *arch = machines_arch(machines);

		key->kind = BINARY_VDSO;
		if (arch && arch->word_size == 8 && mmap->start <= UINT32_MAX)
			key->path = "[vdso32]";
	} else if (*path != '/') {
		key->kind = BINARY_OPAQUE;
	} else if (ends_with(path, DELETED)) {
		buffer_add(scratch, path, strlen(path) - strlen(DELETED));
		key->path = buffer_text(scratch);
	} else if (ends_with(path, ".dump") && !fnmatch("jit-[0-9]*.dump", path_base(path), 0)) {
		key->kind = BINARY_JIT_DUMP;
	}
}

/* perf's clock drifts from the others, by far less than this. */
static u64 drift_over(u64 time)
{
	return time / 1000 + 20 * NSEC_PER_MSEC;
}

/* The wall-clock time of a record, or failing that the earliest that is surely not before it. */
static u64 wall_time_bound(const struct machines *machines, u64 time)
{
	const struct header *header = machines->header;
	struct cursor span = feature_body(header, FEATURE_SAMPLE_TIME);
	u64 exact = feature_wall_time(header, time), bound = header_latest_time(header);
	u64 first = cursor_u64(&span), last = cursor_u64(&span);

	if (exact)
		return exact;
	/* A record without a time tells of what was there before the first sample. */
	if (!time)
		time = first;
	if (!time)
		return bound;
	/* The file was written after its last sample, and so at least this long after the record.
	 */
	if (time < last && last - time < bound)
		bound -= last - time - MIN(drift_over(last - time), last - time);
	/*
	 * A copy of the file has a later date. But record times count from a boot, and the current
	 * boot of the same machine is no earlier than that one.
	 */
	if (binaries_from_this_host(machines->binaries)) {
		u64 started = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC) + NSEC_PER_SEC;

		bound = MIN(bound, started + time + drift_over(time));
	}
	return bound;
}

struct binary_key machines_describe(const struct machines *machines, const struct mmap_record *mmap,
				    u64 time, struct buffer *scratch)
{
	struct binary_key key = {
		.kind = BINARY_FILE,
		.machine = cpumode_is_guest(mmap->cpumode) ? mmap->pid : HOST_PID,
		.path = mmap->path,
		.id = mmap->id,
		.inode = mmap->inode,
		.mapped_at = wall_time_bound(machines, time),
		.mapped_offset = mmap->offset,
		.mapped_size = mmap->size,
	};

	if (cpumode_is_kernel(mmap->cpumode))
		describe_kernel_code(mmap, &key, scratch);
	else
		describe_user_code(machines, mmap, &key, scratch);
	return key;
}

/*
 * Since Linux 6.4 the size in /proc/modules includes data that lies apart from the module's text,
 * and most recorders pass it on. The text ends where the next module or the kernel starts.
 */
static u64 module_end(struct space *kernel, const struct mapping *module)
{
	for (u64 from = module->start;;) {
		const struct mapping *other = space_first_in(kernel, from, module->end);

		if (!other)
			return module->end;

		bool is_text = binary_is_module(other->binary) || binary_is_kernel(other->binary);

		if (is_text && other->start > module->start && !other->offset)
			return other->start;
		from = other->end;
	}
}

static void map_in_kernel(struct machines *machines, s32 pid, struct mapping mapping)
{
	struct machine *machine = machine_with(machines, pid);

	/* An opaque binary blanks out a module that was unloaded. */
	if (mapping.binary &&
	    (binary_is_module(mapping.binary) || mapping.binary->key.kind == BINARY_OPAQUE))
		mapping.end = module_end(machine->kernel, &mapping);
	if (space_map(&machine->kernel, mapping))
		machine->version = ++machines->tasks.last_version;
}

static void follow_mmap(struct machines *machines, const struct mmap_record *mmap, u64 time)
{
	AUTO_VEC struct buffer scratch = { 0 };
	struct binary_key key = machines_describe(machines, mmap, time, &scratch);
	struct mapping mapping = { mmap->start, mmap->start + MIN(mmap->size, ~mmap->start),
				   mmap->offset };
	bool in_kernel = cpumode_is_kernel(mmap->cpumode);

	if (in_kernel || mmap->protection & PROT_EXEC)
		mapping.binary = machines_binary(machines, &key);
	/* Only in a file is the offset the one that the record gives: see binary.h. */
	if (in_kernel || key.kind == BINARY_JIT_MAP)
		mapping.offset = mmap->start - key.base;
	if (key.kind == BINARY_VDSO)
		mapping.offset = 0;
	/* With its addresses hidden, the kernel is taken to be everywhere. */
	if (key.kind == BINARY_KERNEL && !mmap->start && !mmap->size)
		mapping.end = ~0ULL;

	if (in_kernel)
		map_in_kernel(machines, key.machine, mapping);
	else if (key.machine == HOST_PID)
		tasks_map(&machines->tasks, tasks_process(&machines->tasks, mmap->pid, mmap->tid),
			  mapping);
}

static void forget_mappings(struct machines *machines, u64 until)
{
	tasks_forget_mappings(&machines->tasks);
	machines->mappings_lost_until = MAX(machines->mappings_lost_until, until);
}

/* While records are being lost, one that arrives may be undone by one that does not. */
static bool can_be_believed(const struct machines *machines, const struct mmap_record *mmap,
			    u64 time)
{
	return mmap->cpumode != PERF_RECORD_MISC_USER || time >= machines->mappings_lost_until;
}

/* False if the mapping is not that of a Python function. */
static bool follow_python_function(struct machines *machines, const struct mmap_record *mmap,
				   u64 time)
{
	AUTO_VEC struct buffer scratch = { 0 };
	struct python_function function;

	if (!python_function_parse(mmap, &scratch, &function))
		return false;

	struct binary_key key = { BINARY_PYTHON, HOST_PID, function.file,
				  .mapped_at = wall_time_bound(machines, time) };
	/* It is in no machine's list, as it has no id to be found and nothing to be cached. */
	struct binary *file = binaries_intern(machines->binaries, &key);
	u64 start = python_address(function.number, 0);

	map_entry(&file->python_functions, function.number)->pointer =
		(void *)text_intern_safe(&file->arena, function.name);
	space_map(&machine_with(machines, HOST_PID)->python,
		  (struct mapping){ start, start + BIT(PYTHON_LINE_BITS), start, file });
	return true;
}

static void follow_ksymbol(struct machines *machines, const struct ksymbol_record *symbol)
{
	struct mapping mapping = { symbol->start, symbol->start + symbol->size };

	if (!symbol->removed)
		mapping.binary = machines_binary(
			machines,
			&(struct binary_key){ BINARY_KERNEL_SYMBOL, HOST_PID, symbol->name,
					      .mapped_size = symbol->size });
	map_in_kernel(machines, HOST_PID, mapping);
}

bool machines_update(struct machines *machines, const struct record *record, u64 time)
{
	struct arguments_record arguments;
	struct ksymbol_record symbol;
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!mmap_record_parse(record, &mmap))
			return false;
		if (follow_python_function(machines, &mmap, time))
			break;
		if (mmap.pid == -1 && !strcmp(mmap.path, LOST_MAPPINGS))
			forget_mappings(machines, mmap.offset);
		else if (can_be_believed(machines, &mmap, time) &&
			 !arguments_record_parse(record, &arguments))
			follow_mmap(machines, &mmap, time);
		break;
	case PERF_RECORD_COMM:
		if (!comm_record_parse(record, &comm))
			return false;
		tasks_rename(&machines->tasks, &comm);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (!task_record_parse(record, &task))
			return false;
		if (record->type == PERF_RECORD_EXIT)
			tasks_exit(&machines->tasks, task.tid);
		else
			tasks_fork(&machines->tasks, &task,
				   !(record->misc & MISC_SYNTHESIZED_FORK));
		break;
	case PERF_RECORD_KSYMBOL:
		if (!ksymbol_record_parse(record, &symbol))
			return false;
		follow_ksymbol(machines, &symbol);
		break;
	case RECORD_BUILD_ID:
		binaries_take_table_ids(machines->binaries);
		break;
	default:
		break;
	}
	return true;
}

void machines_adopt_jit_code(struct machines *machines, struct process *process)
{
	enum {
		MOST_GENERATIONS = 16
	};
	AUTO_FREE char *path = xasprintf(JIT_MAP_PATH, process->pid);
	const struct binary *parents = process->jit_map, *ancestor = parents;
	struct binary *own =
		machines_binary(machines, &(struct binary_key){ BINARY_JIT_MAP, HOST_PID, path });

	/* Reused pids must not make a map its own ancestor. */
	for (int i = 0; ancestor && ancestor != own && i < MOST_GENERATIONS; i++)
		ancestor = ancestor->forked_from;
	if (!ancestor && !own->forked_from)
		own->forked_from = parents;
	own->runtime = process->runtime;
	if (machines->binaries->live)
		jit_file_hold(own, process->pid);
	space_replace_binary(&process->space, parents, own);
	process->jit_map = own;
	process->inherited_jit_map = false;
	process->version = ++machines->tasks.last_version;
}

/* Maps the modules in the guest's copy of /proc/modules, if the options give one. */
static void map_guest_modules(struct machines *machines, s32 pid)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *list = kernel_files_of(&machines->binaries->options, pid, &arena).modules;
	AUTO_FREE char *text = list ? file_text("%s", list) : NULL;
	struct loaded_module module;

	for (char *rest = text; rest && modules_next(&rest, &module);) {
		struct binary_key key = { BINARY_MODULE, pid,
					  arena_printf(&arena, "[%s]", module.name),
					  .base = module.start };

		map_in_kernel(machines, pid,
			      (struct mapping){ module.start, module.start + module.size, 0,
						machines_binary(machines, &key) });
	}
}

/* A guest that the recording does not describe is the default guest, or else a blank kernel. */
static void map_guest_kernel(struct machines *machines, struct machine *guest)
{
	const struct machine *described = map_get_pointer(&machines->by_pid, DEFAULT_GUEST_PID);
	AUTO_FREE char *path = xasprintf(GUEST_KERNEL_PREFIX ".%d]", guest->pid);
	struct binary_key blank = { BINARY_KERNEL, guest->pid, path };

	if (described && described->kernel) {
		guest->kernel = space_share(described->kernel);
		return;
	}
	map_in_kernel(
		machines, guest->pid,
		(struct mapping){ .end = ~0ULL, .binary = machines_binary(machines, &blank) });
	map_guest_modules(machines, guest->pid);
}

struct machine *machines_find(struct machines *machines, const struct sample *sample)
{
	struct machine *machine = machine_with(
		machines,
		cpumode_is_guest(sample->cpumode) ? MAX(sample->pid, DEFAULT_GUEST_PID) : HOST_PID);

	if (!machine->kernel && machine->pid != HOST_PID)
		map_guest_kernel(machines, machine);
	return machine;
}
