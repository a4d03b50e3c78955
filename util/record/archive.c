#include "util/record/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <errno.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/cache_limit.h"
#include "util/binary/content_hash.h"
#include "util/binary/locate.h"
#include "util/dwarf/debuginfo.h"
#include "util/symbols/kallsyms.h"

#define MAX_MEMBER_SIZE (8ULL << 30)

/* libarchive brings a dozen libraries that no other command needs, so it is loaded here. */
static void *library;
#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

static struct error *load_library(void)
{
	if (!library)
		library = dlopen("libarchive.so.13", RTLD_LAZY);
	if (library)
		return NULL;
	return error_hint(error_new("archives need libarchive, which is not installed"),
			  "On Debian: sudo apt install libarchive13");
}

static struct error *failure(struct archive *tar)
{
	int cause = CALL(archive_errno, tar);

	/* Its own word for these is only "Write error". */
	if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == EPIPE)
		return error_new("%s", strerror(cause));
	return error_new("%s", CALL(archive_error_string, tar) ?: "it is cut short");
}

struct archive_writer {
	struct archive *tar;
	struct map directories; /* by build id */
	struct map added;
	struct arena arena;
};

struct error *archive_writer_open(FILE *out, bool compress, struct archive_writer **writer)
{
	TRY(load_library());
	struct archive *tar = CALL(archive_write_new);

	*writer = NEW(struct archive_writer, .tar = tar);
	CALL(archive_write_set_format_gnutar, tar);
	CALL(archive_write_set_bytes_per_block, tar, 0);
	if (compress && CALL(archive_write_add_filter_zstd, tar) < ARCHIVE_WARN)
		return failure(tar);
	return CALL(archive_write_open_fd, tar, fileno(out)) ? failure(tar) : NULL;
}

static struct error *add_member(struct archive *tar, const char *name, const char *link,
				const void *bytes, size_t size)
{
	struct archive_entry *member = CALL(archive_entry_new);

	CALL(archive_entry_set_pathname, member, name);
	CALL(archive_entry_set_mode, member, link ? AE_IFLNK | 0777 : AE_IFREG | 0600);
	CALL(archive_entry_set_symlink, member, link);
	CALL(archive_entry_set_size, member, size);
	CALL(archive_entry_set_mtime, member, time(NULL), 0);
	bool failed = CALL(archive_write_header, tar, member) < ARCHIVE_WARN ||
		      (size && CALL(archive_write_data, tar, bytes, size) < 0);

	CALL(archive_entry_free, member);
	return failed ? failure(tar) : NULL;
}

static struct error *add_file(struct archive_writer *writer, const struct binary *binary,
			      const char *kind, const void *bytes, size_t size)
{
	struct arena *arena = &writer->arena;
	struct build_id_text hex = build_id_hex(binary_cache_id(binary));
	u64 id = hash_bytes(binary_cache_id(binary)->bytes, BUILD_ID_MAX, 0);
	struct map_entry *directory = map_entry(&writer->directories, id);
	const char *path =
		strstr(binary->key.path, "/../") ? path_base(binary->key.path) : binary->key.path;

	if (!directory->pointer) {
		directory->pointer =
			arena_printf(arena, "%s/%s", path + strspn(path, "/"), hex.text);
		TRY(add_member(writer->tar,
			       arena_printf(arena, ".build-id/%.2s/%s", hex.text, hex.text + 2),
			       arena_printf(arena, "../../%s", (char *)directory->pointer), NULL,
			       0));
	}
	if (!set_add(&writer->added, hash_text(kind, id)))
		return NULL;
	log_verbose("adding %s (%s, %s)", binary->key.path, kind, text_size(size).text);
	return add_member(writer->tar,
			  arena_printf(arena, "%s/%s", (char *)directory->pointer, kind), NULL,
			  bytes, size);
}

static struct error *add_images(struct archive_writer *writer, struct binary *binary, bool *found)
{
	const struct image *debug =
		locate_cheaply(binary, NEED_DWARF) ?: locate_cheaply(binary, NEED_SYMTAB);
	const struct image *code = locate_cheaply(binary, NEED_CODE);

	/* What --symfs gave on trust need not have the hash, and could not be unpacked. */
	if (binary_is_hashed(binary) && !(code && image_has_id(code, &binary->key.id)))
		return NULL;
	if (binary_is_hashed(binary) && debug && debug->has_code)
		debug = NULL;
	*found = code || debug;
	if (code)
		TRY(add_file(writer, binary, binary_traits(binary)->cached_elf, code->bytes,
			     code->size));
	if (debug && debug != code)
		TRY(add_file(writer, binary, CACHE_DEBUG, debug->bytes, debug->size));
	return NULL;
}

/* Adds the kallsyms, perf map or jitdump, if the binary's kind has one and the cache holds it. */
static struct error *add_names(struct archive_writer *writer, struct binary *binary, bool *found)
{
	const char *kind = binary_traits(binary)->cached_names;
	AUTO_VEC struct buffer text = { 0 };
	struct kallsyms_copy symbols;

	if (!kind)
		return NULL;
	if (binary_in_kernel(binary) && kallsyms_plan_copy(binary, &symbols))
		error_free(kallsyms_make_copy(binary->set->options.cache, &symbols));

	AUTO_FREE char *cached = cache_path(binary->set->options.cache, binary_id(binary), kind);

	error_free(file_read(cached, &text));
	*found = text.len;
	return *found ? add_file(writer, binary, kind, text.items, text.len) : NULL;
}

