#include "util/profile/profile.h"

#include <malloc.h>

#include "util/base/log.h"
#include "util/binary/advice.h"
#include "util/binary/locate.h"
#include "util/dwarf/debuginfo.h"
#include "util/format/reader.h"
#include "util/profile/brief_cmdlines.h"
#include "util/profile/folding.h"
#include "util/profile/intern.h"
#include "util/profile/metric.h"
#include "util/profile/naming.h"
#include "util/profile/pools.h"
#include "util/profile/unsampled.h"
#include "util/profile/wait_log.h"
#include "util/symbols/preload.h"
#include "util/symbols/symbols.h"

enum {
	/* Both count samples. */
	PRELOAD_INTERVAL = 512,
	WEIGHING_BATCH = 256
};

struct profile *profile_new(struct source *source, const struct profile_options *options)
{
	struct profile *profile = NEW(struct profile, .options = *options, .header = source->header,
				      .interner = interner_new());
	const struct filter *filter = options->filter;

	/* These look at callers. */
	if ((filter && (filter->has_focus || filter->has_ignore)) || options->folding.binaries.len)
		profile->options.leaf_only = false;
	profile->pipeline =
		pipeline_new(source, &(struct pipeline_options){
					     .search = options->search,
					     .live = options->live,
					     .unwind = !profile->options.leaf_only,
					     .force_libunwind = options->force_libunwind,
					     .for_naming = true,
				     });
	if (options->keep_timed_samples)
		profile->wait_log = xcalloc(1, sizeof(*profile->wait_log));
	vec_extend_to(&profile->origins, 1);
	vec_extend_to(&profile->stacks, 1);
	vec_extend_to(&profile->leaves, 1);
	vec_extend_to(&profile->locations, FIRST_LOCATION);
	vec_extend_to(&profile->frames, 1);
	vec_extend_to(&profile->functions, 1);
	vec_extend_to(&profile->tasks, 1);
	profile->locations_named = profile->stacks_marked = 1;
	return profile;
}

void profile_clear(struct profile *profile)
{
	interner_free(profile->interner);
	vec_free(&profile->origins);
	vec_free(&profile->stacks);
	vec_free(&profile->leaves);
	vec_free(&profile->unweighed);
	map_free(&profile->filtered_out);
	vec_free(&profile->locations);
	vec_free(&profile->frames);
	vec_free(&profile->functions);
	vec_free(&profile->tasks);
	processes_free(&profile->processes);
	vec_free(&profile->timed_samples);
	vec_free(&profile->blocks);
	wait_log_free(profile->wait_log);
	vec_free(&profile->unsampled.exits);
	map_free(&profile->function_by_name);
	source_files_free(&profile->files);
	arena_free(&profile->strings);
}

void profile_free(struct profile *profile)
{
	pipeline_free(profile->pipeline);
	profile_clear(profile);
	free(profile);
}

void profile_weigh(struct profile *profile, u32 stack, struct weight weight)
{
	u32 *leaf = &profile->stacks.items[stack].leaf;

	if (!*leaf) {
		*leaf = profile->leaves.len;
		vec_push(&profile->leaves, (struct leaf){ stack });
	}
	weight_add(&profile->leaves.items[*leaf].weight, weight);
}

/* The tree of processes, which goes with the views over time, is only for files. */
static bool keeps_processes(const struct profile_options *options)
{
	return options->by_cmdline || (options->keep_timed_samples && !options->live);
}

/* Weighing a sample misses the cache twice. In a batch, the misses overlap. */
static void weigh_batch(struct profile *profile)
{
	vec_foreach(sample, &profile->unweighed)
		profile_weigh(profile, sample->stack, sample->weight);
	profile->unweighed.len = 0;
}

static bool passes_filter(struct profile *profile, struct item *item)
{
	const struct filter *filter = profile->options.filter;
	struct time_span *recorded = &profile->recorded;

	if (!recorded->first)
		recorded->first = item->sample.time;
	recorded->last = MAX(recorded->last, item->sample.time);
	if (!filter)
		return true;
	if (!filter_clip_time(filter, profile->header, recorded->first, &item->sample))
		return false;
	profile->time_selects_any = true;
	return filter_passes(filter, item);
}

