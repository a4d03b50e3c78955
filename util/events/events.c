#include "util/events/events.h"

#include <linux/hw_breakpoint.h>

#include "util/base/text.h"
#include "util/events/modifiers.h"
#include "util/events/tracefs.h"
#include "util/format/event_names.h"

#define LIST_HINT "'mprof list' shows the events that this machine has."

/* On a hybrid CPU, an event or group that names no type of core is parsed once for each. */
struct parser {
	struct event_list *list;
	const struct pmu *core; /* the one whose turn it is; NULL if the CPU is not hybrid */
	bool needs_core, core_lacks_event;
};

void event_list_free(struct event_list *list)
{
	vec_free(&list->specs);
	vec_free(&list->pmus);
	arena_free(&list->arena);
}

static bool find_timer(const char *name, struct event_spec *spec)
{
	static const char *const names[] = { [TIMER_ELAPSED] = "duration_time",
					     [TIMER_USER] = "user_time",
					     [TIMER_SYSTEM] = "system_time" };

	for (enum timer timer = TIMER_ELAPSED; timer < TIMER_COUNT; timer++) {
		if (!strcmp(name, names[timer])) {
			spec->attr = dummy_attr();
			spec->unit = "ns";
			spec->timer = timer;
			return true;
		}
	}
	return false;
}

static bool parse_hex(const char *text, u64 *value)
{
	AUTO_FREE char *prefixed = xasprintf("0x%s", text + (strncasecmp(text, "0x", 2) ? 0 : 2));
	u64 parsed;

	if (!text_to_u64(prefixed, &parsed))
		return false;
	*value = parsed;
	return true;
}

static bool find_generic(const char *name, struct perf_event_attr *attr)
{
	struct generic_event known;

	for (size_t i = 0; generic_event_at(i, &known); i++) {
		if (!strcasecmp(name, known.name) ||
		    (known.alias && !strcasecmp(name, known.alias))) {
			attr->type = known.type;
			attr->config = known.config;
			return true;
		}
	}
	if (*name != 'r' || !parse_hex(name + 1, &attr->config))
		return false;
	attr->type = PERF_TYPE_RAW;
	return true;
}

static void bind_to_core(struct event_spec *spec, const struct pmu *core)
{
	spec->pmu = core;
	if (spec->attr.type == PERF_TYPE_RAW)
		spec->attr.type = core->type;
	else
		spec->attr.config |= (u64)core->type << PERF_PMU_TYPE_SHIFT;
}

/* Applies an event that the spec's PMU names, or any other of its terms. */
static struct error *apply_pmu_term(struct event_list *list, struct event_spec *spec,
				    const char *term)
{
	AUTO_FREE char *unit =
		pmu_read(spec->pmu, "events", arena_printf(&list->arena, "%s.unit", term));
	AUTO_FREE char *scale =
		pmu_read(spec->pmu, "events", arena_printf(&list->arena, "%s.scale", term));

	if (unit)
		spec->unit = text_intern_safe(&list->arena, unit);
	if (scale)
		spec->unit_scale = strtod(scale, NULL);
	return pmu_apply_term(spec->pmu, term, &spec->attr);
}

static struct error *apply_term(struct parser *parser, struct event_spec *spec, const char *term)
{
	struct event_list *list = parser->list;
	const struct pmu *pmu = spec->pmu;
	AUTO_FREE char *own = pmu ? pmu_read(pmu, "events", term) : NULL;
	bool is_frequency = starts_with(term, "freq=");

	if (starts_with(term, "name=")) {
		term += strlen("name=");
		spec->chose_name = true;
		if (*term == '\'')
			term++;
		spec->name = arena_strndup(&list->arena, term, strcspn(term, "'"));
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
		if (parser->core || spec->attr.type == PERF_TYPE_RAW)
			bind_to_core(spec, pmu);
	} else {
		return apply_pmu_term(list, spec, term);
	}
	return NULL;
}

