#include "util/query/annotation.h"

#include "util/base/text.h"
#include "util/symbols/symbols.h"

/* A location whose frames include the function. */
struct place {
	u32 frame; /* the function's innermost one */
	u32 line;  /* an index into the annotation's */
};

struct tally {
	struct annotation *annotation;
	u32 *place_of;            /* by location: 1 + an index into `places` and the instructions */
	VEC(struct place) places; /* as the instructions */
	struct map lines;
	struct map callees; /* periods, by line (even) or instruction (odd), and function */
};

/* The innermost of a location's frames that is the function's, or 0. */
static u32 frame_in(const struct profile *profile, const struct location *location,
		    const struct function *function, bool inlines)
{
	u32 outer = location_outer_frame(location);

	for (u32 frame = inlines ? location->first_frame : outer;
	     location->frame_count && frame <= outer; frame++)
		if (function_equal(profile_function(profile, frame), function))
			return frame;
	return 0;
}

bool annotation_line_at(const struct annotation *annotation, const struct location *host,
			u64 offset, struct site *line)
{
	const struct profile *profile = annotation->profile;
	const char *host_name = profile_function(profile, location_outer_frame(host))->name;
	AUTO_VEC source_frame_vec frames = { 0 };

	symbols_resolve(host->binary, offset,
			(struct frame_detail){ .inlines = annotation->inlines, .lines = true },
			&frames);
	vec_last(&frames).function = host_name;
	for (size_t i = 0; i < frames.len; i++) {
		if (!strcmp(frames.items[i].function, annotation->function.name)) {
			line->file = frames.items[i].line ? frames.items[i].file : NULL;
			line->line = line->file ? frames.items[i].line : 0;
			return true;
		}
	}
	return false;
}

static u32 place_of(struct tally *tally, u32 index, u32 frame)
{
	struct annotation *annotation = tally->annotation;
	const struct location *location = &annotation->profile->locations.items[index];
	struct site site = { .location = index };

	if (tally->place_of[index])
		return tally->place_of[index];
	if (location->binary)
		annotation_line_at(annotation, location, location->offset, &site);

	struct map_entry *line =
		map_entry(&tally->lines, hash_u64((uintptr_t)site.file) + site.line);

	if (!line->value) {
		vec_push(&annotation->lines, site);
		line->value = annotation->lines.len;
	}
	vec_push(&annotation->instructions, site);
	vec_push(&tally->places, (struct place){ frame, line->value - 1 });
	return tally->place_of[index] = tally->places.len;
}

static void add_callee(struct tally *tally, struct cost *cost, u32 key, u32 frame, u64 period)
{
	u32 function = tally->annotation->profile->frames.items[frame].function;

	if (!period)
		return;

	struct map_entry *entry = map_entry(&tally->callees, pair_key(key, function));

	entry->value += period;
	if (entry->value > cost->callee_period) {
		cost->callee = frame;
		cost->callee_period = entry->value;
	}
}

/* A stack with samples that ends in a place, and the nearest such among its callers. */
struct visit {
	u32 place, outer;
};

static void add_visit(struct tally *tally, const struct visit *visits, u32 index,
		      struct weight self, struct weight total)
{
	struct annotation *annotation = tally->annotation;
	const struct place *places = tally->places.items, *place = &places[visits[index].place];
	struct site *instruction = &annotation->instructions.items[visits[index].place];
	struct cost *line = &annotation->lines.items[place->line].cost;
	bool line_counted = false, instruction_counted = false;
	bool is_own =
		!annotation->inlines ||
		place->frame ==
			annotation->profile->locations.items[instruction->location].first_frame;

	for (u32 at = visits[index].outer; at && !instruction_counted; at = visits[at].outer) {
		line_counted |= places[visits[at].place].line == place->line;
		instruction_counted = visits[at].place == visits[index].place;
	}
	weight_add(&instruction->cost.self, self);
	if (is_own) {
		weight_add(&line->self, self);
		weight_add(&annotation->cost.self, self);
	} else {
		add_callee(tally, line, 2 * place->line, place->frame - 1, total.period);
	}
	if (!instruction_counted)
		weight_add(&instruction->cost.total, total);
	if (!line_counted)
		weight_add(&line->total, total);
	if (!visits[index].outer)
		weight_add(&annotation->cost.total, total);
}

static void add_call(struct tally *tally, u32 from, const struct location *callee, u64 period)
{
	struct annotation *annotation = tally->annotation;
	u32 line = tally->places.items[from].line, frame = location_outer_frame(callee);
	struct site *instruction = &annotation->instructions.items[from];
	const struct location *caller =
		&annotation->profile->locations.items[instruction->location];

	/* Anything else is an interrupt, which this code did not call. */
	if (!caller->is_return)
		return;
	add_callee(tally, &instruction->cost, 2 * from + 1, frame, period);
	if (!annotation->inlines || tally->places.items[from].frame == caller->first_frame)
		add_callee(tally, &annotation->lines.items[line].cost, 2 * line, frame, period);
}

