/*
 * Sends the pages of a stack that the kernel's own copy will lack: those beyond its size, and those
 * after an untouched page, where it stops. It then hands over to the walker, if there is one.
 */
#include "util/bpf/program.bpf.h"

/* Copying may take one part in this many of a CPU's time, after a first burst. */
#define TIME_SHARE 2
#define BURST_NSEC 20000000

struct cpu_state {
	u64 time_spent_until; /* the moment at which the copying so far is within its share */
	u32 round, bytes_in_round, bytes_in_round_before;
	/* The payload: */
	u32 kind;
	u64 address;
	u8 bytes[STACK_PAGE_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(u32));
} walker SEC(".maps");

/*
 * For bpf_loop(). The page that a loop has reached is `cpu->address`, in a map: some verifiers
 * would follow a variable here through every one of its values.
 */
struct scan {
	void *context;
	struct cpu_state *cpu;
};

enum {
	LOOP_ON,
	LOOP_END
};

/*
 * The main thread's stack ends where exec started it, and another's at the thread's own data. The
 * end of any other, such as a fiber's, is not known. That gives 0, as does a stack that is too
 * deep.
 */
static __always_inline u64 stack_end(const struct helper_settings *given, u64 sp)
{
	u64 mm = kernel_word(bpf_get_current_task() + given->offsets.task_mm);
	u64 ids = bpf_get_current_pid_tgid(), first_word;

	if (!mm)
		return 0;
	if ((u32)ids == ids >> 32) {
		u64 start = kernel_word(mm + given->offsets.mm_start_stack);

		return start - sp <= DEEPEST_STACK ? start : 0;
	}

	u64 tcb = thread_pointer();

	if (tcb - sp > DEEPEST_STACK)
		return 0;
	/* Go points the register into its heap, which is where its stacks are too. */
	bpf_probe_read_user(&first_word, sizeof(first_word), (void *)tcb);
	return !given->tcb_points_to_itself || first_word == tcb ? tcb : 0;
}

static long pass_readable_page(u32 index, struct scan *scan)
{
	u8 byte;

	if (bpf_probe_read_user(&byte, sizeof(byte), (void *)scan->cpu->address))
		return LOOP_END;
	scan->cpu->address += STACK_PAGE_SIZE;
	return LOOP_ON;
}

static long send_page(u32 index, struct scan *scan)
{
	struct cpu_state *cpu = scan->cpu;
	u32 size = sizeof(*cpu) - __builtin_offsetof(struct cpu_state, kind);

	cpu->kind = PAYLOAD_STACK_PAGE;
	if (!bpf_probe_read_user(cpu->bytes, sizeof(cpu->bytes), (void *)cpu->address)) {
		if (!send_payload(scan->context, &cpu->kind, size))
			return LOOP_END;
		cpu->bytes_in_round += size;
	}
	cpu->address += STACK_PAGE_SIZE;
	return LOOP_ON;
}

/* Pages must neither crowd the samples out of the ring, nor starve the program at a high rate. */
static __always_inline void send_if_affordable(struct helper_settings *given, struct scan *scan,
					       u64 size)
{
	struct cpu_state *cpu = scan->cpu;
	u64 began = bpf_ktime_get_ns();
	u32 round = given->round;

	if (cpu->round != round) {
		cpu->bytes_in_round_before = round == cpu->round + 1 ? cpu->bytes_in_round : 0;
		cpu->round = round;
		cpu->bytes_in_round = 0;
	}

	u64 in_ring = cpu->bytes_in_round + (given->is_draining ? cpu->bytes_in_round_before : 0);

	if (cpu->time_spent_until < began)
		cpu->time_spent_until = began;
	if (in_ring + size > given->ring_allowance || cpu->time_spent_until > began + BURST_NSEC) {
		given->has_skipped = true;
		return;
	}
	bpf_loop(size / STACK_PAGE_SIZE, send_page, scan, 0);
	cpu->time_spent_until += (bpf_ktime_get_ns() - began) * TIME_SHARE;
}

static __always_inline u64 page_of(u64 address)
{
	return address & -(u64)STACK_PAGE_SIZE;
}

static __always_inline void send_stack(void *context)
{
	struct helper_settings *given = current_settings();
	u64 sp = user_stack_pointer();
	struct scan scan = { context, bpf_map_lookup_elem(&cpu_states, &(u32){ 0 }) };
	u64 end = given ? stack_end(given, sp) : 0;

	if (!end || !scan.cpu)
		return;
	end = page_of(end + STACK_PAGE_SIZE - 1);

	u64 dump_end = page_of(sp + given->dump_size);

	scan.cpu->address = page_of(sp);
	bpf_loop(((end < dump_end ? end : dump_end) - page_of(sp)) / STACK_PAGE_SIZE,
		 pass_readable_page, &scan, 0);
	if (scan.cpu->address < end)
		send_if_affordable(given, &scan, end - scan.cpu->address);
}

SEC("perf_event")
int mprof_stack(void *context)
{
	send_stack(context);
	bpf_tail_call(context, &walker, 0);
	return KEEP_SAMPLE;
}
