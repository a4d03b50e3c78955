/* Prints a recording's records in file order, and their counts, in perf's layout. */
#include "ui/stdio/stdio.h"

#include <sys/mman.h>

#include "util/base/text.h"
#include "util/format/record.h"

struct type_count {
	u64 type, count;
};

static void add_sample(const struct record *record, const struct sample *sample, struct buffer *out)
{
	buffer_printf(out, "(IP, %#x): %d/%d: %#llx period: %llu addr: %#llx", record->misc,
		      sample->pid, sample->tid, sample->ip, sample->period, sample->address);
	if (sample->event) {
		buffer_add_text(out, " event: ");
		text_add_safe(out, event_name(sample->event));
	}
	if (sample->chain.len)
		buffer_printf(out, "\n... chain: nr:%zu", sample->chain.len);
	for (size_t i = 0; i < sample->chain.len; i++) {
		buffer_add_text(out, "\n..... ");
		buffer_add_number(out, i, 10, 2, ' ');
		buffer_add_text(out, ": ");
		buffer_add_number(out, sample->chain.entries[i], 16, 16, '0');
	}
	if (sample->raw)
		buffer_printf(out, "\n... raw: size %u", sample->raw_size);
	if (sample->registers)
		buffer_printf(out, "\n... ustack: size %llu", sample->stack_size);
}

static void add_mmap(const struct mmap_record *mmap, struct buffer *out)
{
	buffer_printf(out, " %d/%d: [%#llx(%#llx) @ %#llx", mmap->pid, mmap->tid, mmap->start,
		      mmap->size, mmap->offset);
	if (mmap->id.size)
		buffer_printf(out, " <%s>", build_id_hex(&mmap->id).text);
	else if (mmap->inode.number)
		buffer_printf(out, " %02x:%02x %llu %llu", mmap->inode.major, mmap->inode.minor,
			      mmap->inode.number, mmap->inode.generation);
	buffer_printf(out, "]: %c%c%c ", mmap->protection & PROT_READ ? 'r' : '-',
		      mmap->protection & PROT_WRITE ? 'w' : '-',
		      mmap->protection & PROT_EXEC ? 'x' : '-');
	text_add_safe(out, mmap->path);
}

static void add_build_id(const struct build_id_entry *entry, struct buffer *out)
{
	buffer_printf(out, " %d: %s ", entry->machine, build_id_hex(&entry->id).text);
	text_add_safe(out, entry->path);
}

void stdio_add_record(const struct header *header, const struct record *record,
		      const struct sample *sample, struct buffer *out)
{
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;
	u32 type = record->type;

	buffer_add_text(out, "PERF_RECORD_");
	if (record_type_name(type))
		buffer_add_text(out, record_type_name(type));
	else
		buffer_printf(out, "UNKNOWN(%u)", type);
	if (type == PERF_RECORD_SAMPLE) {
		add_sample(record, sample, out);
	} else if ((type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) &&
		   mmap_record_parse(record, &mmap)) {
		add_mmap(&mmap, out);
	} else if (type == PERF_RECORD_COMM && comm_record_parse(record, &comm)) {
		buffer_add_text(out, comm.exec ? " exec: " : ": ");
		text_add_safe(out, comm.name);
		buffer_printf(out, ":%d/%d", comm.pid, comm.tid);
	} else if ((type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) &&
		   task_record_parse(record, &task)) {
		buffer_printf(out, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid,
			      task.parent_tid);
	} else if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES) {
		buffer_printf(out, ": lost:%llu", lost_record_count(record));
	} else if (type == RECORD_BUILD_ID) {
		add_build_id(&vec_last(&header->build_ids), out);
	}
}

static void print_counts(const struct header *header, const struct map *by_type,
			 const u64_vec *by_event, FILE *out)
{
	AUTO_VEC VEC(struct type_count) counts = { 0 };
	AUTO_VEC struct buffer text = { 0 };
	u64 total = 0;

	map_foreach(entry, by_type) {
		vec_push(&counts, (struct type_count){ entry->key, entry->value });
		total += entry->value;
	}
	vec_sort_by_key(&counts, type);
	buffer_printf(&text, "\nAggregated stats:\n%16s events: %10llu\n", "TOTAL", total);
	vec_foreach(each, &counts)
		buffer_printf(&text, "%16s events: %10llu  (%4.1f%%)\n",
			      record_type_name(each->type) ?: "UNKNOWN", each->count,
			      percent(each->count, total));
	for (size_t i = 0; i < by_event->len; i++) {
		if (!by_event->items[i])
			continue;
		text_add_safe(&text, event_name(header->events.items[i]));
		buffer_printf(&text, " stats:\n%16s events: %10llu\n", "SAMPLE",
			      by_event->items[i]);
	}
	buffer_flush(&text, out);
}

struct error *stdio_dump(struct source *source, bool each_record, FILE *out)
{
	AUTO(map_free) struct map by_type = { 0 };
	AUTO_VEC u64_vec by_event = { 0 };
	AUTO_VEC struct buffer text = { 0 };
	struct record record;
	struct sample sample;

	for (size_t i = 0; each_record && i < source->header->build_ids.len; i++) {
		buffer_add_text(&text, "build id table:");
		add_build_id(&source->header->build_ids.items[i], &text);
		vec_push(&text, '\n');
	}
	while (source->next(source, &record)) {
		if (!sample_parse(source->header, &record, &sample))
			return record_too_short(source, &record);
		map_entry(&by_type, record.type)->value++;
		if (record.type == PERF_RECORD_SAMPLE && sample.event) {
			vec_extend_to(&by_event, sample.event->index + 1);
			by_event.items[sample.event->index]++;
		}
		if (each_record) {
			buffer_printf(&text, "%llu [%#zx]: ", sample.time, record.size);
			stdio_add_record(source->header, &record, &sample, &text);
			vec_push(&text, '\n');
		}
		buffer_flush(&text, out);
	}
	TRY(TAKE(source->error));
	buffer_flush(&text, out);
	print_counts(source->header, &by_type, &by_event, out);
	return NULL;
}
