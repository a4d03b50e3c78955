/* What the walker of CPython's frames, python.bpf.c, is told and sends. Both sides compile it. */
#pragma once

#include <linux/types.h>

/* Where one build of CPython keeps things. Each is an offset, and 0 is one too unless noted. */
struct python_layout {
	struct {
		__u32 first, next, first_thread; /* the first is in _PyRuntime */
	} interpreter;
	struct {
		__u32 next, id;
		__u32 frame; /* in 3.11 and 3.12, the _PyCFrame that has the frame */
	} thread;
	struct {
		__u8 previous, code, instruction;
		__u8 entry; /* from 3.11, what tells that C called: is_entry, and later owner */
	} frame;
	struct {
		__u8 name, file, first_line, lines;
		__u8 version, instructions; /* 0 before 3.12 and 3.11 */
		__u8 thread_copies;         /* co_tlbc; 0 if threads share the instructions */
	} code;
	struct {
		__u8 ascii_data, compact_data;
		__u8 kind_bit; /* in its state */
	} text;

	__u8 minor; /* of the version */
	/* A free-threaded build's objects start with this much more. Their offsets leave it out. */
	__u8 object_prefix;
};

/* One run of a program. A fork keeps these addresses and an exec does not, in any namespace. */
struct python_process_key {
	__u64 start_code, end_code, start_stack;
};

struct python_process {
	__u64 runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
	struct python_layout layout;
};

enum python_step_kind {
	/* A frame. `value` identifies its code object, and no other that is ever at its address. */
	PYTHON_FRAME,
	/*
	 * The frames so far are run by one call of the evaluator. `value` is an address in that
	 * call's part of the C stack, or 0 if the version does not tell.
	 */
	PYTHON_CALL_FROM_C,
	PYTHON_ROOT, /* there are no more */
	PYTHON_CUT,  /* there are more, which a sample cannot hold or the list does not lead to */
};

/*
 * A thread's frames are sent as steps, from the innermost. They have neither of the two endings if
 * the list was being changed, or could not be read.
 */
struct python_step {
	__u64 value;
	__s32 instruction; /* in bytes; negative before the first */
	__u32 kind;
};

/* The body of a PAYLOAD_PYTHON. A deep stack takes several. */
struct python_steps {
	__u32 first, count;
	struct python_step steps[1024];
};

/* A str's characters, each of `width` bytes. Both are 0 if it could not be read. */
struct python_text {
	__u16 size, width;
};

enum {
	PYTHON_MAX_TEXT = 2048, /* bytes; more is cut off, as are lines */
	PYTHON_MAX_LINES = 27 << 10
};

/*
 * The body of a PAYLOAD_PYTHON_CODE, which is sent with the first sample in a code object: later it
 * may be gone. Deleting its id from the map `described` has it sent again.
 */
struct python_description {
	__u64 id;
	__u32 first_line, lines_size;
	struct python_text name, file;
	__u32 minor, unused;
	__u8 bytes[2 * PYTHON_MAX_TEXT + PYTHON_MAX_LINES]; /* the name, file and table of lines */
};
