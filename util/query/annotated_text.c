#include "util/query/annotated_text.h"

#include <stdarg.h>

#include "util/base/shorten.h"
#include "util/query/source_text.h"
#include "util/symbols/symbols.h"

enum {
	WIDEST_NAME = 44 /* of a callee, which has to share its line */
};

struct composer {
	const struct annotation *annotation;
	const struct annotate_options *options;
	struct annotated_text *annotated;
	struct map sources; /* by the name in the debug data */
	struct code_site last_line;
};

static const struct location *location_of(const struct composer *composer,
					  const struct code_site *site)
{
	return &composer->annotation->profile->locations.items[site->location];
}

/* Adds a note, unless it is there already. */
PRINTF(2, 3) static void add_note(struct annotated_text *annotated, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	const char *note = text_intern_safe(&annotated->strings, text);

	va_end(args);
	if (!vec_contains(&annotated->notes, note))
		vec_push(&annotated->notes, note);
}

static const char *shortened(struct arena *strings, const char *name)
{
	AUTO_VEC struct buffer text = { 0 };

	name_add_shortened(&text, name, WIDEST_NAME);
	return arena_intern(strings, buffer_text(&text));
}

static void add_heading(struct annotated_text *annotated, const char *text)
{
	vec_push(&annotated->entries, (struct entry){ ENTRY_HEADING, text });
}

/* The text of a site's file, which has no lines if it cannot be read. */
static const struct source_text *source_of(struct composer *composer, const struct code_site *site)
{
	struct annotated_text *annotated = composer->annotated;
	struct map_entry *entry = map_entry(&composer->sources, (uintptr_t)site->file);

	if (entry->pointer)
		return entry->pointer;

	struct binary *binary = location_of(composer, site)->binary;
	struct source_text *source = NEW(struct source_text, 0);
	AUTO(error_drop)
	struct error *err = source_text_read(site->file, &composer->options->source_dirs, binary,
					     &annotated->strings, source);

	entry->pointer = source;
	if (err)
		add_note(annotated, "No source: %s. Name its directory with --source-dir.",
			 err->message);
	else if (source->is_newer)
		add_note(annotated, "%s is newer than the %s, so its lines may have moved.",
			 path_base(source->path),
			 binary_is_python(binary) ? "recording" : "binary");
	return source;
}

static void add_line(struct composer *composer, const struct code_site *site, bool name_file)
{
	const name_vec *lines = &source_of(composer, site)->lines;
	const char *text = site->line <= lines->len ? lines->items[site->line - 1] : NULL;

	if (!text || name_file)
		text = arena_printf(&composer->annotated->strings, "%s:%u  %s",
				    path_base(site->file), site->line,
				    text ? text + strspn(text, " ") : "");
	vec_push(&composer->annotated->entries,
		 (struct entry){ ENTRY_SOURCE, text, .file = site->file, .line = site->line,
				 .cost = site->cost });
}

static void add_plain_lines(struct composer *composer, struct code_site site, u64 first, u64 last)
{
	site.cost = (struct cost){ 0 };
	last = MIN(last, source_of(composer, &site)->lines.len);
	for (site.line = first; site.line <= last; site.line++)
		add_line(composer, &site, false);
}

static void list_source(struct composer *composer)
{
	const code_site_vec *lines = &composer->annotation->lines;
	u64 context = composer->options->context ?: UINT32_MAX, next = 1;
	struct annotated_text *annotated = composer->annotated;

	vec_foreach(site, lines) {
		bool starts_file = site == lines->items || site[-1].file != site->file;
		bool ends_file = site == &vec_last(lines) || site[1].file != site->file;
		u64 first = site->line - MIN(context, site->line - 1ULL);
		u64 last = ends_file ? site->line + context
				     : MIN(site->line + context, site[1].line - 1ULL);

		if (!site->file)
			continue;
		if (starts_file)
			add_heading(annotated, text_intern_safe(&annotated->strings,
								source_of(composer, site)->path));
		else if (first > next)
			add_heading(annotated, "...");
		add_plain_lines(composer, *site, starts_file ? first : MAX(first, next),
				site->line - 1);
		add_line(composer, site, false);
		add_plain_lines(composer, *site, site->line + 1ULL, last);
		next = last + 1;
	}
	if (lines->len && !lines->items[0].file)
		vec_push(&annotated->entries, (struct entry){ ENTRY_SOURCE, "(code without a line)",
							      .cost = lines->items[0].cost });
}

