/* A compiled BPF program and its maps, through libbpf, which is loaded on first use. */
#pragma once

#include "util/base/error.h"

struct bpf_object;

/* Maps that `sharing` has too, by name, are the same maps. It may be NULL. */
MUST_USE struct error *object_load(const void *bytes, size_t size, const struct bpf_object *sharing,
				   struct bpf_object **out);
/* NULL is fine. */
void object_close(struct bpf_object *object);

/* These give descriptors, which stay the object's. */
int object_program(const struct bpf_object *object);
int object_map(const struct bpf_object *object, const char *name);

/* False with errno set if it fails. */
bool object_update(const struct bpf_object *object, const char *map, const void *key,
		   const void *value);
void object_delete(const struct bpf_object *object, const char *map, const void *key);