static void visit_stacks(struct tally *tally, const struct weights *weights, const u32 *frames)
{
	const struct profile *profile = tally->annotation->profile;
	const struct stack *stacks = profile->stacks.items;
	size_t count = weights->selected.len;
	AUTO_FREE struct weight *totals = xcalloc(count, sizeof(*totals));
	AUTO_FREE u32 *nearest = xcalloc(count, sizeof(*nearest));
	AUTO_VEC VEC(struct visit) visits = { 0 };

	vec_extend_to(&visits, 1);
	vec_reserve(&tally->places, 1);
	vec_reserve(&tally->annotation->lines, 1);
	vec_reserve(&tally->annotation->instructions, 1);
	for (size_t i = count - 1; i > 0; i--) {
		weight_add(&totals[i], stack_weight(profile, weights, i));
		weight_add(&totals[stacks[i].parent], totals[i]);
	}
	for (size_t i = 1; i < count; i++) {
		u32 location = stacks[i].location, caller = stacks[stacks[i].parent].location;

		if (!totals[i].samples)
			continue;
		nearest[i] = nearest[stacks[i].parent];
		if (nearest[i] && frames[caller])
			add_call(tally, tally->place_of[caller] - 1,
				 &profile->locations.items[location], totals[i].period);
		if (!frames[location])
			continue;
		vec_push(&visits, (struct visit){ place_of(tally, location, frames[location]) - 1,
						  nearest[i] });
		nearest[i] = visits.len - 1;
		add_visit(tally, visits.items, nearest[i], stack_weight(profile, weights, i),
			  totals[i]);
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return strcmp(a->file ?: "", b->file ?: "") ?: COMPARE(a->line, b->line);
}

static int compare_instructions(const void *left, const void *right, void *locations)
{
	const struct location *a = (struct location *)locations + ((struct site *)left)->location,
			      *b = (struct location *)locations + ((struct site *)right)->location;

	return COMPARE(a->binary ? a->binary->index : 0, b->binary ? b->binary->index : 0)
		       ?: COMPARE(a->offset, b->offset);
}

struct annotation annotation_of(const struct profile *profile, const struct weights *weights,
				const struct function *function, bool inlines)
{
	struct annotation annotation = { profile, *function,
					 inlines && !profile->options.no_inline };
	struct tally tally = { &annotation, xcalloc(profile->locations.len, sizeof(u32)) };
	AUTO_FREE u32 *frames = xcalloc(profile->locations.len, sizeof(*frames));

	for (size_t i = 1; i < profile->locations.len; i++)
		frames[i] = frame_in(profile, &profile->locations.items[i], function, inlines);
	visit_stacks(&tally, weights, frames);
	vec_sort(&annotation.lines, compare_lines);
	if (annotation.instructions.len)
		qsort_r(annotation.instructions.items, annotation.instructions.len,
			sizeof(struct site), compare_instructions, profile->locations.items);
	free(tally.place_of);
	vec_free(&tally.places);
	map_free(&tally.lines);
	map_free(&tally.callees);
	return annotation;
}

void annotation_free(struct annotation *annotation)
{
	vec_free(&annotation->lines);
	vec_free(&annotation->instructions);
}

enum likeness {
	UNLIKE,
	CONTAINS,
	SAME_BUT_FOR_CASE_OR_SCOPE,
	SAME
};

static enum likeness likeness_of(const char *name, const char *typed)
{
	const char *found = strcasestr(name, typed);

	if (!*typed || !strcmp(name, typed))
		return SAME;
	if (!found)
		return UNLIKE;
	return (found == name || found[-1] == ':') && strchr("<.", found[strlen(typed)])
		       ? SAME_BUT_FOR_CASE_OR_SCOPE
		       : CONTAINS;
}

/* By function: 1 more than its own period if it is on any stack with samples, else 0. */
static u64 *rank_functions(const struct profile *profile, const struct weights *weights)
{
	u64 *ranks = xcalloc(profile->functions.len, sizeof(*ranks));
	AUTO_FREE bool *used = xcalloc(weights->selected.len, sizeof(*used));

	for (size_t i = weights->selected.len - 1; i > 0; i--) {
		const struct stack *stack = &profile->stacks.items[i];
		const struct location *location = &profile->locations.items[stack->location];

		if (!used[i] && !stack_weight(profile, weights, i).samples)
			continue;
		used[stack->parent] = true;
		for (u32 n = 0; n < location->frame_count; n++) {
			u64 *rank =
				&ranks[profile->frames.items[location->first_frame + n].function];

			*rank = MAX(*rank, 1) + (n ? 0 : stack_weight(profile, weights, i).period);
		}
	}
	return ranks;
}

struct error *annotation_choose(const struct profile *profile, const struct weights *weights,
				const char *name, const struct function **out)
{
	AUTO_FREE u64 *ranks = rank_functions(profile, weights);
	AUTO_VEC name_vec names = { 0 };
	enum likeness closest = CONTAINS;
	u64 highest = 0;

	for (size_t i = 1; i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];
		enum likeness likeness =
			ranks[i] ? likeness_of(function->name, name ?: "") : UNLIKE;

		if (ranks[i])
			vec_push(&names, function->name);
		if (likeness > closest || (likeness == closest && ranks[i] > highest)) {
			closest = likeness;
			highest = ranks[i];
			*out = function;
		}
	}
	if (highest)
		return NULL;
	if (!names.len)
		return error_new("there are no samples to annotate");

	const char *nearest = text_nearest(name, names.items, names.len);
	struct error *err = error_new("no sample is in or under a function named '%s'", name);

	return nearest ? error_hint(err, "Did you mean '%s'?", nearest)
		       : error_hint(err, "'mprof report' lists those that have samples.");
}
