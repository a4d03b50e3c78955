#include "ui/stdio/annotate.h"

#include "ui/stdio/report.h"

const char *const excerpt_titles[] = { "Source", "Instructions", "Both" };

struct short_text excerpt_share(const struct excerpt *excerpt, struct weight weight)
{
	struct short_text cell = { 0 };

	if (weight.samples >= FEW_SAMPLES)
		snprintf(cell.text, sizeof(cell.text), "%.2f%%",
			 percent(weight.period, excerpt->cost.total.period));
	else if (weight.samples)
		snprintf(cell.text, sizeof(cell.text), "(%llu)", weight.samples);
	return cell;
}

struct short_text excerpt_place(const struct excerpt *excerpt, const struct entry *entry)
{
	struct short_text cell = { 0 };

	if (entry->kind == ENTRY_INSTRUCTION)
		snprintf(cell.text, sizeof(cell.text), "%llx", entry->address);
	else if (entry->line && excerpt->mode == LIST_SOURCE)
		snprintf(cell.text, sizeof(cell.text), "%u", entry->line);
	return cell;
}

int excerpt_place_width(const struct excerpt *excerpt)
{
	return excerpt->mode == LIST_SOURCE || !excerpt->entries.len
		       ? 5
		       : (int)strlen(excerpt_place(excerpt, &vec_last(&excerpt->entries)).text);
}

static const char *jump_mark(const struct excerpt *excerpt, const struct entry *entry)
{
	if (excerpt->mode == LIST_SOURCE)
		return "";
	if (entry->target)
		return entry->target <= entry - excerpt->entries.items ? "^ " : "v ";
	return entry->is_target ? "> " : "  ";
}

void stdio_annotate(const struct annotation *annotation, const struct excerpt *excerpt,
		    struct weight whole, FILE *out)
{
	AUTO_VEC struct buffer text = { 0 };
	int width = excerpt_place_width(excerpt);

	buffer_printf(&text, "%s in %s: %.2f%% self, %.2f%% total, %s samples\n",
		      annotation->function.name, annotation->function.dso,
		      percent(excerpt->cost.self.period, whole.period),
		      percent(excerpt->cost.total.period, whole.period),
		      text_count(excerpt->cost.total.samples).text);
	vec_foreach(note, &excerpt->notes)
		buffer_printf(&text, "%s\n", *note);
	buffer_add_text(&text,
			"Shares are of this function's total; (n) is a count too small for one.\n");
	stdio_comment(buffer_text(&text), out);
	fputs("#\n#  Self    Total\n", out);
	vec_foreach(entry, &excerpt->entries) {
		text.len = 0;
		buffer_printf(&text, "%7s  %7s  %*s  %s%-*s  %s",
			      excerpt_share(excerpt, entry->cost.self).text,
			      excerpt_share(excerpt, entry->cost.total).text, width,
			      excerpt_place(excerpt, entry).text, jump_mark(excerpt, entry),
			      REMARK_COLUMN, entry->text, entry->remark ?: "");
		while (text.len && vec_last(&text) == ' ')
			text.len--;
		fprintf(out, "%s\n", buffer_text(&text));
	}
}