/* Decimal or 0x; or else hex, as nm prints addresses with leading zeros and no 0x. */
static bool parse_address(const char *text, u64 *address)
{
	return (*text != '0' && text_to_u64(text, address)) || parse_hex(text, address);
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

	bool has_access = attr->bp_type && !access[strspn(access, "rwx")];
	bool has_length = !length || text_to_u64(length, &attr->bp_len);

	if (!parse_address(address, &attr->bp_addr) || !has_length || !has_access)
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

static struct error *unknown_event(struct event_list *list, const char *name, bool has_terms)
{
	AUTO_VEC name_vec known = { 0 };
	struct generic_event generic;

	for (size_t i = 0; generic_event_at(i, &generic); i++)
		vec_push(&known, arena_intern(&list->arena, generic.name));
	vec_foreach(pmu, &list->pmus) {
		pmu_list_names(pmu, "events", &list->arena, &known);
		if (has_terms)
			vec_push(&known, pmu->name);
	}
	return error_hint(
		error_unknown(has_terms ? "event or PMU" : "event", name, known.items, known.len),
		LIST_HINT);
}

/* Adds an event for each PMU that `name` stands for, or that has an event of that name. */
static struct error *add_from_pmus(struct parser *parser, const char *name, bool has_terms,
				   const char *whole)
{
	struct event_list *list = parser->list;
	size_t first = list->specs.len;
	bool on_other_core = false;

	vec_foreach(pmu, &list->pmus) {
		AUTO_FREE char *definition = pmu_read(pmu, "events", name);
		struct event_spec spec = { .attr.type = pmu->type, .name = whole, .pmu = pmu };

		if (!definition && !(has_terms && pmu_answers_to(pmu, name)))
			continue;
		if (definition && pmu->is_core && parser->core) {
			parser->needs_core = true;
			on_other_core |= pmu != parser->core;
			if (pmu != parser->core)
				continue;
		}
		if (pmu->is_offline)
			return error_hint(
				error_new("cannot use %s: all CPUs of %s are offline", whole,
					  pmu->name),
				"Name no type of core, or bring one online with chcpu -e.");
		if (definition)
			TRY(apply_pmu_term(list, &spec, name));
		vec_push(&list->specs, spec);
	}
	if (list->specs.len > first)
		return NULL;
	parser->core_lacks_event |= on_other_core;
	return on_other_core ? NULL : unknown_event(list, name, has_terms);
}

/* Tells apart the copies of an event: "cycles:u" becomes "cpu_core/cycles/u". */
static void name_by_pmu(struct event_list *list, struct event_spec *spec)
{
	const char *name = spec->name, *rest = name + strcspn(name, ":/");
	const char *stem = arena_strndup(&list->arena, name, rest - name);

	if (*rest != '/')
		spec->name = arena_printf(&list->arena, "%s/%s/%s", spec->pmu->name, stem,
					  rest + !!*rest);
	else if (pmu_answers_to(spec->pmu, stem))
		spec->name = arena_printf(&list->arena, "%s%s", spec->pmu->name, rest);
	else
		spec->name =
			arena_printf(&list->arena, "%s/%s,%s", spec->pmu->name, stem, rest + 1);
}

/* Whether NAME:AFTER_COLON is a tracepoint. A probe's own name may look like modifiers. */
static bool is_tracepoint(const char *name, const char *after_colon)
{
	return after_colon &&
	       (!are_modifiers(after_colon) || strpbrk(name, "*?") || starts_with(name, "probe"));
}

/* NAME[/TERMS/][:MODIFIERS] */
static struct error *parse_event(struct parser *parser, const char *whole)
{
	struct event_list *list = parser->list;
	char *rest = arena_printf(&list->arena, "%s", whole);
	struct event_spec spec = { .name = whole };
	AUTO_VEC name_vec terms = { 0 };
	size_t first = list->specs.len;

	if (starts_with(whole, "mem:")) {
		const char *modifiers = "";

		TRY(parse_breakpoint(rest + strlen("mem:"), &spec, &modifiers));
		vec_push(&list->specs, spec);
		return apply_modifiers(&vec_last(&list->specs), modifiers);
	}

	/* This leaves what follows the name's colon in `head`, and what follows the terms in
	 * `rest`. */
	char *head = strsep(&rest, "/");
	char *term_text = strsep(&rest, "/");
	char *name = strsep(&head, ":");

	if (term_text && !rest)
		return error_usage("the terms in '%s' lack their closing '/'", whole);
	if (find_generic(name, &spec.attr) || find_timer(name, &spec))
		vec_push(&list->specs, spec);
	else if (is_tracepoint(name, head))
		TRY(add_tracepoints(list, name, strsep(&head, ":")));
	else
		TRY(add_from_pmus(parser, name, term_text, whole));
	text_split(term_text ?: "", &list->arena, &terms);
	for (size_t i = first; i < list->specs.len; i++) {
		struct event_spec *added = &list->specs.items[i];
		bool is_one_of_several = list->specs.len > first + 1 ||
					 (added->pmu == parser->core && parser->needs_core);

		if (added->pmu && is_one_of_several)
			name_by_pmu(list, added);
		vec_foreach(term, &terms)
			TRY(apply_term(parser, added, *term));
		if (!added->pmu && parser->core && event_is_hardware(&added->attr)) {
			parser->needs_core = true;
			bind_to_core(added, parser->core);
			name_by_pmu(list, added);
		}
		TRY(apply_modifiers(added, head ?: ""));
		TRY(apply_modifiers(added, rest ? rest + (*rest == ':') : ""));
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
static struct error *parse_group(struct parser *parser, char *text)
{
	struct event_list *list = parser->list;
	char *close = strrchr(text, '}');
	size_t first = list->specs.len;

	if (!close || strchr(text + 1, '{'))
		return error_usage("a group is written {EVENT,EVENT}, with no group inside it");
	*close = '\0';
	for (char *rest = text + 1; rest;)
		TRY(parse_event(parser, next_item(&rest)));
	for (size_t i = first; i < list->specs.len; i++) {
		struct event_spec *spec = &list->specs.items[i];
		bool in_name = spec->has_modifiers;

		spec->is_member = i > first;
		TRY(apply_modifiers(spec, close + 1 + (close[1] == ':')));
		spec->has_modifiers = in_name;
		spec->leader_samples = list->specs.items[first].leader_samples;
		if (!spec->pmu && parser->needs_core) {
			spec->pmu = parser->core;
			if (spec->attr.type == PERF_TYPE_SOFTWARE)
				name_by_pmu(list, spec);
		}
	}
	return NULL;
}

static struct error *parse_item(struct parser *parser, const char *item)
{
	struct event_list *list = parser->list;
	size_t first = list->specs.len;

	TRY(*item == '{' ? parse_group(parser, arena_printf(&list->arena, "%s", item))
			 : parse_event(parser, item));
	if (parser->core_lacks_event)
		list->specs.len = first;
	return NULL;
}

static struct error *parse_for_each_core(struct event_list *list, const char *item)
{
	size_t cores = 0, first = list->specs.len;

	vec_foreach(pmu, &list->pmus)
		cores += pmu->is_core;
	if (cores < 2)
		return parse_item(&(struct parser){ list }, item);
	vec_foreach(pmu, &list->pmus) {
		struct parser parser = { list, pmu };

		if (!pmu->is_core || pmu->is_offline)
			continue;
		TRY(parse_item(&parser, item));
		if (!parser.needs_core)
			break;
	}
	return list->specs.len > first ? NULL
				       : error_usage("no one type of core has all of %s", item);
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	list->latest = list->specs.len;
	if (!list->pmus.items)
		list->pmus = pmus_list(&list->arena);
	for (char *rest = arena_printf(&list->arena, "%s", text); rest;) {
		char *item = next_item(&rest);

		if (!*item)
			return error_hint(error_usage("an event is missing in '%s'", text),
					  LIST_HINT);
		TRY(parse_for_each_core(list, item));
		if (list->specs.len > MAX_EVENTS)
			return error_usage("there are more than the limit of %d events",
					   MAX_EVENTS);
	}
	return NULL;
}
