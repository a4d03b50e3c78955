#include "util/profile/folding.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/runtime.h"

bool binary_is_interpreter(const struct binary *binary)
{
	return binary->runtime == python_runtime && binary_is_file(binary);
}

static bool is_named(const struct binary *binary, const char *name)
{
	return filter_names_binary(name, binary->name, binary->key.path);
}

static u8 rules_of(const struct folding *folding, const struct binary *binary)
{
	u8 rules = 0;

	if (!binary)
		return 0;
	if (folding->interpreter && binary_is_interpreter(binary))
		rules |= FOLD_UNDER_PYTHON;
	if (folding->wait_kernel && binary_in_kernel(binary))
		rules |= FOLD_IN_WAITS;
	vec_foreach(name, &folding->binaries)
		if (is_named(binary, *name))
			rules |= FOLD_ALWAYS;
	return rules;
}

struct folder folder_of(const struct profile *profile, const struct folding *folding)
{
	struct folder folder = { profile, xmalloc(profile->locations.len) };
	AUTO_FREE bool *is_focus = folding_find_focus(profile, folding);

	for (size_t i = 0; i < profile->locations.len; i++) {
		const struct location *location = &profile->locations.items[i];

		folder.rules[i] = rules_of(folding, location->binary);
		/* Stacks that start at the focus need its frames. */
		for (u32 n = 0; is_focus && n < location->frame_count; n++)
			if (is_focus[profile->frames.items[location->first_frame + n].function])
				folder.rules[i] = 0;
	}
	return folder;
}

void folder_free(struct folder *folder)
{
	free(TAKE(folder->rules));
}

const char *folding_find_binary(const struct profile *profile, const char *name)
{
	vec_foreach(function, &profile->functions)
		if (function->binary && is_named(function->binary, name))
			return function->binary->name;
	return NULL;
}

void folding_warn_of_unknown_binaries(const struct profile *profile, const struct profile *other)
{
	vec_foreach(name, &profile->options.folding.binaries)
		if (!folding_find_binary(profile, *name) &&
		    !(other && folding_find_binary(other, *name)))
			log_warning(
				error_hint(error_new("no stack has a frame of %s to fold", *name),
					   "'mprof report -s dso' lists the binaries."));
}

bool *folding_find_focus(const struct profile *profile, const struct folding *folding)
{
	const struct filter *filter = profile->options.filter;

	if (!folding->above_focus || !(folding->focus || (filter && filter->has_focus)))
		return NULL;

	bool *is_focus = xcalloc(profile->functions.len, sizeof(*is_focus));

	for (size_t i = 1; i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];

		is_focus[i] = folding->focus ? function_equal(function, folding->focus)
					     : !regexec(&filter->focus, function->name, 0, NULL, 0);
	}
	return is_focus;
}

bool location_is_python(const struct profile *profile, const struct location *location)
{
	const struct binary *binary = location->binary;

	if (binary && binary_is_jit(binary) &&
	    starts_with(profile_function(profile, location->first_frame)->name, "py::"))
		return true;
	return binary && binary_is_python(binary);
}
