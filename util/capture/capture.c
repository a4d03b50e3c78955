#include "util/capture/capture.h"

#include <unistd.h>

#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/bpf/payload.h"
#include "util/capture/drain.h"
#include "util/capture/existing.h"
#include "util/capture/modules.h"
#include "util/capture/sieve.h"
#include "util/events/refusal.h"
#include "util/events/tracefs.h"
#include "util/format/window.h"
#include "util/pipeline/python_watch.h"

struct capture {
	struct source source;
	struct capture_options options;
	struct run run;
	struct instruments instruments;
	bool may_raise_rate;
	bool on_mprof; /* the events were opened on mprof itself, for the workload to inherit */
	struct drain *drain;

	struct window window;
	struct buffer made; /* records of our own, to go before the kernel's next */
	struct sieve sieve;
	struct module_tracker modules;
	bool samples_kernel;
};

/* What an event counted in all the recorded threads; 0 if that is not known. */
static u64 total_count(const struct capture *capture, const struct event *event)
{
	const struct target *target = capture->options.target;
	const struct instruments *instruments = &capture->instruments;

	if (target_is_machine(target) || target->no_inherit || instruments->counters.may_overlap ||
	    capture->sieve.dropped_pid)
		return 0;
	/* Unlike the counter, this includes the last of each exit, and any set-id program. */
	if (event == instruments->times.event) {
		bool covers_whole_life =
			capture->run.exited && instruments->counters.starts_at_exec;

		return covers_whole_life ? run_cpu_time(&capture->run) : 0;
	}
	/* A clock counts all the time, even if it is to sample only the user's or the kernel's. */
	if (event_is_clock(&event->attr) &&
	    capture->options.events->specs.items[event->index].chose_privilege)
		return 0;
	return counters_read(&instruments->counters, event->index).count;
}

static void write_totals(struct capture *capture)
{
	const struct header *header = capture->source.header;

	instruments_write_losses(&capture->instruments, header, &capture->made);
	vec_foreach(event, &header->events) {
		struct read_record total = { ALL_THREADS, ALL_THREADS,
					     total_count(capture, *event) };

		/* Switches are recorded as waits, which their count says nothing about. */
		if (total.count && !header_is_live_wait(header, *event))
			read_record_write(&capture->made, *event, &total,
					  clock_now(CLOCK_MONOTONIC));
	}
}

static void check_modules(struct capture *capture)
{
	if (capture->samples_kernel)
		module_tracker_check(&capture->modules, capture->options.search, HOST_PID,
				     capture->source.header, &capture->made);
}

static struct chunk *next_chunk(struct capture *capture)
{
	struct buffer *made = &capture->made;

	/* A chunk's samples are released only after the next chunk, so this is early enough. */
	check_modules(capture);

	if (made->len)
		return chunk_from(made);

	struct chunk *chunk = drain_take(capture->drain);
	struct header *header = capture->source.header;

	if (chunk || header->live.ended_at)
		return chunk;
	header->live.ended_at = drain_ended_at(capture->drain);
	write_totals(capture);
	return made->len ? chunk_from(made) : NULL;
}

static bool capture_next(struct source *source, struct record *record)
{
	struct capture *capture = CONTAINER_OF(source, struct capture, source);
	struct window *window = &capture->window;

	do {
		while (window_take(window, record) != WINDOW_RECORD) {
			chunk_release(window->chunk);
			*window = (struct window){ .chunk = next_chunk(capture) };
			if (!window->chunk)
				return false;
			window->unread = cursor_over(window->chunk->bytes, window->chunk->size);
		}
	} while (record->type == RECORD_PAYLOAD ||
		 !sieve_keeps(&capture->sieve, source->header, record));
	if (record->type == PERF_RECORD_SAMPLE && capture->samples_kernel)
		capture->modules.stream_time = record_time(source->header, record);
	return true;
}

static void leave_open(struct source *source)
{
}

