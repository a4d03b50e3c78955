#include "util/binary/kernel.h"

#include <ctype.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"

char *kernel_next_line(char **text)
{
	char *line = *text, *end = strchrnul(line, '\n');

	*text = *end ? end + 1 : end;
	*end = '\0';
	return line;
}

static char *next_word(char **line)
{
	char *word = *line;

	while (*word && (u8)*word <= ' ')
		word++;

	char *end = word;

	while ((u8)*end > ' ')
		end++;
	*line = *end ? end + 1 : end;
	*end = '\0';
	return word;
}

static bool parse_hex(const char *word, u64 *value)
{
	char *end;

	*value = strtoull(word, &end, 16);
	return isxdigit((u8)*word) && !*end;
}

/* The value of eight lower-case hex digits, converted side by side in the bytes of one word. */
static u32 parse_eight_digits(const char *text)
{
	const u64 ones = 0x0101010101010101;
	u64 word = __builtin_bswap64(*(const unaligned_u64 *)text);

	/* A letter has bit 6 set, and is worth 9 more than its low four bits. */
	word = (word & 0xf * ones) + (word >> 6 & ones) * 9;
	word = (word | word >> 4) & 0x00ff00ff00ff00ff;
	word = (word | word >> 8) & 0x0000ffff0000ffff;
	return word | word >> 16;
}

/* The fast way through nearly every line: 16 digits, a type and a name, with single blanks. */
static bool parse_regular_line(char *text, char *end, struct kallsyms_line *line)
{
	enum {
		DIGITS = 16,
		NAME_AT = DIGITS + 3
	};

	if (end - text <= NAME_AT || strspn(text, "0123456789abcdef") != DIGITS ||
	    text[DIGITS] != ' ' || text[NAME_AT - 1] != ' ' || (u8)text[NAME_AT] <= ' ' ||
	    !isalnum((u8)end[-1]))
		return false;

	u64 address = (u64)parse_eight_digits(text) << 32 | parse_eight_digits(text + DIGITS / 2);

	*line = (struct kallsyms_line){ address, text[DIGITS + 1], text + NAME_AT };
	return true;
}

bool kallsyms_next(char **text, struct kallsyms_line *line)
{
	while (**text) {
		char *rest = kernel_next_line(text);
		char *end = (*text)[-1] ? *text : *text - 1; /* the last line may lack a newline */

		if (parse_regular_line(rest, end, line))
			return true;

		const char *address = next_word(&rest), *type = next_word(&rest);

		line->type = *type;
		line->name = next_word(&rest);

		char *module = next_word(&rest);

		line->module = *module == '[' ? module + 1 : NULL;
		if (line->module)
			*strchrnul(module, ']') = '\0';
		if (*line->name && !type[1] && parse_hex(address, &line->address))
			return true;
	}
	return false;
}

bool modules_next(char **text, struct loaded_module *module)
{
	while (**text) {
		char *rest = kernel_next_line(text);

		module->name = next_word(&rest);
		bool sized = text_to_u64(next_word(&rest), &module->size);

		for (int i = 0; i < 3; i++)
			next_word(&rest); /* use count, users, state */
		if (sized && parse_hex(next_word(&rest), &module->start) && module->start)
			return true;
	}
	return false;
}

struct kernel_files kernel_files_of(const struct search_options *options, s32 machine,
				    struct arena *arena)
{
	const char *root = machine == HOST_PID ? "" : NULL;

	if (machine > 0 && options->guestmount)
		root = arena_printf(arena, "%s/%d", options->guestmount, machine);
	if (!root || (*root && access(root, F_OK)))
		return (struct kernel_files){ NULL, options->guestkallsyms, options->guestmodules };
	return (struct kernel_files){ root, arena_printf(arena, "%s/proc/kallsyms", root),
				      arena_printf(arena, "%s/proc/modules", root) };
}

/* Maps the hash of each module's name to its file, from the modules.dep of the running release. */
static void index_module_files(const char *root, struct arena *arena, struct map *files)
{
	AUTO_FREE char *release = file_text("%s/proc/sys/kernel/osrelease", root);
	AUTO_VEC name_vec installed = { 0 };

	if (!release)
		file_list(arena_printf(arena, "%s/lib/modules", root), arena, &installed);

	const char *only_release = installed.len == 1 ? installed.items[0] : "";
	const char *directory = arena_printf(arena, "/lib/modules/%s", release ?: only_release);
	AUTO_FREE char *dependencies = file_text("%s%s/modules.dep", root, directory);

	for (char *rest = dependencies; rest;) {
		char *line = strsep(&rest, "\n"), *path = strsep(&line, ":");
		AUTO_FREE char *name = module_name(path);

		map_entry(files, hash_text(name, 0))->pointer =
			arena_printf(arena, "%s%s%s", *path == '/' ? "" : directory,
				     *path == '/' ? "" : "/", path);
	}
}

const char *kernel_module_file(const char *root, const char *module, struct arena *arena,
			       struct map *index)
{
	if (!index->len)
		index_module_files(root, arena, index);
	return map_get_pointer(index, hash_text(module, 0));
}

struct build_id kernel_build_id(const char *root, const char *module)
{
	AUTO_VEC struct buffer notes = { 0 };

	if (root) {
		AUTO_FREE char *path =
			module ? xasprintf("%s/sys/module/%s/notes/.note.gnu.build-id", root,
					   module)
			       : xasprintf("%s/sys/kernel/notes", root);

		error_free(file_read(path, &notes));
	}
	return build_id_from_notes(notes.items, notes.len);
}

const char *kernel_anchor(const char *kallsyms_path, u64 *address)
{
	AUTO_FREE char *text = NULL;
	const char *anchor = NULL;
	struct kallsyms_line line;
	size_t capacity = 0;
	int fd = -1;

	*address = 0;
	error_free(file_open_regular(kallsyms_path, &fd));

	/* Line by line, because the anchor comes early and reading it all takes 36 ms. */
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	while (file && getline(&text, &capacity, file) > 0) {
		if (!kallsyms_next(&(char *){ text }, &line))
			continue;
		if (anchor && (line.address > *address || !line.address))
			break;
		if (!strcmp(line.name, "_text") || (!anchor && !strcmp(line.name, "_stext"))) {
			anchor = strcmp(line.name, "_text") ? "_stext" : "_text";
			*address = line.address;
		}
	}
	if (file)
		fclose(file);
	return anchor ?: "_text";
}
