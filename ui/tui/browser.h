/* The interactive browser. Each of these returns when the user quits. */
#pragma once

#include "util/profile/diff.h"
#include "util/profile/excerpt.h"
#include "util/profile/feed.h"
#include "util/profile/table.h"

struct browser_options {
	const char *title;
	struct sort_keys keys;
	struct table_options table;
	bool show_samples;
	struct excerpt_options excerpt;
	const struct function *annotate; /* to start in; may be NULL */
};

/* Whether stdin and stdout are a terminal that can show it. */
bool browser_is_usable(void);

/* The profile must have kept its moments. */
void browse_profile(struct profile *profile, const struct browser_options *options);
void browse_feed(struct feed *feed, const struct browser_options *options);
/* It takes its keys from the diff. */
void browse_diff(struct diff *diff, const struct browser_options *options);
