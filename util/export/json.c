#include "util/export/json.h"

void json_print(json_t *value, FILE *out)
{
	AUTO_FREE char *text = json_dumps(value, JSON_REAL_PRECISION(12));

	fprintf(out, "%s\n", text);
	json_decref(value);
}

json_t *json_row_keys(const struct graph *graph, const struct row *row)
{
	AUTO_VEC struct buffer scratch = { 0 };
	json_t *object = json_object();

	for (size_t i = 0; i < graph->keys.len; i++) {
		enum sort_key key = graph->keys.items[i];
		const char *text = row_text(graph, row, key, &scratch);

		json_object_set_new(object, sort_key_names[key],
				    sort_key_is_number(key) ? json_integer(strtoll(text, NULL, 10))
							    : json_string(text));
	}
	return object;
}

static void set_count(json_t *object, const char *key, u64 count)
{
	json_object_set_new(object, key, json_integer(MIN(count, INT64_MAX)));
}

static json_t *event_object(const struct graph *graph, const struct metric *metric,
			    const struct table_options *options)
{
	AUTO_VEC u32_vec table = table_rows(graph, options);
	json_t *event = json_pack("{ss}", "name", metric->name), *rows = json_array();

	set_count(event, "samples", graph->weights.total.samples);
	set_count(event, "period", graph->weights.total.period);
	set_count(event, "lost", metric->lost);
	set_count(event, "truncated", graph->weights.truncated);
	if (metric->throttles)
		set_count(event, "throttled", metric->throttles);
	vec_foreach(index, &table) {
		const struct row *row = &graph->rows.items[*index];
		json_t *object = json_row_keys(graph, row);

		set_count(object, "samples", row->self.samples);
		set_count(object, "period", row->self.period);
		set_count(object, "total_period", row->total.period);
		json_array_append_new(rows, object);
	}
	json_object_set_new(event, "rows", rows);
	return event;
}

void json_write_report(struct graph *graph, const metric_vec *metrics,
		       const struct table_options *options, FILE *out)
{
	json_t *events = json_array();

	vec_foreach(metric, metrics) {
		graph_weigh(graph, &(struct selection){ .metric = metric });
		json_array_append_new(events, event_object(graph, metric, options));
	}
	json_print(json_pack("{so}", "events", events), out);
}

/* The names, from the root to the last frame in user code. */
static json_t *stack_array(const struct graph *graph, u32 stack)
{
	AUTO_VEC u32_vec frames = wait_frames(graph, stack, false);
	json_t *names = json_array();

	for (size_t i = frames.len; i-- > 0;) {
		const struct function *function = profile_function(graph->profile, frames.items[i]);

		if (!function->binary || !binary_in_kernel(function->binary))
			json_array_append_new(names, json_string(function->name));
	}
	return names;
}

static json_t *wait_object(const struct graph *graph, const struct wait_row *row)
{
	json_t *wait = json_pack("{so}", "stack", stack_array(graph, row->longest.stack));
	json_t *wakers = json_array();

	set_count(wait, "count", row->count);
	set_count(wait, "total_ns", row->total);
	set_count(wait, "max_ns", row->longest.period);
	vec_foreach(waker, &row->wakers) {
		json_t *object = json_pack("{ssso}", "comm", waker->name, "stack",
					   stack_array(graph, waker->example.stack));

		set_count(object, "total_ns", waker->total);
		json_array_append_new(wakers, object);
	}
	json_object_set_new(wait, "wakers", wakers);
	return wait;
}

void json_write_waits(const struct wait_table *table, FILE *out)
{
	json_t *waits = json_array();

	vec_foreach(row, &table->rows)
		json_array_append_new(waits, wait_object(table->graph, row));
	json_print(json_pack("{so}", "waits", waits), out);
}

static json_t *with_change(json_t *object, const struct change *change)
{
	set_count(object, "old_period", change->weight[BEFORE].period);
	set_count(object, "new_period", change->weight[AFTER].period);
	set_count(object, "old_samples", change->weight[BEFORE].samples);
	set_count(object, "new_samples", change->weight[AFTER].samples);
	json_object_set_new(object, "significant", json_boolean(change->significant));
	return object;
}

void json_write_diff(const struct diff *diff, double least_percent, FILE *out)
{
	json_t *whole =
		with_change(json_pack("{ss}", "event", diff->metrics[AFTER].name), &diff->whole);
	json_t *rows = json_array();

	for (size_t i = 0, count = diff_count_changes(diff, least_percent); i < count; i++) {
		const struct change *change = &diff->changes.items[i];
		json_t *keys = json_row_keys(change_graph(diff, change), change_row(diff, change));

		json_array_append_new(rows, with_change(keys, change));
	}
	json_object_set_new(whole, "rows", rows);
	json_print(whole, out);
}
