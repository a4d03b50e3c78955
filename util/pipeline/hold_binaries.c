/*
 * The first stage of a live pipeline. It opens each binary as soon as its mapping is reported, and
 * gives a mapping that has no build id the one in its file, or else a hash of the file.
 */
#include <sys/mman.h>

#include "util/base/text.h"
#include "util/binary/content_hash.h"
#include "util/binary/live.h"
#include "util/pipeline/python_watch.h"
#include "util/pipeline/stages.h"
#include "util/symbols/jit_file.h"

/* A library without a build id that was read from memory, some time after it had been mapped. */
struct rebuilt_library {
	struct binary *binary;
	u64 read_at;
};

struct holder {
	struct source source;
	struct source *input;
	struct machines *machines;
	struct build_id own_vdso;
	VEC(struct build_id) hashes;
	struct map hash_numbers; /* by the status of a file: one past the index of its hash */
	struct map jit_memfds;   /* a set, by process and inode */
	struct map rebuilt;      /* by process and address: the latest struct rebuilt_library */
	struct python_watch python;
	struct arena arena;
};

/* A build may start one compiler thousands of times, and it is read only once. */
static struct build_id id_of_file(struct holder *holder, const struct image *image)
{
	const struct stat *file = &image->status;
	u64 facts[] = { file->st_dev, file->st_ino, image->generation, file->st_size,
			nanoseconds_of(file->st_ctim) };

	if (image->id.size || image->is_rebuilt)
		return image_id_or_hash(image);

	u32 number = map_number(&holder->hash_numbers, hash_bytes(facts, sizeof(facts), 0));

	if (number > holder->hashes.len)
		vec_push(&holder->hashes, image_id_or_hash(image));
	return holder->hashes.items[number - 1];
}

/* A memfd without a build id holds JIT code, unless it is an ELF file. */
static struct image *open_memfd(struct holder *holder, const struct binary_key *key,
				const struct mmap_record *mmap)
{
	struct binary_key as_file = { BINARY_FILE, key->machine, mmap->path, .inode = mmap->inode,
				      .mapped_at = key->mapped_at };
	u64 memfd = hash_u64(mmap->inode.number) ^ (u32)mmap->pid;

	if (map_get(&holder->jit_memfds, memfd))
		return NULL;

	struct image *image = live_open(&as_file, mmap);

	if (!image)
		set_add(&holder->jit_memfds, memfd);
	return image;
}

/* The id that a mapping lacks, if it can be had. `image` gets the file that was opened for it. */
static struct build_id find_id(struct holder *holder, const struct binary_key *key,
			       const struct mmap_record *mmap, struct image **image)
{
	bool is_own_vdso = !strcmp(key->path, VDSO_NAME);

	if (is_own_vdso && holder->own_vdso.size)
		return holder->own_vdso;
	if (starts_with(mmap->path, "/memfd:"))
		*image = open_memfd(holder, key, mmap);
	else if (kind_is_user_elf(key->kind))
		*image = live_open(key, mmap);
	if (!*image)
		return (struct build_id){ 0 };
	if (is_own_vdso)
		holder->own_vdso = (*image)->id;
	return key->kind == BINARY_VDSO ? (*image)->id : id_of_file(holder, *image);
}

static u64 place_of(const struct mmap_record *mmap)
{
	return hash_u64(mmap->start) ^ (u32)mmap->pid;
}

static void note_rebuilt(struct holder *holder, const struct mmap_record *mmap,
			 struct binary *binary)
{
	struct rebuilt_library *library = arena_alloc(&holder->arena, sizeof(*library));

	*library = (struct rebuilt_library){ binary, clock_now(CLOCK_MONOTONIC) };
	map_entry(&holder->rebuilt, place_of(mmap))->pointer = library;
}

/* If another library had taken its place by the time of reading, the bytes may be the other's. */
static void check_rebuilt(const struct holder *holder, const struct mmap_record *mmap, u64 time)
{
	const struct rebuilt_library *library = map_get_pointer(&holder->rebuilt, place_of(mmap));

	if (library && time < library->read_at)
		library->binary->is_in_doubt = true;
}

static void hold(struct holder *holder, struct record *record, struct mmap_record *mmap)
{
	AUTO_VEC struct buffer scratch = { 0 };
	AUTO(image_drop) struct image *image = NULL;
	u64 time = record_time(holder->source.header, record);
	struct binary_key key = machines_describe(holder->machines, mmap, time, &scratch);
	u64 recorded_mapped_at = key.mapped_at; /* as a report will have it */
	/* What was mapped before recording began is known to be so only as of now. */
	u64 mapped_at = time ? key.mapped_at : clock_now(CLOCK_REALTIME);

	check_rebuilt(holder, mmap, time);
	key.mapped_at = mapped_at;
	if (!mmap->id.size) {
		mmap->id = find_id(holder, &key, mmap, &image);
		if (mmap->id.size) {
			mmap_record_set_id((u8 *)record->bytes, &mmap->id);
			*record = record_at(record->bytes, record->chunk);
			scratch.len = 0;
			key = machines_describe(holder->machines, mmap, time, &scratch);
			key.mapped_at = mapped_at;
		}
	}

	struct binary *binary = machines_binary(holder->machines, &key);

	binary->known.mapped_at = MIN(binary->known.mapped_at, recorded_mapped_at);
	binary->is_held = true;
	binary->reported_at = MAX(binary->reported_at, time);
	if (binary_is_jit(binary))
		jit_file_hold(binary, mmap->pid);

	bool wants_image = binary_is_user_elf(binary) && live_wants_image(binary);

	if (wants_image && !image)
		image = live_open(&key, mmap);
	if (image && image->is_rebuilt && !image->id.size)
		note_rebuilt(holder, mmap, binary);
	if (wants_image && image)
		live_hold(binary, TAKE(image));
	if (holder->source.header->live.helper)
		python_watch_mapping(&holder->python, holder->source.header->live.helper, binary,
				     mmap);
}

static bool holder_next(struct source *source, struct record *record)
{
	struct holder *holder = CONTAINER_OF(source, struct holder, source);
	struct mmap_record mmap;
	struct task_record task;

	if (!holder->input->next(holder->input, record)) {
		source->error = TAKE(holder->input->error);
		return false;
	}
	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mmap) &&
	    mmap.cpumode == PERF_RECORD_MISC_USER && mmap.protection & PROT_EXEC)
		hold(holder, record, &mmap);
	else if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task))
		python_watch_fork(&holder->python, source->header->live.helper, task.parent_pid,
				  task.pid);
	return true;
}

static void holder_close(struct source *source)
{
	struct holder *holder = CONTAINER_OF(source, struct holder, source);

	source_free(holder->input);
	vec_free(&holder->hashes);
	map_free(&holder->hash_numbers);
	map_free(&holder->jit_memfds);
	map_free(&holder->rebuilt);
	python_watch_free(&holder->python);
	arena_free(&holder->arena);
	free(holder);
}

struct source *hold_binaries(struct source *live, struct machines *machines)
{
	struct holder *holder =
		NEW(struct holder, .input = live, .machines = machines,
		    .source = { holder_next, holder_close, live->name, live->header, NULL });

	return &holder->source;
}
