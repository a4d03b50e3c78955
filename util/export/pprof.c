/*
 * Writes pprof's format, which pprof.proto describes.
 *
 * Protocol buffers that are written one after another read as one, with their lists joined. So each
 * sample or location is packed at once, as a profile of its own, and no tree of them is kept.
 */
#include "util/export/export.h"

#include <libdeflate.h>

#include "util/base/text.h"
#include "util/export/pprof.pb-c.h"
#include "util/format/feature.h"
#include "util/query/selection.h"

/* A binary's code, at one address whichever process ran it. */
struct region {
	u64 rank; /* files first, in the order of their mapping */
	const struct binary *binary;
	u64 low, high; /* offsets */
	u64 bias;      /* from an offset to an address */
	bool has_lines;
};

struct encoder {
	const struct profile *profile;
	struct folder folder;
	struct buffer packed;

	struct arena arena;
	struct map text_numbers, function_ids, region_of_binary;
	name_vec texts;
	VEC(struct region) regions;
	u32 *location_ids; /* by location; 0 if no sample has it */
	u32_vec locations; /* by id, less one */
};

void pprof_request(struct profile_options *options)
{
	options->lines = options->by_pid = options->by_tid = true;
}

/* MESSAGE(Line, line, .number = 7) points to a message that lasts to the end of the block. */
#define MESSAGE(Type, type, ...) \
	(&(Pprof__##Type){ PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__ })

static void emit(struct encoder *encoder, const Pprof__Profile *part)
{
	struct buffer *packed = &encoder->packed;
	size_t size = pprof__profile__get_packed_size(part);

	vec_reserve(packed, size);
	packed->len += pprof__profile__pack(part, (u8 *)packed->items + packed->len);
}

/* The index in the string table, where "" is 0. Texts are told apart by address, and not copied. */
static s64 text_index(struct encoder *encoder, const char *text)
{
	if (!text || !*text)
		return 0;

	u32 number = map_number(&encoder->text_numbers, (uintptr_t)text);

	if (number == encoder->texts.len)
		vec_push(&encoder->texts, text);
	return number;
}

static void emit_sample(struct encoder *encoder, const struct stack *leaf, struct weight weight,
			u64_vec *path)
{
	const struct stack *stacks = encoder->profile->stacks.items;
	const struct origin *origin = &encoder->profile->origins.items[leaf->origin];

	path->len = 0;
	for (const struct stack *stack = leaf; stack->parent;
	     stack = &stacks[folder_parent(&encoder->folder, stack)]) {
		u32 *id = &encoder->location_ids[stack->location];

		if (folder_folds(&encoder->folder, stack))
			continue;
		if (!*id) {
			vec_push(&encoder->locations, stack->location);
			*id = encoder->locations.len;
		}
		vec_push(path, *id);
	}

	int64_t values[] = { weight.samples, MIN(weight.period, INT64_MAX) };
	Pprof__Label *labels[] = {
		MESSAGE(Label, label, .key_text = text_index(encoder, "thread"),
			.value_text = text_index(encoder, origin->comm)),
		MESSAGE(Label, label, .key_text = text_index(encoder, "pid"),
			.number = origin->pid),
		MESSAGE(Label, label, .key_text = text_index(encoder, "tid"),
			.number = origin->tid),
	};
	Pprof__Sample *sample =
		MESSAGE(Sample, sample, .n_locations = path->len,
			.locations = (uint64_t *)path->items, .n_values = ARRAY_SIZE(values),
			.values = values, .n_labels = ARRAY_SIZE(labels), .labels = labels);

	emit(encoder, MESSAGE(Profile, profile, .n_samples = 1, .samples = &sample));
}

static void add_to_region(struct encoder *encoder, const struct location *location)
{
	const struct binary *binary = location->binary;
	struct map_entry *entry = map_entry(&encoder->region_of_binary, binary->index);

	if (!entry->value) {
		/* Servers merge mappings of equal size and offset, so start from the real ones. */
		bool is_file = binary_is_file(binary);
		u64 low = is_file ? binary->key.mapped_offset : location->offset;

		vec_push(&encoder->regions,
			 (struct region){
				 .rank = pair_key(!is_file, binary->index),
				 .binary = binary,
				 .low = low,
				 .high = low + (is_file ? binary->key.mapped_size : 0),
				 .bias = location->address - location->is_return - location->offset,
			 });
		entry->value = encoder->regions.len;
	}

	struct region *region = &encoder->regions.items[entry->value - 1];

	region->low = MIN(region->low, location->offset);
	region->high = MAX(region->high, location->offset + 1);
	region->has_lines |= !!encoder->profile->frames.items[location->first_frame].file;
}

static void emit_mappings(struct encoder *encoder)
{
	vec_foreach(index, &encoder->locations)
		if (encoder->profile->locations.items[*index].binary)
			add_to_region(encoder, &encoder->profile->locations.items[*index]);
	vec_sort_by_key(&encoder->regions, rank);
	vec_foreach(region, &encoder->regions) {

		const char *path = text_intern_safe(&encoder->arena, region->binary->key.path);
		const char *id =
			arena_intern(&encoder->arena, build_id_hex(binary_id(region->binary)).text);
		Pprof__Mapping *mapping = MESSAGE(
			Mapping, mapping, .id = region - encoder->regions.items + 1,
			.start = region->bias + region->low, .end = region->bias + region->high,
			.offset = region->low, .path_text = text_index(encoder, path),
			.build_id_text = text_index(encoder, id), .has_functions = true,
			.has_files = region->has_lines, .has_lines = region->has_lines,
			.has_inlines = region->has_lines && !encoder->profile->options.no_inline);

		map_entry(&encoder->region_of_binary, region->binary->index)->value = mapping->id;
		emit(encoder, MESSAGE(Profile, profile, .n_mappings = 1, .mappings = &mapping));
	}
}

/* pprof keeps the file with the function, so one that has lines from two files is two. */
static u64 function_id(struct encoder *encoder, u32 frame)
{
	s64 name = text_index(encoder, profile_function(encoder->profile, frame)->name);
	const struct source_file *source = encoder->profile->frames.items[frame].file;
	s64 file = text_index(encoder, source ? source->path : NULL);
	struct map_entry *entry = map_entry(&encoder->function_ids, pair_key(name, file));

	if (!entry->value) {
		Pprof__Function *function =
			MESSAGE(Function, function, .id = encoder->function_ids.len,
				.name_text = name, .file_text = file);

		entry->value = function->id;
		emit(encoder, MESSAGE(Profile, profile, .n_functions = 1, .functions = &function));
	}
	return entry->value;
}

static void emit_location(struct encoder *encoder, u32 index)
{
	const struct location *location = &encoder->profile->locations.items[index];
	AUTO_FREE Pprof__Line *lines = xcalloc(location->frame_count, sizeof(*lines));
	AUTO_FREE Pprof__Line **pointers = xcalloc(location->frame_count, sizeof(*pointers));
	Pprof__Location *message = MESSAGE(Location, location, .id = encoder->location_ids[index],
					   .n_lines = location->frame_count, .lines = pointers);

	for (u32 i = 0, frame = location->first_frame; i < location->frame_count; i++, frame++) {
		lines[i] = *MESSAGE(Line, line, .function = function_id(encoder, frame),
				    .number = encoder->profile->frames.items[frame].line);
		pointers[i] = &lines[i];
	}
	if (location->binary) {
		message->mapping = map_get(&encoder->region_of_binary, location->binary->index);
		message->address =
			encoder->regions.items[message->mapping - 1].bias + location->offset;
	}
	emit(encoder, MESSAGE(Profile, profile, .n_locations = 1, .locations = &message));
}

/* The names that pprof's tools and servers know, and else the event's, as an identifier. */
static const char *measure_name(struct encoder *encoder, const struct metric *metric)
{
	static const char *const times[] = { [METRIC_CPU_TIME] = "cpu",
					     [METRIC_OFF_CPU_TIME] = "off_cpu",
					     [METRIC_RUNQUEUE_TIME] = "runqueue",
					     [METRIC_WALL_CLOCK] = "wall" };

	if (metric_is_time(metric))
		return times[metric->kind];

	char *name = arena_strndup(&encoder->arena, metric->name, strlen(metric->name));

	for (char *at = name; (at = strpbrk(at, ":/-,=. "));)
		*at = '_';
	return name;
}

static void emit_summary(struct encoder *encoder, const struct metric *metric,
			 const struct weights *weights)
{
	const struct profile *profile = encoder->profile;
	u64 duration = profile->span.last - profile->span.first;
	u64 sampled = weights->total.period - weights->unsampled;
	u64 start = feature_wall_time(profile->header, profile->span.first);
	Pprof__Measure *measures[] = {
		MESSAGE(Measure, measure, .kind_text = text_index(encoder, "samples"),
			.unit_text = text_index(encoder, "count")),
		MESSAGE(Measure, measure,
			.kind_text = text_index(encoder, measure_name(encoder, metric)),
			.unit_text = text_index(encoder,
						metric_is_time(metric) ? "nanoseconds" : "count")),
	};

	if (!start && profile->header->written_at > duration)
		start = profile->header->written_at - duration;
	emit(encoder,
	     MESSAGE(Profile, profile, .n_measures = ARRAY_SIZE(measures), .measures = measures,
		     .n_texts = encoder->texts.len, .texts = (char **)encoder->texts.items,
		     .start = start, .duration = duration, .period_measure = measures[1],
		     .period = sampled / MAX(weights->total.samples, 1)));
}

static void write_gzipped(const struct buffer *bytes, FILE *out)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1); /* the fastest */

	if (!compressor)
		abort(); /* out of memory */

	size_t room = libdeflate_gzip_compress_bound(compressor, bytes->len);
	AUTO_FREE void *result = xmalloc(room);

	fwrite(result, 1,
	       libdeflate_gzip_compress(compressor, bytes->items, bytes->len, result, room), out);
	libdeflate_free_compressor(compressor);
}

