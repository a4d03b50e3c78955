#include "util/record/sampled_code.h"

#include "util/base/log.h"
#include "util/base/parallel.h"
#include "util/binary/locate.h"
#include "util/binary/runtime.h"
#include "util/symbols/go.h"
#include "util/symbols/jit.h"
#include "util/symbols/symbols.h"

enum {
	RECENT_ADDRESSES = 4096
};

/* An address that has been noted, for as long as the mappings keep this version. */
struct noted_address {
	u64 address, version;
};

struct sampled_code {
	struct binaries *set;
	/* For each binary, the set of its offsets. For JIT code they are addresses as yet. */
	VEC(struct map) offsets;
	u64_vec addresses; /* of the sample in hand */
	struct noted_address recent[RECENT_ADDRESSES];
};

struct sampled_code *sampled_code_new(struct binaries *set)
{
	struct sampled_code *code = xcalloc(1, sizeof(*code));

	code->set = set;
	return code;
}

void sampled_code_free(struct sampled_code *code)
{
	vec_foreach(offsets, &code->offsets)
		map_free(offsets);
	vec_free(&code->offsets);
	vec_free(&code->addresses);
	free(code);
}

static void note_offset(struct sampled_code *code, const struct binary *binary, u64 offset)
{
	vec_extend_to(&code->offsets, binary->index + 1);
	set_add(&code->offsets.items[binary->index], offset);
}

static void note_address(struct sampled_code *code, const struct item *item, u64 address,
			 bool in_kernel)
{
	const struct process *process = item->thread->process;
	struct noted_address *noted = &code->recent[hash_u64(address) % RECENT_ADDRESSES];
	u64 version = in_kernel ? item->machine->version : process->version;

	if (noted->address == address && noted->version == version)
		return;

	const struct mapping *mapping = item_find(item, address, in_kernel);

	if (mapping) {
		*noted = (struct noted_address){ address, version };
		note_offset(code, mapping->binary, mapping_offset(mapping, address));
	}
	/* A runtime buffers its jitdump, so what was at this address may not be known yet. */
	if (!in_kernel && process->jit_dump && (!mapping || binary_is_jit(mapping->binary)))
		note_offset(code, process->jit_dump, address);
}

void sampled_code_note(struct sampled_code *code, const struct item *item)
{
	const struct sample *sample = &item->sample;
	size_t kernel_frames = sample_list_addresses(sample, sample->chain, &code->addresses);

	for (size_t i = 0; i < code->addresses.len; i++)
		note_address(code, item, code->addresses.items[i], i < kernel_frames);

	/* `script` also names the kernel's functions in a tracepoint's fields. */
	struct cursor fields = cursor_over(sample->raw, sample->raw_size);

	while (fields.left >= sizeof(u64))
		note_address(code, item, cursor_u64(&fields), true);
}

struct sorted_offset {
	u64 value;
};

typedef VEC(struct sorted_offset) offset_vec;

/* Makes one binary's part of the table. */
struct namer {
	struct binary *binary;
	offset_vec offsets;
	struct binary_names names;
	struct map strings;   /* by the address of the interned text */
	struct map functions; /* by start and name */
	bool has_names;
};

static void namer_free(struct namer *namer)
{
	vec_free(&namer->offsets);
	vec_free(&namer->names.functions);
	vec_free(&namer->names.locations);
	vec_free(&namer->names.frames);
	vec_free(&namer->names.loads);
	vec_free(&namer->names.strings);
	map_free(&namer->strings);
	map_free(&namer->functions);
}

/* The strings start with an empty one, which stands for NULL. */
static u32 add_string(struct namer *namer, const char *text)
{
	struct buffer *strings = &namer->names.strings;

	if (!text)
		return 0;

	struct map_entry *entry = map_entry(&namer->strings, (uintptr_t)text);

	if (!entry->value) {
		entry->value = strings->len;
		buffer_add(strings, text, strlen(text) + 1);
	}
	return entry->value;
}

static u32 add_function(struct namer *namer, struct function_extent function)
{
	struct named_function stored = {
		.start = function.start,
		.size = MIN(function.size, UINT32_MAX),
		.name = add_string(namer, function.name),
		.flags = (function.named ? FUNCTION_HAS_SYMBOL : 0) |
			 (function.stub ? FUNCTION_IS_STUB : 0) |
			 (function.folded ? FUNCTION_IS_FOLDED : 0),
	};
	u32 number = map_number(&namer->functions, hash_bytes(&stored, sizeof(stored), 0));

	if (number > namer->names.functions.len)
		vec_push(&namer->names.functions, stored);
	return number - 1;
}

static void add_location(struct namer *namer, u64 offset, source_frame_vec *frames)
{
	struct binary_names *names = &namer->names;
	struct frame_detail all = { .inlines = true, .lines = true };
	u32 function = add_function(namer, symbols_resolve(namer->binary, offset, all, frames));

	vec_last(frames).function = NULL;
	vec_foreach(frame, frames)
		vec_push(&names->frames,
			 (struct named_frame){ add_string(namer, frame->function),
					       add_string(namer, frame->file), frame->line });
	vec_push(&names->locations, (struct named_location){ offset, function, names->frames.len });
}

static size_t count_below(const offset_vec *addresses, u64 address)
{
	return address ? vec_count_upto(addresses, value, address - 1) : 0;
}

