/*
 * An annotation says what each source line and each instruction of one function costs. Self is the
 * samples taken there. Total adds those taken in whatever was called from there.
 */
#pragma once

#include "util/query/selection.h"

struct cost {
	struct weight self;
	struct weight total; /* each sample once, however deep the recursion */
	u32 callee;          /* a frame of the heaviest function that is called from here, or 0 */
	u64 callee_period;
};

/* A line of source, or an instruction that was on some stack. */
struct code_site {
	const char *file; /* NULL if unknown */
	u32 line;
	u32 location; /* of an instruction */
	struct cost cost;
};

typedef VEC(struct code_site) code_site_vec;

struct annotation {
	const struct profile *profile;
	struct function function;
	bool inlines;
	struct cost cost;
	code_site_vec lines; /* by file and line */
	code_site_vec
		instructions; /* by binary and offset; `self` includes what is inlined there */
};

/*
 * The function with samples that has this name, or failing that the one whose name ends in it or
 * contains it. Among equals, and with no name, the one with most samples of its own.
 */
MUST_USE struct error *annotation_choose(const struct profile *profile,
					 const struct weights *weights, const char *name,
					 const struct function **out);

/* Without `inlines`, the time of inlined functions is that of the line that calls them. */
struct annotation annotation_of(const struct profile *profile, const struct weights *weights,
				const struct function *function, bool inlines);
void annotation_free(struct annotation *annotation);

/* The function's line for some code in the same symbol as `host`; false if it is another's code. */
bool annotation_line_at(const struct annotation *annotation, const struct location *host,
			u64 offset, struct code_site *line);
