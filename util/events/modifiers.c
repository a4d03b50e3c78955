#include "util/events/modifiers.h"

#include "util/base/text.h"

#define MODIFIERS "ukhpPGHIDSe"

bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIERS)];
}

struct error *apply_modifiers(struct event_spec *spec, const char *modifiers)
{
	struct perf_event_attr *attr = &spec->attr;

	if (*modifiers && !are_modifiers(modifiers))
		return error_hint(error_usage("unknown modifier in ':%s'", modifiers),
				  "The modifiers are %s.", MODIFIERS);
	spec->has_modifiers |= !!*modifiers;
	if (strpbrk(modifiers, "ukh")) {
		if (!spec->chose_privilege)
			attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
		spec->chose_privilege = true;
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
		if (attr->precise_ip == MAX_PRECISION)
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

void event_name_modifier(struct event_list *list, struct event_spec *spec, const char *modifier)
{
	const char *colon = spec->has_modifiers || ends_with(spec->name, "/") ? "" : ":";

	spec->name = arena_printf(&list->arena, "%s%s%s", spec->name, colon, modifier);
}

struct error *event_list_restrict(struct event_list *list, const char *modifier)
{
	vec_foreach(spec, &list->specs) {
		if (spec->timer)
			continue;
		if (!spec->chose_privilege) {
			event_name_modifier(list, spec, modifier);
			TRY(apply_modifiers(spec, modifier));
		}
		if (spec->attr.exclude_user != (*modifier == 'k') ||
		    spec->attr.exclude_kernel != (*modifier == 'u'))
			return error_usage("%s is not limited to %s code", spec->name,
					   *modifier == 'u' ? "user" : "kernel");
	}
	return NULL;
}
