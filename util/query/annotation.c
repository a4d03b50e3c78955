#include "util/query/annotation.h"

#include "util/base/text.h"
#include "util/profile/folding.h"
#include "util/query/histogram.h"
#include "util/symbols/symbols.h"

/* What counting needs to know of one of the annotation's instructions. */
struct instruction_facts {
	u32 line;    /* an index into the annotation's lines */
	u32 frame;   /* the function's innermost frame there */
	bool is_own; /* it is not the code of another function that was inlined into this one */
};

/* A stack that ends at one of the function's instructions. */
struct visit {
	u32 instruction;
	u32 outer; /* the nearest visit among its callers, or 0 */
};

struct annotator {
	struct annotation *annotation;
	struct map instruction_numbers, line_numbers; /* from 1 */
	VEC(struct instruction_facts) facts;          /* by instruction */
	VEC(struct visit) visits;                     /* from 1 */
	struct histogram line_callees,
		instruction_callees; /* by the caller's index, and function */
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
			u64 offset, struct code_site *line)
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

/* The index of a location's instruction. It is added if it is new, and so is its line. */
static u32 instruction_at(struct annotator *annotator, u32 index, u32 frame)
{
	struct annotation *annotation = annotator->annotation;
	const struct location *location = &annotation->profile->locations.items[index];
	u32 number = map_number(&annotator->instruction_numbers, index);
	struct code_site site = { .location = index };

	if (number <= annotation->instructions.len)
		return number - 1;
	if (location->binary)
		annotation_line_at(annotation, location, location->offset, &site);

	u32 line = map_number(&annotator->line_numbers, hash_u64((uintptr_t)site.file) + site.line);
	bool is_own = !annotation->inlines || frame == location->first_frame;

	if (line > annotation->lines.len)
		vec_push(&annotation->lines, site);
	vec_push(&annotation->instructions, site);
	vec_push(&annotator->facts, (struct instruction_facts){ line - 1, frame, is_own });
	return number - 1;
}

/* Counts a call from one of `sites` to a frame's function, and notes the heaviest callee so far. */
static void add_callee(const struct profile *profile, struct histogram *callees,
		       code_site_vec *sites, u32 site, u32 frame, struct weight weight)
{
	u64 key = pair_key(site, profile->frames.items[frame].function);
	u64 period = histogram_add(callees, key, frame, weight)->weight.period;
	struct cost *cost = &sites->items[site].cost;

	if (period > cost->callee_period) {
		cost->callee = frame;
		cost->callee_period = period;
	}
}

/* Under recursion, only the outermost visit to a line or an instruction adds to its total. */
static void add_visit(struct annotator *annotator, struct visit visit, struct weight self,
		      struct weight total)
{
	struct annotation *annotation = annotator->annotation;
	const struct instruction_facts *facts = &annotator->facts.items[visit.instruction];
	struct cost *instruction = &annotation->instructions.items[visit.instruction].cost;
	struct cost *line = &annotation->lines.items[facts->line].cost;
	bool line_counted = false, instruction_counted = false;

	for (u32 at = visit.outer; at && !instruction_counted;
	     at = annotator->visits.items[at].outer) {
		u32 outer = annotator->visits.items[at].instruction;

		line_counted |= annotator->facts.items[outer].line == facts->line;
		instruction_counted = outer == visit.instruction;
	}
	weight_add(&instruction->self, self);
	if (facts->is_own) {
		weight_add(&line->self, self);
		weight_add(&annotation->cost.self, self);
	} else {
		add_callee(annotation->profile, &annotator->line_callees, &annotation->lines,
			   facts->line, facts->frame - 1, total);
	}
	if (!instruction_counted)
		weight_add(&instruction->total, total);
	if (!line_counted)
		weight_add(&line->total, total);
	if (!visit.outer)
		weight_add(&annotation->cost.total, total);
	vec_push(&annotator->visits, visit);
}

/* Counts the call that an instruction makes to the end of a stack. */
static void add_call(struct annotator *annotator, u32 instruction, u32 stack, struct weight total)
{
	struct annotation *annotation = annotator->annotation;
	const struct profile *profile = annotation->profile;
	const struct instruction_facts *facts = &annotator->facts.items[instruction];
	u32 frame = location_outer_frame(stack_location(profile, stack));

	/* Anything else is an interrupt, which this code did not call. */
	if (!stack_location(profile, profile->stacks.items[stack].parent)->is_return)
		return;
	add_callee(profile, &annotator->instruction_callees, &annotation->instructions, instruction,
		   frame, total);
	if (facts->is_own)
		add_callee(profile, &annotator->line_callees, &annotation->lines, facts->line,
			   frame, total);
}

static bool is_python(const struct binary *binary)
{
	return binary && binary_is_python(binary);
}

