/*
 * The code objects that the walker has described, and from those the address that stands for a
 * frame in a recording (python_frame.h).
 */
#pragma once

#include "util/machine/machine.h"

/* Zeroed but for `machines`, it is empty. */
struct python_codes {
	struct machines *machines;
	struct map by_id, by_older_id; /* two generations, so that ids out of use are forgotten */
	struct map by_content;         /* many processes have the same code */
	struct map function_numbers;   /* by name and file */
	struct buffer records;         /* of new functions, for whoever writes the next item */
	struct arena arena;
};

struct python_line {
	u32 start; /* of its instructions, in bytes */
	u32 line;
};

struct python_code {
	u32 function, first_line;
	bool is_shim; /* the interpreter's own, which tracebacks leave out too */
	struct {
		struct python_line *items;
		size_t len;
	} lines;
};

/* Takes in the body of a PAYLOAD_PYTHON_CODE. */
void python_codes_add(struct python_codes *codes, struct cursor description, u64 time);
/* NULL if its description was lost, or has long been unused. */
const struct python_code *python_codes_find(struct python_codes *codes, u64 id);
/* The address of a frame that has reached an instruction. */
u64 python_code_address(const struct python_code *code, s32 instruction);
/* The address of a frame that stands for any that are not known. */
u64 python_codes_unknown(struct python_codes *codes, u64 time);
void python_codes_free(struct python_codes *codes);
