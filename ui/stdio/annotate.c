#include "ui/stdio/annotate.h"

#include "ui/stdio/report.h"

const char *const annotated_titles[] = { "Source", "Instructions", "Both" };

struct short_text annotated_share(const struct annotated_text *annotated, struct weight weight)
{
	struct short_text cell = { 0 };

	if (weight.samples >= FEW_SAMPLES)
		snprintf(cell.text, sizeof(cell.text), "%.2f%%",
			 percent(weight.period, annotated->cost.total.period));
	else if (weight.samples)
		snprintf(cell.text, sizeof(cell.text), "(%llu)", weight.samples);
	return cell;
}

struct short_text annotated_place(const struct annotated_text *annotated, const struct entry *entry)
{
	struct short_text cell = { 0 };

	if (entry->kind == ENTRY_INSTRUCTION)
		snprintf(cell.text, sizeof(cell.text), "%llx", entry->address);
	else if (entry->line && annotated->mode == ANNOTATE_SOURCE)
		snprintf(cell.text, sizeof(cell.text), "%u", entry->line);
	return cell;
}

int annotated_place_width(const struct annotated_text *annotated)
{
	if (annotated->mode == ANNOTATE_SOURCE || !annotated->entries.len)
		return 5;
	return (int)strlen(annotated_place(annotated, &vec_last(&annotated->entries)).text);
}

static const char *jump_mark(const struct annotated_text *annotated, const struct entry *entry)
{
	if (annotated->mode == ANNOTATE_SOURCE)
		return "";
	if (entry->target)
		return entry->target <= entry - annotated->entries.items ? "^ " : "v ";
	return entry->is_target ? "> " : "  ";
}

void stdio_annotate(const struct annotation *annotation, const struct annotated_text *annotated,
		    struct weight whole, FILE *out)
{
	AUTO_VEC struct buffer text = { 0 };
	int width = annotated_place_width(annotated);

	buffer_printf(&text, "%s in %s: %.2f%% self, %.2f%% total, %s samples\n",
		      annotation->function.name, annotation->function.dso,
		      percent(annotated->cost.self.period, whole.period),
		      percent(annotated->cost.total.period, whole.period),
		      text_count(annotated->cost.total.samples).text);
	vec_foreach(note, &annotated->notes)
		buffer_printf(&text, "%s\n", *note);
	buffer_add_text(&text,
			"Shares are of this function's total; (n) is a count too small for one.\n");
	stdio_comment(buffer_text(&text), out);
	fputs("#\n#  Self    Total\n", out);
	vec_foreach(entry, &annotated->entries) {
		text.len = 0;
		buffer_printf(&text, "%7s  %7s  %*s  %s%-*s  %s",
			      annotated_share(annotated, entry->cost.self).text,
			      annotated_share(annotated, entry->cost.total).text, width,
			      annotated_place(annotated, entry).text, jump_mark(annotated, entry),
			      REMARK_COLUMN, entry->text, entry->remark ?: "");
		while (text.len && vec_last(&text) == ' ')
			text.len--;
		fprintf(out, "%s\n", buffer_text(&text));
	}
}
