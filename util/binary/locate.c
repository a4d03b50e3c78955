#include "util/binary/locate.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <sys/utsname.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/cache.h"
#include "util/binary/debuginfod.h"
#include "util/binary/live.h"
#include "util/format/feature.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define DEBUG_DOWNLOAD "debuginfod (debug file)"

struct search *search_of(struct binary *binary)
{
	if (!binary->search)
		binary->search = xcalloc(1, sizeof(*binary->search));
	return binary->search;
}

void search_free(struct search *search)
{
	if (!search)
		return;
	vec_foreach(attempt, &search->attempts)
		image_drop(&attempt->image);
	image_drop(&search->held);
	vec_free(&search->attempts);
	free(search);
}

void search_note(struct binary *binary, const char *path, const char *verdict)
{
	struct search *search = search_of(binary);

	vec_push(&search->attempts,
		 (struct attempt){ .path = arena_intern(&binary->arena, path),
				   .verdict = verdict ? arena_intern(&binary->arena, verdict)
						      : NULL });
	if (verdict)
		log_verbose("%s: rejected %s: %s", binary->key.path, path, verdict);
	else
		log_verbose("%s: using %s", binary->key.path, path);
}

bool path_is_packaged(const char *path)
{
	return (starts_with(path, "/usr/") && !starts_with(path, "/usr/src/")) ||
	       starts_with(path, "/lib");
}

const char *search_check_identity(const struct binary_key *key, const struct image *image)
{
	const struct stat *status = &image->status;
	/*
	 * Only ctime shows a `cp -p` over the file, but adding or removing a link moves it too, and
	 * perf links into its cache what has an id.
	 */
	bool linked = image->id.size && (status->st_nlink > 1 || path_is_packaged(key->path));

	/* Devices are not compared: btrfs and overlayfs give stat another one than mmap. */
	if ((key->inode.number && key->inode.number != status->st_ino) ||
	    (key->inode.generation && image->generation &&
	     (u32)key->inode.generation != image->generation))
		return "it is not the file that ran";
	if (nanoseconds_of((linked && key->inode.number) || !status->st_nlink
				   ? status->st_mtim
				   : status->st_ctim) > key->mapped_at)
		return "it has changed since it ran";
	return NULL;
}

/* What a candidate is taken on when the recording has no build id to check. */
enum proof {
	BY_ID_ONLY,
	BY_IDENTITY,
	BY_TRUST
};

static const char *judge(struct binary *binary, const struct image *image, enum proof proof)
{
	const struct binary_key *key = &binary->key;

	if (key->id.size && !image->id.size)
		return "it has no build id";
	if (key->id.size && !build_id_equal(&key->id, &image->id))
		return arena_printf(&binary->arena, "it has build id %s",
				    build_id_hex(&image->id).text);
	if (key->id.size || proof == BY_TRUST)
		return NULL;
	if (proof == BY_ID_ONLY)
		return "there is no build id to check it by";
	/* A generation is random, so one that matches shows the file system to be the same. */
	if (!binaries_from_this_host(binary->set) && !(key->inode.generation && image->generation))
		return "the recording may be from another machine";
	return search_check_identity(key, image);
}

static void consider(struct binary *binary, struct image *image, enum proof proof)
{
	const char *verdict = judge(binary, image, proof);

	search_note(binary, image->path, verdict);
	vec_last(&binary->search->attempts).id = image->id;
	if (verdict)
		image_free(image);
	else
		vec_last(&binary->search->attempts).image = image;
}

/* Opens a candidate, once. One that is absent is worth a word only if it was `expected`. */
static struct image *open_candidate(struct binary *binary, const char *path, bool expected)
{
	struct image *image = NULL;

	vec_foreach(attempt, &binary->search->attempts)
		if (!strcmp(attempt->path, path))
			return NULL;

	AUTO(error_drop) struct error *err = image_open(path, &image);

	if (err && (expected || (err->code != ENOENT && err->code != ENOTDIR)))
		search_note(binary, path,
			    err->code ? strerror(err->code) : "it is not a readable ELF file");
	return image;
}

/* Takes over `path`. */
static void try_path(struct binary *binary, enum proof proof, char *path)
{
	struct image *image = open_candidate(binary, path, proof != BY_ID_ONLY);

	if (image)
		consider(binary, image, proof);
	free(path);
}

/* What the binary's machine calls "/"; NULL for a guest whose files are out of reach. */
static const char *root_of(struct binary *binary)
{
	const struct search_options *options = &binary->set->options;

	if (binary->key.machine == HOST_PID)
		return options->symfs ?: "";
	return options->guestmount ? arena_printf(&binary->arena, "%s/%d", options->guestmount,
						  binary->key.machine)
				   : NULL;
}

