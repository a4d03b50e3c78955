#include "util/capture/modules.h"

#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/image.h"
#include "util/binary/kernel.h"
#include "util/capture/existing.h"
#include "util/format/sample.h"

/* Each load and unload advances this, but only once the module has finished starting. */
#define UEVENT_COUNT "/sys/kernel/uevent_seqnum"
#define LISTING_INTERVAL (200 * NSEC_PER_MSEC)

static void add_mapping(struct buffer *out, const struct header *header,
			const struct mmap_record *mmap, u64 time)
{
	AUTO_VEC struct buffer trailer = { 0 };

	mmap_record_write(out, header, mmap);
	sample_write_trailer(&trailer,
			     &(struct sample){ .event = header->events.items[0], .time = time });
	out->len -= trailer.len;
	buffer_add(out, trailer.items, trailer.len);
}

static struct build_id id_of(const char *root, const char *name, const char *path)
{
	struct build_id id = kernel_build_id(root, name);
	AUTO(image_drop) struct image *file = NULL;

	/* A copy of a guest's files seldom includes /sys/module. */
	if (!id.size && path && *root) {
		AUTO_FREE char *whole = xasprintf("%s%s", root, path);

		error_free(image_open(whole, &file));
	}
	return file ? file->id : id;
}

static bool knows(const struct module_watch *watch, const struct module_place *place)
{
	vec_foreach(known, &watch->known)
		if (!memcmp(known, place, sizeof(*place)))
			return true;
	return false;
}

static void add_arrivals(const struct module_watch *before, struct module_watch *now,
			 const struct search_options *search, s32 machine,
			 const struct header *header, u64 time, struct buffer *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(map_free) struct map index = { 0 };
	struct kernel_files files = kernel_files_of(search, machine, &arena);
	AUTO_FREE char *modules = files.modules ? file_text("%s", files.modules) : NULL;
	struct loaded_module module;

	for (char *rest = modules; rest && modules_next(&rest, &module);) {
		vec_push(&now->known,
			 (struct module_place){ module.start, module.size,
						hash_bytes(module.name, strlen(module.name), 0) });
		if (knows(before, &vec_last(&now->known)))
			continue;

		struct mmap_record mmap = kernel_mapping(machine, module.start, module.size);
		const char *path =
			files.root ? kernel_module_file(files.root, module.name, &arena, &index)
				   : NULL;

		mmap.path = path ?: arena_printf(&arena, "[%s]", module.name);
		mmap.id = id_of(files.root, module.name, path);
		add_mapping(out, header, &mmap, time);
	}
}

static s64 count_uevents(struct module_watch *watch)
{
	char digits[24] = "";

	watch->uevent_count = watch->uevent_count ?: fopen(UEVENT_COUNT, "re");
	if (!watch->uevent_count ||
	    pread(fileno(watch->uevent_count), digits, sizeof(digits) - 1, 0) < 0)
		return 0;
	return strtoll(digits, NULL, 10);
}

/*
 * Modules reuse each other's addresses. After a single change, what is there now is all that
 * came since the last check. After more, the samples in between are better left without a name.
 */
static void find_changes(struct module_watch *watch, const struct search_options *search,
			 s32 machine, const struct header *header)
{
	struct buffer *out = &watch->pending;
	u64 time = clock_now(CLOCK_MONOTONIC), since = EXCHANGE(watch->checked_at, time);
	struct module_watch now = { .uevents = count_uevents(watch) };

	if (since && now.uevents == watch->uevents && time < watch->listed_at + LISTING_INTERVAL)
		return;

	bool in_doubt = since && now.uevents > watch->uevents + 1;

	add_arrivals(watch, &now, search, machine, header, in_doubt ? time : since, out);
	vec_foreach(place, &watch->known) {
		struct mmap_record blank = kernel_mapping(machine, place->start, place->size);

		blank.path = "unloaded module";
		if (in_doubt && !knows(&now, place))
			add_mapping(out, header, &blank, since);
	}
	vec_free(&watch->known);
	watch->known = now.known;
	watch->listed_at = time;
	watch->uevents = now.uevents;
}

/* A recorder that lags must not put a record ahead of older samples that are still queued. */
void module_watch_check(struct module_watch *watch, const struct search_options *search,
			s32 machine, const struct header *header, struct buffer *out)
{
	find_changes(watch, search, machine, header);

	AUTO_VEC struct buffer all = EXCHANGE(watch->pending, (struct buffer){ 0 });

	for (size_t at = 0; at < all.len;) {
		struct record record = record_at(all.items + at, NULL);

		buffer_add(record_time(header, &record) <= watch->stream_time ? out
									      : &watch->pending,
			   record.bytes, record.size);
		at += record.size;
	}
}

void module_watch_free(struct module_watch *watch)
{
	if (watch->uevent_count)
		fclose(watch->uevent_count);
	vec_free(&watch->known);
	vec_free(&watch->pending);
}
