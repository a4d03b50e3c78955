#include "util/query/diff_match.h"

#include <ctype.h>

#include "util/base/log.h"
#include "util/base/text.h"

static struct event *first_event(const struct profile *profile, const struct metric *metric)
{
	return profile->header->events.items[metric->events[0]];
}

/* What a metric measures, however the recorder spelled it. The caller frees it. */
static char *quantity_of(const struct profile *profile, const struct metric *metric)
{
	const struct perf_event_attr *attr = &first_event(profile, metric)->attr;

	if (!strcmp(metric->name, WALL_CLOCK))
		return xstrdup(WALL_CLOCK);
	if (metric->counts_time)
		return xstrdup(starts_with(metric->name, OFF_CPU_EVENT) ? "blocked" : "running");
	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_SOFTWARE ||
	    attr->type == PERF_TYPE_HW_CACHE) /* the upper half picks a core type */
		return xasprintf("%u %u", attr->type, (u32)attr->config);
	return xstrndup(metric->name,
			attr->type == PERF_TYPE_TRACEPOINT ? SIZE_MAX : strcspn(metric->name, ":"));
}

static void warn_of_unlike_reach(const struct diff *diff, const char *const paths[SIDES])
{
	const struct perf_event_attr
		*old = &first_event(diff->profiles[BEFORE], &diff->metrics[BEFORE])->attr,
		*new = &first_event(diff->profiles[AFTER], &diff->metrics[AFTER])->attr;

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
	vec_foreach(new, &news) {
		vec_foreach(old, &olds) {
			AUTO_FREE char *was = quantity_of(diff->profiles[BEFORE], old);
			AUTO_FREE char *is = quantity_of(diff->profiles[AFTER], new);

			if (old->samples && new->samples && !strcmp(was, is)) {
				diff->metrics[BEFORE] = *old;
				diff->metrics[AFTER] = *new;
				warn_of_unlike_reach(diff, paths);
				return NULL;
			}
		}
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
	return hash_bytes(binary->key.id.bytes, sizeof(binary->key.id.bytes), 0);
}

/* Code without a name is known by its address, which means nothing in another build: pool it. */
void diff_match_names(struct profile *profile, const struct profile *other)
{
	AUTO(map_free) struct map other_builds = { 0 };

	vec_foreach(function, &other->functions)
		if (function->binary && function->binary->key.id.size)
			map_entry(&other_builds, build_key(function->binary))->value = true;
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