static struct image *found(const struct binary *binary, enum need need)
{
	vec_foreach(attempt, &binary->search->attempts) {
		const struct image *image = attempt->image;

		if (image && (need == NEED_CODE     ? image->has_code
			      : need == NEED_SYMTAB ? image->has_symtab
						    : image->has_dwarf))
			return attempt->image;
	}
	return NULL;
}

static void try_named(struct binary *binary)
{
	const struct search_options *options = &binary->set->options;
	const char *named = binary->key.named_file;

	if (!named && binary->key.kind == BINARY_KERNEL)
		named = binary->key.machine == HOST_PID ? options->vmlinux : options->guestvmlinux;
	if (named)
		try_path(binary, BY_TRUST, xstrdup(named));
}

/* Whether a wall-clock time lies between a binary's mapping and the recording's end. */
static bool while_recording(const struct binary *binary, u64 time)
{
	const struct header *header = binary->set->header;
	struct cursor span = feature_body(header, FEATURE_SAMPLE_TIME);
	u64 first = cursor_u64(&span), length = cursor_u64(&span) - first;

	/* The file's own date is too late if it is a copy. */
	return first && time > binary->key.mapped_at && time <= header->written_at &&
	       time - binary->key.mapped_at <= length + NSEC_PER_SEC / 2;
}

/*
 * perf reads a table's ids from the files when the recording ends. The id of one that was
 * overwritten meanwhile is not that of what ran.
 */
static void check_table_id(struct binary *binary)
{
	struct binary_key *key = &binary->key;
	AUTO(image_drop) struct image *image = NULL;
	struct stat status;

	if (!binary->id_from_table || !key->inode.number || stat(key->path, &status) ||
	    status.st_ino != key->inode.number ||
	    !while_recording(binary, nanoseconds_of(status.st_mtim)))
		return;
	error_free(image_open(key->path, &image));
	if (!image || !build_id_equal(&image->id, &key->id))
		return;
	key->id = (struct build_id){ 0 };
	search_note(binary, key->path, "it was written during the recording, after it had run");
}

/* The file that ran outranks a cached one that has its id but not its names. */
static bool is_outranked(const struct binary *binary, const struct image *cached)
{
	const struct binary_key *key = &binary->key;
	AUTO(image_drop) struct image *image = NULL;

	if (cached->has_symtab && !cached->has_dwarf && key->kind == BINARY_FILE &&
	    key->machine == HOST_PID && binaries_from_this_host(binary->set))
		error_free(image_open(key->path, &image));
	return image && images_are_namesakes(image, cached) && !search_check_identity(key, image);
}

static void try_cached_code(struct binary *binary, const char *cache)
{
	const struct binary_key *key = &binary->key;
	AUTO_FREE char *path = key->kind == BINARY_VDSO
				       ? cache_path(cache, &key->id, CACHE_VDSO)
				       : cache_elf_as_of(cache, &key->id, key->mapped_at);
	AUTO(image_drop) struct image *image = open_candidate(binary, path, false);

	if (image && is_outranked(binary, image))
		search_note(binary, path, "it has the build id, but not the names, of what ran");
	else if (image)
		consider(binary, TAKE(image), BY_ID_ONLY);
}

static void try_cache(struct binary *binary)
{
	const struct binary_key *key = &binary->key;
	struct image *held = binary->search->held;
	const char *cache = binary->set->options.cache;

	/* A copy cannot be overwritten while in use, so it is made before the first use. */
	if (held && held->id.size && binary->set->options.keep_in_cache && image_is_intact(held)) {
		cache_retire_namesake(cache, held, key->mapped_at);
		live_cache_result(binary->set, cache_store_image(cache, key->path, held, false));
	}
	if (!key->id.size)
		return;
	try_cached_code(binary, cache);
	try_path(binary, BY_ID_ONLY, cache_path(cache, &key->id, CACHE_DEBUG));
	if (held && found(binary, NEED_CODE))
		image_free(TAKE(binary->search->held));
}

static void try_held(struct binary *binary)
{
	AUTO(image_drop) struct image *held = TAKE(binary->search->held);

	if (held && image_is_intact(held))
		consider(binary, TAKE(held), BY_TRUST);
}

