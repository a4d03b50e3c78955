#include "util/binary/locate.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <sys/utsname.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/cache_limit.h"
#include "util/binary/content_hash.h"
#include "util/binary/debuginfod.h"
#include "util/binary/identity.h"
#include "util/binary/live.h"
#include "util/format/feature.h"

#define DEBUG_ROOT "/usr/lib/debug"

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

struct search *search_of(struct binary *binary)
{
	if (!binary->search)
		binary->search = xcalloc(1, sizeof(*binary->search));
	return binary->search;
}

void search_note(struct binary *binary, struct attempt attempt)
{
	struct search *search = search_of(binary);

	attempt.path = arena_intern(&binary->arena, attempt.path);
	if (attempt.detail)
		attempt.detail = arena_intern(&binary->arena, attempt.detail);
	vec_push(&search->attempts, attempt);
	if (attempt_is_rejected(&attempt))
		log_verbose("%s: rejected %s: %s", binary->key.path, attempt.path,
			    attempt_reason(&attempt, &binary->arena));
	else
		log_verbose("%s: using %s", binary->key.path, attempt.path);
}

/* Takes over `image`. */
static void consider(struct binary *binary, struct image *image, enum proof proof)
{
	struct attempt attempt = { image->path, identity_judge(binary, image, proof), image->id };

	if (!attempt_is_rejected(&attempt))
		attempt.image = image;
	search_note(binary, attempt);
	if (!attempt.image)
		image_free(image);
}

/* Opens a candidate, once. One that is absent is worth a word only if it was `expected`. */
static struct image *open_candidate(struct binary *binary, const char *path, bool expected)
{
	struct image *image = NULL;

	vec_foreach(attempt, &binary->search->attempts)
		if (!strcmp(attempt->path, path))
			return NULL;

	AUTO(error_drop) struct error *err = image_open(path, &image);

	if (!err)
		return image;
	if (!err->code)
		search_note(binary, (struct attempt){ path, REJECT_NOT_ELF });
	else if (expected || (err->code != ENOENT && err->code != ENOTDIR))
		search_note(binary, (struct attempt){ path, REJECT_UNREADABLE,
						      .detail = strerror(err->code) });
	return NULL;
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

	if (!binary_in_guest(binary))
		return options->symfs ?: "";
	if (!options->guestmount)
		return NULL;
	return arena_printf(&binary->arena, "%s/%d", options->guestmount, binary->key.machine);
}

static bool meets_need(const struct image *image, enum need need)
{
	if (need == NEED_CODE)
		return image->has_code;
	return need == NEED_SYMTAB ? image->has_symtab : image->has_dwarf;
}

struct image *search_found(struct binary *binary, enum need need)
{
	vec_foreach(attempt, &search_of(binary)->attempts)
		if (attempt->image && meets_need(attempt->image, need))
			return attempt->image;
	return NULL;
}

static void try_named(struct binary *binary)
{
	const struct search_options *options = &binary->set->options;
	const char *named = binary->key.named_file;

	if (!named && binary_is_kernel(binary))
		named = binary_in_guest(binary) ? options->guestvmlinux : options->vmlinux;
	if (named)
		try_path(binary, BY_TRUST, xstrdup(named));
}

static void check_table_id(struct binary *binary)
{
	if (!identity_has_later_id(binary))
		return;
	binary->known.id = (struct build_id){ 0 };
	search_note(binary, (struct attempt){ binary->key.path, REJECT_WRITTEN_WHILE_RECORDING });
}

void binary_note_cache_use(const struct binary *binary)
{
	const struct binaries *set = binary->set;
	bool is_of_recording = set->header && !set->live;

	if (is_of_recording)
		cache_note_use(set->options.cache, binary_cache_id(binary),
			       !set->names.binaries.len);
}

