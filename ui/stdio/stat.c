#include "ui/stdio/stat.h"

#include <math.h>

#include "ui/stdio/columns.h"
#include "util/base/text.h"
#include "util/export/json.h"

enum {
	PART_WIDTH = 23,
	LEAST_NAME_WIDTH = 32,
	DERIVED_WIDTH = 36
};

static double running_percent(const struct counts_row *row)
{
	return row->enabled.value ? 100 * row->running.value / row->enabled.value : 100;
}

static double spread_percent(const struct mean *mean)
{
	return mean->value ? 100 * mean_error(mean) / mean->value : 0;
}

/* Why the row has no count; NULL if it has one. */
static const char *absence(const struct counts_row *row)
{
	if (row->spec->unsupported)
		return "not supported";
	return row->count.count ? NULL : "not counted";
}

static struct short_text count_text(const struct counts_row *row, bool grouped)
{
	bool whole = row->unit_scale == floor(row->unit_scale);
	u64 units = (u64)(row->count.value * (whole ? 1 : 100) + 0.5);
	struct short_text out;

	if (absence(row))
		snprintf(out.text, sizeof(out.text), "<%s>", absence(row));
	else if (!grouped)
		snprintf(out.text, sizeof(out.text), "%.*f", whole ? 0 : 2, row->count.value);
	else if (whole)
		out = text_count(units);
	else
		snprintf(out.text, sizeof(out.text), "%.27s.%02llu", text_count(units / 100).text,
			 units % 100);
	return out;
}

static void pad_to(struct buffer *out, size_t length)
{
	buffer_fill(out, ' ', length - MIN(length, out->len));
}

static void add_table_row(struct buffer *out, const struct counts *counts,
			  const struct counts_row *row, bool grouped)
{
	struct derived derived = counts_derive(counts, row);
	size_t name_width = LEAST_NAME_WIDTH;

	vec_foreach(spec, &counts->events->specs)
		name_width = MAX(name_width, strlen(spec->name));
	if (row->part)
		buffer_printf(out, "%*s", PART_WIDTH, row->part);
	buffer_printf(out, "%18s %-4s ", count_text(row, grouped).text, row->unit);

	size_t name_end = out->len + name_width + 1;

	text_add_safe(out, row->spec->name);
	pad_to(out, name_end);
	if (derived.unit)
		buffer_printf(out, derived.is_percent ? "# %7.*f%% %s" : "# %8.*f %s",
			      derived.decimals, derived.value, derived.unit);
	pad_to(out, name_end + DERIVED_WIDTH);
	if (row->count.count > 1 && row->count.value)
		buffer_printf(out, "  ( +-%6.2f%% )", spread_percent(&row->count));
	if (running_percent(row) < 100)
		buffer_printf(out, "  (%.2f%%)", running_percent(row));
	while (vec_last(out) == ' ')
		out->len--;
	vec_push(out, '\n');
}

static void add_csv_row(struct buffer *out, const struct counts *counts,
			const struct counts_row *row, const char *separator)
{
	struct derived derived = counts_derive(counts, row);
	AUTO_VEC struct buffer name = { 0 };

	text_add_safe(&name, row->spec->name);
	if (row->part) {
		csv_add_field(out, row->part, separator, true);
		buffer_add_text(out, separator);
	}
	buffer_printf(out, "%s%s%s%s", count_text(row, false).text, separator, row->unit,
		      separator);
	csv_add_field(out, buffer_text(&name), separator, true);
	if (counts->elapsed.count > 1)
		buffer_printf(out, "%s%.2f%%", separator, spread_percent(&row->count));
	buffer_printf(out, "%s%.0f%s%.2f%s", separator, row->running.value, separator,
		      running_percent(row), separator);
	if (derived.unit)
		buffer_printf(out, "%.*f", derived.decimals, derived.value);
	buffer_printf(out, "%s%s\n", separator, derived.unit ?: "");
}

static json_t *row_object(const struct counts *counts, const struct counts_row *row)
{
	struct derived derived = counts_derive(counts, row);
	AUTO_VEC struct buffer name = { 0 };
	double value = row->count.value;

	text_add_safe(&name, row->spec->name);
	if (absence(row))
		return json_pack("{ss sn ss}", "event", buffer_text(&name), "value", "status",
				 absence(row));

	json_t *object =
		json_pack("{ss so ss* sf}", "event", buffer_text(&name), "value",
			  *row->unit ? json_real(value) : json_integer(llround(value)), "unit",
			  *row->unit ? row->unit : NULL, "running_percent", running_percent(row));

	if (row->count.count > 1)
		json_object_set_new(object, "spread_percent",
				    json_real(spread_percent(&row->count)));
	if (derived.unit)
		json_object_set_new(object, "derived",
				    json_pack("{sf ss+}", "value", derived.value, "unit",
					      derived.is_percent ? "% " : "", derived.unit));
	return object;
}

