/* An annotated function as plain text, and the cells that the browser shows too. */
#pragma once

#include "util/base/text.h"
#include "util/profile/excerpt.h"

enum {
	REMARK_COLUMN = 32,
	FEW_SAMPLES = 10 /* with fewer, a share is off by a third or more */
};

extern const char *const excerpt_titles[EXCERPT_MODE_COUNT];

/* A share of the function's total; for too few samples their count, in brackets. */
struct short_text excerpt_share(const struct excerpt *excerpt, struct weight weight);
/* An entry's line number or address, and the width that fits any of them. */
struct short_text excerpt_place(const struct excerpt *excerpt, const struct entry *entry);
int excerpt_place_width(const struct excerpt *excerpt);

/* `whole` is the weight of all samples. */
void stdio_annotate(const struct annotation *annotation, const struct excerpt *excerpt,
		    struct weight whole, FILE *out);
