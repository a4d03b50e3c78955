#include "util/profile/source_files.h"

#include "util/base/text.h"

/* Drops "." and empty parts, and each ".." with the part before it. The files need not exist. */
static const char *normalize(struct arena *arena, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_VEC struct buffer normal = { 0 };
	AUTO_VEC name_vec parts = { 0 };

	for (char *rest = copy; rest;) {
		const char *part = strsep(&rest, "/");

		if (!strcmp(part, "..") && parts.len && strcmp(vec_last(&parts), ".."))
			parts.len--;
		else if (*part && strcmp(part, "."))
			vec_push(&parts, part);
	}
	buffer_add_text(&normal, *path == '/' ? "" : ".");
	vec_foreach(part, &parts)
		buffer_printf(&normal, "/%s", *part);
	return arena_intern(arena, buffer_text(&normal));
}

const struct source_file *source_files_intern(struct source_files *files,
					      const struct binary *binary, const char *path)
{
	struct map_entry *spelling = map_entry(&files->by_spelling, (uintptr_t)path);

	if (spelling->pointer)
		return spelling->pointer;

	const char *normal_path = normalize(&files->arena, path);
	struct map_entry *entry = map_entry(&files->by_normal_path, (uintptr_t)normal_path);

	if (!entry->pointer) {
		struct source_file *file = arena_alloc(&files->arena, sizeof(*file));

		*file = (struct source_file){ .path = arena_intern(&files->arena, path),
					      .normal_path = normal_path,
					      .binary = binary };
		vec_push(&files->all, file);
		entry->pointer = file;
	}
	spelling->pointer = entry->pointer;
	return entry->pointer;
}

size_t source_files_common_suffix(const struct source_file *a, const struct source_file *b)
{
	const char *a_end = strchr(a->normal_path, '\0'), *b_end = strchr(b->normal_path, '\0');
	size_t length = 0;

	while (a_end > a->normal_path && b_end > b->normal_path && *--a_end == *--b_end)
		length++;
	return length;
}

/* The last byte of a file's normal path but for `skipped` bytes, or 0 if there is none. */
static u8 byte_from_end(const struct source_file *file, size_t skipped)
{
	size_t length = strlen(file->normal_path);

	return skipped < length ? file->normal_path[length - skipped - 1] : 0;
}

static int compare_backwards(const void *left, const void *right)
{
	const struct source_file *const *a = left, *const *b = right;
	size_t common = source_files_common_suffix(*a, *b);

	return COMPARE(byte_from_end(*a, common), byte_from_end(*b, common));
}

/* Lengthens a file's name, a directory at a time, until `other` cannot go by it. */
static void tell_apart(struct source_file *file, const struct source_file *other)
{
	const char *path = file->normal_path;
	size_t differing = strlen(path) - source_files_common_suffix(file, other);
	const char *slash = memrchr(path, '/', differing);
	const char *name = slash ? slash + 1 : path;

	file->name = MIN(file->name, name);
}

void source_files_name(source_file_vec *files)
{
	vec_foreach(file, files)
		(*file)->name = path_base((*file)->normal_path);

	/* In this order, the path that ends most like a file's own is next to it. */
	vec_sort(files, compare_backwards);
	for (size_t i = 1; i < files->len; i++) {
		tell_apart(files->items[i], files->items[i - 1]);
		tell_apart(files->items[i - 1], files->items[i]);
	}
}

void source_files_free(struct source_files *files)
{
	vec_free(&files->all);
	map_free(&files->by_spelling);
	map_free(&files->by_normal_path);
	arena_free(&files->arena);
}
