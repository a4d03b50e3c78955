/*
 * An inventory lists the binaries that a recording needs, for commands that check or pack their
 * files. Its binaries therefore ignore the names that the recording carries.
 */
#pragma once

#include "util/record/build_ids.h"

struct inventory_item {
	struct build_id_entry entry; /* its id is empty if the binary has none */
	struct binary *binary;       /* this and the rest only after a scan */
	bool sampled;
	bool has_names; /* in the recording */
};

struct inventory {
	struct pipeline *pipeline;
	struct build_ids build_ids;
	VEC(struct inventory_item) items; /* the host's first */
};

/*
 * Lists the recording's table. Reads its samples too if `scan` is set, or if it has no table.
 * Call inventory_free() whatever the result.
 */
MUST_USE struct error *inventory_take(struct inventory *inventory, const char *path,
				      const struct search_options *search, bool scan);
void inventory_free(struct inventory *inventory);
