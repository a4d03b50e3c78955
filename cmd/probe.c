#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/text.h"
#include "util/probe/registry.h"
#include "util/probe/show.h"

struct probe_request {
	struct probed_binary_options probed;
	int action; /* the option's letter */
	bool dry_run, force;
	const char *source_root;
	name_vec operands;
	bool operand_open; /* the next word continues the last operand */
	struct arena arena;
};

static void add_word(struct probe_request *request, const char *word)
{
	if (request->action == 'd' || request->action == 'l')
		text_split(word, &request->arena, &request->operands);
	else if (EXCHANGE(request->operand_open, true))
		vec_last(&request->operands) =
			arena_printf(&request->arena, "%s %s", vec_last(&request->operands), word);
	else
		vec_push(&request->operands, word);
}

static void choose_action(struct probe_request *request, int action, const char *word)
{
	if (request->action && request->action != action)
		usage_fail("give only one of -a or -D, -d, -l, -F, -L and -V");
	request->action = action;
	request->operand_open = false;
	if (word)
		add_word(request, word);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct probe_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->probed.search;
		return 0;
	case 'D':
		request->dry_run = true;
		choose_action(request, 'a', argument);
		return 0;
	case 'a':
	case 'd':
	case 'l':
	case 'F':
	case 'L':
	case 'V':
		choose_action(request, key, argument);
		return 0;
	case 'f':
		request->force = true;
		return 0;
	case 'k':
		request->probed.search.vmlinux = argument;
		return 0;
	case 'm':
		request->probed.module = argument;
		return 0;
	case 'x':
		request->probed.program = argument;
		return 0;
	case 's':
		request->source_root = argument;
		return 0;
	case ARGP_KEY_ARG:
		add_word(request, argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "add", 'a', "PROBE", 0, "Add a probe; needed only to add several at once" },
	{ "definition", 'D', "PROBE", OPTION_ARG_OPTIONAL,
	  "Print the definitions, and change nothing" },
	{ "force", 'f', NULL, 0, "Number an event whose name is taken" },
	{ "del", 'd', "[GROUP:]EVENT", 0, "Delete the probes that match" },
	{ "list", 'l', "PATTERN", OPTION_ARG_OPTIONAL, "List the probes that are defined" },
	{ "funcs", 'F', "PATTERN", OPTION_ARG_OPTIONAL, "List functions" },
	{ "line", 'L', "FUNC|FILE", 0, "List source, numbering the lines that can be probed" },
	{ "vars", 'V', "POINT", 0, "List the variables at a probe point" },
	{ "exec", 'x', "FILE", 0, "Probe this program or library" },
	{ "module", 'm', "NAME|FILE", 0, "Probe this kernel module" },
	{ "vmlinux", 'k', "FILE", 0, "The kernel's debug file" },
	{ "source", 's', "DIR", 0, "Where the source is, for -L" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, "[NAME=]POINT [ARGUMENT...]",
	"Define an event at a function or line of the kernel or of a program.\v"
	"POINT is FUNC, FUNC+OFFSET, FUNC:LINE, FUNC%return or FILE:LINE. An ARGUMENT is [NAME=]VARIABLE[:TYPE], such as file->f_flags or name:string, or $params, $vars or $retval.",
	(const struct argp_child[]){ { &cache_argp }, { 0 } }
};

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

static void announce(const struct plan *plan, struct probed_binary *probed)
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

static struct error *add_probes(struct probe_request *request)
{
	AUTO_VEC VEC(struct probe_spec) specs = { 0 };
	AUTO(probed_binary_drop) struct probed_binary *probed = NULL;
	AUTO_VEC struct plan plan = { .is_taken = request->dry_run ? NULL : registry_has,
				      .rename = request->force };

	vec_foreach(text, &request->operands) {
		vec_extend_to(&specs, specs.len + 1);
		TRY(probe_parse(*text, &request->arena, &vec_last(&specs)));
		request->probed.needs_dwarf |= probe_needs_dwarf(&vec_last(&specs));
	}
	request->probed.for_running_kernel = !request->dry_run;
	TRY(probed_binary_open(&request->probed, &probed));
	vec_foreach(spec, &specs)
		TRY(plan_add(&plan, probed, spec));
	if (!request->dry_run) {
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

static struct error *show(struct probe_request *request, struct probed_binary *probed,
			  const char *text)
{
	struct probe_spec spec;

	if (request->action == 'F')
		return show_functions(probed, text, stdout);
	if (request->action == 'V')
		return probe_parse(text, &request->arena, &spec)
			       ?: show_variables(probed, &spec.point, stdout);
	return probe_parse_range(text, &request->arena, &spec.point)
		       ?: show_lines(probed, &spec.point, request->source_root, stdout);
}

static struct error *act(struct probe_request *request)
{
	AUTO(probed_binary_drop) struct probed_binary *probed = NULL;

	if (request->probed.program && request->probed.module)
		return error_usage("give either -x or -m");
	if (request->action == 'l')
		return registry_list(&request->operands, &request->probed.search, stdout);
	if (request->action == 'F' && !request->operands.len)
		vec_push(&request->operands, "*");
	if (!request->operands.len)
		return error_hint(error_usage("no probe was given"),
				  "Try 'mprof probe -x ./prog main', or see 'mprof probe --help'.");
	if (request->action == 'd')
		return registry_delete(&request->operands);
	if (!request->action || request->action == 'a')
		return add_probes(request);
	request->probed.needs_dwarf = request->action != 'F';
	TRY(probed_binary_open(&request->probed, &probed));
	vec_foreach(text, &request->operands)
		TRY(show(request, probed, *text));
	return NULL;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct probe_request request = { 0 };

	command_parse(command, argc, argv, &request);
	struct error *err = act(&request);

	vec_free(&request.operands);
	arena_free(&request.arena);
	return log_error(err);
}

const struct command probe_command = { "probe", "Define events in the kernel or in a program",
				       &argp, run };
