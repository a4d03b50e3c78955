#include "util/query/diff_match.h"

#include <ctype.h>

#include "util/base/log.h"
#include "util/base/text.h"

/* Whether the kernel's numbers for an event mean the same on every machine. */
static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_SOFTWARE ||
	       attr->type == PERF_TYPE_HW_CACHE;
}

/* The length of a metric's name without its modifiers. A tracepoint's colon starts none. */
static size_t bare_length(const struct metric *metric, const struct perf_event_attr *attr)
{
	return strcspn(metric->name, attr->type == PERF_TYPE_TRACEPOINT ? "" : ":");
}

/* Whether two metrics measure the same thing, however their recorders spelled it. */
static bool measure_the_same(const struct diff *diff, const struct metric *old,
			     const struct metric *new)
{
	const struct perf_event_attr *was = &metric_first_event(diff->profiles[BEFORE], old)->attr;
	const struct perf_event_attr *is = &metric_first_event(diff->profiles[AFTER], new)->attr;
	size_t length = bare_length(old, was);

	if (metric_is_time(old) || metric_is_time(new))
		return old->kind == new->kind;
	/* The upper half of `config` only picks a type of core. */
	if (is_generic(was) || is_generic(is))
		return was->type == is->type && (u32)was->config == (u32)is->config;
	return length == bare_length(new, is) && !strncmp(old->name, new->name, length);
}

/* False if the old recording has no samples of the same thing. */
static bool find_old_metric(const struct diff *diff, const struct metric *new, struct metric *found)
{
	AUTO_VEC metric_vec olds = metrics_of(diff->profiles[BEFORE], true);

	vec_foreach(old, &olds) {
		if (old->samples && measure_the_same(diff, old, new)) {
			*found = *old;
			return true;
		}
	}
	return false;
}

metric_vec diff_common_metrics(const struct diff *diff)
{
	AUTO_VEC metric_vec news = metrics_of(diff->profiles[AFTER], true);
	metric_vec common = { 0 };

	vec_foreach(new, &news)
		if (new->samples && find_old_metric(diff, new, &(struct metric){ 0 }))
			vec_push(&common, *new);
	return common;
}

void diff_choose_metric(struct diff *diff, const struct metric *new)
{
	if (find_old_metric(diff, new, &diff->metrics[BEFORE]))
		diff->metrics[AFTER] = *new;
}

static void warn_of_unequal_scope(const struct diff *diff, const char *const paths[SIDES])
{
	const struct perf_event_attr
		*old = &metric_first_event(diff->profiles[BEFORE], &diff->metrics[BEFORE])->attr,
		*new = &metric_first_event(diff->profiles[AFTER], &diff->metrics[AFTER])->attr;

	if (old->exclude_kernel != new->exclude_kernel)
		log_warning(error_hint(error_new("only %s has samples from the kernel",
						 paths[old->exclude_kernel ? AFTER : BEFORE]),
				       "Record both as the same user, or both with -e EVENT:u."));
	else if (old->exclude_user != new->exclude_user)
		log_warning(error_new("only %s has samples from user space",
				      paths[old->exclude_user ? AFTER : BEFORE]));
}

struct error *diff_match_metrics(struct diff *diff, const char *const paths[SIDES])
{
	AUTO_VEC metric_vec olds = metrics_of(diff->profiles[BEFORE], true);
	AUTO_VEC metric_vec news = metrics_of(diff->profiles[AFTER], true);
	const struct metric *usual[] = { metrics_default(&olds), metrics_default(&news) };

	for (enum side side = BEFORE; side < SIDES; side++)
		if (!usual[side]->samples)
			return error_hint(error_new("%s has no samples to compare", paths[side]),
					  diff->profiles[side]->options.filter
						  ? "The filters apply to both recordings."
						  : "Record for longer, or with a higher -F.");

	AUTO_VEC metric_vec common = diff_common_metrics(diff);

	if (common.len) {
		diff_choose_metric(diff, common.items);
		warn_of_unequal_scope(diff, paths);
		return NULL;
	}
	return error_hint(error_new("cannot compare %s in %s with %s in %s", usual[BEFORE]->name,
				    paths[BEFORE], usual[AFTER]->name, paths[AFTER]),
			  "Record both with the same -e EVENT.");
}

/* The length of a name without what compilers add to the copies and pieces of a function. */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { ".constprop", ".isra",     ".part",  ".cold",
						".llvm",      ".lto_priv", ".__uniq" };

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; dot > name && i < ARRAY_SIZE(suffixes); i++) {
			if (!starts_with(dot, suffixes[i]))
				continue;

			const char *rest = dot + strlen(suffixes[i]);

			if (!*rest || (*rest == '.' && isdigit((u8)rest[1])))
				return dot - name;
		}
	}
	return strlen(name);
}

static u64 build_key(const struct binary *binary)
{
	return hash_bytes(binary_id(binary)->bytes, BUILD_ID_MAX, 0);
}

/* Code without a name goes by its address. In another build that means nothing, so it is pooled. */
void diff_match_names(struct profile *profile, const struct profile *other)
{
	AUTO(map_free) struct map other_builds = { 0 };

	vec_foreach(function, &other->functions)
		if (function->binary && binary_id(function->binary)->size)
			set_add(&other_builds, build_key(function->binary));
	vec_foreach(function, &profile->functions) {
		AUTO_FREE char *name = NULL;

		if (!function->binary)
			continue;
		if (function->named && !binary_is_jit(function->binary))
			name = xstrndup(function->name, stem_length(function->name));
		else if (!function->named && !map_get(&other_builds, build_key(function->binary)))
			name = xasprintf(*function->dso == '[' ? "%s" : "[%s]", function->dso);
		if (name)
			function->name = arena_intern(&profile->strings, name);
	}
}

const char *diff_match_binary(struct profile *profile, const struct profile *other, const char *dso)
{
	AUTO(map_free) struct map other_binaries = { 0 }, its_functions = { 0 };
	const char *same = arena_intern(&profile->strings, dso), *renamed = NULL;

	for (size_t i = 1; i < other->functions.len; i++) {
		const struct function *function = &other->functions.items[i];

		set_add(&other_binaries, hash_text(function->dso, 0));
		if (!strcmp(function->dso, dso))
			set_add(&its_functions, hash_text(function->name, 0));
	}
	for (size_t i = 1; i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];

		if (function->dso == same)
			return same;
		if (!renamed && !map_get(&other_binaries, hash_text(function->dso, 0)) &&
		    map_get(&its_functions, hash_text(function->name, 0)))
			renamed = function->dso;
	}
	return renamed ?: same;
}
