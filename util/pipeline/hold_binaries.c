#include "util/pipeline/hold_binaries.h"

#include <sys/mman.h>

#include "util/binary/live.h"
#include "util/symbols/jit.h"

struct holder {
	struct source source;
	struct source *input;
	struct machines *machines;
	struct build_id own_vdso;
};

static void hold(struct holder *holder, struct record *record, const struct mmap_record *mmap)
{
	AUTO_VEC struct buffer scratch = { 0 };
	AUTO(image_drop) struct image *image = NULL;
	struct binary_key key = machines_describe(
		holder->machines, mmap, record_time(holder->source.header, record), &scratch);
	bool own_vdso = !strcmp(key.path, "[vdso]");

	u64 mapped_at = key.mapped_at;

	/* What was mapped before recording began is known to be so only as of now. */
	if (!record_time(holder->source.header, record))
		key.mapped_at = clock_now(CLOCK_REALTIME);
	if (own_vdso)
		key.id = holder->own_vdso;
	if (key.kind <= BINARY_VDSO && !key.id.size && (image = live_open(&key, mmap)))
		key.id = image->id;
	if (own_vdso)
		holder->own_vdso = key.id;
	if (key.id.size && !mmap->id.size) {
		mmap_record_set_id((u8 *)record->bytes, &key.id);
		*record = record_at(record->bytes, record->chunk);
	}

	struct binary *binary = machines_binary(holder->machines, &key);

	binary->key.mapped_at =
		MIN(binary->key.mapped_at, mapped_at); /* as a report will have it */
	if (binary_is_jit(binary))
		jit_hold(binary, mmap->pid);
	else if (key.kind <= BINARY_VDSO && live_wants_image(binary) &&
		 (image || (image = live_open(&key, mmap))))
		live_hold(binary, TAKE(image));
}

static bool holder_next(struct source *source, struct record *record)
{
	struct holder *holder = CONTAINER_OF(source, struct holder, source);
	struct mmap_record mmap;

	if (!holder->input->next(holder->input, record)) {
		source->error = TAKE(holder->input->error);
		return false;
	}
	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mmap) &&
	    mmap.cpumode == PERF_RECORD_MISC_USER && mmap.protection & PROT_EXEC)
		hold(holder, record, &mmap);
	return true;
}

static void holder_close(struct source *source)
{
	struct holder *holder = CONTAINER_OF(source, struct holder, source);

	source_free(holder->input);
	free(holder);
}

struct source *hold_binaries(struct source *live, struct machines *machines)
{
	struct holder *holder =
		NEW(struct holder, .input = live, .machines = machines,
		    .source = { holder_next, holder_close, live->name, live->header, NULL });

	return &holder->source;
}
