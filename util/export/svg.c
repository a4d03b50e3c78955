/*
 * Writes a flame graph as SVG. The file holds the graph twice: the wide frames as shapes, for
 * viewers that run no script, and as many frames as fit as rows of numbers, from which svg.js draws
 * whatever is zoomed into.
 */
#include "util/export/export.h"

#include <math.h>

#include "util/base/shorten.h"
#include "util/format/feature.h"
#include "util/query/states.h"

enum {
	SHAPES_BUDGET = 300000, /* bytes */
	ROWS_BUDGET = 1600000,
	LONGEST_NAME = 600, /* columns */
	LONGEST_LABEL = 100,

	USUAL_WIDTH = 1200, /* pixels; the real one is the window's */
	LETTER_WIDTH = 7,
	ROW_HEIGHT = 17,
	TOP_MARGIN = 56,
};

static const char script[] = {
#include "util/export/svg.js.inc"
};

static const char style[] =
	"svg{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace}:root{background:#fff}"
	"#frames{cursor:pointer}#frames svg:hover rect{stroke:#000}"
	"#frames rect{stroke:#fff}#heading{font-size:14px;font-weight:bold}#status{fill:#555}"
	"#frames .blocked{fill:#9bd;stroke:none}#frames .runnable{fill:#9d8;stroke:none}"
	"#overlay{pointer-events:none}"
	"input{position:absolute;top:6px;right:8px;width:200px;font:inherit;pointer-events:auto}"
	"#tip{position:absolute;max-width:min(640px,90%);padding:4px 7px;border:1px solid #888;"
	"background:#fffff4;white-space:pre-wrap;overflow-wrap:anywhere}#tip:empty{display:none}";

struct ranked_call {
	u64 rank; /* lowest for the heaviest */
	u32 call;
};

/* A call that made it into the file. */
struct placed {
	u32 depth;
	u64 next; /* where its next child starts */
};

struct drawing {
	const struct graph *graph;
	const struct metric *metric;
	const struct diff *diff; /* may be NULL */
	u32 root;
	u64 unit; /* divides every weight, to keep the numbers short */

	VEC(struct placed) placed;
	struct map place_of_call, name_of_label;
	u32 rows_of_shapes;
	bool partial;
	struct buffer shapes, rows, names, scratch, name;
};

/* A frame of wall-clock time has the colour of running, with a part for each other state on top. */
static bool shows_states(const struct drawing *drawing)
{
	return drawing->metric->kind == METRIC_WALL_CLOCK && !drawing->diff;
}

/* Safe text has no character that XML forbids. */
static void add_escaped(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"", *text))
			buffer_printf(out, "&#%d;", *text);
		else
			vec_push(out, *text);
	}
}

static const char *name_of(struct drawing *drawing, u32 index)
{
	return call_caption(drawing->graph, index, &drawing->scratch);
}

static void add_name(struct drawing *drawing, struct buffer *out, const char *name, size_t width)
{
	drawing->name.len = 0;
	name_add_shortened(&drawing->name, name, width);
	/* Characters without width could make a name of any size. */
	if (drawing->name.len > 4 * width) {
		drawing->name.len = 4 * width;
		while ((drawing->name.items[drawing->name.len] & 0xc0) == 0x80)
			drawing->name.len--;
	}
	add_escaped(out, buffer_text(&drawing->name));
}

/* The script has no shortener of its own. It gets each name's forms, and picks one that fits. */
static void add_name_forms(struct drawing *drawing, const char *name)
{
	AUTO(name_forms_free) struct name_forms forms = { name };

	vec_push(&drawing->names, '\t');
	add_name(drawing, &drawing->names, name_forms_next(&forms), LONGEST_NAME);
	for (const char *form; (form = name_forms_next(&forms));) {
		if (forms.width > LONGEST_LABEL)
			continue;
		vec_push(&drawing->names, '\t');
		add_name(drawing, &drawing->names, form, LONGEST_LABEL);
	}
}