/* The processes of the target's threads, which may be listed twice. */
static u32_vec attached_processes(const struct target *target)
{
	u32_vec pids = target_processes(target);

	vec_foreach(pid, &pids)
		*pid = proc_status(*pid).pid;
	vec_foreach(tid, &target->tids)
		vec_push(&pids, proc_status(*tid).pid);
	return pids;
}

static void set_up_sieve(struct capture *capture)
{
	const struct target *target = capture->options.target;
	struct sieve *sieve = &capture->sieve;

	sieve->drops_switches = !capture->options.sampling.off_cpu;
	if (capture->options.sampling.off_cpu && target->cpus.len)
		sieve->wait_cpus = &target->cpus;
	sieve->drops_duplicates = capture->instruments.counters.may_overlap;
	/* Ending a delay turns on every copy of an event. */
	if (capture->on_mprof && target->delay)
		sieve->dropped_pid = getpid();
	if (!target->no_inherit)
		return;

	/* A child's birth is still reported, and before Linux 5.13 so is all that it does. */
	AUTO_VEC u32_vec pids = attached_processes(target);

	if (!target_has_tasks(target))
		vec_push(&pids, capture->run.workload);
	vec_foreach(pid, &pids)
		set_add(&sieve->only_pids, *pid);
}

/*
 * The rate can be changed only through the original events, so no child may swap those away. A swap
 * guard on the command would make its switches slow. Where it can, mprof therefore opens the events
 * on itself, and the command inherits them. The rings' owners already guard mprof.
 */
static struct error *open_instruments(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	const struct target *target = options->target;
	struct run *run = &capture->run;

	run_init(run, target);
	capture->on_mprof = capture->may_raise_rate && !target_has_tasks(target) &&
			    !target_is_machine(target) && !target->no_inherit &&
			    !options->events->specs.items[0].leader_samples;
	if (!capture->on_mprof)
		TRY(run_prepare(run, options->streams));
	TRY(instruments_open(&capture->instruments,
			     &(struct instruments_options){ target, run->workload,
							    capture->may_raise_rate,
							    &options->sampling, options->events },
			     capture->source.header));
	if (capture->on_mprof) {
		TRY(run_prepare(run, options->streams));
		cpu_times_attach(&capture->instruments.times, run->workload, false);
	}
	return NULL;
}

struct error *capture_open(const struct capture_options *options, struct capture **out)
{
	AUTO(capture_drop)
	struct capture *capture =
		NEW(struct capture, .options = *options, .run = { .gate = -1 },
		    .source = { capture_next, leave_open, "the recording", header_new(), NULL });
	const struct target *target = options->target;
	const struct sampling *sampling = &options->sampling;

	TRY(target_check(target));
	TRY(sampling_choose_events(sampling, target, options->events));
	capture->may_raise_rate = sampling_rate_is_free(sampling, options->events);
	TRY(open_instruments(capture));
	if (target->command && capture->source.header->live.helper)
		python_watch_command(capture->source.header->live.helper, target->command[0]);
	set_up_sieve(capture);
	capture->samples_kernel = header_samples_kernel(capture->source.header);
	if (capture->instruments.counters.user_only)
		log_note(
			"kernel time is left out of the stacks, as kernel.perf_event_paranoid is %d; sudo includes it",
			perf_event_paranoid());
	describe_recording(capture->source.header, options->events, options->command_line);
	TRY(tracefs_describe(capture->source.header));
	*out = TAKE(capture);
	return NULL;
}

/* The processes whose start the kernel will not report, each once. */
static u32_vec existing_processes(const struct capture *capture)
{
	AUTO_VEC u32_vec pids = attached_processes(capture->options.target);
	AUTO(map_free) struct map seen = { 0 };
	u32_vec distinct = { 0 };

	if (target_is_machine(capture->options.target))
		proc_list_processes(&pids);
	vec_foreach(pid, &pids)
		if (set_add(&seen, *pid) && *pid != (u32)capture->run.workload)
			vec_push(&distinct, *pid);
	return distinct;
}