static json_t *counts_object(const struct counts *counts)
{
	json_t *rows = json_array();
	json_t *object = json_pack("{so sf}", "counters", rows, "seconds", counts->elapsed.value);

	vec_foreach(row, &counts->rows) {
		json_t *counter = row_object(counts, row);

		if (row->part)
			json_object_set_new(counter,
					    counts->split == SPLIT_BY_CPU ? "cpu" : "thread",
					    json_string(row->part));
		json_array_append_new(rows, counter);
	}
	if (counts->elapsed.count > 1)
		json_object_update_new(object, json_pack("{si sf}", "runs", counts->elapsed.count,
							 "spread_percent",
							 spread_percent(&counts->elapsed)));
	if (counts->user.count)
		json_object_update_new(object,
				       json_pack("{sf sf}", "user_seconds", counts->user.value,
						 "system_seconds", counts->system.value));
	return object;
}

static void add_rows(struct buffer *out, const struct counts *counts, const char *prefix,
		     const struct stat_style *style)
{
	vec_foreach(row, &counts->rows) {
		buffer_add_text(out, prefix);
		if (style->separator)
			add_csv_row(out, counts, row, style->separator);
		else
			add_table_row(out, counts, row, !style->plain_numbers);
	}
}

static void add_numbers(struct buffer *out, const char *kind, const u32_vec *numbers)
{
	vec_foreach(number, numbers)
		buffer_printf(out, "%s%u", number == numbers->items ? kind : ",", *number);
}

static void add_title(struct buffer *out, const struct target *target)
{
	if (target->pids.len) {
		add_numbers(out, "process id '", &target->pids);
	} else if (target->tids.len) {
		add_numbers(out, "thread id '", &target->tids);
	} else if (target->cgroups.len) {
		vec_foreach(name, &target->cgroups) {
			buffer_add_text(out, name == target->cgroups.items ? "cgroup '" : ",");
			text_add_safe(out, *name);
		}
	} else if (target->cpus.len) {
		add_numbers(out, "'CPU(s) ", &target->cpus);
	} else if (target->all_cpus) {
		buffer_add_text(out, "'system wide");
	} else {
		for (char **word = target->command; *word; word++) {
			vec_push(out, word == target->command ? '\'' : ' ');
			text_add_safe(out, *word);
		}
	}
	vec_push(out, '\'');
}

static void add_table(struct buffer *out, const struct counts *counts, const struct target *target,
		      const struct stat_style *style)
{
	const struct mean *elapsed = &counts->elapsed;

	buffer_add_text(out, "\n Performance counter stats for ");
	add_title(out, target);
	if (elapsed->count > 1)
		buffer_printf(out, " (%u runs)", elapsed->count);
	buffer_add_text(out, ":\n\n");
	add_rows(out, counts, "", style);
	if (style->each_run) {
		buffer_add_text(out, "\n          # Table of individual measurements:\n");
		vec_foreach(time, &counts->each_elapsed)
			buffer_printf(out, "%18.6f (%+.6f)\n", *time, *time - elapsed->value);
	}
	if (elapsed->count > 1)
		buffer_printf(out, "\n%18.6f +- %.6f seconds time elapsed  ( +-%6.2f%% )\n\n",
			      elapsed->value, mean_error(elapsed), spread_percent(elapsed));
	else
		buffer_printf(out, "\n%18.9f seconds time elapsed\n\n", elapsed->value);
	if (counts->user.count)
		buffer_printf(out, "%18.9f seconds user\n%18.9f seconds sys\n\n",
			      counts->user.value, counts->system.value);
}

void stat_print_totals(const struct counts *counts, const struct target *target,
		       const struct stat_style *style, FILE *out)
{
	AUTO_VEC struct buffer text = { 0 };

	if (style->json)
		json_print(counts_object(counts), out);
	else if (style->separator)
		add_rows(&text, counts, "", style);
	else
		add_table(&text, counts, target, style);
	buffer_flush(&text, out);
}

void stat_print_interval(const struct counts *counts, double time, bool is_first,
			 const struct stat_style *style, FILE *out)
{
	AUTO_FREE char *prefix = xasprintf("%16.9f%s", time, style->separator ?: " ");
	AUTO_VEC struct buffer text = { 0 };

	if (style->json) {
		json_t *object = counts_object(counts);

		json_object_set_new(object, "time", json_real(time));
		json_print(object, out);
		return;
	}
	if (is_first && !style->separator)
		buffer_printf(&text, "#           time %*s            counts unit events\n",
			      counts->split ? PART_WIDTH : 0, "");
	add_rows(&text, counts, prefix, style);
	buffer_flush(&text, out);
}
