/* What the user types: "[GROUP:]NAME=POINT ARGUMENT...". Parsing looks at nothing but the text. */
#pragma once

#include "util/base/arena.h"
#include "util/base/error.h"

/* The kernel's limits. */
enum {
	PROBE_MAX_EVENT_NAME = 63,
	PROBE_MAX_ARGUMENT_NAME = 32,
	PROBE_MAX_ARGUMENTS = 128
};

struct probe_point {
	const char *text;
	const char *function, *file; /* at least one */
	u64 offset;
	int line, last_line; /* counted from the function's first, if there is a function */
	bool has_offset, has_line, returns;
};

/* "->member", ".member" or "[index]". */
struct probe_step {
	const char *member; /* NULL for an index */
	s64 index;
};

enum argument_kind {
	ARGUMENT_VARIABLE,
	ARGUMENT_RETVAL,
	ARGUMENT_PARAMS,
	ARGUMENT_VARS,
	ARGUMENT_RAW, /* already in the kernel's terms: %di, +8(%sp), $comm */
};

struct probe_argument {
	enum argument_kind kind;
	const char *name, *cast; /* NULL if not given */
	const char *expression;  /* without those two */
	const char *variable;    /* what the expression starts with */
	struct probe_step *steps;
	size_t step_count;
};

struct probe_spec {
	const char *group, *event; /* NULL if not given */
	struct probe_point point;
	struct probe_argument *arguments;
	size_t argument_count;
};

/* What these return lives in `arena`. */
MUST_USE struct error *probe_parse(const char *text, struct arena *arena, struct probe_spec *spec);
/* Lines to list: FUNC or FILE, then perhaps :FIRST, :FIRST-LAST or :FIRST+COUNT. */
MUST_USE struct error *probe_parse_range(const char *text, struct arena *arena,
					 struct probe_point *point);

bool probe_reads_variables(const struct probe_spec *spec);
bool probe_needs_dwarf(const struct probe_spec *spec);
/* The nearest thing to `text` that the kernel takes as a name. */
NEVER_NULL const char *probe_name_from(struct arena *arena, const char *text, size_t limit);