static void try_vmlinux(struct binary *binary, const char *root)
{
	static const char *const places[][2] = {
		{ DEBUG_ROOT "/boot/vmlinux-", "" },
		{ DEBUG_ROOT "/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	const struct header *header = binary->set->header;
	struct utsname system;

	uname(&system);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		try_path(binary, BY_ID_ONLY,
			 xasprintf("%s%s%s%s", root, places[i][0],
				   header ? feature_text(header, FEATURE_OS_RELEASE)
					  : system.release,
				   places[i][1]));
}

static void try_recorded(struct binary *binary)
{
	const struct binary_key *key = &binary->key;
	const char *root = root_of(binary);

	if (key->kind == BINARY_VDSO) {
		struct image *own = strcmp(key->path, "[vdso]") ? NULL : live_own_vdso();

		if (own)
			consider(binary, own,
				 binaries_from_this_kernel(binary->set) ? BY_TRUST : BY_ID_ONLY);
	} else if (root && key->kind == BINARY_KERNEL) {
		try_vmlinux(binary, root);
	} else if (root && *key->path == '/') {
		bool trusted = *root || (key->kind == BINARY_MODULE &&
					 binaries_from_this_kernel(binary->set));

		try_path(binary, trusted ? BY_TRUST : BY_IDENTITY,
			 xasprintf("%s%s", root, key->path));
	}
}

/* A file accepted on other grounds may have an id that the recording lacks. */
static void learn_id(struct binary *binary)
{
	vec_foreach(attempt, &binary->search->attempts) {
		if (!binary->key.id.size && attempt->image && attempt->image->id.size) {
			binary->key.id = attempt->image->id;
			binary->id_from_table = true;
		}
	}
}

static void try_debug_directories(struct binary *binary)
{
	const char *roots[] = { root_of(binary), "" };
	struct build_id_text hex = build_id_hex(&binary->key.id);
	const char *path = binary->key.path, *ko = strstr(path, ".ko");

	for (size_t i = 0; i < ARRAY_SIZE(roots) && *hex.text; i++) {
		if (!roots[i])
			continue;
		try_path(binary, BY_ID_ONLY,
			 xasprintf("%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", roots[i], hex.text,
				   hex.text + 2));
		if (binary->key.kind == BINARY_MODULE && ko)
			try_path(binary, BY_ID_ONLY,
				 xasprintf("%s" DEBUG_ROOT "%.*s.ko", roots[i], (int)(ko - path),
					   path));
		else if (*path == '/')
			try_path(binary, BY_ID_ONLY,
				 xasprintf("%s" DEBUG_ROOT "%s", roots[i], path));
		if (*path == '/')
			try_path(binary, BY_ID_ONLY,
				 xasprintf("%s" DEBUG_ROOT "%s.debug", roots[i], path));
	}
}

static void try_debuglink(struct binary *binary)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	const struct image *code = found(binary, NEED_CODE);
	const char *root = root_of(binary), *path = binary->key.path;
	GElf_Word checksum;
	const char *link = code && root ? dwelf_elf_gnu_debuglink(code->elf, &checksum) : NULL;

	for (size_t i = 0; link && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *place =
			xasprintf("%s%s%.*s%s%s", root, places[i][0], (int)(path_base(path) - path),
				  path, places[i][1], link);
		struct image *image = open_candidate(binary, place, false);

		if (image && !binary->key.id.size &&
		    libdeflate_crc32(0, image->bytes, image->size) != checksum) {
			search_note(binary, place, "its checksum is not the one in .gnu_debuglink");
			image_free(image);
		} else if (image) {
			consider(binary, image, BY_TRUST);
		}
	}
}

static void try_download(struct binary *binary, bool debug)
{
	char *path = NULL;

	if (!binary->key.id.size || binary->set->options.offline || !debuginfod_is_configured())
		return;

	AUTO(error_drop)
	struct error *err = debuginfod_fetch(&binary->key.id, binary->name, debug, &path);

	if (err)
		search_note(binary, debug ? DEBUG_DOWNLOAD : "debuginfod (executable)",
			    err->message);
	else
		try_path(binary, BY_ID_ONLY, path);
}

static void try_download_debug(struct binary *binary)
{
	try_download(binary, true);
}

static void try_download_code(struct binary *binary)
{
	try_download(binary, false);
}

static struct image *run_stages(struct binary *binary, enum need need, bool may_download)
{
	enum {
		DEBUG = NEED_SYMTAB | NEED_DWARF,
		ANY = NEED_CODE | DEBUG
	};
	static const struct {
		void (*run)(struct binary *binary);
		unsigned meets;
		bool downloads;
	} stages[] = {
		{ check_table_id, ANY },
		{ try_named, ANY },
		{ try_cache, ANY },
		{ try_held, ANY },
		{ try_recorded, ANY },
		{ try_debug_directories, DEBUG },
		{ try_debuglink, DEBUG },
		{ try_download_debug, DEBUG, true },
		{ try_download_code, NEED_CODE, true },
	};
	struct search *search = search_of(binary);

	if (binary->key.kind > BINARY_MODULE)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(stages) && !found(binary, need); i++) {
		if (search->stages_done & BIT(i) || !(stages[i].meets & need) ||
		    stages[i].downloads > may_download)
			continue;
		search->stages_done |= BIT(i);
		stages[i].run(binary);
		learn_id(binary);
	}
	return found(binary, need);
}