static void ask_for_existing_cmdlines(struct capture *capture)
{
	AUTO_VEC u32_vec pids = existing_processes(capture);

	vec_foreach(pid, &pids)
		vec_push(&capture->instruments.cmdlines.unread,
			 (struct unread_cmdline){ (s32)*pid });
}

static void describe_existing(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	const struct header *header = capture->source.header;
	AUTO_VEC u32_vec guests = { 0 }, pids = existing_processes(capture);

	if (options->sampling.guests)
		existing_guests(options->search, &guests);
	vec_foreach(guest, &guests) {
		AUTO(module_tracker_free) struct module_tracker modules = { 0 };

		existing_kernel(&capture->made, header, options->search, *guest);
		module_tracker_check(&modules, options->search, *guest, header, &capture->made);
	}
	vec_foreach(pid, &pids)
		existing_process(&capture->made, header, *pid, 0);
}

static struct pacing plan_pacing(const struct capture *capture)
{
	const struct instruments *instruments = &capture->instruments;
	struct pacing pacing = { &instruments->counters };

	if (capture->may_raise_rate) {
		const struct event *clock = capture->source.header->events.items[0];

		pacing.usual_period = event_usual_period(clock);
		pacing.short_period =
			NSEC_PER_SEC /
			sampling_raised_frequency(&clock->attr, instruments->rings.items[0].size);
	}
	if (!capture->options.sampling.off_cpu && instruments->switches.counters.all.len)
		pacing.switches = &instruments->switches.counters;
	return pacing;
}

struct error *capture_start(struct capture *capture)
{
	const struct target *target = capture->options.target;
	struct instruments *instruments = &capture->instruments;

	/* Before the first sample, as the modules seen first count as always there. */
	existing_kernel(&capture->made, capture->source.header, capture->options.search, HOST_PID);
	check_modules(capture);
	if (!instruments->trackers.counters.starts_at_exec)
		counters_enable(&instruments->trackers.counters);
	if (!target->delay && !instruments->counters.starts_at_exec)
		instruments_begin(instruments, &capture->made);
	if (capture->options.sampling.arguments)
		ask_for_existing_cmdlines(capture);
	/* Running processes may exit as soon as a command starts, and take their maps with them. */
	bool command_may_end_target = target->command && target_has_tasks(target);

	if (command_may_end_target)
		describe_existing(capture);
	TRY(run_start(&capture->run));
	capture->source.header->live.began_at = capture->run.started_at + target->delay;
	if (instruments->counters.starts_at_exec)
		cpu_times_restart(&instruments->times, &capture->made);
	TRY(drain_start(&(struct drain_options){ capture->source.header, instruments, &capture->run,
						 plan_pacing(capture),
						 capture->options.cpu_time_interval },
			&capture->drain));
	/* Only now, so that whatever /proc does not show yet, the kernel reports. */
	if (!command_may_end_target)
		describe_existing(capture);
	return NULL;
}

struct source *capture_source(struct capture *capture)
{
	return &capture->source;
}

void capture_stop(struct capture *capture)
{
	drain_stop(capture->drain);
}

static void stop_measuring(struct capture *capture)
{
	if (capture->drain)
		drain_free(TAKE(capture->drain));
	instruments_close(&capture->instruments);
}

void capture_wait_out(struct capture *capture)
{
	stop_measuring(capture);
	run_wait_out(&capture->run);
}

int capture_finish(struct capture *capture)
{
	stop_measuring(capture);
	return run_finish(&capture->run);
}

void capture_free(struct capture *capture)
{
	capture_finish(capture);
	chunk_release(capture->window.chunk);
	vec_free(&capture->made);
	sieve_free(&capture->sieve);
	module_tracker_free(&capture->modules);
	helper_free(capture->source.header->live.helper);
	header_free(capture->source.header);
	free(capture);
}
