#include "util/pipeline/python_code.h"

#include <limits.h>

#include "util/bpf/python.h"
#include "util/format/python_frame.h"

#define UNKNOWN_NAME "[unknown Python]"
#define UNKNOWN_FILE "[python]"

/* In UTF-8. A name and a file share the room that a record has for one path. */
enum {
	LONGEST_TEXT = PATH_MAX / 2 - 16
};

typedef VEC(struct python_line) line_vec;

/* Reads a table of lines. Each entry says that the next `size` bytes of code have some line. */
struct line_reader {
	struct cursor in;
	u32 start, line;
	line_vec lines;
};

static void add_span(struct line_reader *reader, u32 size, bool has_line)
{
	u32 line = has_line ? reader->line : 0;

	if (size && (!reader->lines.len || vec_last(&reader->lines).line != line))
		vec_push(&reader->lines, (struct python_line){ reader->start, line });
	reader->start += size;
}

/* 3.9: bytes of the current line, and then the step to the next. */
static void read_lnotab_entry(struct line_reader *reader)
{
	add_span(reader, cursor_u8(&reader->in), true);
	reader->line += (int8_t)cursor_u8(&reader->in);
}

/* 3.10: bytes, and the step to their line. */
static void read_linetable_entry(struct line_reader *reader)
{
	u8 size = cursor_u8(&reader->in);
	int8_t step = (int8_t)cursor_u8(&reader->in);
	bool has_line = step != INT8_MIN;

	if (has_line)
		reader->line += step;
	add_span(reader, size, has_line);
}

