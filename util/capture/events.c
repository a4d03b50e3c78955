#include "util/capture/events.h"

#include <linux/hw_breakpoint.h>

#include "util/base/text.h"
#include "util/capture/tracefs.h"
#include "util/format/event_names.h"

#define MODIFIERS "ukhpPGHIDSe"
#define LIST_HINT "'mprof list' shows the events that this machine has."

void event_list_free(struct event_list *list)
{
	vec_free(&list->specs);
	vec_free(&list->pmus);
	arena_free(&list->arena);
}

static bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIERS)];
}

static struct error *apply_modifiers(struct event_spec *spec, const char *modifiers)
{
	struct perf_event_attr *attr = &spec->attr;

	if (*modifiers && !are_modifiers(modifiers))
		return error_hint(error_usage("unknown modifier in ':%s'", modifiers),
				  "The modifiers are %s.", MODIFIERS);
	if (strpbrk(modifiers, "ukh")) {
		if (!EXCHANGE(spec->chose_privilege, true))
			attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
		attr->exclude_user &= !strchr(modifiers, 'u');
		attr->exclude_kernel &= !strchr(modifiers, 'k');
		attr->exclude_hv &= !strchr(modifiers, 'h');
	}
	if (strpbrk(modifiers, "GH")) {
		spec->chose_guest = true;
		attr->exclude_guest = !strchr(modifiers, 'G');
		attr->exclude_host = !strchr(modifiers, 'H');
	}
	for (const char *at = modifiers; (at = strchr(at, 'p')); at++) {
		if (attr->precise_ip == 3)
			return error_usage("'p' can be given at most three times");
		attr->precise_ip++;
	}
	attr->exclude_idle |= !!strchr(modifiers, 'I');
	attr->pinned |= strchr(modifiers, 'D') && !spec->is_member;
	attr->exclusive |= strchr(modifiers, 'e') && !spec->is_member;
	spec->max_precise |= !!strchr(modifiers, 'P');
	spec->leader_samples |= !!strchr(modifiers, 'S');
	return NULL;
}

static bool find_generic(const char *name, struct perf_event_attr *attr)
{
	struct generic_event known;
	char *end;

	for (size_t i = 0; generic_event_at(i, &known); i++) {
		if (!strcasecmp(name, known.name) ||
		    (known.alias && !strcasecmp(name, known.alias))) {
			attr->type = known.type;
			attr->config = known.config;
			return true;
		}
	}
	if (*name != 'r' || !name[1] || name[1] == '-')
		return false;

	u64 config = strtoull(name + 1, &end, 16);

	if (!*end)
		*attr = (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = config };
	return !*end;
}

static bool is_for_cores(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	       attr->type == PERF_TYPE_RAW;
}

static void bind_to_core(struct event_spec *spec, const struct pmu *core)
{
	spec->pmu = core;
	if (spec->attr.type == PERF_TYPE_RAW)
		spec->attr.type = core->type;
	else
		spec->attr.config |= (u64)core->type << PERF_PMU_TYPE_SHIFT;
}

static bool is_hybrid(const struct event_list *list)
{
	size_t cores = 0;

	vec_foreach(pmu, &list->pmus)
		cores += pmu->is_core;
	return cores > 1;
}

static struct error *apply_term(struct event_list *list, struct event_spec *spec, const char *term)
{
	const struct pmu *pmu = spec->pmu;
	AUTO_FREE char *own = pmu ? pmu_read(pmu, "events", term) : NULL;
	bool is_frequency = starts_with(term, "freq=");

