#include "util/binary/cpython.h"

#include "util/binary/address.h"
#include "util/binary/elf_table.h"
#include "util/binary/locate.h"
#include "util/binary/runtime.h"

/* For 64-bit builds with a GIL. tests/cli/test_python.py checks them against real ones. */
static const struct python_layout layouts[] = {
	{ .minor = 9,
	  .interpreter = { 32, 0, 8 },
	  .thread = { 8, 176, 24 },
	  .frame = { 24, 32, 104 },
	  .code = { 112, 104, 40, 120 },
	  .text = { 48, 72, 2 } },
	{ .minor = 10,
	  .interpreter = { 32, 0, 8 },
	  .thread = { 8, 176, 24 },
	  .frame = { 24, 32, 96 },
	  .code = { 112, 104, 40, 120 },
	  .text = { 48, 72, 2 } },
	{ .minor = 11,
	  .interpreter = { 40, 0, 16 },
	  .thread = { 8, 152, 56 },
	  .frame = { 48, 32, 56, 68 },
	  .code = { 128, 112, 72, 136, 0, 184 },
	  .text = { 48, 72, 2 } },
	{ .minor = 12,
	  .interpreter = { 40, 0, 72 },
	  .thread = { 8, 136, 56 },
	  .frame = { 8, 0, 56, 70 },
	  .code = { 128, 112, 68, 136, 92, 192 },
	  .text = { 40, 56, 2 } },
	{ .minor = 13,
	  .thread = { 8, 152, 72 },
	  .frame = { 8, 0, 56, 70 },
	  .code = { 128, 112, 68, 136, 92, 200 },
	  .text = { 40, 56, 2 } },
	{ .minor = 14,
	  .thread = { 8, 152, 72 },
	  .frame = { 8, 0, 56, 74 },
	  .code = { 128, 112, 68, 136, 92, 208 },
	  .text = { 40, 56, 2 } },
	{ .minor = 15,
	  .thread = { 8, 176, 72 },
	  .frame = { 8, 0, 56, 74 },
	  .code = { 128, 112, 68, 136, 92, 208 },
	  .text = { 40, 56, 2 } },
};

/* The start of _Py_DebugOffsets, with which _PyRuntime starts from 3.13 on. */
struct debug_offsets {
	char cookie[8];
	u64 version, is_free_threaded;
	u64 runtime_size, finalizing, first_interpreter;
	u64 interpreter_size, interpreter_id, next_interpreter, first_thread;
};

/* The exported symbols that matter. One that is absent is zero. */
struct exports {
	GElf_Sym runtime, code_type, evaluator, version, new_in_3_9, new_in_3_10;
};

static struct exports find_exports(const struct image *image)
{
	struct elf_table table = elf_table_open(image, SHT_DYNSYM);
	struct exports exports = { 0 };
	const struct {
		const char *name;
		GElf_Sym *symbol;
	} wanted[] = {
		{ "_PyRuntime", &exports.runtime },
		{ "PyCode_Type", &exports.code_type },
		{ "_PyEval_EvalFrameDefault", &exports.evaluator },
		{ "Py_Version", &exports.version },
		{ "PyCMethod_New", &exports.new_in_3_9 },
		{ "PyGC_Enable", &exports.new_in_3_10 },
	};

	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym symbol;
		const char *name = elf_table_symbol(&table, i, &symbol);

		for (size_t n = 0; name && symbol.st_shndx && n < ARRAY_SIZE(wanted); n++)
			if (!strcmp(name, wanted[n].name))
				*wanted[n].symbol = symbol;
	}
	return exports;
}

static struct cursor data_of(const struct image *image, const GElf_Sym *symbol)
{
	struct code data = image_code_at(image, symbol->st_value);

	return cursor_over(data.bytes, data.size);
}

