#include "util/machine/watch.h"

#include <sys/mman.h>

#include "util/binary/jit.h"
#include "util/binary/live.h"

struct watch {
	struct source source;
	struct source *input;
	struct machines *machines;
	struct build_id own_vdso;
};

static void hold(struct watch *watch, struct record *record, const struct mmap_record *mmap)
{
	AUTO_VEC struct buffer scratch = { 0 };
	AUTO(image_drop) struct image *image = NULL;
	struct binary_key key = machines_describe(
		watch->machines, mmap, record_time(watch->source.header, record), &scratch);
	bool own_vdso = !strcmp(key.path, "[vdso]");

	u64 mapped_at = key.mapped_at;

	/* What was mapped before recording began is known to be so only as of now. */
	if (!record_time(watch->source.header, record))
		key.mapped_at = clock_now(CLOCK_REALTIME);
	if (own_vdso)
		key.id = watch->own_vdso;
	if (key.kind <= BINARY_VDSO && !key.id.size && (image = live_open(&key, mmap)))
		key.id = image->id;
	if (own_vdso)
		watch->own_vdso = key.id;
	if (key.id.size && !mmap->id.size) {
		mmap_record_set_id((u8 *)record->bytes, &key.id);
		*record = record_at(record->bytes, record->chunk);
	}

	struct binary *binary = machines_binary(watch->machines, &key);

	binary->key.mapped_at =
		MIN(binary->key.mapped_at, mapped_at); /* as a report will have it */
	if (binary_is_jit(binary))
		jit_hold(binary, mmap->pid);
	else if (key.kind <= BINARY_VDSO && live_wants_image(binary) &&
		 (image || (image = live_open(&key, mmap))))
		live_hold(binary, TAKE(image));
}

static bool watch_next(struct source *source, struct record *record)
{
	struct watch *watch = CONTAINER_OF(source, struct watch, source);
	struct mmap_record mmap;

	if (!watch->input->next(watch->input, record)) {
		source->error = TAKE(watch->input->error);
		return false;
	}
	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mmap) &&
	    mmap.cpumode == PERF_RECORD_MISC_USER && mmap.protection & PROT_EXEC)
		hold(watch, record, &mmap);
	return true;
}

static void watch_close(struct source *source)
{
	struct watch *watch = CONTAINER_OF(source, struct watch, source);

	source_free(watch->input);
	free(watch);
}

struct source *watch_mappings(struct source *live, struct machines *machines)
{
	struct watch *watch =
		NEW(struct watch, .input = live, .machines = machines,
		    .source = { watch_next, watch_close, live->name, live->header, NULL });

	return &watch->source;
}
