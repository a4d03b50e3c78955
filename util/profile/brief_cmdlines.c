#include "util/profile/brief_cmdlines.h"

#include "util/base/text.h"

/* The first has no directory. There is always one. */
static name_vec words_of(const char *cmdline, struct arena *arena)
{
	char *rest = arena_strndup(arena, cmdline, strlen(cmdline));
	name_vec words = { 0 };

	vec_push(&words, path_base(strsep(&rest, " ")));
	while (rest)
		vec_push(&words, strsep(&rest, " "));
	return words;
}

/* Equal for the same word in two command lines of the same program. */
static u64 word_key(const name_vec *words, const char *word)
{
	return hash_text(word, hash_text(words->items[0], 0));
}

/* Equal for src/parse.c and build/parse.c.o. */
static u64 stem_key(const char *word)
{
	return hash_bytes(path_base(word), strcspn(path_base(word), "."), 0);
}

static bool is_made_by_compiler(const char *word)
{
	return ends_with(word, ".o") || ends_with(word, ".d");
}

/* `uses` has the number of distinct command lines with each word. */
static void add_brief(struct buffer *out, const name_vec *words, const struct map *uses)
{
	u64 runs = map_get(uses, word_key(words, words->items[0]));
	AUTO(map_free) struct map sources = { 0 };
	bool was_kept = true;

	vec_foreach(word, words)
		if (!is_made_by_compiler(*word))
			set_add(&sources, stem_key(*word));
	buffer_add_text(out, words->items[0]);
	for (size_t i = 1; i < words->len; i++) {
		const char *word = words->items[i];
		bool is_rare = runs == 1 || map_get(uses, word_key(words, word)) <= runs / 2;
		/* A source file says more than the files that are named after it. */
		bool is_kept = is_rare &&
			       !(is_made_by_compiler(word) && map_get(&sources, stem_key(word)));

		if (is_kept || was_kept)
			buffer_printf(out, " %s", is_kept ? word : "..");
		was_kept = is_kept;
	}
}

static void count_words(struct map *uses, const char *cmdline)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec words = words_of(cmdline, &arena);
	AUTO(map_free) struct map seen = { 0 };

	vec_foreach(word, &words)
		if (set_add(&seen, word_key(&words, *word)))
			map_entry(uses, word_key(&words, *word))->value++;
}

void brief_cmdlines(struct processes *processes)
{
	AUTO(map_free) struct map seen = { 0 }, uses = { 0 };

	vec_foreach(program, &processes->programs)
		if (program->cmdline && set_add(&seen, (uintptr_t)program->cmdline))
			count_words(&uses, program->cmdline);
	vec_foreach(program, &processes->programs) {
		if (!program->cmdline)
			continue;

		AUTO(arena_free) struct arena arena = { 0 };
		AUTO_VEC name_vec words = words_of(program->cmdline, &arena);
		AUTO_VEC struct buffer brief = { 0 };

		add_brief(&brief, &words, &uses);
		program->brief = arena_intern(&processes->strings, buffer_text(&brief));
	}
}