/* The instruction's text, with the name of where it leads if that is outside its function. */
static const char *describe(struct composer *composer, const struct location *host,
			    const struct instruction *instruction)
{
	struct arena *strings = &composer->annotated->strings;
	u64 offset = 0, address = instruction->target ?: instruction->reference;
	struct function_extent callee = { 0 };

	if (address && binary_offset(host->binary, address, &offset))
		callee = symbols_find(host->binary, offset);

	bool refers_to_function = callee.named && callee.start == offset;
	bool is_local_jump = instruction->flow == FLOW_JUMP && callee.start == host->function_start;

	if (!callee.name || is_local_jump || !(instruction->target || refers_to_function))
		return arena_strndup(strings, instruction->text, strlen(instruction->text));
	callee.name = shortened(strings, callee.name);
	return offset == callee.start
		       ? arena_printf(strings, "%s <%s>", instruction->text, callee.name)
		       : arena_printf(strings, "%s <%s+0x%llx>", instruction->text, callee.name,
				      offset - callee.start);
}

static void add_instruction(struct composer *composer, const struct code_site *site,
			    struct entry entry)
{
	struct code_site *last = &composer->last_line;

	if (site->file && (site->file != last->file || site->line != last->line)) {
		*last = (struct code_site){ site->file, site->line, site->location };
		if (composer->annotated->mode == ANNOTATE_BOTH)
			add_line(composer, last, true);
		else
			entry.remark = arena_printf(&composer->annotated->strings, "%s:%u",
						    path_base(site->file), site->line);
	}
	entry.kind = ENTRY_INSTRUCTION;
	entry.file = site->file;
	entry.line = site->line;
	vec_push(&composer->annotated->entries, entry);
}

/* A call that is on one stack may be where another's sample was taken. */
static void add_cost(struct cost *sum, const struct cost *more)
{
	weight_add(&sum->self, more->self);
	weight_add(&sum->total, more->total);
	sum->callee = sum->callee ?: more->callee;
}

struct jump {
	u32 entry;
	u64 target;
};

/* A module's file has 0 wherever its loader fills in a distance, so those targets are wrong. */
static void forget_unrelocated(struct instruction *instruction, u64 address)
{
	if (instruction->target == address || instruction->target == address + instruction->size)
		instruction->target = 0;
	instruction->reference = 0;
}

/* Lists the code of the symbol that holds `*site`, and moves `*site` past its sites. */
static void disassemble(struct composer *composer, const struct code_site **site,
			const struct code_site *end)
{
	const struct location *host = location_of(composer, *site);
	struct function_extent extent = symbols_find(host->binary, host->offset);
	struct annotated_text *annotated = composer->annotated;
	const struct arch *arch;
	struct code code = binary_code_at(host->binary, extent.start, &arch);
	AUTO_VEC VEC(struct jump) jumps = { 0 };
	AUTO(map_free) struct map entry_at = { 0 };
	struct instruction decoded;
	bool skipped = false;
	u64 size = MIN(MAX(extent.size, host->offset - extent.start + 1), code.size);

	for (u64 at = 0; arch && at < size; at += decoded.size) {
		struct code_site line = {
			.location = host - composer->annotation->profile->locations.items
		};
		struct entry entry = { .address = code.address + at };
		bool valid = arch->decode(
			(struct code){ code.bytes + at, code.size - at, entry.address },
			composer->options->intel_syntax, &decoded);

		for (; *site < end &&
		       location_of(composer, *site)->offset < extent.start + at + decoded.size;
		     ++*site)
			add_cost(&entry.cost, &(*site)->cost);
		if (!annotation_line_at(composer->annotation, host, extent.start + at, &line) &&
		    !entry.cost.total.samples) {
			skipped = entry_at.len > 0;
			continue;
		}
		if (skipped)
			add_heading(annotated, "...");
		skipped = false;
		if (binary_is_module(host->binary))
			forget_unrelocated(&decoded, entry.address);
		entry.text = valid ? describe(composer, host, &decoded) : "(bad)";
		add_instruction(composer, &line, entry);
		map_entry(&entry_at, entry.address)->value = annotated->entries.len - 1;
		if (valid && decoded.flow == FLOW_JUMP && decoded.target)
			vec_push(&jumps,
				 (struct jump){ annotated->entries.len - 1, decoded.target });
	}
	vec_foreach(jump, &jumps) {
		u32 target = map_get(&entry_at, jump->target);

		annotated->entries.items[jump->entry].target = target;
		annotated->entries.items[target].is_target = target != 0;
	}
}

static const char *why_no_code(const struct binary *binary)
{
	if (!binary)
		return "the recording has no mapping for these addresses";
	if (binary_in_kernel(binary))
		return "name the kernel's image with -k VMLINUX, or install its debug package";
	if (!binary_is_file(binary))
		return "this code was made at run time, and is in no file";
	return "the file is missing or has changed; see 'mprof buildid-list --check'";
}