/* The interpreter's Self goes to its callers, so they are needed from when it is mapped. */
static void watch_for_interpreter(struct profile *profile)
{
	struct binaries *set = profile->pipeline->machines->binaries;

	if (!set->all.len || !binary_is_interpreter(vec_last(&set->all)))
		return;
	preload_stop(set);
	profile->options.leaf_only = false;
	profile->pipeline->options.unwind = true;
}

u32 profile_add(struct profile *profile, struct item *item)
{
	struct sample *sample = &item->sample;

	if (profile->wait_log)
		wait_log_watch(profile, item);
	if (item->record.type != PERF_RECORD_SAMPLE) {
		if (keeps_processes(&profile->options))
			processes_note(&profile->processes, item);
		if (profile->options.leaf_only && profile->options.folding.interpreter)
			watch_for_interpreter(profile);
		unsampled_add(profile, item);
		return 0;
	}
	if (event_is_waker(sample->event))
		return 0;
	if (!passes_filter(profile, item)) {
		map_entry(&profile->filtered_out, sample->event->index)->value++;
		return 0;
	}

	u32 stack = intern_stack(profile, item);

	vec_push(&profile->unweighed, (struct leaf){ stack, { sample->period, 1 } });
	if (profile->options.live || profile->unweighed.len == WEIGHING_BATCH)
		weigh_batch(profile);
	if (sample->time)
		time_span_include(&profile->span, sample->time);
	if (sample->period < sample->time && event_is_wait(sample->event))
		time_span_include(&profile->span, sample->time - sample->period);
	if (profile->options.keep_timed_samples)
		vec_push(&profile->timed_samples,
			 (struct timed_sample){ sample->time, sample->period, stack,
						intern_task(profile, item->thread) });
	if (profile->wait_log)
		wait_log_add(profile, item, vec_last(&profile->timed_samples));
	return stack;
}

bool profile_has_inlines(const struct profile *profile)
{
	vec_foreach(frame, &profile->frames)
		if (frame->inlined)
			return true;
	return false;
}

u32 profile_find_task(const struct profile *profile, const struct task *task)
{
	for (size_t i = 1; i < profile->tasks.len; i++)
		if (profile->tasks.items[i].tid == task->tid &&
		    profile->tasks.items[i].pid == task->pid)
			return i;
	return 0;
}

static u8 marks_of(const struct profile *profile, const struct location *location)
{
	const struct filter *filter = profile->options.filter;
	u8 marks = MARK_WRONG_LEAF;

	if (!filter)
		return 0;
	for (u32 i = 0; i < location->frame_count; i++) {
		const struct function *function =
			profile_function(profile, location->first_frame + i);

		if (filter->has_focus && !regexec(&filter->focus, function->name, 0, NULL, 0))
			marks |= MARK_FOCUSED;
		if (filter->has_ignore && !regexec(&filter->ignore, function->name, 0, NULL, 0))
			marks |= MARK_IGNORED;
		if (filter_passes_leaf(filter, function->name, function->dso,
				       function->binary ? function->binary->key.path : ""))
			marks &= ~MARK_WRONG_LEAF;
	}
	return marks;
}

void profile_settle(struct profile *profile)
{
	weigh_batch(profile);
	name_new_locations(profile);
	for (size_t i = profile->locations_named; i < profile->locations.len; i++) {
		struct location *location = &profile->locations.items[i];

		location->marks =
			i == LOCATION_TRUNCATED ? MARK_TRUNCATED : marks_of(profile, location);
		if (location_is_python(profile, location))
			location->marks |= MARK_PYTHON;
		if (location->binary ? !binary_in_kernel(location->binary) : i == LOCATION_UNKNOWN)
			location->marks |= MARK_USER_CODE;
	}

	AUTO(folder_free) struct folder folder = folder_of(profile, &profile->options.folding);

	for (size_t i = profile->stacks_marked; i < profile->stacks.len; i++) {
		struct stack *stack = &profile->stacks.items[i];
		u8 above = profile->stacks.items[stack->parent].marks;

		stack->marks = (above & ~MARK_WRONG_LEAF) |
			       profile->locations.items[stack->location].marks;
		/* A sample also counts as taken in the caller that it is folded into. */
		if (stack->marks & ~above & MARK_WRONG_LEAF && folder_folds(&folder, stack))
			stack->marks &= ~MARK_WRONG_LEAF;
	}
	pools_name(profile, NULL);
	brief_cmdlines(&profile->processes);
	profile->locations_named = profile->locations.len;
	profile->stacks_marked = profile->stacks.len;
}