static void try_cached_code(struct binary *binary, const char *cache)
{
	AUTO_FREE char *path =
		cache_path_as_of(cache, binary_cache_id(binary), binary_traits(binary)->cached_elf,
				 binary->known.mapped_at);
	AUTO(image_drop) struct image *image = open_candidate(binary, path, false);

	if (image && identity_outranks(binary, image))
		search_note(binary, (struct attempt){ path, REJECT_OTHER_NAMES });
	else if (image)
		consider(binary, TAKE(image), BY_ID_ONLY);
}

/* The image that live.c opened while its process ran. */
static void try_held(struct binary *binary)
{
	AUTO(image_drop) struct image *held = TAKE(binary->search->held);

	if (held && image_still_has_id(held, binary_cache_id(binary)))
		consider(binary, TAKE(held), BY_TRUST);
}

static void try_cache(struct binary *binary)
{
	const struct build_id *id = binary_cache_id(binary);
	const char *cache = binary->set->options.cache;
	struct search *search = binary->search;

	if (!id->size)
		return;
	binary_note_cache_use(binary);
	/* A cached copy cannot be overwritten while in use, so it is preferred if it is as good. */
	if (search->held && search->held->id.size && !cache_has_copy(cache, id, search->held))
		try_held(binary);
	try_cached_code(binary, cache);
	if (!binary_is_hashed(binary))
		try_path(binary, BY_ID_ONLY, cache_path(cache, id, CACHE_DEBUG));
	if (search->held && search_found(binary, NEED_CODE))
		image_free(TAKE(search->held));
}

/* A file under --symfs or --guestmount is taken on trust, whatever `proof` says. */
static void try_recorded_path(struct binary *binary, enum proof proof)
{
	const char *root = root_of(binary), *path = binary->key.path;

	if (root && *path == '/')
		try_path(binary, *root ? BY_TRUST : proof, xasprintf("%s%s", root, path));
}

void try_original_file(struct binary *binary)
{
	try_recorded_path(binary, BY_IDENTITY);
}

void try_original_module(struct binary *binary)
{
	try_recorded_path(binary, binaries_from_this_kernel(binary->set) ? BY_TRUST : BY_IDENTITY);
}

void try_original_vdso(struct binary *binary)
{
	struct image *own = strcmp(binary->key.path, VDSO_NAME) ? NULL : live_own_vdso();

	if (own)
		consider(binary, own,
			 binaries_from_this_kernel(binary->set) ? BY_TRUST : BY_ID_ONLY);
}

