#include "util/binary/go_table.h"

#include "util/binary/dynamic.h"

/* What differs between releases, in the runtime's structs _func and inlinedCall. */
static const struct go_layout {
	u32 magic;
	u8 function_size;
	u8 call_size, call_name_at;
} layouts[] = {
	{ 0xfffffff0, 40, 20, 12 }, /* Go 1.18 and 1.19 */
	{ 0xfffffff1, 44, 16, 4 },  /* Go 1.20 and later */
};

/* The words of the runtime's struct moduledata, which points to all parts of the table. */
enum {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1, /* this and the next five are slices: address, length and capacity */
	MODULE_UNIT_FILES = 4,
	MODULE_FILE_NAMES = 7,
	MODULE_PC_VALUES = 10,
	MODULE_FUNCTIONS = 13,
	MODULE_INDEX = 16,
	MODULE_MAX_PC = 21,
	MODULE_TEXT = 22,
	MODULE_FIRST_FUNCDATA = 38, /* where Go 1.18 has it */
	MODULE_WORDS = 48
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_SP_WRITE = 2,
	PCDATA_CALL_NUMBERS = 2,
	FUNCDATA_INLINED_CALLS = 3
};

/* The functions start with an index, sorted by entry. One more item gives the end of the last. */
struct __attribute__((packed)) index_item {
	u32 entry, function;
};

static struct cursor from_offset(struct cursor bytes, u64 offset)
{
	cursor_take(&bytes, offset);
	return bytes;
}

static u32 u32_at(struct cursor bytes, u64 offset)
{
	bytes = from_offset(bytes, offset);
	return cursor_u32(&bytes);
}

/* NULL if there is none. */
static const char *text_at(struct cursor bytes, u32 offset)
{
	bytes = from_offset(bytes, offset);

	const char *text = cursor_string(&bytes);

	return *text ? text : NULL;
}

