#include "util/bpf/helper.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/log.h"
#include "util/bpf/object.h"
#include "util/bpf/offsets.h"

/* The kernel shortens a stack dump by up to this much, to fit a long chain into the record. */
enum {
	DUMP_SHORTENING = 1024
};

static const u8 stack_object[] __attribute__((aligned(8))) = {
#include "util/bpf/stack.bpf.inc"
};

struct helper {
	struct bpf_object *stack, *walker;
	bool has_tried_walker;
	struct helper_settings *settings; /* the programs' own map, mapped */
};

/* Asked first, so that an ordinary user does not wait for libbpf only to be refused. */
static bool has_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	syscall(SYS_capget, &header, sets);

	u64 effective = (u64)sets[1].effective << 32 | sets[0].effective;

	return effective & BIT(CAP_SYS_ADMIN) ||
	       (effective & BIT(CAP_BPF) && effective & BIT(CAP_PERFMON));
}

static struct error *load(struct helper *helper)
{
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace))
		return error_errno("cannot read /proc/self/ns/pid");
	TRY(object_load(stack_object, sizeof(stack_object), NULL, &helper->stack));

	void *map = mmap(NULL, sizeof(*helper->settings), PROT_READ | PROT_WRITE, MAP_SHARED,
			 object_map(helper->stack, "settings"), 0);

	if (map == MAP_FAILED)
		return error_errno("cannot map its settings");
	helper->settings = map;
	helper->settings->pid_namespace = namespace.st_ino;
	return offsets_find(helper->settings);
}

struct helper *helper_open(enum helper_absence *absence)
{
	if (!sizeof(stack_object)) {
		*absence = HELPER_NOT_BUILT;
		return NULL;
	}
	if (!has_capabilities()) {
		*absence = HELPER_NOT_PERMITTED;
		return NULL;
	}

	struct helper *helper = xcalloc(1, sizeof(*helper));
	AUTO(error_drop) struct error *err = load(helper);

	if (!err)
		return helper;
	log_verbose("the BPF helper cannot be used: %s", err->message);
	*absence = err->code == EPERM ? HELPER_NOT_PERMITTED : HELPER_NOT_SUPPORTED;
	helper_free(helper);
	return NULL;
}

void helper_free(struct helper *helper)
{
	if (!helper)
		return;
	if (helper->settings)
		munmap(helper->settings, sizeof(*helper->settings));
	object_close(helper->walker);
	object_close(helper->stack);
	free(helper);
}

const char *helper_remedy(enum helper_absence absence)
{
	static const char *const remedies[] = {
		[HELPER_NOT_BUILT] = "build mprof with clang and libbpf",
		[HELPER_NOT_PERMITTED] =
			"record with sudo (in a container, with CAP_BPF and CAP_PERFMON)",
		[HELPER_NOT_SUPPORTED] =
			"record with libbpf, on Linux 5.17 or later with BTF (-v says what failed)",
	};

	return remedies[absence];
}

void helper_set_sizes(struct helper *helper, u32 dump_size, size_t ring_size)
{
	helper->settings->dump_size = dump_size - MIN(dump_size, DUMP_SHORTENING);
	helper->settings->ring_allowance = ring_size / 4 * 3;
}

struct error *helper_set_output(struct helper *helper, u32 cpu, int event)
{
	if (object_update(helper->stack, "output", &cpu, &event))
		return NULL;
	return error_errno("cannot connect the BPF helper to its ring");
}

void helper_attach(const struct helper *helper, int event)
{
	ioctl(event, PERF_EVENT_IOC_SET_BPF, object_program(helper->stack));
}

void helper_note_draining(struct helper *helper, bool is_draining)
{
	if (!helper)
		return;
	helper->settings->is_draining = is_draining;
	if (is_draining)
		__atomic_add_fetch(&helper->settings->round, 1, __ATOMIC_RELEASE);
}

bool helper_has_skipped(const struct helper *helper)
{
	return helper->settings->has_skipped;
}

struct error *helper_load_walker(struct helper *helper, const void *object, size_t size)
{
	if (EXCHANGE(helper->has_tried_walker, true))
		return NULL;
	TRY(object_load(object, size, helper->stack, &helper->walker));
	if (object_update(helper->stack, "walker", &(u32){ 0 },
			  &(int){ object_program(helper->walker) }))
		return NULL;
	return error_errno("cannot install a BPF program");
}

bool helper_map_set(struct helper *helper, const char *map, const void *key, const void *value)
{
	return helper->walker && object_update(helper->walker, map, key, value);
}

void helper_map_delete(struct helper *helper, const char *map, const void *key)
{
	if (helper->walker)
		object_delete(helper->walker, map, key);
}
