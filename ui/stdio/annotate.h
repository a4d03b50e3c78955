/* An annotated function as plain text, and the cells that the browser shows too. */
#pragma once

#include "util/base/text.h"
#include "util/query/annotated_text.h"

enum {
	REMARK_COLUMN = 32,
	FEW_SAMPLES = 10 /* with fewer, a share is off by a third or more */
};

extern const char *const annotated_titles[ANNOTATE_MODE_COUNT];

/* A share of the function's total; for too few samples their count, in brackets. */
struct short_text annotated_share(const struct annotated_text *annotated, struct weight weight);
/* An entry's line number or address, and the width that fits any of them. */
struct short_text annotated_place(const struct annotated_text *annotated,
				  const struct entry *entry);
int annotated_place_width(const struct annotated_text *annotated);

/* `whole` is the weight of all samples. */
void stdio_annotate(const struct annotation *annotation, const struct annotated_text *annotated,
		    struct weight whole, FILE *out);
