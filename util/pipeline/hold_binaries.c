/* The first stage of a live pipeline. stages.h says what it does. */
#include <sys/mman.h>

#include "util/binary/live.h"
#include "util/pipeline/stages.h"
#include "util/symbols/jit_file.h"

struct holder {
	struct source source;
	struct source *input;
	struct machines *machines;
	struct build_id own_vdso;
};

/* Gives the key the id that its mapping lacks. Returns the image, if one was opened for that. */
static struct image *find_id(struct holder *holder, struct binary_key *key,
			     const struct mmap_record *mmap)
{
	bool is_own_vdso = !strcmp(key->path, VDSO_NAME);

	if (is_own_vdso)
		key->id = holder->own_vdso;
	if (key->id.size || !kind_is_user_elf(key->kind))
		return NULL;

	struct image *image = live_open(key, mmap);

	if (image)
		key->id = image->id;
	if (is_own_vdso)
		holder->own_vdso = key->id;
	return image;
}

static void hold(struct holder *holder, struct record *record, const struct mmap_record *mmap)
{
	AUTO_VEC struct buffer scratch = { 0 };
	u64 time = record_time(holder->source.header, record);
	struct binary_key key = machines_describe(holder->machines, mmap, time, &scratch);
	u64 recorded_mapped_at = key.mapped_at; /* as a report will have it */

	/* What was mapped before recording began is known to be so only as of now. */
	if (!time)
		key.mapped_at = clock_now(CLOCK_REALTIME);

	AUTO(image_drop) struct image *image = find_id(holder, &key, mmap);

	if (key.id.size && !mmap->id.size) {
		mmap_record_set_id((u8 *)record->bytes, &key.id);
		*record = record_at(record->bytes, record->chunk);
	}

	struct binary *binary = machines_binary(holder->machines, &key);

	binary->known.mapped_at = MIN(binary->known.mapped_at, recorded_mapped_at);
	if (binary_is_jit(binary))
		jit_file_hold(binary, mmap->pid);
	if (!binary_is_user_elf(binary) || !live_wants_image(binary))
		return;
	if (!image)
		image = live_open(&key, mmap);
	if (image)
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