/* As PY_VERSION_HEX has it, as far as is known; 0 before 3.9. */
static u32 version_of(const struct image *image, const struct exports *exports)
{
	struct cursor exported = data_of(image, &exports->version);

	if (exports->version.st_value)
		return cursor_u32(&exported);
	if (exports->new_in_3_10.st_value)
		return 0x030a00f0;
	return exports->new_in_3_9.st_value ? 0x030900f0 : 0;
}

/* What depends on how it was built. False if it does not say. */
static bool apply_debug_offsets(struct python_layout *layout, struct cursor runtime)
{
	struct debug_offsets debug;

	cursor_copy(&runtime, &debug, sizeof(debug));
	layout->interpreter.first = debug.first_interpreter;
	layout->interpreter.next = debug.next_interpreter;
	layout->interpreter.first_thread = debug.first_thread;
	if (debug.is_free_threaded)
		layout->object_prefix = 16;
	if (debug.is_free_threaded && layout->minor >= 14) {
		layout->frame.entry += sizeof(u32); /* tlbc_index comes before */
		layout->code.thread_copies = layout->code.instructions;
		layout->text.kind_bit = 8;
	}
	return !memcmp(debug.cookie, "xdebugpy", sizeof(debug.cookie));
}

static bool find_layout(const struct image *image, const struct exports *exports, u32 version,
			struct python_layout *layout)
{
	/* Layouts change until the first release candidate. */
	bool is_settled = (version & 0xffff) >= 0xc0;

	if (!image->arch || image->arch->word_size != 8 || !is_settled)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (version >> 16 != (3U << 8 | layouts[i].minor))
			continue;
		*layout = layouts[i];
		return layout->minor < 13 ||
		       apply_debug_offsets(layout, data_of(image, &exports->runtime));
	}
	return false;
}

/* It has no symbol in a stripped file. It is where the function's conditional jumps leave for. */
static struct range find_cold_part(struct image *image, struct range function)
{
	struct code code = image_code_at(image, function.start);
	size_t size = MIN(code.size, function.end - function.start);
	struct stack_effect effect;

	for (size_t at = 0; at < size; at += effect.size) {
		struct code rest = { code.bytes + at, size - at, code.address + at };

		if (!image->arch->stack_effect(rest, &effect))
			break;
		if (effect.target && effect.falls_through &&
		    (effect.target < function.start || effect.target >= function.end))
			return eh_frame_function_at(image, effect.target);
	}
	return (struct range){ 0 };
}

static struct range as_offsets(struct binary *binary, struct range addresses)
{
	u64 start;

	if (!addresses.end || !binary_offset(binary, addresses.start, &start))
		return (struct range){ 0 };
	return (struct range){ start, start + addresses.end - addresses.start };
}

static void examine(struct binary *binary, struct cpython *cpython)
{
	struct image *image = locate(binary, NEED_CODE);
	struct exports exports = image ? find_exports(image) : (struct exports){ 0 };
	struct range evaluator = { exports.evaluator.st_value,
				   exports.evaluator.st_value + exports.evaluator.st_size };

	/* A program that only starts libpython has none. */
	if (!image || !evaluator.start)
		return;

	u32 version = version_of(image, &exports);

	cpython->version =
		version ? arena_printf(&binary->arena, "%u.%u", version >> 24, version >> 16 & 0xff)
			: "3.8 or older";
	cpython->is_known = find_layout(image, &exports, version, &cpython->layout);
	if (!cpython->is_known)
		return;
	cpython->runtime = exports.runtime.st_value;
	cpython->code_type = exports.code_type.st_value;
	cpython->evaluator = as_offsets(binary, evaluator);
	cpython->cold_evaluator = as_offsets(binary, find_cold_part(image, evaluator));
}

const struct cpython *cpython_of(struct binary *binary)
{
	if (binary->runtime != python_runtime || !binary_is_file(binary))
		return NULL;
	if (!binary->cpython) {
		binary->cpython = arena_alloc(&binary->arena, sizeof(*binary->cpython));
		examine(binary, binary->cpython);
	}
	return binary->cpython->version ? binary->cpython : NULL;
}