bool profile_is_skid(const struct profile *profile, const struct binary *binary)
{
	return binary_in_kernel(binary) && !header_samples_kernel(profile->header);
}

/* Processes of one runtime whose maps are missing for one reason share a warning. */
static bool has_new_cause(struct binary *binary, struct map *causes)
{
	const struct search *search = search_of(binary);

	if (!binary_is_perf_map(binary) || !search->attempts.len)
		return true;
	return set_add(causes, hash_u64((uintptr_t)binary->runtime) ^
				       vec_last(&search->attempts).rejection);
}

static void warn_of_missing_names(const struct profile *profile)
{
	AUTO(map_free) struct map seen = { 0 }, causes = { 0 };

	vec_foreach(location, &profile->locations) {
		struct binary *binary = location->binary;

		if (binary && set_add(&seen, binary->index) && !profile_is_skid(profile, binary) &&
		    !symbols_are_available(binary) && has_new_cause(binary, &causes))
			search_warn(binary, symbols_explain_missing(binary));
	}
}

static void warn_of_empty_range(const struct profile *profile)
{
	double first = (double)profile->recorded.first / NSEC_PER_SEC;
	double last = (double)profile->recorded.last / NSEC_PER_SEC;

	if (profile->recorded.first && !profile->time_selects_any)
		log_warning(error_hint(
			error_new("--time selects no samples: the recording spans %.6f to %.6f s",
				  first, last),
			"For seconds from its start, as the browser shows them, use plus signs: all of it is --time +0,+%.3f.",
			last - first + 0.0005));
}

struct error *profile_finish(struct profile *profile)
{
	TRY(pipeline_end(profile->pipeline));
	if (profile->options.filter) {
		TRY(metrics_check_names(profile->header, &profile->options.filter->events));
		TRY(filter_check(profile->options.filter, profile->header));
		warn_of_empty_range(profile);
	}
	if (profile->options.by_cmdline && !profile->options.live &&
	    !profile->pipeline->reruns.has_arguments)
		log_warning(error_hint(error_new("the recording has no command lines"),
				       "Record with 'mprof record --args'."));
	interner_free(TAKE(profile->interner));
	weigh_batch(profile);
	for (size_t i = 1; i < profile->origins.len; i++)
		profile->origins.items[i].comm = tasks_first_name(
			&profile->pipeline->machines->tasks, profile->origins.items[i].comm);
	if (profile->wait_log && !profile->options.live)
		wait_log_settle(profile);
	profile_settle(profile);
	unsampled_settle(profile);
	warn_of_missing_names(profile);
	if (!profile->options.is_compared)
		folding_warn_of_unknown_binaries(profile, NULL);
	return NULL;
}

void profile_close_binaries(struct profile *profile)
{
	/* Closing one would forget the trouble with its debug data, which is yet to be shown. */
	vec_foreach(binary, &profile->pipeline->machines->binaries->all)
		if (!debuginfo_trouble(*binary))
			binary_close(*binary);
	malloc_trim(0);
}

struct error *profile_load(const char *path, const struct profile_options *options,
			   struct profile **out)
{
	struct source *source;
	struct item item;

	TRY(reader_open(path, &source));
	AUTO(profile_drop) struct profile *profile = profile_new(source, options);

	for (u64 count = 0; pipeline_next(profile->pipeline, &item);) {
		preload_check_record(profile, &item.record);
		if (profile_add(profile, &item) && ++count % PRELOAD_INTERVAL == 0)
			preload_new_binaries(profile);
	}
	TRY(profile_finish(profile));
	*out = TAKE(profile);
	return NULL;
}
