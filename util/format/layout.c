#include "util/format/layout.h"

#include "util/format/feature.h"

/* The section's bytes; `overrun` is set if it lies outside the file. */
static struct cursor section_in(struct cursor file, struct section section)
{
	cursor_take(&file, section.offset);
	const u8 *bytes = cursor_take(&file, section.size);

	return file.overrun ? file : cursor_over(bytes, section.size);
}

static struct error *load_events(struct cursor file, const struct file_header *head,
				 struct header *header)
{
	struct cursor in = section_in(file, head->attrs);
	u64 id_bytes = 0;

	if (in.overrun || head->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section))
		return error_new("its list of events is cut short or damaged");
	if (in.left / head->attr_size > MAX_EVENTS)
		return error_new("it has more than the limit of %d events", MAX_EVENTS);
	while (in.left >= head->attr_size) {
		struct perf_event_attr attr =
			attr_read(&in, head->attr_size - sizeof(struct section));
		struct event *event = header_add_event(header, &attr, NULL);
		struct section where;

		cursor_copy(&in, &where, sizeof(where));
		struct cursor ids = section_in(file, where);

		id_bytes += ids.left;
		if (ids.overrun || id_bytes > file.left)
			return error_new("its list of event ids is cut short or damaged");
		while (ids.left >= sizeof(u64))
			header_add_id(header, event, cursor_u64(&ids));
	}
	return NULL;
}

/* Reads an index into `bodies`. False if any of it points outside the file. */
static bool find_features(struct cursor file, struct cursor index, const struct feature_set *set,
			  struct cursor *bodies)
{
	bool whole = true;

	for (size_t feature = 0; feature < FEATURE_COUNT; feature++) {
		struct section where;

		if (!feature_set_has(set, feature))
			continue;
		cursor_copy(&index, &where, sizeof(where));
		struct cursor body = section_in(file, where);

		if (index.overrun || body.overrun)
			whole = false;
		else
			bodies[feature] = body;
	}
	return whole;
}

struct error *layout_parse(struct cursor file, struct header *header, struct file_contents *out)
{
	struct cursor in = file, bodies[FEATURE_COUNT] = { 0 };
	struct preamble preamble;
	struct file_header head;

	cursor_copy(&in, &head, sizeof(head));
	if (in.overrun || head.size < sizeof(head) || head.data.offset > file.left)
		return error_new("its header is cut short or damaged");
	TRY(load_events(file, &head, header));

	struct cursor rest = cursor_over(file.at + head.data.offset, file.left - head.data.offset);

	*out = (struct file_contents){ .data = cursor_over(rest.at,
							   MIN(head.data.size, rest.left)) };
	cursor_take(&rest, head.data.size);
	if (rest.overrun || !find_features(file, rest, &head.features, bodies))
		out->incomplete = "is cut short";
	/* perf sets the size only when it finishes; until then, records follow and no features. */
	if (!head.data.size && rest.left &&
	    (out->incomplete || !feature_set_has(&head.features, FEATURE_BUILD_ID))) {
		memset(bodies, 0, sizeof(bodies));
		*out = (struct file_contents){ rest, "was not finished by its recorder" };
	}

	/* In perf's index, that number would be another tool's. */
	bodies[FEATURE_NAMES] = (struct cursor){ 0 };
	cursor_copy(&in, &preamble, sizeof(preamble));
	if (!memcmp(preamble.magic, PREAMBLE_MAGIC, MAGIC_SIZE)) {
		if (!preamble.finished) {
			/* The index after the data may be overwritten at any moment. */
			memset(bodies, 0, sizeof(bodies));
			out->data.left = MIN(out->data.left, head.data.size);
			out->incomplete = "is still being written, or its recorder was killed";
		}
		if (!find_features(file, in, &preamble.features, bodies) && !out->incomplete)
			out->incomplete = "is cut short";
	}
	for (size_t feature = 0; feature < FEATURE_COUNT; feature++)
		if (bodies[feature].left)
			TRY(feature_load(header, feature, bodies[feature]));
	return NULL;
}
