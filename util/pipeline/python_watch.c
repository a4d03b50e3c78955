#include "util/pipeline/python_watch.h"

#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/binary/address.h"
#include "util/binary/cpython.h"
#include "util/bpf/helper.h"

static bool load_walker(struct python_watch *watch, struct helper *helper)
{
	static const u8 object[] = {
#include "util/bpf/python.bpf.inc"
	};

	if (!EXCHANGE(watch->tried_to_load, true)) {
		struct error *err = helper_load_walker(helper, object, sizeof(object));

		watch->is_loaded = !err;
		log_warning(error_wrap(err, "Python's frames cannot be read"));
	}
	return watch->is_loaded;
}

/* NULL unless this is the mapping of a known interpreter's evaluator. */
static struct python_process *describe(struct binary *binary, const struct mmap_record *mmap)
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

	return NEW(struct python_process, cpython->runtime + bias, cpython->code_type + bias,
		   cpython->layout);
}

void python_watch_mapping(struct python_watch *watch, struct helper *helper, struct binary *binary,
			  const struct mmap_record *mmap)
{
	u32 pid = mmap->pid;
	AUTO_FREE struct python_process *process =
		map_get_pointer(&watch->waiting, pid) ?: describe(binary, mmap);

	if (!process)
		return;
	map_remove(&watch->waiting, pid);

	struct proc_program program = proc_program(pid);
	struct python_process_key key = { program.start_code, program.end_code,
					  program.start_stack };
	u64 hash = hash_bytes(&key, sizeof(key), 0) | 1;

	/* The kernel maps a program before it notes where. Its libraries will follow. */
	if (!key.start_code || !key.end_code) {
		map_entry(&watch->waiting, pid)->pointer = TAKE(process);
		return;
	}
	/* An extension may bring in libpython beside a static interpreter, which then stays idle.
	 */
	if (EXCHANGE(map_entry(&watch->told, pid)->value, hash) != hash &&
	    load_walker(watch, helper)) {
		helper_map_set(helper, "processes", &key, process);
		log_verbose("reading the frames of Python 3.%u in process %u",
			    process->layout.minor, pid);
	}
}

void python_watch_free(struct python_watch *watch)
{
	map_foreach(entry, &watch->waiting)
		free(entry->pointer);
	map_free(&watch->waiting);
	map_free(&watch->told);
}
