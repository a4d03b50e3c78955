/* The parts of a recording's name table, used by a report and an annotation. */
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/fuzz/support.h"
#include "util/export/export.h"
#include "util/format/reader.h"
#include "util/format/writer.h"
#include "util/query/annotated_text.h"

static void add_mapping(struct buffer *out, const struct header *header, u64 start,
			const char *path)
{
	mmap_record_write(out, header,
			  &(struct mmap_record){ 1, 1, start, 0x1000, .protection = PROT_EXEC,
						 .cpumode = PERF_RECORD_MISC_USER, .path = path });
}

/* A file and a jitdump that are both gone, and samples at their first few addresses. */
static struct error *write_recording(const char *path, const struct buffer *table)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
					.sample_period = 1 };
	struct header *header = header_new();
	struct event *event = header_add_event(header, &attr, "event");
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	AUTO(writer_drop)
	struct writer *writer = writer_new(&(struct writer_options){ fd, path }, header);

	add_mapping(writer_records(writer), header, 0x1000, "/gone");
	add_mapping(writer_records(writer), header, 0x8000, "/jit-1.dump");
	for (u64 ip = 0x1000; ip <= 0x2000; ip += 0x1000)
		for (u64 offset = 0; offset <= 0x20; offset += 8)
			sample_write(writer_records(writer),
				     &(struct sample){ event, ip + offset, .pid = 1, .tid = 1,
						       .cpumode = PERF_RECORD_MISC_USER });
	TRY(writer_finish(writer, 0, 0));
	return writer_add_names(writer, table);
}

static struct error *report(const char *path)
{
	struct profile_options options = { .search = fuzz_search };
	AUTO(profile_drop) struct profile *profile = NULL;
	struct sort_keys keys;

	TRY(sort_keys_parse("dso,sym,srcline", &keys));
	sort_keys_request(&keys, &options);
	TRY(profile_load(path, &options, &profile));

	AUTO(graph_drop) struct graph *graph = graph_new(profile, &keys, &profile->options.folding);

	graph_weigh(graph, &(struct selection){ 0 });
	folded_write(graph, fuzz_sink);
	for (size_t i = 1; i < profile->functions.len; i++) {
		AUTO(annotation_free)
		struct annotation annotation =
			annotation_of(profile, &graph->weights, &profile->functions.items[i], true);
		AUTO(annotated_text_free)
		struct annotated_text text =
			annotated_text_of(&annotation, &(struct annotate_options){ 0 });
	}
	return NULL;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(name_table_free) struct name_table unpacked = { 0 };
	AUTO_VEC struct buffer table = { 0 };
	const char *path = fuzz_file(data, 0);

	error_free(name_table_parse(&unpacked, cursor_over(data, size)));
	error_free(name_table_pack(&table, &(struct buffer){ (char *)data, size }));
	error_free(write_recording(path, &table) ?: report(path));
	return 0;
}