/* `frames` has the function's frame in each location, or 0. */
static void visit_stacks(struct annotator *annotator, const struct weights *weights,
			 const u32 *frames)
{
	const struct profile *profile = annotator->annotation->profile;
	const struct stack *stacks = profile->stacks.items;
	size_t count = weights->selected.len;
	/* The interpreter's work for a line of Python is that line's own. */
	struct folding folding = { .interpreter =
					   is_python(annotator->annotation->function.binary) };
	AUTO(folder_free) struct folder folder = folder_of(profile, &folding);
	AUTO_FREE struct weight *selves = xcalloc(count, sizeof(*selves));
	AUTO_FREE struct weight *totals = xcalloc(count, sizeof(*totals));
	AUTO_FREE u32 *last_visit = xcalloc(count, sizeof(*last_visit)); /* on each stack */

	vec_extend_to(&annotator->visits, 1);
	for (size_t i = count - 1; i > 0; i--) {
		weight_add(&selves[i], stack_weight(profile, weights, i));
		if (folder_folds(&folder, &stacks[i]))
			weight_add(&selves[stacks[i].parent], selves[i]);
		weight_add(&totals[i], stack_weight(profile, weights, i));
		weight_add(&totals[stacks[i].parent], totals[i]);
	}
	for (size_t i = 1; i < count; i++) {
		u32 location = stacks[i].location,
		    caller = stacks[folder_leaf(&folder, stacks[i].parent)].location;
		u32 outer = last_visit[stacks[i].parent];

		if (!totals[i].samples)
			continue;
		if (outer && frames[caller] && !folder_folds(&folder, &stacks[i]))
			add_call(annotator, annotator->visits.items[outer].instruction, i,
				 totals[i]);
		if (!frames[location]) {
			last_visit[i] = outer;
			continue;
		}

		struct visit visit = { instruction_at(annotator, location, frames[location]),
				       outer };

		last_visit[i] = annotator->visits.len;
		add_visit(annotator, visit, selves[i], totals[i]);
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct code_site *a = left, *b = right;

	return strcmp(a->file ?: "", b->file ?: "") ?: COMPARE(a->line, b->line);
}

static int compare_instructions(const void *left, const void *right, void *locations)
{
	const struct location *a = (struct location *)locations +
				   ((struct code_site *)left)->location,
			      *b = (struct location *)locations +
				   ((struct code_site *)right)->location;

	return COMPARE(a->binary ? a->binary->index : 0, b->binary ? b->binary->index : 0)
		       ?: COMPARE(a->offset, b->offset);
}

struct annotation annotation_of(const struct profile *profile, const struct weights *weights,
				const struct function *function, bool inlines)
{
	struct annotation annotation = { profile, *function,
					 inlines && !profile->options.no_inline };
	struct annotator annotator = { &annotation };
	AUTO_FREE u32 *frames = xcalloc(profile->locations.len, sizeof(*frames));

	for (size_t i = 1; i < profile->locations.len; i++)
		frames[i] = frame_in(profile, &profile->locations.items[i], function, inlines);
	visit_stacks(&annotator, weights, frames);
	vec_sort(&annotation.lines, compare_lines);
	vec_sort_with(&annotation.instructions, compare_instructions, profile->locations.items);
	map_free(&annotator.instruction_numbers);
	map_free(&annotator.line_numbers);
	vec_free(&annotator.facts);
	vec_free(&annotator.visits);
	histogram_free(&annotator.line_callees);
	histogram_free(&annotator.instruction_callees);
	return annotation;
}

void annotation_free(struct annotation *annotation)
{
	vec_free(&annotation->lines);
	vec_free(&annotation->instructions);
}

/* How well a function's name fits what the user typed. Higher is better. */
enum name_fit {
	FIT_NONE,
	FIT_PART,
	FIT_BUT_FOR_CASE_OR_SCOPE,
	FIT_EXACT
};

static enum name_fit name_fit(const char *name, const char *typed)
{
	const char *found = strcasestr(name, typed);

	if (!*typed || !strcmp(name, typed))
		return FIT_EXACT;
	if (!found)
		return FIT_NONE;

	char next = found[strlen(typed)];
	bool starts_name = found == name || found[-1] == ':';
	bool ends_name = !next || next == '<' || next == '.';

	return starts_name && ends_name ? FIT_BUT_FOR_CASE_OR_SCOPE : FIT_PART;
}

struct function_use {
	bool on_a_stack; /* that has samples */
	u64 self_period;
};

/* One for each function. */
static struct function_use *find_uses(const struct profile *profile, const struct weights *weights)
{
	struct function_use *uses = xcalloc(profile->functions.len, sizeof(*uses));
	AUTO_FREE bool *is_caller = xcalloc(weights->selected.len, sizeof(*is_caller));
	AUTO(folder_free)
	struct folder folder = folder_of(profile, &(struct folding){ .interpreter = true });

	for (size_t i = weights->selected.len - 1; i > 0; i--) {
		const struct location *location = stack_location(profile, i);
		const struct frame *frames = &profile->frames.items[location->first_frame];
		struct weight self = stack_weight(profile, weights, i);

		if (!is_caller[i] && !self.samples)
			continue;
		is_caller[profile->stacks.items[i].parent] = true;

		const struct location *served = stack_location(profile, folder_leaf(&folder, i));
		u32 owner = (is_python(served->binary) ? served : location)->first_frame;

		uses[profile->frames.items[owner].function].self_period += self.period;
		for (u32 n = 0; n < location->frame_count; n++)
			uses[frames[n].function].on_a_stack = true;
	}
	return uses;
}

struct error *annotation_choose(const struct profile *profile, const struct weights *weights,
				const char *name, const struct function **out)
{
	AUTO_FREE struct function_use *uses = find_uses(profile, weights);
	AUTO_VEC name_vec names = { 0 };
	enum name_fit best_fit = FIT_NONE;
	u64 best_period = 0;

	for (size_t i = 1; i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];

		if (!uses[i].on_a_stack)
			continue;

		enum name_fit fit = name_fit(function->name, name ?: "");

		vec_push(&names, function->name);
		if (fit > best_fit ||
		    (fit && fit == best_fit && uses[i].self_period > best_period)) {
			best_fit = fit;
			best_period = uses[i].self_period;
			*out = function;
		}
	}
	if (best_fit)
		return NULL;
	if (!names.len)
		return error_new("there are no samples to annotate");

	const char *nearest = text_nearest(name, names.items, names.len);
	struct error *err = error_new("no sample is in or under a function named '%s'", name);

	return nearest ? error_hint(err, "Did you mean '%s'?", nearest)
		       : error_hint(err, "'mprof report' lists those that have samples.");
}
