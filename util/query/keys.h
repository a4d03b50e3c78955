/*
 * Sort keys are what the rows of a table can be grouped by, such as the command or the function.
 * Each key that is chosen becomes a column.
 */
#pragma once

#include "util/profile/profile.h"

enum sort_key {
	BY_COMM,
	BY_POOL,
	BY_PID,
	BY_TID,
	BY_CPU,
	BY_MACHINE,
	BY_CMDLINE,
	BY_DSO,
	BY_SYM,
	BY_SRCLINE,
	BY_SRCFILE,
	SORT_KEY_COUNT
};

struct sort_keys {
	enum sort_key items[SORT_KEY_COUNT];
	size_t len;
};

/* For people, and for programs. */
#define SORT_KEYS_USUAL ((struct sort_keys){ { BY_POOL, BY_DSO, BY_SYM }, 3 })
#define SORT_KEYS_STABLE ((struct sort_keys){ { BY_COMM, BY_DSO, BY_SYM }, 3 })

extern const char *const sort_key_names[SORT_KEY_COUNT];  /* "dso" */
extern const char *const sort_key_titles[SORT_KEY_COUNT]; /* "Binary" */

MUST_USE struct error *sort_keys_parse(const char *list, struct sort_keys *keys);
/* The usual ones; and first machine, if the profile has guests. */
struct sort_keys sort_keys_default(const struct profile *profile);
/* Puts one key in the place of another, if that is among them. */
void sort_keys_replace(struct sort_keys *keys, enum sort_key old, enum sort_key new);
/* BIT(key) for each of the keys. */
u32 sort_keys_mask(const struct sort_keys *keys);
/* Turns on what a profile must keep for these keys. */
void sort_keys_request(const struct sort_keys *keys, struct profile_options *options);

static inline bool sort_key_is_number(enum sort_key key)
{
	return key == BY_PID || key == BY_TID || key == BY_CPU;
}

/* A key's value for a frame of an origin's stack. The text may be put in `scratch`. */
NEVER_NULL const char *sort_key_text(const struct profile *profile, enum sort_key key, u32 origin,
				     u32 frame, struct buffer *scratch);
