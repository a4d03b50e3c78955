/* Writes a line for each call path that has samples of its own, with their period. */
#include "util/export/export.h"

enum {
	FLUSH_SIZE = 64 << 10
};

void folded_add_name(struct buffer *path, const char *name)
{
	size_t start = path->len;

	buffer_add_text(path, name);
	for (char *at = buffer_text(path) + start; (at = strchr(at, ';'));)
		*at = ':';
}

void folded_write(const struct graph *graph, FILE *out)
{
	AUTO_VEC struct buffer path = { 0 }, lines = { 0 }, scratch = { 0 };
	AUTO_FREE u32 *path_lengths = xcalloc(graph->calls.len, sizeof(*path_lengths));

	for (size_t i = 1; i < graph->calls.len;) {
		const struct call *call = &graph->calls.items[i];
		struct weight self = call_self(graph, i);

		if (!weight_exists(call_total(graph, i))) {
			i = call->end;
			continue;
		}
		path.len = path_lengths[call->parent];
		buffer_add_text(&path, call->parent ? ";" : "");
		folded_add_name(&path, call_text(graph, i, &scratch));
		path_lengths[i++] = path.len;
		if (!weight_exists(self))
			continue;
		buffer_add(&lines, path.items, path.len);
		vec_push(&lines, ' ');
		buffer_add_number(&lines, self.period, 10, 0, 0);
		vec_push(&lines, '\n');
		if (lines.len >= FLUSH_SIZE)
			buffer_flush(&lines, out);
	}
	buffer_flush(&lines, out);
}