/* Colours are 0xRGB. A name keeps its shade from one graph to the next. */
static u32 colour_of(const struct drawing *drawing, u32 index)
{
	static const u16 user[] = { 0xf96, 0xfa6, 0xfb6, 0xfc6, 0xf87, 0xfa8, 0xfd7, 0xeb7 };
	static const u16 kernel[] = { 0x9bd, 0xace, 0x8be, 0xbce },
			 jit[] = { 0x9d8, 0xad7, 0xbe9, 0x8c9 };
	const struct call *call = &drawing->graph->calls.items[index];

	if (drawing->diff) {
		double heat = diff_heat(drawing->diff, diff_old_total(drawing->diff, index),
					call_total(drawing->graph, index));
		u32 pale = 13 - (u32)lround(sqrt(fabs(heat)) * 7);

		if (!heat)
			return 0xddd;
		return heat > 0 ? 0xf00 + pale * 0x11 : pale * 0x110 + 0x1f;
	}

	const struct function *function = profile_function(drawing->graph->profile, call->frame);

	if (shows_states(drawing)) {
		/* Its edges show around the other states' parts. */
		if (!call_total_states(drawing->graph, index).in[STATE_RUNNING])
			return 0xeee;
		return user[call->frame ? hash_text(function->name, 0) % ARRAY_SIZE(user) : 0];
	}
	if (!function->binary)
		return 0xddd;

	u64 hash = hash_text(function->name, 0);

	if (binary_in_kernel(function->binary))
		return kernel[hash % ARRAY_SIZE(kernel)];
	if (binary_is_jit(function->binary))
		return jit[hash % ARRAY_SIZE(jit)];
	return user[hash % ARRAY_SIZE(user)];
}

static void add_state_shapes(struct drawing *drawing, u32 index)
{
	struct state_times times = call_total_states(drawing->graph, index);
	u64 total = call_total(drawing->graph, index).period;
	u64 start = times.in[STATE_RUNNING];

	for (enum thread_state state = STATE_BLOCKED; state < STATE_COUNT; state++) {
		if (times.in[state])
			buffer_printf(
				&drawing->shapes,
				"<rect class=\"%s\" x=\"%.1f%%\" y=\"1\" width=\"%.1f%%\" height=\"%d\"/>",
				state_name(state), percent(start, total),
				percent(times.in[state], total), ROW_HEIGHT - 2);
		start += times.in[state];
	}
}

static void add_shape(struct drawing *drawing, u32 index, u64 start, u32 depth, u32 colour)
{
	struct weight total = call_total(drawing->graph, index);
	double share = graph_percent(drawing->graph, total), pixels = share * USUAL_WIDTH / 100;
	struct buffer *out = &drawing->shapes;

	if (pixels < 1 || out->len > SHAPES_BUDGET)
		return;
	buffer_printf(out, "<svg x=\"%.3f%%\" y=\"%u\" width=\"%.3f%%\" height=\"%d\"><title>",
		      percent(start, drawing->graph->weights.total.period),
		      TOP_MARGIN + depth * ROW_HEIGHT, share, ROW_HEIGHT);
	add_name(drawing, out, name_of(drawing, index), LONGEST_LABEL);
	buffer_printf(out,
		      "\n%s, %.2f%%</title><rect width=\"100%%\" height=\"100%%\" fill=\"#%03x\"/>",
		      metric_amount(drawing->metric, total.period).text, share, colour);
	if (shows_states(drawing))
		add_state_shapes(drawing, index);
	if (pixels > 4 * LETTER_WIDTH) {
		buffer_add_text(out, "<text x=\"3\" y=\"13\">");
		add_name(drawing, out, name_of(drawing, index), (size_t)pixels / LETTER_WIDTH - 1);
		buffer_add_text(out, "</text>");
	}
	buffer_add_text(out, "</svg>\n");
	drawing->rows_of_shapes = MAX(drawing->rows_of_shapes, depth + 1);
}