void try_original_kernel(struct binary *binary)
{
	/* What goes before the kernel's release, and what after. */
	static const char *const places[][2] = {
		{ DEBUG_ROOT "/boot/vmlinux-", "" },
		{ DEBUG_ROOT "/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	const struct header *header = binary->set->header;
	const char *root = root_of(binary);
	struct utsname system;

	uname(&system);

	const char *release = header ? feature_text(header, FEATURE_OS_RELEASE) : system.release;

	for (size_t i = 0; root && i < ARRAY_SIZE(places); i++)
		try_path(binary, BY_ID_ONLY,
			 xasprintf("%s%s%s%s", root, places[i][0], release, places[i][1]));
}

static void try_original(struct binary *binary)
{
	binary_traits(binary)->try_original(binary);
}

/* A file accepted on other grounds may have an id that the recording lacks. */
static void learn_id(struct binary *binary)
{
	if (binary_is_hashed(binary))
		return;
	vec_foreach(attempt, &binary->search->attempts)
		if (!binary_id(binary)->size && attempt->image && attempt->image->id.size)
			binary_learn_id(binary, attempt->image->id);
}

static void try_debug_directory(struct binary *binary, const char *root)
{
	struct build_id_text hex = build_id_hex(binary_id(binary));
	const char *path = binary->key.path, *ko = strstr(path, ".ko");

	try_path(binary, BY_ID_ONLY,
		 xasprintf("%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, hex.text,
			   hex.text + 2));
	/* A module may be compressed, as NAME.ko.xz, while its debug file is not. */
	if (binary_is_module(binary) && ko)
		try_path(binary, BY_ID_ONLY,
			 xasprintf("%s" DEBUG_ROOT "%.*s.ko", root, (int)(ko - path), path));
	else if (*path == '/')
		try_path(binary, BY_ID_ONLY, xasprintf("%s" DEBUG_ROOT "%s", root, path));
	if (*path == '/')
		try_path(binary, BY_ID_ONLY, xasprintf("%s" DEBUG_ROOT "%s.debug", root, path));
}

static void try_debug_directories(struct binary *binary)
{
	const char *root = root_of(binary);

	if (!binary_id(binary)->size)
		return;
	if (root)
		try_debug_directory(binary, root);
	try_debug_directory(binary, "");
}

/* Takes over `path`. */
static void try_linked_file(struct binary *binary, u32 checksum, char *path)
{
	AUTO(image_drop) struct image *image = open_candidate(binary, path, false);

	if (image && !binary_id(binary)->size &&
	    libdeflate_crc32(0, image->bytes, image->size) != checksum)
		search_note(binary, (struct attempt){ path, REJECT_OTHER_CHECKSUM });
	else if (image)
		consider(binary, TAKE(image), BY_TRUST);
	free(path);
}

static void try_debuglink(struct binary *binary)
{
	/* What goes before the binary's directory, and what after. */
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	const struct image *code = search_found(binary, NEED_CODE);
	const char *root = root_of(binary), *path = binary->key.path;
	GElf_Word checksum;
	const char *link = code && root ? dwelf_elf_gnu_debuglink(code->elf, &checksum) : NULL;

	if (!link)
		return;
	/* Without a build id, only the checksum can vouch for a cached debug file. */
	if (binary_is_hashed(binary))
		try_linked_file(
			binary, checksum,
			cache_path(binary->set->options.cache, &binary->key.id, CACHE_DEBUG));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		try_linked_file(binary, checksum,
				xasprintf("%s%s%.*s%s%s", root, places[i][0],
					  (int)(path_base(path) - path), path, places[i][1], link));
}

static void try_download(struct binary *binary, bool debug)
{
	char *path = NULL;

	if (!binary_id(binary)->size || binary->set->options.offline || !debuginfod_is_configured())
		return;

	AUTO(error_drop)
	struct error *err = debuginfod_fetch(binary_id(binary), binary->name, debug, &path);

	if (!err)
		try_path(binary, BY_ID_ONLY, path);
	else if (debug)
		search_note(binary,
			    (struct attempt){ "debuginfod (debug file)", REJECT_NO_DEBUG_DOWNLOAD,
					      .detail = err->message });
	else
		search_note(binary,
			    (struct attempt){ "debuginfod (executable)", REJECT_NO_CODE_DOWNLOAD,
					      .detail = err->message });
}

static void try_download_debug(struct binary *binary)
{
	try_download(binary, true);
}

static void try_download_code(struct binary *binary)
{
	try_download(binary, false);
}

/* The order of the search. Each stage runs at most once, and only while the need is unmet. */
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
		{ try_original, ANY },
		{ try_debug_directories, DEBUG },
		{ try_debuglink, DEBUG },
		{ try_download_debug, DEBUG, true },
		{ try_download_code, NEED_CODE, true },
	};
	struct search *search = search_of(binary);
	struct image *found = search_found(binary, need);

	if (found || !binary_has_elf(binary))
		return found;
	for (size_t i = 0; i < ARRAY_SIZE(stages) && !found; i++) {
		bool may_help = stages[i].meets & need;
		bool is_allowed = may_download || !stages[i].downloads;

		if (search->stages_done & BIT(i) || !may_help || !is_allowed)
			continue;
		search->stages_done |= BIT(i);
		stages[i].run(binary);
		learn_id(binary);
		found = search_found(binary, need);
	}
	return found;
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
		try_original(binary);
	vec_foreach(attempt, &binary->search->attempts)
		if (attempt->image && attempt->image->has_dwarf && has_dwp("", attempt->path))
			return attempt->image;
	return NULL;
}