static void list_instructions(struct composer *composer)
{
	const struct annotation *annotation = composer->annotation;
	const code_site_vec *sites = &annotation->instructions;
	struct annotated_text *annotated = composer->annotated;

	for (const struct code_site *site = sites->items, *end = site;
	     sites->len && end <= &vec_last(sites);) {
		const struct location *host = location_of(composer, site);
		const char *name =
			profile_function(annotation->profile, location_outer_frame(host))->name;

		while (end <= &vec_last(sites) &&
		       location_of(composer, end)->binary == host->binary &&
		       location_of(composer, end)->function_start == host->function_start)
			end++;
		add_heading(annotated,
			    name == annotation->function.name
				    ? name
				    : arena_printf(&annotated->strings, "inlined in %s", name));
		composer->last_line.file = NULL;
		if (host->binary)
			disassemble(composer, &site, end);
		if (site < end)
			add_note(annotated, "No instructions: %s.", why_no_code(host->binary));
		for (; site < end; site++)
			add_instruction(
				composer, site,
				(struct entry){ .text = "?",
						.address = location_of(composer, site)->address,
						.cost = site->cost });
	}
}

/* Names the entry's heaviest callee, unless its source or disassembly already does. */
static void remark_on_callee(const struct profile *profile, struct arena *strings,
			     struct entry *entry)
{
	if (!entry->cost.callee)
		return;

	const char *name = shortened(strings, profile_function(profile, entry->cost.callee)->name);

	if (!strstr(entry->text, name))
		entry->remark = arena_printf(strings, "%s%s-> %s", entry->remark ?: "",
					     entry->remark ? " " : "", name);
}

static int compare_entries(const void *left, const void *right, void *entries)
{
	u32 first = *(const u32 *)left, second = *(const u32 *)right;
	const struct entry *a = (struct entry *)entries + first,
			   *b = (struct entry *)entries + second;

	return compare_weights(a->cost.total, b->cost.total) ?: COMPARE(first, second);
}

static void explain_missing_lines(struct composer *composer)
{
	const struct annotation *annotation = composer->annotation;
	const struct location *location = location_of(composer, annotation->lines.items);

	if (!location->binary || binary_is_jit(location->binary))
		return;
	if (symbols_find(location->binary, location->offset).folded)
		add_note(
			composer->annotated,
			"No source: these functions were folded into one. Link without --icf, and compile with -fno-ipa-icf.");
	else
		add_note(composer->annotated,
			 "No source: %s has no line table here. %s, or install its debug package.",
			 annotation->function.dso,
			 binary_in_kernel(location->binary) ? "Name a vmlinux with -k"
							    : "Build it with -g");
}

/* The mode that was asked for, or instructions if there is no source. Python has only source. */
static enum annotate_mode choose_mode(struct composer *composer)
{
	const struct annotation *annotation = composer->annotation;
	bool has_lines = false, has_text = false;

	vec_foreach(site, &annotation->lines) {
		has_lines |= site->file != NULL;
		has_text |= site->file && source_of(composer, site)->lines.len;
	}
	if (annotation->function.binary && binary_is_python(annotation->function.binary))
		return ANNOTATE_SOURCE;
	if (!has_lines && annotation->lines.len)
		explain_missing_lines(composer);
	return has_text || (has_lines && composer->options->mode_chosen) ? composer->options->mode
									 : ANNOTATE_INSTRUCTIONS;
}

struct annotated_text annotated_text_of(const struct annotation *annotation,
					const struct annotate_options *options)
{
	struct annotated_text annotated = { .cost = annotation->cost };
	struct composer composer = { annotation, options, &annotated };

	annotated.mode = choose_mode(&composer);
	if (annotated.mode == ANNOTATE_SOURCE)
		list_source(&composer);
	else
		list_instructions(&composer);
	vec_foreach(entry, &annotated.entries) {
		remark_on_callee(annotation->profile, &annotated.strings, entry);
		if (entry->cost.total.samples)
			vec_push(&annotated.hottest, entry - annotated.entries.items);
	}
	vec_sort_with(&annotated.hottest, compare_entries, annotated.entries.items);
	map_foreach(entry, &composer.sources) {
		vec_free(&((struct source_text *)entry->pointer)->lines);
		free(entry->pointer);
	}
	map_free(&composer.sources);
	return annotated;
}

void annotated_text_free(struct annotated_text *annotated)
{
	vec_free(&annotated->entries);
	vec_free(&annotated->hottest);
	vec_free(&annotated->notes);
	arena_free(&annotated->strings);
}
