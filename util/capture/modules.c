#include "util/capture/modules.h"

#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/image.h"
#include "util/capture/existing.h"
#include "util/format/sample.h"

/* Each load and unload advances this, but only once the module has finished starting. */
#define UEVENT_COUNT "/sys/kernel/uevent_seqnum"
#define REREADING_INTERVAL (200 * NSEC_PER_MSEC)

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

/* Appends those of `modules` that are not among `others`. */
static void find_missing(const module_vec *modules, const module_vec *others, module_vec *missing)
{
	AUTO(map_free) struct map by_start = { 0 };

	vec_foreach(other, others)
		map_entry(&by_start, other->start)->pointer = other;
	vec_foreach(module, modules) {
		const struct loaded_module *other = map_get_pointer(&by_start, module->start);

		if (!other || other->size != module->size || strcmp(other->name, module->name))
			vec_push(missing, *module);
	}
}

/*
 * Since Linux 6.4 a module's data lies apart from its text, but /proc/modules gives the text's
 * start with the size of both. The text ends, at the latest, where the next module's starts.
 */
static struct mmap_record module_mapping(s32 machine, const struct loaded_module *module,
					 const module_vec *neighbours)
{
	u64 size = module->size;

	vec_foreach(other, neighbours)
		if (other->start > module->start)
			size = MIN(size, other->start - module->start);
	return kernel_mapping(machine, module->start, size);
}

static s64 count_uevents(struct module_tracker *tracker)
{
	char digits[24] = "";

	if (!tracker->uevent_count)
		tracker->uevent_count = fopen(UEVENT_COUNT, "re");
	if (!tracker->uevent_count ||
	    pread(fileno(tracker->uevent_count), digits, sizeof(digits) - 1, 0) < 0)
		return 0;
	return strtoll(digits, NULL, 10);
}

/*
 * Modules reuse each other's addresses. After a single change, what is there now is all that
 * came since the last check. After more, the samples in between are better left without a name.
 */
static void find_changes(struct module_tracker *tracker, const struct search_options *search,
			 s32 machine, const struct header *header)
{
	u64 since = EXCHANGE(tracker->checked_at, clock_now(CLOCK_MONOTONIC));
	s64 uevents = EXCHANGE(tracker->uevents, count_uevents(tracker));

	if (since && uevents == tracker->uevents &&
	    tracker->checked_at < tracker->listed_at + REREADING_INTERVAL)
		return;

	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(map_free) struct map index = { 0 };
	AUTO_VEC module_vec before = EXCHANGE(tracker->known, (module_vec){ 0 });
	AUTO_VEC module_vec gone = { 0 };
	AUTO_VEC module_vec come = { 0 };
	struct kernel_files files = kernel_files_of(search, machine, &arena);
	AUTO_FREE char *names_before =
		EXCHANGE(tracker->list, files.modules ? file_text("%s", files.modules) : NULL);
	struct loaded_module listed;

	for (char *rest = tracker->list; rest && modules_next(&rest, &listed);)
		vec_push(&tracker->known, listed);
	find_missing(&before, &tracker->known, &gone);
	find_missing(&tracker->known, &before, &come);

	/* Both are read after the list, since more can change while mprof waits for the CPU. */
	u64 now = tracker->checked_at = tracker->listed_at = clock_now(CLOCK_MONOTONIC);
	bool in_doubt = since && (count_uevents(tracker) > uevents + 1 || (gone.len && come.len));

	vec_foreach(module, &gone) {
		struct mmap_record blank = module_mapping(machine, module, &before);

		blank.path = "unloaded module";
		blank.time = in_doubt ? since : now;
		mmap_record_write(&tracker->pending, header, &blank);
	}
	vec_foreach(module, &come) {
		struct mmap_record mmap = module_mapping(machine, module, &tracker->known);
		const char *path =
			files.root ? kernel_module_file(files.root, module->name, &arena, &index)
				   : NULL;

		mmap.path = path ?: arena_printf(&arena, "[%s]", module->name);
		mmap.id = id_of(files.root, module->name, path);
		mmap.time = in_doubt ? now : since;
		mmap_record_write(&tracker->pending, header, &mmap);
	}
}

/* A recorder that lags must not put a record ahead of older samples that are still queued. */
void module_tracker_check(struct module_tracker *tracker, const struct search_options *search,
			  s32 machine, const struct header *header, struct buffer *out)
{
	find_changes(tracker, search, machine, header);

	AUTO_VEC struct buffer all = EXCHANGE(tracker->pending, (struct buffer){ 0 });

	for (size_t at = 0; at < all.len;) {
		struct record record = record_at(all.items + at, NULL);
		bool is_due = record_time(header, &record) <= tracker->stream_time;

		buffer_add(is_due ? out : &tracker->pending, record.bytes, record.size);
		at += record.size;
	}
}

void module_tracker_free(struct module_tracker *tracker)
{
	if (tracker->uevent_count)
		fclose(tracker->uevent_count);
	free(tracker->list);
	vec_free(&tracker->known);
	vec_free(&tracker->pending);
}