struct error *archive_add_binary(struct archive_writer *writer, struct binary *binary, bool *found)
{
	*found = false;
	if (!binary_cache_id(binary)->size)
		return NULL;
	/* A kernel's names are a hundredth the size of its vmlinux. */
	TRY(add_names(writer, binary, found));
	if (*found)
		return NULL;
	TRY(add_images(writer, binary, found));

	const struct image *debug = locate_nearby(binary, NEED_DWARF);
	bool has_supplement = debug && image_section(debug, ".gnu_debugaltlink", &(GElf_Shdr){ 0 });
	struct binary *supplement = has_supplement ? debuginfo_supplement(binary) : NULL;

	return supplement ? add_images(writer, supplement, &(bool){ false }) : NULL;
}

struct error *archive_writer_finish(struct archive_writer *writer)
{
	return CALL(archive_write_close, writer->tar) ? failure(writer->tar) : NULL;
}

void archive_writer_free(struct archive_writer *writer)
{
	CALL(archive_write_free, writer->tar);
	map_free(&writer->directories);
	map_free(&writer->added);
	arena_free(&writer->arena);
	free(writer);
}

/* Splits "PATH/HEX/KIND". NULL if the name is not that of a file in a cache. */
static const char *parse_member_name(char *name, struct cache_entry *entry)
{
	char *kind = strrchr(name, '/'), *hex = kind ? memrchr(name, '/', kind - name) : NULL;

	if (!hex)
		return NULL;
	*kind++ = '\0';
	*hex++ = '\0';
	entry->path = name + (starts_with(name, "./") ? 2 : 0);
	for (size_t i = 0; i < ARRAY_SIZE(cache_kinds) && build_id_parse(hex, &entry->id); i++)
		if (!strcmp(kind, cache_kinds[i]))
			return cache_kinds[i];
	return NULL;
}

static struct error *read_member(struct archive *tar, struct buffer *out)
{
	for (ssize_t got = 1; got; out->len += got) {
		vec_reserve(out, 1 << 20);
		got = CALL(archive_read_data, tar, out->items + out->len, out->capacity - out->len);
		if (got < 0)
			return failure(tar);
	}
	return NULL;
}

static struct error *unpack_image(const char *cache, const struct cache_entry *entry,
				  const char *name, const struct buffer *contents)
{
	AUTO(image_drop) struct image *image = NULL;

	TRY(image_from_bytes(name, contents->items, contents->len, &image));

	/* The debug file of a hashed binary is checked when it is used, by its checksum. */
	bool is_checked_later = build_id_is_hash(&entry->id) && !image->has_code;

	if (!is_checked_later && !image_has_id(image, &entry->id)) {
		struct build_id its = image_id_or_hash(image);

		return error_new("%s has the id '%s', not the one in its name", name,
				 build_id_hex(&its).text);
	}
	TRY(cache_keep(cache, &entry->id));
	if (cache_has_copy(cache, &entry->id, image))
		return NULL;
	return cache_store_image(
		cache, &(struct cache_copy){ *entry, image, .since = clock_now(CLOCK_REALTIME) },
		NULL);
}

static struct error *unpack_member(struct archive *tar, struct archive_entry *member,
				   const char *cache, size_t *count)
{
	const char *whole_name = CALL(archive_entry_pathname, member) ?: "";
	AUTO_FREE char *name = xstrdup(whole_name);
	AUTO_VEC struct buffer contents = { 0 };
	struct cache_entry entry;
	const char *kind = parse_member_name(name, &entry);

	if (CALL(archive_entry_filetype, member) != AE_IFREG ||
	    CALL(archive_entry_hardlink, member) || ends_with(whole_name, "/probes"))
		return NULL;
	if (!kind || strstr(whole_name, "/../") || starts_with(whole_name, "../"))
		return error_new("%s is not a file of a build-id cache", whole_name);
	if ((u64)CALL(archive_entry_size, member) > MAX_MEMBER_SIZE ||
	    CALL(archive_entry_sparse_count, member))
		return error_new("%s is sparse, or larger than the limit of 8 GiB", whole_name);
	TRY(read_member(tar, &contents));
	++*count;
	if (strcmp(kind, CACHE_KALLSYMS) && strcmp(kind, CACHE_JIT))
		return unpack_image(cache, &entry,
				    strcmp(kind, CACHE_VDSO) ? whole_name : VDSO_NAME, &contents);
	TRY(cache_keep(cache, &entry.id));
	if (cache_has(cache, &entry.id, kind))
		return NULL;
	return cache_store(cache, &entry, kind, contents.items, contents.len);
}

static struct error *unpack_members(struct archive *tar, int fd, const char *cache, size_t *count)
{
	struct archive_entry *member;

	CALL(archive_read_support_format_tar, tar);
	CALL(archive_read_support_filter_gzip, tar);
	CALL(archive_read_support_filter_bzip2, tar); /* as perf archive writes */
	CALL(archive_read_support_filter_xz, tar);
	CALL(archive_read_support_filter_zstd, tar);
	if (CALL(archive_read_open_fd, tar, fd, 1 << 20))
		return failure(tar);
	for (;;) {
		int result = CALL(archive_read_next_header, tar, &member);

		if (result == ARCHIVE_EOF)
			return NULL;
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return failure(tar);
		TRY(unpack_member(tar, member, cache, count));
	}
}

struct error *archive_unpack(int fd, const char *name, const char *cache, size_t *count)
{
	TRY(load_library());
	struct archive *tar = CALL(archive_read_new);
	struct error *err = unpack_members(tar, fd, cache, count);

	CALL(archive_read_free, tar);
	return error_wrap(err, "cannot unpack %s", name);
}
