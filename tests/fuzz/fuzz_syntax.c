/* What users type: events, probes and time ranges. */
#include "tests/fuzz/support.h"
#include "util/base/shorten.h"
#include "util/events/events.h"
#include "util/probe/syntax.h"
#include "util/profile/filter.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
	AUTO(event_list_free) struct event_list events = { 0 };
	AUTO(filter_free) struct filter filter = { 0 };
	AUTO_VEC struct buffer shortened = { 0 };

	/* Each miss would search all of tracefs for the nearest name. */
	const char *colon = strchr(text, ':');

	if (!colon || starts_with(text, "mem:") || !colon[1 + strspn(colon + 1, "ukhpPGHIDSe")])
		error_free(event_list_parse(&events, text));
	error_free(probe_parse(text, &filter.strings, &(struct probe_spec){ 0 }));
	error_free(probe_parse_range(text, &filter.strings, &(struct probe_point){ 0 }));
	error_free(filter_add_times(&filter, text));
	name_add_shortened(&shortened, text_intern_safe(&filter.strings, text), size / 2);
	return 0;
}
