/*
 * The walker: at each sample in a CPython process, it sends the sampled thread's list of frames.
 * Read any later, the list is another one, which often looks as plausible.
 */
#include "util/bpf/python.h"
#include "util/bpf/program.bpf.h"

enum {
	MAX_THREADS = 4096,
	MAX_FRAMES = 16000, /* with the entry frames between them */
	/* A thread's id is its pthread_t, which is at its thread pointer or, on arm64, below. */
	MAX_PTHREAD_SIZE = 4096,
	HASHED_BYTES = 128,
};

/* The same in every version. */
enum {
	OBJECT_TYPE = 8,
	OBJECT_LENGTH = 16,
	BYTES_DATA = 32,
	FRAME_TLBC_INDEX = 72,
	FRAME_TAG_BITS = 3,
	OWNED_BY_GENERATOR = 1,
	OWNED_BY_C = 3, /* or above */
};

/* In 3.9. */
enum {
	CODE_FLAGS = 36,
	CODE_IS_RESUMABLE = 0x2a0, /* a generator, a coroutine or an asynchronous generator */
};

#define MAP(name, kind, key_type, value_type, entries) \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_##kind);     \
		__type(key, key_type);                 \
		__type(value, value_type);             \
		__uint(max_entries, entries);          \
	} name SEC(".maps")

/* The start of an object, in which any u8 is a safe offset. */
struct copy {
	u8 bytes[256 + sizeof(u64)];
};

#define FIELD(type, copy, offset) (*(type *)&(copy)->bytes[(u8)(offset)])

/* A walk in progress. */
struct walk {
	struct python_process process;
	u64 process_id; /* unique since the boot */
	u64 interpreter, thread, cframe, frame;
	u64 code, code_id; /* of the code object in hand */
	u64 landmark;      /* a frame that has been visited */
	enum python_step_kind last_step;
	struct copy frame_copy, code_copy;
	u64 hashed[HASHED_BYTES / sizeof(u64)];

	u32 unused, kind;
	struct python_steps sent;
};

struct description {
	u32 unused, kind;
	struct python_description sent;
};

MAP(processes, LRU_HASH, struct python_process_key, struct python_process, 4096);
MAP(described, LRU_HASH, u64, bool, 32768);
MAP(thread_states, LRU_HASH, u64, u64, 4096);
MAP(walks, PERCPU_ARRAY, u32, struct walk, 1);
MAP(descriptions, PERCPU_ARRAY, u32, struct description, 1);

struct context {
	void *sample;
	struct walk *walk;
};

static bool read_bytes(void *out, u32 size, u64 address)
{
	return !bpf_probe_read_user(out, size, (void *)address);
}

/* 0 if it cannot be read. */
static u64 read_word(u64 address)
{
	u64 word;

	read_bytes(&word, sizeof(word), address);
	return word;
}

