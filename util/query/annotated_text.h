/*
 * Turns an annotation into lines to read: the function's source, its disassembly, or both. Each
 * line is an entry, with its cost beside it.
 */
#pragma once

#include "util/query/annotation.h"

enum annotate_mode {
	ANNOTATE_SOURCE,
	ANNOTATE_INSTRUCTIONS,
	ANNOTATE_BOTH,
	ANNOTATE_MODE_COUNT
};

struct annotate_options {
	enum annotate_mode mode;
	bool mode_chosen; /* by the user, who then gets lines even without their text */
	name_vec source_dirs;
	bool intel_syntax;
	u32 context; /* lines of source to keep around those with samples; 0 keeps whole files */
};

enum entry_kind {
	ENTRY_HEADING,
	ENTRY_SOURCE,
	ENTRY_INSTRUCTION
};

struct entry {
	enum entry_kind kind;
	const char *text;   /* safe to print */
	const char *remark; /* its line, or its callee; may be NULL */
	const char *file;
	u32 line;
	u32 target; /* the entry that it jumps to, or 0 */
	bool is_target;
	u64 address;
	struct cost cost;
};

struct annotated_text {
	enum annotate_mode mode; /* not the one asked for, if there is nothing to show in that */
	struct cost cost;        /* of the function */
	VEC(struct entry) entries;
	u32_vec hottest; /* the entries with samples, by total */
	name_vec notes;  /* what is missing or doubtful, and why */
	struct arena strings;
};

struct annotated_text annotated_text_of(const struct annotation *annotation,
					const struct annotate_options *options);
void annotated_text_free(struct annotated_text *annotated);
