/* The interactive browser. Each of these returns when the user quits. */
#pragma once

#include "util/query/annotated_text.h"
#include "util/query/diff.h"
#include "util/query/live_profile.h"
#include "util/query/table.h"

struct browser_options {
	const char *title;
	struct sort_keys keys;
	struct table_options table;
	bool show_samples;
	bool show_idle; /* the threads that never woke */
	bool starts_on_waits;
	struct annotate_options annotated;
	const struct function *annotate; /* to start in; may be NULL */
};

/* Whether stdin and stdout are a terminal that can show it. */
bool browser_is_usable(void);

/* The profile must have kept its timed samples. */
void browse_profile(struct profile *profile, const struct browser_options *options);
void browse_live_profile(struct live_profile *live, const struct browser_options *options);
/* It takes its keys from the diff. */
void browse_diff(struct diff *diff, const struct browser_options *options);