/* Six bits a byte, from the lowest, which is the sign. */
static s32 read_signed_varint(struct cursor *in)
{
	u32 value = 0;

	for (u32 shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_u8(in);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(s32)(value >> 1) : (s32)(value >> 1);
}

/* From 3.11: a byte that has its top bit set, a form and a length; then a step and columns. */
static void read_location_entry(struct line_reader *reader)
{
	enum {
		ONE_LINE = 10, /* and the next two: the step is 0, 1 or 2 */
		NO_COLUMNS = 13,
		LONG = 14,
		NO_LOCATION = 15
	};
	u8 first = cursor_u8(&reader->in), form = first >> 3 & 15;

	if (form == NO_COLUMNS || form == LONG)
		reader->line += read_signed_varint(&reader->in);
	else if (form >= ONE_LINE && form < NO_COLUMNS)
		reader->line += form - ONE_LINE;
	add_span(reader, 2 * ((first & 7) + 1), form != NO_LOCATION && !reader->in.overrun);
	while (reader->in.left && !(*reader->in.at & 0x80))
		cursor_u8(&reader->in);
}

static line_vec read_lines(struct cursor table, u32 minor, u32 first_line)
{
	struct line_reader reader = { table, .line = first_line };

	while (reader.in.left) {
		if (minor == 9)
			read_lnotab_entry(&reader);
		else if (minor == 10)
			read_linetable_entry(&reader);
		else
			read_location_entry(&reader);
	}
	/* Only 3.9 leaves its last line open. Otherwise the table was cut, if code lies beyond. */
	add_span(&reader, 1, minor == 9 && table.left < PYTHON_MAX_LINES);
	return reader.lines;
}

static void add_utf8(struct buffer *out, u32 character)
{
	static const u8 leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	/* This is how Python keeps a byte of a path that is not UTF-8. */
	if (character >= 0xdc80 && character <= 0xdcff)
		more = 0;
	vec_push(out, leads[more] | character >> 6 * more);
	while (more--)
		vec_push(out, 0x80 | (character >> 6 * more & 0x3f));
}

/* NULL if it is empty. */
static const char *read_text(struct cursor *in, struct python_text text, struct buffer *out)
{
	const void *bytes = cursor_take(in, text.size);
	struct cursor characters = cursor_over(bytes, bytes ? text.size : 0);

	while (characters.left && text.width && text.width <= sizeof(u32) &&
	       out->len < LONGEST_TEXT) {
		u32 character = 0;

		cursor_copy(&characters, &character, text.width);
		add_utf8(out, character);
	}
	return *buffer_text(out) ? out->items : NULL;
}

/* Announces the function if it is new. */
static u32 function_number(struct python_codes *codes, const char *name, const char *file, u64 time)
{
	size_t known = codes->function_numbers.len, start = codes->records.len;
	u32 number = map_number(&codes->function_numbers, hash_text(name, hash_text(file, 0)));

	if (number > known) {
		python_function_write(&codes->records, codes->machines->header,
				      &(struct python_function){ number, name, file }, time);

		struct record record = record_at(codes->records.items + start, NULL);

		machines_update(codes->machines, &record, time);
	}
	return number;
}

static struct python_code *new_code(struct python_codes *codes,
				    const struct python_description *head, struct cursor in,
				    u64 time)
{
	AUTO_VEC struct buffer name_text = { 0 }, file_text = { 0 };
	const char *name = read_text(&in, head->name, &name_text) ?: UNKNOWN_NAME;
	const char *file = read_text(&in, head->file, &file_text) ?: UNKNOWN_FILE;
	AUTO_VEC line_vec lines = read_lines(in, head->minor, head->first_line);
	struct python_code *code = arena_alloc(&codes->arena, sizeof(*code));
	size_t size = lines.len * sizeof(*lines.items);

	*code = (struct python_code){
		.function = function_number(codes, name, file, time),
		.first_line = head->first_line,
		.is_shim = !strcmp(name, "__init__") && !strcmp(file, "__init__"),
		.lines = { memcpy(arena_alloc(&codes->arena, size), lines.items, size), lines.len },
	};
	return code;
}

static void remember_id(struct python_codes *codes, u64 id, struct python_code *code)
{
	/* More than the walker remembers, so it describes a forgotten one again unasked. */
	enum {
		GENERATION = 1 << 16
	};

	if (codes->by_id.len == GENERATION) {
		map_free(&codes->by_older_id);
		codes->by_older_id = EXCHANGE(codes->by_id, (struct map){ 0 });
	}
	map_entry(&codes->by_id, id)->pointer = code;
}

void python_codes_add(struct python_codes *codes, struct cursor description, u64 time)
{
	const struct python_description *head =
		cursor_take(&description, offsetof(struct python_description, bytes));
	size_t size = head ? head->name.size + head->file.size + head->lines_size : 0;

	if (!head || size > description.left)
		return;

	u64 content =
		hash_bytes(&head->first_line, description.at + size - (u8 *)&head->first_line, 0);
	struct map_entry *entry = map_entry(&codes->by_content, content);

	if (!entry->pointer)
		entry->pointer = new_code(codes, head, cursor_over(description.at, size), time);
	remember_id(codes, head->id, entry->pointer);
}

const struct python_code *python_codes_find(struct python_codes *codes, u64 id)
{
	struct python_code *code = map_get_pointer(&codes->by_id, id);

	if (code)
		return code;
	code = map_get_pointer(&codes->by_older_id, id);
	if (code)
		remember_id(codes, id, code);
	return code;
}

u64 python_code_address(const struct python_code *code, s32 instruction)
{
	size_t count = instruction < 0 ? 0 : vec_count_upto(&code->lines, start, (u32)instruction);

	return python_address(code->function,
			      count ? code->lines.items[count - 1].line : code->first_line);
}

u64 python_codes_unknown(struct python_codes *codes, u64 time)
{
	return python_address(function_number(codes, UNKNOWN_NAME, UNKNOWN_FILE, time), 0);
}

void python_codes_free(struct python_codes *codes)
{
	map_free(&codes->by_id);
	map_free(&codes->by_older_id);
	map_free(&codes->by_content);
	map_free(&codes->function_numbers);
	vec_free(&codes->records);
	arena_free(&codes->arena);
}
