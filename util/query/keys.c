#include "util/query/keys.h"

#include "util/base/text.h"

const char *const sort_key_names[] = { "comm",    "pool", "pid", "tid",     "cpu",    "machine",
				       "cmdline", "dso",  "sym", "srcline", "srcfile" };
const char *const sort_key_titles[] = { "Command",  "Command", "PID",          "TID",
					"CPU",      "Machine", "Command line", "Binary",
					"Function", "Line",    "File" };

struct error *sort_keys_parse(const char *list, struct sort_keys *keys)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec words = { 0 };

	text_split(list, &arena, &words);
	keys->len = 0;
	vec_foreach(word, &words) {
		const char *name = strcasecmp(*word, "symbol") ? *word : "sym";
		enum sort_key key = 0;

		while (key < SORT_KEY_COUNT && strcasecmp(name, sort_key_names[key]))
			key++;
		if (key == SORT_KEY_COUNT)
			return error_hint(
				error_unknown("sort key", name, sort_key_names, SORT_KEY_COUNT),
				"The keys are comm, pool, pid, tid, cpu, machine, cmdline, dso, sym, srcline and srcfile.");
		if (!(sort_keys_mask(keys) & BIT(key)))
			keys->items[keys->len++] = key;
	}
	return keys->len ? NULL : error_usage("--sort needs at least one key");
}

struct sort_keys sort_keys_default(const struct profile *profile)
{
	for (size_t i = 1; i < profile->origins.len; i++)
		if (profile->origins.items[i].machine != HOST_PID)
			return (struct sort_keys){ { BY_MACHINE, BY_POOL, BY_DSO, BY_SYM }, 4 };
	return SORT_KEYS_USUAL;
}

void sort_keys_replace(struct sort_keys *keys, enum sort_key old, enum sort_key new)
{
	for (size_t i = 0; i < keys->len; i++)
		if (keys->items[i] == old)
			keys->items[i] = new;
}

u32 sort_keys_mask(const struct sort_keys *keys)
{
	u32 mask = 0;

	for (size_t i = 0; i < keys->len; i++)
		mask |= BIT(keys->items[i]);
	return mask;
}

void sort_keys_request(const struct sort_keys *keys, struct profile_options *options)
{
	u32 mask = sort_keys_mask(keys);

	options->by_pid |= mask & BIT(BY_PID);
	options->by_tid |= mask & BIT(BY_TID);
	options->by_cpu |= mask & BIT(BY_CPU);
	options->by_cmdline |= mask & BIT(BY_CMDLINE);
	options->lines |= mask & (BIT(BY_SRCLINE) | BIT(BY_SRCFILE));
}

const char *sort_key_text(const struct profile *profile, enum sort_key key, u32 origin_id,
			  u32 frame_id, struct buffer *scratch)
{
	const struct origin *origin = &profile->origins.items[origin_id];
	const struct frame *frame = &profile->frames.items[frame_id];

	scratch->len = 0;
	switch (key) {
	case BY_COMM:
		return origin->comm;
	case BY_POOL:
		return origin->pool;
	case BY_CMDLINE:
		return program_cmdline(&profile->processes, origin->program) ?: UNKNOWN_CMDLINE;
	case BY_DSO:
		return profile_function(profile, frame_id)->dso;
	case BY_SYM:
		return profile_function(profile, frame_id)->name;
	case BY_SRCFILE:
		return source_file_name(frame->file);
	case BY_SRCLINE:
		buffer_printf(scratch, "%s:%u", source_file_name(frame->file), frame->line);
		break;
	case BY_MACHINE:
		if (origin->machine == HOST_PID)
			return "host";
		buffer_printf(scratch, "guest %d", origin->machine);
		break;
	case BY_PID:
		buffer_printf(scratch, "%d", origin->pid);
		break;
	case BY_TID:
		buffer_printf(scratch, "%d", origin->tid);
		break;
	case BY_CPU:
		buffer_printf(scratch, "%d", origin->cpu);
		break;
	case SORT_KEY_COUNT:
		abort();
	}
	return buffer_text(scratch);
}
