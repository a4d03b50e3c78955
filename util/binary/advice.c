#include "util/binary/advice.h"

#include "util/base/log.h"
#include <assert.h>

#include "util/base/text.h"
#include "util/binary/debuginfod.h"
#include "util/binary/runtime.h"

static const struct wording {
	const char *text;
	enum {
		THEN_NOTHING,
		THEN_ID,
		THEN_DETAIL
	} ending;
} reasons[] = {
	[REJECT_UNREADABLE] = { "", THEN_DETAIL },
	[REJECT_NO_DEBUG_DOWNLOAD] = { "", THEN_DETAIL },
	[REJECT_NO_CODE_DOWNLOAD] = { "", THEN_DETAIL },

	[REJECT_NOT_ELF] = { "it is not a readable ELF file" },
	[REJECT_NO_ID] = { "it has no build id" },
	[REJECT_OTHER_ID] = { "it has build id ", THEN_ID },
	[REJECT_NOTHING_TO_CHECK] = { "there is no build id to check it by" },
	[REJECT_MAYBE_OTHER_HOST] = { "the recording may be from another machine" },
	[REJECT_OTHER_INODE] = { "it is not the file that ran" },
	[REJECT_CHANGED_SINCE_RUN] = { "it has changed since it ran" },
	[REJECT_WRITTEN_WHILE_RECORDING] = { "it was written during the recording, after it had run" },
	[REJECT_OTHER_NAMES] = { "it has the build id, but not the names, of what ran" },
	[REJECT_OTHER_CHECKSUM] = { "its checksum is not the one in .gnu_debuglink" },
	[REJECT_UNKNOWN_LAYOUT] = { "only kallsyms tells where the kernel put its functions" },

	[REJECT_NO_SYMBOLS] = { "it has no lines of the form 'ADDRESS TYPE NAME'" },
	[REJECT_HIDDEN_ADDRESSES] = { "its addresses are hidden; read it as root, or lower kernel.kptr_restrict" },
	[REJECT_NO_ANCHOR] = { "it lacks the symbol ", THEN_DETAIL },
	[REJECT_MODULE_ABSENT] = { "it does not list this module" },
	[REJECT_MODULE_MOVED] = { "it has the module at another address" },
	[REJECT_OTHER_RUNNING_ID] = { "it is of build id ", THEN_ID },
	[REJECT_OTHER_KERNEL] = { "the recording is from another kernel" },
	[REJECT_OTHER_BOOT] = { "the machine has restarted, and there is no build id to check" },
	[REJECT_OTHER_BOOT_HIDDEN] = { "the recording is from another boot, and kernel.kptr_restrict hid where its kernel was" },

	[REJECT_NOT_REGULAR] = { "it is not a regular file of its own" },
	[REJECT_OTHER_OWNER] = { "it belongs to another user" },
	[REJECT_OTHER_HOST] = { "the recording is from another machine" },
	[REJECT_STALE] = { "it was left by an earlier process" },
	[REJECT_CHANGED_SINCE_RECORDING] = { "it has changed since the recording" },
};

const char *attempt_reason(const struct attempt *attempt, struct arena *arena)
{
	const struct wording *reason = &reasons[attempt->rejection];

	assert(attempt_is_rejected(attempt));
	if (reason->ending == THEN_ID)
		return arena_printf(arena, "%s%s", reason->text, build_id_hex(&attempt->id).text);
	if (reason->ending == THEN_DETAIL)
		return arena_printf(arena, "%s%s", reason->text, attempt->detail);
	return reason->text;
}

const char *remedy_for_file(struct binary *binary)
{
	if (binary_is_hashed(binary))
		return "Add the right file with 'mprof buildid-cache -a FILE', or unpack an 'mprof archive' from the recording's machine.";
	if (!binary_id(binary)->size)
		return "Record again; link with -Wl,--build-id so that mprof can keep a copy. --symfs DIR takes the files under DIR on trust.";
	return arena_printf(
		&binary->arena,
		"Add the right file with 'mprof buildid-cache -a FILE', or unpack an 'mprof archive' from the recording's machine%s.",
		debuginfod_advice());
}

const char *remedy_for_kernel(struct binary *binary)
{
	return arena_printf(&binary->arena,
			    "Name that kernel's symbols with --kallsyms or -k VMLINUX%s.",
			    debuginfod_advice());
}

const char *remedy_for_module(struct binary *binary)
{
	/* Another file would not help: one is here already, or none could be checked. */
	if (search_found(binary, NEED_SYMTAB) || !binary_id(binary)->size)
		return "Give --kallsyms a copy of /proc/kallsyms from the recorded boot.";
	return remedy_for_file(binary);
}

const char *remedy_for_perf_map(struct binary *binary)
{
	const struct runtime *runtime = binary->runtime;

	if (runtime && runtime->for_names)
		return runtime->for_names;
	return "Have the runtime write a perf map or a jitdump: see mprof-record(1).";
}

const char *remedy_for_jitdump(struct binary *binary)
{
	return "Keep the dump where it was written, or record without -N.";
}

const char *search_remedy(struct binary *binary)
{
	if (binary_in_guest(binary) && !binary_is_jit(binary))
		return "Name the guest's symbols with --guestmount, --guestkallsyms or --guestvmlinux.";
	return binary_traits(binary)->remedy(binary);
}

struct error *search_explain(struct binary *binary, struct error *err)
{
	struct arena *arena = &binary->arena;

	/* A JIT file's id is only a hash that mprof made, which the user cannot look for. */
	if (!binary_is_jit(binary)) {
		if (binary_id(binary)->size)
			error_hint(err, "wanted build id %s", build_id_hex(binary_id(binary)).text);
		else
			error_hint(err, "the recording has no build id for it");
	}
	/* Hints are split at newlines, which a path must not be able to add. */
	vec_foreach(attempt, &search_of(binary)->attempts)
		error_hint(err, "%s: %s", text_intern_safe(arena, attempt->path),
			   attempt_is_rejected(attempt) ? attempt_reason(attempt, arena)
							: "it is the right build");
	return error_hint(err, "%s", search_remedy(binary));
}

void search_warn(const struct binary *binary, struct error *err)
{
	if (err && !binary_id(binary)->size)
		log_warning_once(err);
	else
		log_warning(err);
}

const char *search_advice_for_stripped(struct binary *binary)
{
	/* Closing a binary forgets its search. */
	locate(binary, NEED_SYMTAB);
	vec_foreach(attempt, &search_of(binary)->attempts)
		if (attempt->rejection == REJECT_NO_DEBUG_DOWNLOAD)
			return arena_printf(
				&binary->arena,
				"It is stripped: install its debug package (debuginfod: %s).",
				attempt->detail);
	return arena_printf(&binary->arena, "It is stripped: install its debug package%s.",
			    debuginfod_advice());
}
