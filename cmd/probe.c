/* mprof probe: adds, deletes and lists probes, and shows where they can go and what they can read.
 */
#include "cmd/shared_options.h"
#include "util/base/text.h"
#include "util/probe/registry.h"
#include "util/probe/show.h"

static struct {
	struct probed_binary_options probed;
	char action; /* the letter of the option that chose it; none means 'a' */
	bool dry_run, force;
	const char *source_root;
	name_vec operands;
	bool operand_open; /* the next word continues the last operand */
	struct arena arena;
} request;

/* A probe and its arguments may come as several words, which are joined into one operand. */
static bool take_word(void *context, const char *word)
{
	if (request.action == 'd' || request.action == 'l') {
		text_split(word, &request.arena, &request.operands);
	} else if (request.operand_open) {
		vec_last(&request.operands) =
			arena_printf(&request.arena, "%s %s", vec_last(&request.operands), word);
	} else {
		vec_push(&request.operands, word);
		request.operand_open = true;
	}
	return true;
}

static void choose_action(char action, const char *word)
{
	if (request.action && request.action != action)
		usage_fail("give only one of -a or -D, -d, -l, -F, -L and -V");
	request.action = action;
	request.operand_open = false;
	if (word)
		take_word(NULL, word);
}

static void store_action(const struct option_row *row, const char *value)
{
	choose_action(row->letter, value);
}

static void store_dry_run(const struct option_row *row, const char *value)
{
	request.dry_run = true;
	choose_action('a', value);
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 'a', "add", "PROBE", "Add a probe; needed only to add several at once",
		  CALL(store_action) },
		{ 'D', "definition", "PROBE", "Print the definitions, and change nothing",
		  CALL(store_dry_run), .need = VALUE_IF_ATTACHED },
		{ 'f', "force", NULL, "Number an event whose name is taken", SET(&request.force) },
		{ 'd', "del", "[GROUP:]EVENT", "Delete the probes that match", CALL(store_action) },
		{ 'l', "list", "PATTERN", "List the probes that are defined", CALL(store_action),
		  .need = VALUE_IF_ATTACHED },
		{ 'F', "funcs", "PATTERN", "List functions", CALL(store_action),
		  .need = VALUE_IF_ATTACHED },
		{ 'L', "line", "FUNC|FILE", "List source, numbering the lines that can be probed",
		  CALL(store_action) },
		{ 'V', "vars", "POINT", "List the variables at a probe point", CALL(store_action) },
		{ 'x', "exec", "FILE", "Probe this program or library",
		  TEXT(&request.probed.program) },
		{ 'm', "module", "NAME|FILE", "Probe this kernel module",
		  TEXT(&request.probed.module) },
		{ 'k', "vmlinux", "FILE", "The kernel's debug file",
		  TEXT(&request.probed.search.vmlinux) },
		{ 's', "source", "DIR", "Where the source is, for -L", TEXT(&request.source_root) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_cache(table, &request.probed.search);
	table->take_operand = take_word;
}

/* Only a program whose path needs no quoting can be given as the command to record. */
static const char *workload(struct probed_binary *probed)
{
	const char *path = probed->binary->key.path;
	const struct image *code = probed->code;
	bool plain = !path[strspn(
		path, "/._+-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")];

	return code && code->header.e_entry && plain && !strstr(path_base(path), ".so")
		       ? path
		       : "-a sleep 1";
}

static void announce(const struct probe_plan *plan, struct probed_binary *probed)
{
	AUTO_VEC struct buffer events = { 0 };

	vec_foreach(definition, &plan->definitions) {
		if (!plan_starts_event(plan, definition))
			continue;

		size_t places = plan_count_places(plan, definition);
		const char *more =
			places > 1 ? arena_printf(&probed->arena, " and %zu more", places - 1) : "";

		log_note("Added %s:%s on %s%s%s%s%s", definition->group, definition->event,
			 definition->returns ? "return from " : "", definition->where, more,
			 *definition->arguments ? " with" : "", definition->arguments);
		buffer_printf(&events, "%s%s:%s", events.len ? "," : "", definition->group,
			      definition->event);
	}
	log_note("Record with:");
	printf("mprof record -e %s %s\n", buffer_text(&events), workload(probed));
}

static struct error *add_probes(void)
{
	AUTO_VEC VEC(struct probe_spec) specs = { 0 };
	AUTO(probed_binary_drop) struct probed_binary *probed = NULL;
	AUTO_VEC struct probe_plan plan = { .is_taken = request.dry_run ? NULL : registry_has,
					    .rename = request.force };

	vec_foreach(text, &request.operands) {
		vec_extend_to(&specs, specs.len + 1);
		TRY(probe_parse(*text, &request.arena, &vec_last(&specs)));
		request.probed.needs_dwarf |= probe_needs_dwarf(&vec_last(&specs));
	}
	request.probed.for_running_kernel = !request.dry_run;
	TRY(probed_binary_open(&request.probed, &probed));
	vec_foreach(spec, &specs)
		TRY(plan_add(&plan, probed, spec));
	if (!request.dry_run) {
		TRY(registry_add(&plan));
		announce(&plan, probed);
		return NULL;
	}
	vec_foreach(definition, &plan.definitions) {
		AUTO_FREE char *line = definition_text(definition);

		puts(line);
	}
	return NULL;
}

static struct error *show(struct probed_binary *probed, const char *text)
{
	struct probe_spec spec;

	if (request.action == 'F')
		return show_functions(probed, text, stdout);
	if (request.action == 'V') {
		TRY(probe_parse(text, &request.arena, &spec));
		return show_variables(probed, &spec.point, stdout);
	}
	TRY(probe_parse_range(text, &request.arena, &spec.point));
	return show_lines(probed, &spec.point, request.source_root, stdout);
}

static struct error *act(void)
{
	AUTO(probed_binary_drop) struct probed_binary *probed = NULL;

	if (request.probed.program && request.probed.module)
		return error_usage("give either -x or -m");
	if (request.action == 'l')
		return registry_list(&request.operands, &request.probed.search, stdout);
	if (request.action == 'F' && !request.operands.len)
		vec_push(&request.operands, "*");
	if (!request.operands.len)
		return error_hint(error_usage("no probe was given"),
				  "Try 'mprof probe -x ./prog main', or see 'mprof probe --help'.");
	if (request.action == 'd')
		return registry_delete(&request.operands);
	if (!request.action || request.action == 'a')
		return add_probes();
	request.probed.needs_dwarf = request.action != 'F';
	TRY(probed_binary_open(&request.probed, &probed));
	vec_foreach(text, &request.operands)
		TRY(show(probed, *text));
	return NULL;
}

static int run(void)
{
	return log_error(act());
}

const struct command probe_command = {
	.name = "probe",
	.summary = "Define events in the kernel or in a program",
	.operands = "[NAME=]POINT [ARGUMENT...]",
	.description =
		"Define an event at a function or line of the kernel or of a program.\v"
		"POINT is FUNC, FUNC+OFFSET, FUNC:LINE, FUNC%return or FILE:LINE. An ARGUMENT is [NAME=]VARIABLE[:TYPE], such as file->f_flags or name:string, or $params, $vars or $retval.",
	.add_options = add_options,
	.run = run,
};