	if (starts_with(term, "name=")) {
		term += strlen("name=");
		spec->name = arena_strndup(&list->arena, term + (*term == '\''),
					   strcspn(term + (*term == '\''), "'"));
	} else if (is_frequency || starts_with(term, "period=")) {
		spec->attr.freq = is_frequency;
		if (!text_to_u64(strchr(term, '=') + 1, &spec->attr.sample_period) ||
		    !spec->attr.sample_period)
			return error_usage("'%s' needs a number above 0", term);
	} else if (!pmu) {
		return error_unknown("term", term, (const char *[]){ "name=", "period=", "freq=" },
				     3);
	} else if (!own && (pmu->is_core || pmu->type == PERF_TYPE_RAW) &&
		   find_generic(term, &spec->attr)) {
		if (is_hybrid(list) || spec->attr.type == PERF_TYPE_RAW)
			bind_to_core(spec, pmu);
	} else {
		return pmu_apply_term(pmu, term, &spec->attr);
	}
	return NULL;
}

/* mem:ADDRESS[/LENGTH][:ACCESS] */
static struct error *parse_breakpoint(char *text, struct event_spec *spec, const char **modifiers)
{
	char *length = strsep(&text, ":"), *address = strsep(&length, "/");
	const char *access = text && !are_modifiers(text) ? strsep(&text, ":") : "rw";
	struct perf_event_attr *attr = &spec->attr;

	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			(strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			(strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	*modifiers = text ?: "";
	if (!text_to_u64(address, &attr->bp_addr) ||
	    (length && !text_to_u64(length, &attr->bp_len)) || !attr->bp_type ||
	    access[strspn(access, "rwx")])
		return error_hint(error_usage("cannot read the breakpoint"),
				  "Write mem:ADDRESS[/LENGTH][:rwx], such as mem:0x404040/8:w.");
	return NULL;
}

static struct error *add_tracepoints(struct event_list *list, const char *system, const char *event)
{
	AUTO_VEC name_vec names = { 0 };

	TRY(tracefs_match(system, event, &list->arena, &names));
	vec_foreach(name, &names) {
		struct event_spec spec = { .attr.type = PERF_TYPE_TRACEPOINT, .name = *name };

		TRY(tracefs_id(*name, &spec.attr.config));
		vec_push(&list->specs, spec);
	}
	if (names.len)
		return NULL;
	TRY(tracefs_match("*", "*", &list->arena, &names));
	return error_hint(error_unknown("tracepoint",
					arena_printf(&list->arena, "%s:%s", system, event),
					names.items, names.len),
			  LIST_HINT);
}

/* Finds a generic event, a PMU if it has terms, or an event that some PMU names. */
static struct error *find_named(struct event_list *list, const char *name, bool has_terms,
				struct event_spec *spec)
{
	AUTO_VEC name_vec known = { 0 };
	struct generic_event generic;

	if (find_generic(name, &spec->attr))
		return NULL;
	vec_foreach(pmu, &list->pmus) {
		AUTO_FREE char *definition = pmu_read(pmu, "events", name);

		if (definition || (has_terms && !strcmp(pmu->name, name))) {
			spec->pmu = pmu;
			spec->attr.type = pmu->type;
			return definition ? pmu_apply_term(pmu, name, &spec->attr) : NULL;
		}
		pmu_list_names(pmu, "events", &list->arena, &known);
		if (has_terms)
			vec_push(&known, pmu->name);
	}
	for (size_t i = 0; generic_event_at(i, &generic); i++)
		vec_push(&known, arena_intern(&list->arena, generic.name));
	return error_hint(
		error_unknown(has_terms ? "event or PMU" : "event", name, known.items, known.len),
		LIST_HINT);
}

/* NAME[/TERMS/][:MODIFIERS] */
static struct error *parse_event(struct event_list *list, const char *whole)
{
	char *rest = arena_printf(&list->arena, "%s", whole);
	struct event_spec spec = { .name = whole };
	AUTO_VEC name_vec terms = { 0 };
	size_t first = list->specs.len;
	const char *modifiers = "";

	if (starts_with(whole, "mem:")) {
		TRY(parse_breakpoint(rest + strlen("mem:"), &spec, &modifiers));
		vec_push(&list->specs, spec);
		return apply_modifiers(&vec_last(&list->specs), modifiers);
	}

	char *head = strsep(&rest, "/"), *term_text = strsep(&rest, "/"),
	     *name = strsep(&head, ":");
	bool is_tracepoint = head && !find_generic(name, &spec.attr) &&
			     (!are_modifiers(head) || strpbrk(name, "*?"));

	if (term_text && !rest)
		return error_usage("the terms in '%s' lack their closing '/'", whole);
	if (is_tracepoint) {
		TRY(add_tracepoints(list, name, strsep(&head, ":")));
	} else {
		TRY(find_named(list, name, term_text, &spec));
		vec_push(&list->specs, spec);
	}
	modifiers = rest ? rest + (*rest == ':') : head ?: "";
	text_split(term_text ?: "", &list->arena, &terms);
	for (struct event_spec *added = list->specs.items + first; added <= &vec_last(&list->specs);
	     added++) {
		vec_foreach(term, &terms)
			TRY(apply_term(list, added, *term));
		TRY(apply_modifiers(added, modifiers));
	}
	return NULL;
}

/* Cuts off the text up to the next comma that is outside slashes and braces. */
static char *next_item(char **text)
{
	char *item = *text + strspn(*text, " \t"), *at = item;
	bool in_terms = false;

	for (int depth = 0; *at && (*at != ',' || in_terms || depth); at++) {
		depth += (*at == '{') - (*at == '}');
		in_terms ^= *at == '/' && !depth && !starts_with(item, "mem:");
	}
	*text = *at ? at + 1 : NULL;
	while (at > item && (u8)at[-1] <= ' ')
		at--;
	*at = '\0';
	return item;
}

/* {EVENT,...}[:MODIFIERS] */
static struct error *parse_group(struct event_list *list, char *text)
{
	char *close = strrchr(text, '}');
	size_t first = list->specs.len;

	if (!close || strchr(text + 1, '{'))
		return error_usage("a group is written {EVENT,EVENT}, with no group inside it");
	*close = '\0';
	for (char *rest = text + 1; rest;)
		TRY(parse_event(list, next_item(&rest)));
	for (size_t i = first; i < list->specs.len; i++) {
		list->specs.items[i].is_member = i > first;
		TRY(apply_modifiers(&list->specs.items[i], close + 1 + (close[1] == ':')));
	}
	return NULL;
}

/* A generic hardware event counts on one type of core, so each type gets its own copy. */
static void copy_for_each_core(struct event_list *list, size_t first)
{
	size_t count = list->specs.len - first;
	AUTO_FREE struct event_spec *originals =
		xcopy(list->specs.items + first, count * sizeof(*originals));
	bool needed = false;

	for (size_t i = 0; i < count; i++)
		needed |= !originals[i].pmu && is_for_cores(&originals[i].attr);
	if (!needed || !is_hybrid(list))
		return;
	list->specs.len = first;
	vec_foreach(core, &list->pmus) {
		for (size_t i = 0; core->is_core && i < count; i++) {
			struct event_spec spec = originals[i];
			size_t length = strcspn(spec.name, ":/");

			if (!spec.pmu && is_for_cores(&spec.attr))
				bind_to_core(&spec, core);
			spec.pmu = spec.pmu ?: core;
			spec.name = arena_printf(
				&list->arena, "%s/%.*s/%s", core->name, (int)length, spec.name,
				spec.name[length] == ':' ? spec.name + length + 1 : "");
			vec_push(&list->specs, spec);
		}
	}
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	if (!list->pmus.items)
		list->pmus = pmus_list(&list->arena);
	for (char *rest = arena_printf(&list->arena, "%s", text); rest;) {
		char *item = next_item(&rest);
		size_t first = list->specs.len;

		if (!*item)
			return error_hint(error_usage("an event is missing in '%s'", text),
					  LIST_HINT);
		TRY(*item == '{' ? parse_group(list, item) : parse_event(list, item));
		copy_for_each_core(list, first);
		if (list->specs.len > MAX_EVENTS)
			return error_usage("there are more than the limit of %d events",
					   MAX_EVENTS);
	}
	return NULL;
}
