#include "util/events/catalog.h"

#include "util/events/counters.h"
#include "util/events/tracefs.h"
#include "util/format/event_names.h"

/* Whether any type of core can count it. */
static struct error *try_counting(struct event_list *events, const char *name, bool *works)
{
	AUTO(counters_close) struct counters counters = { 0 };

	events->specs.len = 0;
	TRY(event_list_parse(events, name));
	TRY(counters_open(&counters, events, &(struct counters_options){ &(struct target){ 0 } }));
	*works = counters.all.len;
	return NULL;
}

static struct error *add_generic(struct catalog *catalog, enum event_kind kind, u32 type)
{
	struct generic_event event;

	for (size_t i = 0; generic_event_at(i, &event); i++) {
		bool works = event.type == type;

		if (works && type != PERF_TYPE_SOFTWARE)
			TRY(try_counting(&catalog->events, event.name, &works));
		if (works)
			vec_push(&catalog->entries,
				 (struct catalog_entry){
					 arena_intern(&catalog->events.arena, event.name),
					 event.alias, kind });
	}
	return NULL;
}

static void list_pmu_events(struct arena *arena, name_vec *names)
{
	AUTO_VEC pmu_vec pmus = pmus_list(arena);

	vec_foreach(pmu, &pmus) {
		size_t first = names->len;

		if (pmu->is_offline)
			continue;
		pmu_list_names(pmu, "events", arena, names);
		for (size_t i = first; i < names->len; i++)
			names->items[i] = arena_printf(arena, "%s/%s/", pmu->name, names->items[i]);
	}
}

struct error *catalog_add(struct catalog *catalog, enum event_kind kind)
{
	static const u32 types[] = { [EVENT_HARDWARE] = PERF_TYPE_HARDWARE,
				     [EVENT_SOFTWARE] = PERF_TYPE_SOFTWARE,
				     [EVENT_CACHE] = PERF_TYPE_HW_CACHE };
	AUTO_VEC name_vec names = { 0 };

	if (kind < ARRAY_SIZE(types))
		return add_generic(catalog, kind, types[kind]);
	if (kind == EVENT_PMU)
		list_pmu_events(&catalog->events.arena, &names);
	else
		TRY(tracefs_match("*", "*", &catalog->events.arena, &names));
	vec_foreach(name, &names)
		vec_push(&catalog->entries, (struct catalog_entry){ *name, NULL, kind });
	return NULL;
}

void catalog_free(struct catalog *catalog)
{
	vec_free(&catalog->entries);
	event_list_free(&catalog->events);
}