/* Adds the offsets of all the code that was ever at the sampled addresses, and keeps its loads. */
static void place_jit_code(struct namer *namer)
{
	struct binary *binary = namer->binary;
	AUTO_VEC offset_vec addresses = { 0 }, reused = { 0 };
	const struct jit_load *load;

	vec_foreach(address, &namer->offsets) {
		vec_push(&addresses, *address);
		if (jit_needs_loads(binary, address->value))
			vec_push(&reused, *address);
	}
	/* Only in a perf map is an address an offset too. */
	if (binary_is_jitdump(binary))
		namer->offsets.len = 0;
	for (size_t i = 0; reused.len && (load = jit_load_at(binary, i, UINT64_MAX)); i++) {
		if (count_below(&reused, load->address) ==
		    count_below(&reused, load->address + load->size))
			continue;

		size_t first = count_below(&addresses, load->address);
		size_t end = count_below(&addresses, load->address + load->size);

		vec_push(&namer->names.loads, *load);
		for (size_t at = first; at < end; at++) {
			u64 within = addresses.items[at].value - load->address;

			vec_push(&namer->offsets, (struct sorted_offset){ load->offset + within });
		}
	}
	vec_sort_by_key(&namer->offsets, value);
}

static bool has_any_line(const struct binary_names *names)
{
	vec_foreach(frame, &names->frames)
		if (frame->line)
			return true;
	return false;
}

static u8 origins_of(struct binary *binary, const struct binary_names *names)
{
	u8 origins = binary->recorded ? binary->recorded->binary.origins : 0;

	/* Go's own table is whole, even in a stripped file. */
	if (!binary->recorded && go_has_table(binary))
		return NAMES_FROM_SYMBOLS | NAMES_FROM_DWARF | NAMES_FROM_GO;
	if (!(origins & NAMES_FROM_SYMBOLS) &&
	    (!binary_is_user_elf(binary) || locate(binary, NEED_SYMTAB)))
		origins |= NAMES_FROM_SYMBOLS;
	if (!(origins & NAMES_FROM_DWARF) && has_any_line(names) && debuginfo_dwarf(binary) &&
	    !debuginfo_trouble(binary))
		origins |= NAMES_FROM_DWARF;
	return origins;
}

struct naming_job {
	VEC(struct namer) namers;
	struct stopper stopper;
};

static void name_binary(void *context, size_t index)
{
	const struct naming_job *job = context;
	struct namer *namer = &job->namers.items[index];
	struct binary *binary = namer->binary;
	const struct binary_key *key = &binary->key;
	AUTO_VEC source_frame_vec frames = { 0 };

	if (is_stopped(job->stopper) || !symbols_are_available(binary))
		return;
	vec_sort_by_key(&namer->offsets, value);
	if (binary_is_jit(binary))
		place_jit_code(namer);
	vec_push(&namer->names.strings, '\0');
	for (size_t i = 0; i < namer->offsets.len && !is_stopped(job->stopper); i++) {
		u64 offset = namer->offsets.items[i].value;

		if (i % 256 == 0)
			log_progress("Adding names (Ctrl-C skips this)", index, job->namers.len);
		/* Code that was moved keeps its offsets, which then come twice. */
		if (!i || offset != namer->offsets.items[i - 1].value)
			add_location(namer, offset, &frames);
	}
	namer->names.binary = (struct named_binary){
		.inode = key->inode,
		.base = key->base,
		.machine = key->machine,
		.path = add_string(namer, key->path),
		.id = key->id,
		.origins = origins_of(binary, &namer->names),
	};
	namer->has_names = true;
	if (namer->names.binary.origins & NAMES_FROM_GO)
		binary->runtime = &go_runtime;
	/* Its tables are large, and a build may have run hundreds of binaries. */
	binary_close(binary);
}

/* The largest first, so that no thread starts a long one last. */
static int compare_namers(const void *left, const void *right)
{
	const struct namer *a = left, *b = right;

	if (a->offsets.len != b->offsets.len)
		return COMPARE(b->offsets.len, a->offsets.len);
	return COMPARE(a->binary->index, b->binary->index);
}

static void list_namers(const struct sampled_code *code, struct naming_job *job)
{
	for (size_t i = 0; i < code->offsets.len; i++) {
		struct namer namer = { code->set->all.items[i] };

		/* The other kinds are named by the records themselves. */
		if (!binary_has_elf(namer.binary) && !binary_is_jit(namer.binary))
			continue;
		map_foreach(entry, &code->offsets.items[i])
			vec_push(&namer.offsets, (struct sorted_offset){ entry->key });
		if (!namer.offsets.len)
			continue;
		/* Its file has been finished, and perhaps cached, since it was first read. */
		if (binary_is_jit(namer.binary))
			binary_close(namer.binary);
		vec_push(&job->namers, namer);
	}
	vec_sort(&job->namers, compare_namers);
}

struct error *sampled_code_name(struct sampled_code *code, struct stopper stopper,
				struct buffer *out)
{
	struct naming_job job = { .stopper = stopper };
	AUTO_VEC struct buffer parts = { 0 };

	list_namers(code, &job);
	parallel_for(job.namers.len, name_binary, &job);
	log_progress_end();
	vec_foreach(namer, &job.namers) {
		if (namer->has_names)
			binary_names_write(&parts, &namer->names);
		namer_free(namer);
	}
	vec_free(&job.namers);
	return parts.len && !is_stopped(stopper) ? name_table_pack(out, &parts) : NULL;
}
