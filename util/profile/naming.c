#include "util/profile/naming.h"

#include "util/base/log.h"
#include "util/base/parallel.h"
#include "util/symbols/preload.h"
#include "util/symbols/symbols.h"

struct found_frame {
	struct source_frame source;
	bool named;
};

/* One binary's share of the work. Its strings are the binary's own until they are merged. */
struct batch {
	struct binary *binary;
	u32_vec locations;
	VEC(struct found_frame) frames;
};

struct naming {
	struct profile *profile;
	VEC(struct batch) batches;
};

static bool unwinds_stack_dumps(const struct pipeline *pipeline)
{
	vec_foreach(event, &pipeline->header->events)
		if (event_has_stack_dumps(*event))
			return pipeline->options.unwind;
	return false;
}

void preload_new_binaries(struct profile *profile)
{
	struct binaries *set = profile->pipeline->machines->binaries;
	bool unwinds = unwinds_stack_dumps(profile->pipeline);

	if (!profile->locations_preloaded)
		preload_start(set, !profile->options.no_inline || profile->options.lines);
	for (size_t i = profile->locations_preloaded; i < profile->locations.len; i++) {
		const struct location *location = &profile->locations.items[i];
		struct binary *binary = location->binary;

		/* The reader itself needs all user code, if it unwinds. */
		if (set->preload && binary && (!unwinds || binary_in_kernel(binary)))
			preload_request(set->preload, binary, location->offset);
	}
	profile->locations_preloaded = profile->locations.len;
}

void preload_check_record(struct profile *profile, const struct record *record)
{
	if (record->type == RECORD_ATTR || record->type == RECORD_FEATURE)
		preload_stop(profile->pipeline->machines->binaries);
}

static void name_batch(void *context, size_t index)
{
	const struct naming *naming = context;
	const struct profile_options *options = &naming->profile->options;
	struct batch *batch = &naming->batches.items[index];
	struct frame_detail detail = { .inlines = !options->no_inline, .lines = options->lines };
	AUTO_VEC source_frame_vec sources = { 0 };

	if (batch->binary->set->preload)
		preload_claim(batch->binary->set->preload, batch->binary);
	vec_foreach(id, &batch->locations) {
		struct location *location = &naming->profile->locations.items[*id];
		struct function_extent extent =
			symbols_resolve(batch->binary, location->offset, detail, &sources);

		if ((id - batch->locations.items) % 256 == 0)
			log_progress("Reading symbols", index, naming->batches.len);
		vec_foreach(source, &sources) {
			bool inlined = source != &vec_last(&sources);

			vec_push(&batch->frames,
				 (struct found_frame){ *source, inlined || extent.named });
		}
		location->function_start = extent.start;
		location->frame_count = sources.len;
	}
}

/* `name` is interned in the binary, so its address stands for both. */
static u32 function_of(struct profile *profile, struct binary *binary, const char *name, bool named)
{
	struct map_entry *entry = map_entry(&profile->function_by_name, (uintptr_t)name);

	if (!entry->value) {
		entry->value = profile->functions.len;
		vec_push(&profile->functions,
			 (struct function){
				 .name = arena_intern(&profile->strings, name),
				 .dso = arena_intern(&profile->strings,
						     binary ? binary->name : name),
				 .binary = binary,
				 .named = named,
			 });
	}
	return entry->value;
}

static struct frame frame_of(struct profile *profile, struct binary *binary,
			     const struct found_frame *found, bool inlined)
{
	const struct source_frame *source = &found->source;

	return (struct frame){
		.function = function_of(profile, binary, source->function, found->named),
		.line = source->line,
		.file = source->file ? source_files_intern(&profile->files, binary, source->file)
				     : NULL,
		.inlined = inlined,
	};
}

static void merge_batch(struct profile *profile, const struct batch *batch)
{
	const struct found_frame *found = batch->frames.items;

	vec_foreach(id, &batch->locations) {
		struct location *location = &profile->locations.items[*id];

		location->first_frame = profile->frames.len;
		for (size_t left = location->frame_count; left; left--, found++)
			vec_push(&profile->frames,
				 frame_of(profile, batch->binary, found, left > 1));
	}
}

static void name_without_binary(struct profile *profile, size_t id)
{
	static const char *const names[] = { [LOCATION_TRUNCATED] = "[truncated]",
					     [LOCATION_UNKNOWN] = "[unknown]",
					     [LOCATION_UNSAMPLED] = "[unsampled]",
					     [LOCATION_RUNNABLE] = "[runnable]" };
	const char *name = names[id < FIRST_LOCATION ? id : LOCATION_UNKNOWN];
	struct location *location = &profile->locations.items[id];

	location->first_frame = profile->frames.len;
	location->frame_count = 1;
	vec_push(&profile->frames, (struct frame){ function_of(profile, NULL, name, false) });
}

/* The largest first, so that no thread starts a long one last. */
static int compare_batches(const void *left, const void *right)
{
	const struct batch *a = left, *b = right;

	return COMPARE(b->locations.len, a->locations.len)
		       ?: COMPARE(a->locations.items[0], b->locations.items[0]);
}

void name_new_locations(struct profile *profile)
{
	AUTO(map_free) struct map batch_of = { 0 };
	struct naming naming = { profile };
	size_t files_named = profile->files.all.len;

	for (size_t id = profile->locations_named; id < profile->locations.len; id++) {
		struct binary *binary = profile->locations.items[id].binary;

		if (!binary) {
			name_without_binary(profile, id);
			continue;
		}
		u32 number = map_number(&batch_of, binary->index);

		vec_extend_to(&naming.batches, number);
		naming.batches.items[number - 1].binary = binary;
		vec_push(&naming.batches.items[number - 1].locations, id);
	}
	vec_sort(&naming.batches, compare_batches);
	parallel_for(naming.batches.len, name_batch, &naming);
	log_progress_end();
	vec_foreach(batch, &naming.batches) {
		merge_batch(profile, batch);
		vec_free(&batch->locations);
		vec_free(&batch->frames);
	}
	vec_free(&naming.batches);
	if (profile->files.all.len > files_named)
		source_files_name(&profile->files.all);
}