/* The call's line in the list of names, each of which is "BINARY<tab>NAME<tab>SHORTER...". */
static u32 name_number(struct drawing *drawing, u32 index)
{
	const struct call *call = &drawing->graph->calls.items[index];
	struct map_entry *entry =
		map_entry(&drawing->name_of_label, call_label(drawing->graph, index));

	if (!entry->value) {
		const struct function *function =
			profile_function(drawing->graph->profile, call->frame);

		entry->value = drawing->name_of_label.len;
		add_escaped(&drawing->names, function->binary ? function->dso : "");
		add_name_forms(drawing, name_of(drawing, index));
		vec_push(&drawing->names, '\n');
	}
	return entry->value - 1;
}

/* A row is "PARENT NAME TOTAL SELF OLD COLOUR", and maybe "BLOCKED RUNNABLE", in hexadecimal. */
static void place_call(struct drawing *drawing, u32 index)
{
	const struct call *call = &drawing->graph->calls.items[index];
	u32 parent = map_get(&drawing->place_of_call, call->parent), depth = 0;
	u32 colour = colour_of(drawing, index);
	u64 start = 0, old = drawing->diff ? diff_old_total(drawing->diff, index).period : 0;

	if (parent) {
		struct placed *above = &drawing->placed.items[parent - 1];

		depth = above->depth + 1;
		start = above->next;
		above->next += call_total(drawing->graph, index).period;
	}
	vec_push(&drawing->placed, (struct placed){ depth, start });
	map_entry(&drawing->place_of_call, index)->value = drawing->placed.len;
	add_shape(drawing, index, start, depth, colour);

	struct state_times times = call_total_states(drawing->graph, index);
	const u64 fields[] = { parent ? parent - 1 : 0,
			       name_number(drawing, index),
			       call_total(drawing->graph, index).period / drawing->unit,
			       call_self(drawing->graph, index).period / drawing->unit,
			       old / drawing->unit,
			       colour,
			       times.in[STATE_BLOCKED] / drawing->unit,
			       times.in[STATE_RUNNABLE] / drawing->unit };
	size_t count = ARRAY_SIZE(fields) - (shows_states(drawing) ? 0 : 2);

	for (size_t i = 0; i < count; i++) {
		buffer_add_number(&drawing->rows, fields[i], 16, 0, 0);
		vec_push(&drawing->rows, i + 1 < count ? ' ' : '\n');
	}
}

static u64 greatest_common_divisor(u64 a, u64 b)
{
	return b ? greatest_common_divisor(b, a % b) : a;
}

/* The largest number that divides `unit` and the period of every call. */
static u64 common_unit(const struct graph *graph, u64 unit)
{
	for (size_t i = 0; i < graph->calls.len && unit != 1; i++)
		unit = greatest_common_divisor(unit, call_self(graph, i).period);
	return unit;
}

/* Heaviest first: callers then come before their callees, and what does not fit matters least. */
static void place_calls(struct drawing *drawing)
{
	const struct graph *graph = drawing->graph;
	AUTO_VEC VEC(struct ranked_call) order = { 0 };
	u64 old_unit = drawing->diff ? common_unit(drawing->diff->graphs[BEFORE], 0) : 0;

	drawing->unit = common_unit(graph, shows_states(drawing) ? 1 : old_unit) ?: 1;
	for (size_t i = drawing->root; i < graph->calls.len; i++) {
		u64 period = call_total(graph, i).period;

		if (period)
			vec_push(&order, (struct ranked_call){ ~(period / drawing->unit), i });
	}
	vec_sort_by_key(&order, rank);
	vec_foreach(ranked, &order) {
		drawing->partial = drawing->rows.len + drawing->names.len > ROWS_BUDGET;
		if (drawing->partial)
			break;
		/* Only weights so large that their sums wrapped can put a callee first. */
		if (ranked->call == drawing->root ||
		    map_get(&drawing->place_of_call, graph->calls.items[ranked->call].parent))
			place_call(drawing, ranked->call);
	}
}