static u64 mix(u64 hash, u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static bool has_cframes(const struct python_layout *layout)
{
	return layout->minor == 11 || layout->minor == 12;
}

/* A _PyCFrame ends in its current frame and its predecessor. In 3.11 one word comes before. */
static u64 cframe_field(const struct python_layout *layout, u64 cframe, int index)
{
	return read_word(cframe + (index + (layout->minor == 11)) * sizeof(u64));
}

static bool is_sampled_thread(const struct walk *walk, u64 thread)
{
	const struct python_layout *layout = &walk->process.layout;

	if (thread_pointer() - read_word(thread + layout->thread.id) < MAX_PTHREAD_SIZE)
		return true;
#ifdef TARGET_aarch64
	/* The kernel learns a main thread's pointer only at its first switch. Its state is last. */
	u64 ids = bpf_get_current_pid_tgid();

	return (u32)ids == ids >> 32 && !read_word(thread + layout->thread.next);
#else
	return false;
#endif
}

/* Starts at a PyThreadState, if it is the sampled thread's and has frames. */
static bool start_at(struct walk *walk, u64 thread)
{
	const struct python_layout *layout = &walk->process.layout;

	if (!is_sampled_thread(walk, thread))
		return false;
	walk->frame = read_word(thread + layout->thread.frame);
	if (has_cframes(layout)) {
		walk->cframe = walk->frame;
		walk->frame = cframe_field(layout, walk->cframe, 0);
	}
	/* From 3.15, even an idle thread has one frame. */
	if (layout->minor >= 15 && !read_word(walk->frame + layout->frame.previous))
		walk->frame = 0;
	return walk->frame;
}

/* These callbacks of bpf_loop() return whether to stop. */
static long try_next_thread(u32 index, struct context *context)
{
	struct walk *walk = context->walk;
	const struct python_layout *layout = &walk->process.layout;

	if (walk->thread) {
		if (start_at(walk, walk->thread))
			return true;
		walk->thread = read_word(walk->thread + layout->thread.next);
		return false;
	}
	if (!walk->interpreter)
		return true;
	walk->thread = read_word(walk->interpreter + layout->interpreter.first_thread);
	walk->interpreter = read_word(walk->interpreter + layout->interpreter.next);
	return false;
}

static void find_innermost_frame(struct context *context)
{
	struct walk *walk = context->walk;
	u64 key = mix(walk->process_id, bpf_get_current_pid_tgid());
	const u64 *last_found = bpf_map_lookup_elem(&thread_states, &key);

	walk->frame = 0;
	if (last_found && start_at(walk, *last_found))
		return;
	walk->thread = 0;
	walk->interpreter =
		read_word(walk->process.runtime + walk->process.layout.interpreter.first);
	bpf_loop(MAX_THREADS, try_next_thread, context, 0);
	if (walk->frame)
		bpf_map_update_elem(&thread_states, &key, &walk->thread, BPF_ANY);
}

/* Where an object's contents are. */
struct contents {
	u64 address, size;
	u32 width;
};

/* Of a str in the code object in hand. */
static __always_inline struct contents text_at(const struct walk *walk, u8 field)
{
	const struct python_layout *layout = &walk->process.layout;
	u64 object = FIELD(u64, &walk->code_copy, field) + layout->object_prefix;
	struct {
		u64 length, hash, state;
	} head;

	read_bytes(&head, sizeof(head), object + OBJECT_LENGTH);

	u32 state = head.state >> layout->text.kind_bit;
	u32 width = state & 7, is_compact = state & 8, is_ascii = state & 16;

	if (!is_compact)
		return (struct contents){ 0 };
	object += is_ascii ? layout->text.ascii_data : layout->text.compact_data;
	return (struct contents){ object, head.length * width, width };
}

static __always_inline struct contents line_table(const struct walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	u64 object = FIELD(u64, &walk->code_copy, layout->code.lines) + layout->object_prefix;

	return (struct contents){ object + BYTES_DATA, read_word(object + OBJECT_LENGTH), 1 };
}

/* Keeps the compiler from bounding a copy of the value, which the verifier would not follow. */
static __always_inline u64 at_most(u64 value, u64 most)
{
	barrier_var(value);
	if (value > most)
		value = most;
	barrier_var(value);
	return value;
}

/* Of long contents it takes the end, which is where paths and qualified names differ. */
static __always_inline u64 mix_contents(struct walk *walk, u64 hash, struct contents contents)
{
	u64 size = at_most(contents.size, HASHED_BYTES);

	__builtin_memset(walk->hashed, 0, sizeof(walk->hashed));
	bpf_probe_read_user(walk->hashed, size, (void *)(contents.address + contents.size - size));
#pragma unroll
	for (u32 i = 0; i < HASHED_BYTES / sizeof(u64); i++)
		hash = mix(hash, walk->hashed[i]);
	return mix(hash, contents.size);
}

/* A new code object often has a freed one's address, and so do its strings. */
static u64 identify_code(struct walk *walk, u64 code)
{
	const struct python_layout *layout = &walk->process.layout;
	const struct copy *copy = &walk->code_copy;
	u32 version = layout->code.version ? FIELD(u32, copy, layout->code.version) : 0;
	u64 id = mix(walk->process_id, code);

	id = mix(id, FIELD(u32, copy, layout->code.first_line));
	id = mix(id, FIELD(u64, copy, layout->code.file));
	id = mix(id, FIELD(u64, copy, layout->code.name));
	if (version)
		return mix(id, version);
	id = mix_contents(walk, id, text_at(walk, layout->code.name));
	id = mix_contents(walk, id, text_at(walk, layout->code.file));
	return mix_contents(walk, id, line_table(walk));
}

/* Returns the bytes that it copied. */
static __always_inline u64 copy_contents(u8 *out, struct contents contents, u64 most)
{
	u64 size = at_most(contents.size, most);

	return bpf_probe_read_user(out, size, (void *)contents.address) ? 0 : size;
}

static void describe_code(struct context *context, u64 id)
{
	const struct walk *walk = context->walk;
	const struct python_layout *layout = &walk->process.layout;
	struct description *description = bpf_map_lookup_elem(&descriptions, &(u32){ 0 });

	if (!description)
		return;

	struct python_description *out = &description->sent;
	struct contents name = text_at(walk, layout->code.name);
	u64 size = copy_contents(out->bytes, name, PYTHON_MAX_TEXT);

	out->name = (struct python_text){ size, name.width };

	struct contents file = text_at(walk, layout->code.file);
	u64 file_size = copy_contents(out->bytes + size, file, PYTHON_MAX_TEXT);

	out->file = (struct python_text){ file_size, file.width };
	size += file_size;

	struct contents lines = line_table(walk);
	u64 lines_size = copy_contents(out->bytes + size, lines, PYTHON_MAX_LINES);

	out->lines_size = lines_size;
	out->id = id;
	out->first_line = FIELD(u32, &walk->code_copy, layout->code.first_line);
	out->minor = layout->minor;
	description->kind = PAYLOAD_PYTHON_CODE;

	/* A page that is not in memory cannot be read from here, but may be at a later sample. */
	bool is_whole = out->name.size && file_size && (lines_size || !lines.size);

	if (send_payload(context->sample, &description->kind,
			 sizeof(u32) + sizeof(*out) - sizeof(out->bytes) + size + lines_size) &&
	    is_whole)
		bpf_map_update_elem(&described, &id, &(bool){ true }, BPF_ANY);
}

#define STEPS_AT_ONCE (sizeof(((struct python_steps *)0)->steps) / sizeof(struct python_step))

static void send_steps(struct context *context)
{
	struct python_steps *sent = &context->walk->sent;
	u64 count = at_most(sent->count, STEPS_AT_ONCE);

	context->walk->kind = PAYLOAD_PYTHON;
	send_payload(context->sample, &context->walk->kind,
		     sizeof(u32) + sizeof(*sent) - sizeof(sent->steps) +
			     count * sizeof(struct python_step));
	sent->first += count;
	sent->count = 0;
}

static void add_step(struct context *context, enum python_step_kind kind, u64 value,
		     s32 instruction)
{
	struct python_steps *sent = &context->walk->sent;

	if (sent->count == STEPS_AT_ONCE)
		send_steps(context);
	sent->steps[sent->count++ % STEPS_AT_ONCE] =
		(struct python_step){ value, instruction, kind };
	context->walk->last_step = kind;
}

/* Where the frame in hand has got to in its code. */
static s32 instruction_in(const struct walk *walk, u64 code)
{
	const struct python_layout *layout = &walk->process.layout;
	const struct copy *frame = &walk->frame_copy;
	u64 start = code + layout->object_prefix + layout->code.instructions;

	if (layout->minor <= 10)
		return FIELD(s32, frame, layout->frame.instruction) * (layout->minor == 10 ? 2 : 1);
	if (layout->code.thread_copies) {
		u64 copies = FIELD(u64, &walk->code_copy, layout->code.thread_copies);

		start = read_word(copies + (1 + FIELD(u32, frame, FRAME_TLBC_INDEX)) * sizeof(u64));
	}
	return FIELD(u64, frame, layout->frame.instruction) - start;
}

/* Makes it the code object in hand. False if it is not one. */
static bool take_code(struct context *context, u64 code)
{
	struct walk *walk = context->walk;
	const struct python_layout *layout = &walk->process.layout;
	u32 size = (layout->code.thread_copies ?: layout->code.lines) + sizeof(u64);

	if (!read_bytes(&walk->code_copy, size, code + layout->object_prefix) ||
	    FIELD(u64, &walk->code_copy, OBJECT_TYPE) != walk->process.code_type)
		return false;
	walk->code = code;
	walk->code_id = identify_code(walk, code);
	if (!bpf_map_lookup_elem(&described, &walk->code_id))
		describe_code(context, walk->code_id);
	return true;
}

/* Adds the frame in hand. False if it has no code object, and so is no frame. */
static bool add_frame(struct context *context)
{
	struct walk *walk = context->walk;
	u64 code = FIELD(u64, &walk->frame_copy, walk->process.layout.frame.code) &
		   ~(u64)FRAME_TAG_BITS;

	if (!code || (code != walk->code && !take_code(context, code)))
		return false;
	add_step(context, PYTHON_FRAME, walk->code_id, instruction_in(walk, code));
	return true;
}

/*
 * Ends the frames of one call of the evaluator. False if that has only half linked itself in, which
 * 3.11 and 3.12 let be seen.
 */
static bool add_call_from_c(struct context *context, u64 caller)
{
	struct walk *walk = context->walk;
	const struct python_layout *layout = &walk->process.layout;

	if (!has_cframes(layout)) {
		add_step(context, PYTHON_CALL_FROM_C, layout->minor >= 13 ? walk->frame : 0, 0);
		return true;
	}
	add_step(context, PYTHON_CALL_FROM_C, walk->cframe, 0);
	walk->cframe = cframe_field(layout, walk->cframe, 1);
	return cframe_field(layout, walk->cframe, 0) == caller;
}

/* In 3.9, a generator that hands an exception on to another is not linked to its caller. */
static bool has_lost_its_caller(const struct walk *walk)
{
	return walk->process.layout.minor == 9 && walk->code &&
	       FIELD(u32, &walk->code_copy, CODE_FLAGS) & CODE_IS_RESUMABLE;
}

/* In 3.11 such a generator is linked, and still marked as called from C, but no evaluator runs it.
 */
static bool is_handing_on(const struct walk *walk, u64 caller)
{
	const struct python_layout *layout = &walk->process.layout;
	u8 owner = FIELD(u8, &walk->frame_copy, layout->frame.entry + 1);

	return owner == OWNED_BY_GENERATOR && caller &&
	       cframe_field(layout, cframe_field(layout, walk->cframe, 1), 0) != caller;
}

static long visit_frame(u32 index, struct context *context)
{
	struct walk *walk = context->walk;
	const struct python_layout *layout = &walk->process.layout;
	/* In 3.11 the owner follows is_entry. */
	u32 size = layout->frame.entry ? layout->frame.entry + 2
				       : layout->frame.instruction + sizeof(u32);

	if (!walk->frame) {
		/* A generator loses its caller just before it stops being the current frame. */
		if (walk->last_step == PYTHON_CALL_FROM_C)
			add_step(context, has_lost_its_caller(walk) ? PYTHON_CUT : PYTHON_ROOT, 0,
				 0);
		return true;
	}
	if (index == MAX_FRAMES) {
		add_step(context, PYTHON_CUT, 0, 0);
		return true;
	}
	/* A list that is being changed may have a cycle, which Brent's method finds. */
	if (walk->frame == walk->landmark || !read_bytes(&walk->frame_copy, size, walk->frame))
		return true;
	if (!(index & (index - 1)))
		walk->landmark = walk->frame;

	u64 caller = FIELD(u64, &walk->frame_copy, layout->frame.previous);
	u8 entry = FIELD(u8, &walk->frame_copy, layout->frame.entry);
	/* From 3.12 a call from C has a frame of its own. Before 3.11 every call is from C. */
	bool is_entry_frame = layout->minor >= 12 && entry >= OWNED_BY_C;
	bool c_called = is_entry_frame || layout->minor <= 10 ||
			(layout->minor == 11 && entry && !is_handing_on(walk, caller));

	if (!is_entry_frame && !add_frame(context))
		return true;
	if (c_called && !add_call_from_c(context, caller))
		return true;
	walk->frame = caller;
	return false;
}

/* From `frame` outwards. False if the list is broken. */
static bool list_frames(struct context *context)
{
	struct walk *walk = context->walk;

	walk->sent.first = walk->sent.count = 0;
	walk->code = walk->landmark = 0;
	walk->last_step = PYTHON_CALL_FROM_C;
	bpf_loop(MAX_FRAMES + 1, visit_frame, context, 0);
	return walk->last_step == PYTHON_ROOT || walk->last_step == PYTHON_CUT;
}

SEC("perf_event")
int walk_python(void *sample)
{
	const struct helper_settings *given = current_settings();
	struct walk *walk = bpf_map_lookup_elem(&walks, &(u32){ 0 });

	if (!given || !walk)
		return KEEP_SAMPLE;

	const struct kernel_offsets *offsets = &given->offsets;
	u64 task = bpf_get_current_task(), mm = kernel_word(task + offsets->task_mm);

	if (!mm)
		return KEEP_SAMPLE;

	struct python_process_key key = { kernel_word(mm + offsets->mm_start_code),
					  kernel_word(mm + offsets->mm_end_code),
					  kernel_word(mm + offsets->mm_start_stack) };
	const struct python_process *process = bpf_map_lookup_elem(&processes, &key);
	struct context context = { sample, walk };

	if (!process)
		return KEEP_SAMPLE;

	u64 leader = kernel_word(task + offsets->task_group_leader);

	walk->process = *process;
	walk->process_id = mix(mix(kernel_word(leader + offsets->task_start_time), leader),
			       kernel_word(task + offsets->task_exec_count));
	find_innermost_frame(&context);

	u64 cframe = walk->cframe;

	/* An evaluator that is starting or ending runs no frame, and its caller's list is sound. */
	if (!list_frames(&context) && has_cframes(&process->layout)) {
		walk->cframe = cframe_field(&process->layout, cframe, 1);
		walk->frame = cframe_field(&process->layout, walk->cframe, 0);
		list_frames(&context);
	}
	send_steps(&context);
	return KEEP_SAMPLE;
}
