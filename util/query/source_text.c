#include "util/query/source_text.h"

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/locate.h"
#include "util/dwarf/source_path.h"

enum {
	TAB_WIDTH = 8
};

static void split_lines(char *text, struct arena *arena, name_vec *lines)
{
	AUTO_VEC struct buffer safe = { 0 };

	while (text && *text) {
		char *line = strsep(&text, "\n");

		safe.len = 0;
		if (ends_with(line, "\r"))
			line[strlen(line) - 1] = '\0';
		while (line) {
			text_add_safe(&safe, strsep(&line, "\t"));
			buffer_fill(&safe, ' ', line ? TAB_WIDTH - safe.len % TAB_WIDTH : 0);
		}
		vec_push(lines, arena_strndup(arena, buffer_text(&safe), safe.len));
	}
}

struct error *source_text_read(const char *path, const name_vec *directories, struct binary *binary,
			       struct arena *arena, struct source_text *out)
{
	const struct image *image = locate(binary, NEED_CODE);
	/* Without the binary, the time when it ran has to serve. */
	time_t built_by =
		image ? image->status.st_mtime : (time_t)(binary->known.mapped_at / NSEC_PER_SEC);
	AUTO_VEC struct buffer text = { 0 };
	struct stat status;

	*out = (struct source_text){ source_path_find(path, directories, arena) };
	TRY(file_read(out->path, &text));
	split_lines(buffer_text(&text), arena, &out->lines);
	out->is_newer = built_by && !stat(out->path, &status) && status.st_mtime > built_by;
	return NULL;
}
