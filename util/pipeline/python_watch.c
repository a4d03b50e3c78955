#include "util/pipeline/python_watch.h"

#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/binary/address.h"
#include "util/binary/cpython.h"
#include "util/binary/runtime.h"
#include "util/bpf/helper.h"

/* A known interpreter, where a process was reported to have mapped it. */
struct interpreter {
	struct python_process process;
	u64 evaluator, evaluator_offset; /* in memory and in the file */
	char name[64];                   /* of the file */
	bool is_still_mapped;
};

static void load_walker(struct helper *helper)
{
	static const u8 object[] __attribute__((aligned(8))) = {
#ifndef __clang_analyzer__ /* clang-tidy takes minutes over so long a list */
#include "util/bpf/python.bpf.inc"
#endif
	};

	log_warning(error_wrap(helper_load_walker(helper, object, sizeof(object)),
			       "Python's frames cannot be read"));
}

void python_watch_command(struct helper *helper, const char *program)
{
	if (runtime_of_file(basename(program)) == python_runtime)
		load_walker(helper);
}

/* NULL unless this is the mapping of a known interpreter's evaluator. */
static struct interpreter *describe(struct binary *binary, const struct mmap_record *mmap)
{
	const struct cpython *cpython = cpython_of(binary);
	u64 linked_at;

	if (!cpython)
		return NULL;
	if (!cpython->is_known) {
		log_warning_once(error_hint(
			error_new("the frames of Python %s (%s) cannot be read", cpython->version,
				  binary->name),
			"mprof knows the 64-bit releases of CPython " CPYTHON_VERSIONS "."));
		return NULL;
	}

	u64 within = cpython->evaluator.start - mmap->offset;

	if (within >= mmap->size || !binary_address(binary, cpython->evaluator.start, &linked_at))
		return NULL;

	u64 bias = mmap->start + within - linked_at;
	struct interpreter *interpreter =
		NEW(struct interpreter,
		    { cpython->runtime + bias, cpython->code_type + bias, cpython->layout },
		    mmap->start + within, cpython->evaluator.start);

	snprintf(interpreter->name, sizeof(interpreter->name), "%s", binary->name);
	return interpreter;
}

static void look_for_interpreter(void *context, const struct proc_mapping *mapping)
{
	struct interpreter *interpreter = context;
	u64 within = interpreter->evaluator - mapping->start;

	if (within < mapping->end - mapping->start)
		interpreter->is_still_mapped =
			mapping->offset + within == interpreter->evaluator_offset &&
			strstr(mapping->path, interpreter->name);
}

/* Takes over `found`, which may be NULL. */
static void tell_walker(struct python_watch *watch, struct helper *helper, u32 pid,
			struct interpreter *found)
{
	AUTO_FREE struct interpreter *interpreter = found;

	if (!interpreter)
		return;

	struct proc_program program = proc_program(pid);
	struct python_process_key key = { program.start_code, program.end_code,
					  program.start_stack };
	u64 hash = hash_bytes(&key, sizeof(key), 0) | 1;

	/*
	 * The kernel maps a program before it notes where, and its libraries will follow. Or it is
	 * gone, and may have left a child.
	 */
	if (!key.start_code || !key.end_code) {
		struct map_entry *entry = map_entry(&watch->waiting, pid);

		free(entry->pointer);
		entry->pointer = TAKE(interpreter);
		return;
	}
	/* If it has called exec() since the report, the key is another program's. */
	proc_visit_mappings(pid, look_for_interpreter, interpreter);
	if (!interpreter->is_still_mapped)
		return;
	/* An extension may bring in libpython, which then stays idle, beside a static one. */
	if (EXCHANGE(map_entry(&watch->told, pid)->value, hash) == hash)
		return;
	load_walker(helper);
	if (helper_map_set(helper, "processes", &key, &interpreter->process))
		log_verbose("reading the frames of Python 3.%u in process %u",
			    interpreter->process.layout.minor, pid);
}

void python_watch_mapping(struct python_watch *watch, struct helper *helper, struct binary *binary,
			  const struct mmap_record *mmap)
{
	struct interpreter *earlier = map_get_pointer(&watch->waiting, mmap->pid);

	if (earlier)
		map_remove(&watch->waiting, mmap->pid);
	tell_walker(watch, helper, mmap->pid, earlier);
	tell_walker(watch, helper, mmap->pid, describe(binary, mmap));
}

void python_watch_fork(struct python_watch *watch, struct helper *helper, u32 parent, u32 child)
{
	const struct interpreter *inherited = map_get_pointer(&watch->waiting, parent);

	if (!inherited || child == parent)
		return;

	struct interpreter *copy = xmalloc(sizeof(*copy));

	*copy = *inherited;
	tell_walker(watch, helper, child, copy);
}

void python_watch_free(struct python_watch *watch)
{
	map_foreach(entry, &watch->waiting)
		free(entry->pointer);
	map_free(&watch->waiting);
	map_free(&watch->told);
}
