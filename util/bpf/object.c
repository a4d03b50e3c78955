#include "util/bpf/object.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/log.h"

#if MPROF_BPF

#include <bpf/libbpf.h>

static void *library;
#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

PRINTF(2, 0)
static int log_warnings(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level != LIBBPF_WARN)
		return 0;

	AUTO_FREE char *text = xvasprintf(format, arguments);

	for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
		log_verbose("%s", line);
	return 0;
}

static void share_maps(struct bpf_object *object, const struct bpf_object *sharing)
{
	for (struct bpf_map *map = NULL; (map = CALL(bpf_object__next_map, object, map));) {
		int fd = object_map(sharing, CALL(bpf_map__name, map));

		if (fd >= 0)
			CALL(bpf_map__reuse_fd, map, fd);
	}
}

/* On an old kernel libbpf raises the limit on locked memory, which the workload would inherit. */
static bool load_into_kernel(struct bpf_object *object)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);

	int failure = CALL(bpf_object__load, object);

	setrlimit(RLIMIT_MEMLOCK, &limit);
	errno = -failure;
	return !failure;
}

struct error *object_load(const void *bytes, size_t size, const struct bpf_object *sharing,
			  struct bpf_object **out)
{
	if (!library)
		library = dlopen("libbpf.so.1", RTLD_LAZY);
	if (!library)
		return error_new("libbpf is not installed");
	CALL(libbpf_set_print, log_warnings);

	struct bpf_object *object = CALL(bpf_object__open_mem, bytes, size, NULL);

	if (!object)
		return error_errno("cannot open a BPF program");
	if (sharing)
		share_maps(object, sharing);
	if (!load_into_kernel(object)) {
		struct error *err = error_errno("the kernel refuses a BPF program");

		object_close(object);
		return err;
	}
	*out = object;
	return NULL;
}

void object_close(struct bpf_object *object)
{
	if (object)
		CALL(bpf_object__close, object);
}

int object_program(const struct bpf_object *object)
{
	return CALL(bpf_program__fd, CALL(bpf_object__next_program, object, NULL));
}

int object_map(const struct bpf_object *object, const char *name)
{
	return CALL(bpf_object__find_map_fd_by_name, object, name);
}

#else /* Without clang or libbpf's headers there are no programs, and so no objects. */

struct error *object_load(const void *bytes, size_t size, const struct bpf_object *sharing,
			  struct bpf_object **out)
{
	return error_new("mprof was built without BPF");
}

void object_close(struct bpf_object *object)
{
}

int object_program(const struct bpf_object *object)
{
	return -1;
}

int object_map(const struct bpf_object *object, const char *name)
{
	return -1;
}

#endif

static bool change_map(enum bpf_cmd command, int map, const void *key, const void *value)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.map_fd = map;
	request.key = (uintptr_t)key;
	request.value = (uintptr_t)value;
	return !syscall(SYS_bpf, command, &request, sizeof(request));
}

bool object_update(const struct bpf_object *object, const char *map, const void *key,
		   const void *value)
{
	return change_map(BPF_MAP_UPDATE_ELEM, object_map(object, map), key, value);
}

void object_delete(const struct bpf_object *object, const char *map, const void *key)
{
	change_map(BPF_MAP_DELETE_ELEM, object_map(object, map), key, NULL);
}