void pprof_write(const struct profile *profile, const struct metric *metric, FILE *out)
{
	AUTO(weights_free) struct weights weights = { 0 };
	AUTO_FREE u32 *location_ids = xcalloc(profile->locations.len, sizeof(*location_ids));
	AUTO_VEC u64_vec path = { 0 };
	struct encoder encoder = { profile, folder_of(profile, &profile->options.folding),
				   .location_ids = location_ids };

	vec_push(&encoder.texts, "");
	selection_weigh(profile, &(struct selection){ .metric = metric }, &weights);
	for (size_t i = 1; i < profile->stacks.len; i++) {
		struct weight weight = stack_weight(profile, &weights, i);

		if (weight_exists(weight))
			emit_sample(&encoder, &profile->stacks.items[i], weight, &path);
	}
	emit_mappings(&encoder);
	vec_foreach(index, &encoder.locations)
		emit_location(&encoder, *index);
	emit_summary(&encoder, metric, &weights);
	write_gzipped(&encoder.packed, out);

	folder_free(&encoder.folder);
	vec_free(&encoder.packed);
	arena_free(&encoder.arena);
	map_free(&encoder.text_numbers);
	map_free(&encoder.function_ids);
	map_free(&encoder.region_of_binary);
	vec_free(&encoder.texts);
	vec_free(&encoder.regions);
	vec_free(&encoder.locations);
}
