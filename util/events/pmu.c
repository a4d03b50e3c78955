#include "util/events/pmu.h"

#include "util/base/file.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/format/event_names.h"

#define DEVICES "%s/bus/event_source/devices"

/* Intel takes an offline CPU out of its PMU's list, and Arm leaves it in. */
static bool any_is_online(const char *list)
{
	AUTO_VEC u32_vec online = online_cpus(), cpus = { 0 };

	text_to_numbers(list, &cpus);
	vec_foreach(cpu, &cpus)
		if (vec_contains(&online, *cpu))
			return true;
	return false;
}

pmu_vec pmus_list(struct arena *arena)
{
	AUTO_FREE char *directory = xasprintf(DEVICES, sysfs_root());
	AUTO_VEC name_vec names = { 0 };
	pmu_vec pmus = { 0 };

	file_list(directory, arena, &names);
	vec_foreach(name, &names) {
		struct pmu pmu = { *name };
		AUTO_FREE char *type = pmu_read(&pmu, ".", "type"),
			       *cores = pmu_read(&pmu, ".", "cpus");
		AUTO_FREE char *mask = pmu_read(&pmu, ".", "cpumask");

		if (!type)
			continue;
		pmu.type = strtoul(type, NULL, 10);
		pmu.is_core = cores;
		pmu.is_offline = cores && !any_is_online(cores);
		pmu.cpus = cores || mask ? arena_intern(arena, cores ?: mask) : NULL;
		vec_push(&pmus, pmu);
	}
	return pmus;
}

void pmu_list_names(const struct pmu *pmu, const char *directory, struct arena *arena,
		    name_vec *names)
{
	AUTO_FREE char *path = xasprintf(DEVICES "/%s/%s", sysfs_root(), pmu->name, directory);
	AUTO_VEC name_vec all = { 0 };

	file_list(path, arena, &all);
	vec_foreach(name, &all)
		if (!strchr(*name, '.')) /* NAME.scale and NAME.unit only describe NAME */
			vec_push(names, *name);
}

char *pmu_read(const struct pmu *pmu, const char *directory, const char *name)
{
	return file_text(DEVICES "/%s/%s/%s", sysfs_root(), pmu->name, directory, name);
}

static bool is_numbered(const char *whole, const char *stem)
{
	if (!starts_with(whole, stem))
		return false;
	whole += strlen(stem);
	return !*whole || (*whole == '_' && text_to_u64(whole + 1, &(u64){ 0 }));
}

bool pmu_answers_to(const struct pmu *pmu, const char *name)
{
	return is_numbered(pmu->name, name) || (starts_with(pmu->name, "uncore_") &&
						is_numbered(pmu->name + strlen("uncore_"), name));
}

static u64 *config_field(const char *name, struct perf_event_attr *attr)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	if (!strcmp(name, "config2"))
		return &attr->config2;
	return NULL;
}

/* Spreads a value over the bits that a format such as "config:0-7,32-35" lists. */
static struct error *apply_format(char *format, const char *name, u64 value,
				  struct perf_event_attr *attr)
{
	u64 *field = config_field(strsep(&format, ":"), attr);
	AUTO_VEC u32_vec bits = { 0 };

	if (!field || !format || !text_to_numbers(format, &bits))
		return error_new("the term '%s' has a format that mprof does not know", name);
	if (bits.len < 64 && value >> bits.len)
		return error_usage("%#llx does not fit the %zu bits of '%s'", value, bits.len,
				   name);
	vec_foreach(bit, &bits) {
		*field = (*field & ~BIT(*bit % 64)) | (value & 1) << *bit % 64;
		value >>= 1;
	}
	return NULL;
}

static struct error *apply_field(const struct pmu *pmu, const char *term,
				 struct perf_event_attr *attr)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec known = { 0 };
	const char *equals = strchrnul(term, '='),
		   *name = arena_strndup(&arena, term, equals - term);
	AUTO_FREE char *format = pmu_read(pmu, "format", name);
	u64 value = 1, *field = config_field(name, attr);

	if (*equals && !text_to_u64(equals + 1, &value))
		return error_usage("the term '%s' needs a number, not '%s'", name, equals + 1);
	if (format)
		return apply_format(format, name, value, attr);
	if (field) {
		*field = value;
		return NULL;
	}
	pmu_list_names(pmu, "format", &arena, &known);
	pmu_list_names(pmu, "events", &arena, &known);
	return error_wrap(error_unknown("term", name, known.items, known.len), "%s", pmu->name);
}

struct error *pmu_apply_term(const struct pmu *pmu, const char *term, struct perf_event_attr *attr)
{
	AUTO_FREE char *definition = pmu_read(pmu, "events", term);
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec terms = { 0 };

	text_split(definition ?: term, &arena, &terms);
	vec_foreach(each, &terms)
		if (!definition || !ends_with(*each, "=?")) /* the user supplies those */
			TRY(apply_field(pmu, *each, attr));
	return NULL;
}

bool pmu_find_arm_event(const struct pmu *pmu, const struct perf_event_attr *generic, u64 *config)
{
	/* As the kernel's driver maps them. A PMU lists only the events that it has. */
	static const struct {
		const char *generic, *own;
	} names[] = {
		{ "cycles", "cpu_cycles" },
		{ "instructions", "inst_retired" },
		{ "cache-references", "l1d_cache" },
		{ "cache-misses", "l1d_cache_refill" },
		{ "branches", "pc_write_retired" },
		{ "branches", "br_retired" },
		{ "branch-misses", "br_mis_pred" },
		{ "bus-cycles", "bus_cycles" },
		{ "stalled-cycles-frontend", "stall_frontend" },
		{ "stalled-cycles-backend", "stall_backend" },
	};
	AUTO_FREE char *name = event_name_from_attr(
		&(struct perf_event_attr){ .type = generic->type, .config = generic->config });

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(name, names[i].generic) != 0)
			continue;

		struct perf_event_attr raw = { 0 };
		AUTO(error_drop) struct error *lacks_it = pmu_apply_term(pmu, names[i].own, &raw);

		*config = raw.config;
		if (!lacks_it)
			return true;
	}
	return false;
}
