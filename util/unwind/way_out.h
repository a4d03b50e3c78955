/*
 * Finds a frame's layout by following the code from the instruction to where its function returns.
 * That needs no symbol, so it serves for stripped and JIT code, in a prologue or an epilogue too.
 */
#pragma once

#include "util/unwind/path.h"

/* Code in a file, or in a process. */
struct code_reader {
	const struct arch *arch;
	struct code (*code_at)(void *context, u64 address); /* no bytes if there are none */
	void *context;
	/* Its functions have a frame record whenever they call, so a search can end much sooner. */
	bool keeps_records;
};

enum way_out {
	WAY_OUT_NONE,
	WAY_OUT_RETURN,
	/* No return was found. The layout is right if an indirect jump is a tail call. */
	WAY_OUT_JUMP,
	/* The code goes straight to the end of its thread, so there is no caller. */
	WAY_OUT_THREAD_END,
};

/* `after_call` says that the address is a return address. */
enum way_out way_out_find(const struct code_reader *reader, u64 address, bool after_call,
			  struct frame_layout *layout);
