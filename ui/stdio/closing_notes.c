#include "ui/stdio/closing_notes.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/bpf/helper.h"
#include "util/pipeline/gaps.h"

/* Past these percentages, a note says what would help. */
#define POOR_COMPLETENESS 90.0
#define POOR_LOSS 0.1
#define POOR_UNSAMPLED 50.0

#define TELLING_TIME (200 * NSEC_PER_MSEC)

enum {
	TELLING_SAMPLES = 40
};

/* Whether all the threads together were on a CPU for less than half of the time. */
static bool mostly_waited(const struct finished_recording *recorded)
{
	const struct header *header = recorded->pipeline->header;
	const struct coverage *coverage = &recorded->pipeline->coverage;
	u64 sampled = coverage->events.len ? coverage->events.items[0].sampled : 0;

	return coverage->times_threads && !coverage->dropped.len &&
	       header->live.ended_at >= header->live.began_at + TELLING_TIME &&
	       sampled + coverage->unsampled.time <
		       (header->live.ended_at - header->live.began_at) / 2;
}

static void print_closing_line(const struct finished_recording *recorded)
{
	const struct recorder_totals *totals = recorded->totals;
	AUTO_VEC struct buffer line = { 0 };

	buffer_printf(&line, "%s sample%s, %s in %s", text_count(totals->samples).text,
		      totals->samples == 1 ? "" : "s", text_size(totals->bytes).text,
		      recorded->name);
	/* Rounded down, so that 100% means all. */
	if (recorded->sampling->call_graph == CALL_GRAPH_DWARF && totals->samples)
		buffer_printf(&line, "; %.1f%% of stacks complete",
			      (double)(int)((100 - totals->truncated_percent) * 10) / 10);
	if (totals->lost)
		buffer_printf(&line, "; %s%s lost (%.1f%%)",
			      totals->lost_other_records ? "up to " : "",
			      text_count(totals->lost).text,
			      percent(totals->lost, totals->lost + totals->samples));
	if (totals->throttles)
		buffer_printf(&line, "; throttled %s times", text_count(totals->throttles).text);
	if (!recorded->sampling->off_cpu && mostly_waited(recorded))
		buffer_add_text(&line, "; it mostly waited, and --off-cpu shows where");
	log_note("%s", buffer_text(&line));
}

/* No mapping tells of Go, so it is sought in the binaries that stacks were unwound through. */
static const struct runtime *main_runtime(const struct pipeline *pipeline)
{
	const struct runtime *runtime = runtime_use_main(&pipeline->runtime_use);

	vec_foreach(binary, &pipeline->machines->binaries->all) {
		bool is_in_a_stack = (*binary)->rules || (*binary)->runtime;

		if (!runtime && is_in_a_stack && runtime_of_binary(*binary) == &go_runtime)
			runtime = &go_runtime;
	}
	return runtime;
}

static void advise_on_stacks(const struct finished_recording *recorded, const struct event *first)
{
	const struct recorder_totals *totals = recorded->totals;

	if (recorded->sampling->call_graph != CALL_GRAPH_DWARF || totals->truncated <= 10 ||
	    100 - totals->truncated_percent >= POOR_COMPLETENESS ||
	    recorded->pipeline->machines->mappings_lost_until)
		return;

	const struct runtime *runtime = main_runtime(recorded->pipeline);
	const struct header *header = recorded->pipeline->header;
	const char *for_helper = first->attr.type == PERF_TYPE_TRACEPOINT
					 ? NULL
					 : helper_remedy(header->live.no_helper);

	if (header->live.helper && helper_has_skipped(header->live.helper))
		log_note(
			"deep stacks came faster than they could be copied; lower -F, or raise -m");
	else if (first->attr.sample_stack_user < UINT16_MAX * 3 / 4)
		log_note(
			"for longer stacks, allow a larger stack copy with a higher 'ulimit -l' or -m, or a lower -F; 'mprof report' says where they stop");
	else if (runtime && runtime->for_stacks)
		log_note("'mprof report' says where stacks stop. %s", runtime->for_stacks);
	else
		log_note(
			"for longer stacks, build with -fno-omit-frame-pointer; 'mprof report' says where they stop");
	/* The helper does not know where a goroutine's stack ends. */
	if (for_helper && runtime != &go_runtime)
		log_note("for whole stacks of up to 2 MiB, %s", for_helper);
}

static void advise_on_jit_code(const struct runtime_use *use)
{
	u64 samples;
	struct binary *worst = runtime_use_unnamed_jit(use, &samples);

	/* The note on an interpreter has the same advice. */
	if (worst && !(worst->runtime && worst->runtime == runtime_use_interpreter(use)))
		log_note("%.1f%% of samples are in JIT code that has no names. %s",
			 percent(samples, use->all), search_remedy(worst));
}

static void explain_few_samples(const struct finished_recording *recorded,
				const struct event *first)
{
	const struct coverage *coverage = &recorded->pipeline->coverage;
	const struct recorder_totals *totals = recorded->totals;
	AUTO_VEC struct buffer causes = { 0 };

	if (coverage_unsampled_percent(coverage) > POOR_UNSAMPLED &&
	    coverage->unsampled.time / event_usual_period(first) >= TELLING_SAMPLES) {
		gaps_explain_unsampled(recorded->pipeline, first, totals->lost || totals->throttles,
				       &causes);
		log_note("%s of CPU time went unseen by samples, and is shown as [unsampled]. %s",
			 text_duration(coverage->unsampled.time).text, buffer_text(&causes));
	} else if (!totals->samples && recorded->target->delay) {
		log_note(
			"nothing was sampled after the delay; run the target longer, or shorten -D");
	} else if (!totals->samples) {
		log_note(
			first->attr.freq
				? "the target ran too little to be sampled; run it longer, or raise -F"
				: "the event did not occur often enough to be sampled");
	}
}

void closing_notes_print(const struct finished_recording *recorded)
{
	const struct event *first = recorded->pipeline->header->events.items[0];
	const struct recorder_totals *totals = recorded->totals;
	AUTO(arena_free) struct arena strings = { 0 };
	AUTO_VEC gap_vec gaps = { 0 };

	print_closing_line(recorded);
	if (totals->skipped_names)
		log_note("its names were skipped; 'mprof inject -i FILE -o FILE' adds them");
	if (totals->overflowed)
		log_note("to lose less, lower -F, or raise -m (and 'ulimit -l')");
	/* Some kernels also count as lost each tick that came while they were taking a sample. */
	else if (totals->throttles || percent(totals->lost, totals->samples) >= POOR_LOSS)
		log_note("the kernel found sampling too costly; lower -F");
	advise_on_stacks(recorded, first);
	advise_on_jit_code(&recorded->pipeline->runtime_use);
	explain_few_samples(recorded, first);
	gaps_of_pipeline(recorded->pipeline, &strings, &gaps);
	gaps_of_reruns(&recorded->pipeline->reruns, &strings, &gaps);
	vec_foreach(gap, &gaps)
		log_note("%s", gap_text(gap, &strings));
}