/* Pictures are passed around, so this says nothing of the arguments or the host. */
static void add_subject(const struct profile *profile, struct buffer *out)
{
	const char *program = tasks_program(&profile->pipeline->machines->tasks);
	struct short_text date = feature_date(profile->header);

	if (program) {
		add_escaped(out, program);
		buffer_add_text(out, ", ");
	}
	if (*date.text)
		buffer_printf(out, "%.*s, ", (int)strlen("YYYY-MM-DD HH:MM"), date.text);
}

static void add_heading(const struct drawing *drawing, struct buffer *out)
{
	const struct weight *total = &drawing->graph->weights.total;

	add_subject(drawing->graph->profile, out);
	add_escaped(out, drawing->metric->name);
	buffer_add_text(out, ": ");
	if (drawing->diff)
		buffer_printf(
			out, "%s before, %s now",
			metric_amount(drawing->metric, drawing->diff->whole.weight[BEFORE].period)
				.text,
			metric_amount(drawing->metric, total->period).text);
	else
		buffer_printf(out, "%s in %s samples",
			      metric_amount(drawing->metric, total->period).text,
			      text_count(total->samples).text);
}

static const char *legend_of(const struct drawing *drawing)
{
	if (drawing->diff)
		return "Red grew, blue shrank, grey is within noise. Widths are the new ones.";
	if (shows_states(drawing))
		return "Callers are above their callees. Orange is running, blue is blocked, green is runnable: waiting for a CPU.";
	return "Callers are above their callees. Blue is the kernel, green is JIT code.";
}

static void draw(struct drawing *drawing, FILE *out)
{
	AUTO_VEC struct buffer heading = { 0 };

	place_calls(drawing);
	add_heading(drawing, &heading);
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
		"<title>%s</title>\n<style>%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text id=\"heading\" x=\"8\" y=\"21\">%s</text>\n"
		"<text id=\"status\" x=\"8\" y=\"43\">%s</text>\n"
		"<g id=\"frames\">\n%s</g>\n",
		TOP_MARGIN + (drawing->rows_of_shapes + 1) * ROW_HEIGHT, buffer_text(&heading),
		style, buffer_text(&heading), legend_of(drawing), buffer_text(&drawing->shapes));
	fprintf(out,
		"<metadata id=\"names\">%s</metadata>\n"
		"<metadata id=\"rows\" data-unit=\"%llu\" data-time=\"%d\" data-diff=\"%d\""
		" data-partial=\"%d\" data-top=\"%d\" data-height=\"%d\">%s</metadata>\n"
		"<script><![CDATA[\n%s]]></script>\n</svg>\n",
		buffer_text(&drawing->names), drawing->unit, metric_is_time(drawing->metric),
		!!drawing->diff, drawing->partial, TOP_MARGIN, ROW_HEIGHT,
		buffer_text(&drawing->rows), script);
	vec_free(&drawing->placed);
	map_free(&drawing->place_of_call);
	map_free(&drawing->name_of_label);
	vec_free(&drawing->shapes);
	vec_free(&drawing->rows);
	vec_free(&drawing->names);
	vec_free(&drawing->scratch);
	vec_free(&drawing->name);
}

void svg_write(const struct graph *graph, const struct metric *metric, FILE *out)
{
	draw(&(struct drawing){ graph, metric }, out);
}

void svg_write_diff(const struct diff *diff, FILE *out)
{
	const struct graph *graph = diff->graphs[AFTER];
	/* One "all" at the top is enough. */
	bool has_one_top = graph->calls.len > 1 && graph->calls.items[1].end == graph->calls.len;

	draw(&(struct drawing){ graph, &diff->metrics[AFTER], diff, .root = has_one_top }, out);
}