struct image *locate(struct binary *binary, enum need need)
{
	return run_stages(binary, need, true);
}

struct image *locate_nearby(struct binary *binary, enum need need)
{
	return run_stages(binary, need, false);
}

struct image *locate_cheaply(struct binary *binary, enum need need)
{
	return run_stages(binary, need, !binary_in_kernel(binary));
}

static bool has_dwp(const char *root, const char *path)
{
	AUTO_FREE char *dwp = xasprintf("%s%s.dwp", root, path);
	struct stat status;

	return !stat(dwp, &status) && S_ISREG(status.st_mode);
}

struct image *locate_beside_dwp(struct binary *binary)
{
	const char *root = root_of(binary);

	/* A cached copy ends the search before the original is tried, but has no .dwp file. */
	if (root && has_dwp(root, binary->key.path))
		try_recorded(binary);
	vec_foreach(attempt, &binary->search->attempts)
		if (attempt->image && attempt->image->has_dwarf && has_dwp("", attempt->path))
			return attempt->image;
	return NULL;
}

const char *search_advice_for_stripped(struct binary *binary)
{
	/* Closing a binary forgets its search. */
	locate(binary, NEED_SYMTAB);
	vec_foreach(attempt, &search_of(binary)->attempts)
		if (!strcmp(attempt->path, DEBUG_DOWNLOAD))
			return arena_printf(
				&binary->arena,
				"It is stripped: install its debug package (debuginfod: %s).",
				attempt->verdict);
	return arena_printf(&binary->arena, "It is stripped: install its debug package%s.",
			    debuginfod_advice());
}

const char *attempt_reason(const struct attempt *attempt, struct arena *arena)
{
	return attempt->verdict;
}

const char *search_remedy(struct binary *binary)
{
	if (binary->key.kind == BINARY_JIT_MAP)
		return "Have the runtime write that file: node --perf-basic-prof, java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, python -X perf.";
	if (binary->key.kind == BINARY_JIT_DUMP)
		return "Keep the dump where it was written, or record without -N.";
	if (binary->key.machine != HOST_PID)
		return "Name the guest's symbols with --guestmount, --guestkallsyms or --guestvmlinux.";
	if (binary->key.kind == BINARY_KERNEL)
		return arena_printf(&binary->arena,
				    "Name that kernel's symbols with --kallsyms or -k VMLINUX%s.",
				    debuginfod_advice());
	/* Another file would not help: one is here already, or none could be checked. */
	if (binary->key.kind == BINARY_MODULE &&
	    (found(binary, NEED_SYMTAB) || !binary->key.id.size))
		return "Give --kallsyms a copy of /proc/kallsyms from the recorded boot.";
	if (!binary->key.id.size)
		return "Record again; link with -Wl,--build-id so that mprof can keep a copy. --symfs DIR takes the files under DIR on trust.";
	return arena_printf(
		&binary->arena,
		"Add the right file with 'mprof buildid-cache -a FILE', or unpack an 'mprof archive' from the recording's machine%s.",
		debuginfod_advice());
}

struct error *search_explain(struct binary *binary, struct error *err)
{
	AUTO_VEC struct buffer line = { 0 };

	if (binary->key.id.size && !binary_is_jit(binary))
		error_hint(err, "wanted build id %s", build_id_hex(&binary->key.id).text);
	else if (!binary_is_jit(binary))
		error_hint(err, "the recording has no build id for it");
	vec_foreach(attempt, &search_of(binary)->attempts) {
		/* Hints are split at newlines, which a path must not be able to add. */
		line.len = 0;
		text_add_safe(&line, attempt->path);
		error_hint(err, "%s: %s", buffer_text(&line),
			   attempt->verdict ?: "it is the right build");
	}
	return error_hint(err, "%s", search_remedy(binary));
}