static u32 read_varint(struct cursor *in)
{
	u32 value = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		u8 byte = cursor_u8(in);

		value |= (byte & 0x7fU) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/* A pc-value table is a list of runs: a change to the value, and how long the result holds. */
struct value_run {
	s32 value; /* -1 if the address is past the last run */
	u64 end;
};

static struct value_run run_at(const struct go_function *function, u32 pc_values, u64 address)
{
	struct cursor in = from_offset(function->table->pc_values, pc_values);
	u64 end = function->entry;
	u32 value = -1;

	for (bool is_first = true; pc_values && end <= address; is_first = false) {
		u32 zigzag = read_varint(&in);

		if (!zigzag && !is_first)
			break;
		value += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
		end += (u64)read_varint(&in) * function->table->instruction_unit;
	}
	return (struct value_run){ end > address ? (s32)value : -1, end };
}

static const struct index_item *index_of(const struct go_table *table)
{
	return (const struct index_item *)table->functions.at;
}

static bool read_function(const struct go_table *table, size_t number, struct go_function *out)
{
	const struct index_item *item = &index_of(table)[number];
	struct cursor in = from_offset(table->functions, item->function);
	struct {
		u32 entry, name, arguments, defer_return, frame_sizes, files, lines;
		u32 pcdata_count, first_file;
	} head;
	struct {
		u8 id, flags, padding, funcdata_count;
	} tail;

	cursor_copy(&in, &head, sizeof(head));
	cursor_take(&in, table->layout->function_size - sizeof(head) - sizeof(tail));
	cursor_copy(&in, &tail, sizeof(tail));
	*out = (struct go_function){
		.table = table,
		.name = text_at(table->names, head.name),
		.entry = table->text + item->entry,
		.size = item[1].entry - item->entry,
		.is_top = tail.flags & FLAG_TOP_FRAME,
		.writes_sp = tail.flags & FLAG_SP_WRITE,
		.frame_sizes = head.frame_sizes,
		.files = head.files,
		.lines = head.lines,
		.first_file = head.first_file,
	};

	/* Two arrays of offsets follow: pcdata, then funcdata. */
	if (head.pcdata_count > PCDATA_CALL_NUMBERS &&
	    tail.funcdata_count > FUNCDATA_INLINED_CALLS) {
		u64 slot = (u64)head.pcdata_count + FUNCDATA_INLINED_CALLS;

		out->call_numbers = u32_at(in, PCDATA_CALL_NUMBERS * sizeof(u32));
		out->inlined_calls = from_offset(table->funcdata, u32_at(in, slot * sizeof(u32)));
	}
	return !in.overrun && out->name && head.entry == item->entry;
}

bool go_function_at(const struct go_table *table, u64 address, struct go_function *function)
{
	const VEC(const struct index_item) index = { index_of(table), table->function_count };
	size_t count = vec_count_upto(&index, entry, address - table->text);

	if (!count || !read_function(table, count - 1, function))
		return false;
	/* The next entry is after some padding, which the pc-value tables leave out. */
	if (function->frame_sizes) {
		u64 end = run_at(function, function->frame_sizes, UINT64_MAX).end;

		function->size = MIN(function->size, end - function->entry);
	}
	return address - function->entry < function->size;
}

bool go_frame_size_at(const struct go_function *function, u64 address, s32 *size)
{
	*size = run_at(function, function->frame_sizes, address).value;
	return *size >= 0;
}

/* Fills in a position from one of a function's inlined calls. False if that makes no sense. */
static bool read_call(const struct go_function *function, u32 number, struct go_position *position)
{
	const struct go_table *table = function->table;
	u64 offset = (u64)number * table->layout->call_size + table->layout->call_name_at;
	struct cursor in = from_offset(function->inlined_calls, offset);
	u32 name = cursor_u32(&in), call = cursor_u32(&in);
	bool starts_a_name = name < table->names.left && (!name || !table->names.at[name - 1]);

	if (in.overrun || !starts_a_name || call >= function->size)
		return false;
	position->inlined = text_at(table->names, name);
	position->call_address = function->entry + call;
	return true;
}

struct go_position go_position_at(const struct go_function *function, u64 address)
{
	const struct go_table *table = function->table;
	s32 file = run_at(function, function->files, address).value;
	s32 line = run_at(function, function->lines, address).value;
	s32 call = run_at(function, function->call_numbers, address).value;
	struct go_position position = { 0 };

	if (file >= 0 && line >= 0) {
		u64 slot = (u64)function->first_file + file;

		if (slot < table->unit_files.left / sizeof(u32))
			position.file = text_at(table->file_names,
						u32_at(table->unit_files, slot * sizeof(u32)));
		position.line = line;
	}
	if (call >= 0)
		read_call(function, call, &position);
	return position;
}

static struct cursor bytes_at(const struct image *image, u64 address, u64 limit)
{
	struct code code = image_code_at(image, address);

	return cursor_over(code.bytes, MIN(code.size, limit));
}

/* Whether the first functions that have inlined calls find sensible ones in `funcdata`. */
static bool has_right_funcdata(const struct go_table *table)
{
	enum {
		ENOUGH = 32
	};
	size_t checked = 0, named = 0;

	for (size_t i = 0; i < table->function_count && checked < ENOUGH; i++) {
		struct go_function function;
		struct go_position position;

		if (!read_function(table, i, &function) || !function.call_numbers)
			continue;
		if (!read_call(&function, 0, &position))
			return false;
		checked++;
		/* Zeros would pass, as calls of the function that has the first name. */
		named += position.inlined != (const char *)table->names.at;
	}
	return named > checked / 2;
}

/* Releases add fields before this one without changing the magic number, so it is searched for. */
static void find_funcdata(struct go_table *table, const struct image *image, const u64 *module)
{
	for (size_t i = MODULE_FIRST_FUNCDATA; i < MODULE_WORDS; i++) {
		table->funcdata = bytes_at(image, module[i], UINT32_MAX);
		if (has_right_funcdata(table))
			return;
	}
	table->funcdata = (struct cursor){ 0 };
}

static struct cursor slice_of(const struct image *image, const u64 *slice, size_t item_size)
{
	return bytes_at(image, slice[0], slice[1] * item_size);
}

/* False if these words are no moduledata. */
static bool read_module(const struct image *image, const u64 *module, struct go_table *out)
{
	struct cursor in = bytes_at(image, module[MODULE_HEADER], UINT32_MAX);
	struct {
		u32 magic;
		u8 padding[2], instruction_unit, word_size;
		u32 function_count;
	} header;

	cursor_copy(&in, &header, sizeof(header));

	struct go_table table = {
		.is_sought = true,
		.instruction_unit = header.instruction_unit,
		.function_count = header.function_count,
		.text = module[MODULE_TEXT],
		.names = slice_of(image, &module[MODULE_NAMES], 1),
		.unit_files = slice_of(image, &module[MODULE_UNIT_FILES], sizeof(u32)),
		.file_names = slice_of(image, &module[MODULE_FILE_NAMES], 1),
		.pc_values = slice_of(image, &module[MODULE_PC_VALUES], 1),
		.functions = slice_of(image, &module[MODULE_FUNCTIONS], 1),
	};

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].magic == header.magic)
			table.layout = &layouts[i];
	if (!table.layout ||
	    table.function_count >= table.functions.left / sizeof(struct index_item) ||
	    table.text + index_of(&table)[table.function_count].entry != module[MODULE_MAX_PC])
		return false;
	find_funcdata(&table, image, module);
	*out = table;
	return true;
}

/* The names come just after the header, and the index starts the functions. */
static bool may_be_module(const u64 *words)
{
	return words[MODULE_NAMES] > words[MODULE_HEADER] &&
	       words[MODULE_FUNCTIONS] > words[MODULE_NAMES] &&
	       words[MODULE_FUNCTIONS] == words[MODULE_INDEX];
}

/*
 * The table's section has several names, and none once an external linker has made a PIE. The
 * moduledata has no symbol in a stripped file. So that is known by its contents, and gives the
 * rest.
 */
static void find_table(struct image *image)
{
	vec_foreach(segment, &image->segments) {
		if (!(segment->p_flags & PF_W))
			continue;

		AUTO_VEC u64_vec words = dynamic_relocated_words(image, segment);

		vec_extend_to(&words, words.len + MODULE_WORDS);
		for (size_t i = 0; i + MODULE_WORDS < words.len; i++)
			if (may_be_module(&words.items[i]) &&
			    read_module(image, &words.items[i], &image->go))
				return;
	}
}

/* This looks inside the sections, as llvm-strip garbles their names in builds of Go before 1.21. */
static bool has_build_info(const struct image *image)
{
	static const char magic[] = "\xff Go buildinf:";
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_WRITE))
			continue;

		struct code start = image_code_at(image, header.sh_addr);

		if (start.size >= strlen(magic) && !memcmp(start.bytes, magic, strlen(magic)))
			return true;
	}
	return false;
}

const struct go_table *go_table_of(struct image *image)
{
	if (!image)
		return NULL;
	if (!image->go.is_sought) {
		image->go.is_sought = true;
		if (!image->has_sections || has_build_info(image))
			find_table(image);
	}
	return image->go.layout ? &image->go : NULL;
}
