#include "util/binary/kind.h"

#include "util/binary/address.h"
#include "util/binary/advice.h"
#include "util/binary/cache.h"

static const char *short_name_of_module(struct binary *binary)
{
	AUTO_FREE char *module = module_name(binary->key.path);

	return arena_printf(&binary->arena, "[%s]", module);
}

static const char *short_name_of_jit(struct binary *binary)
{
	return arena_printf(&binary->arena, "[JIT] tid %d", jit_path_pid(binary->key.path));
}

const struct kind_traits kind_traits[] = {
	[BINARY_FILE] = {
		.has_elf = true,
		.cached_elf = CACHE_ELF,
		.try_original = try_original_file,
		.find_bias = bias_of_file,
		.remedy = remedy_for_file,
	},
	[BINARY_VDSO] = {
		.has_elf = true,
		.always_listed = true,
		.cached_elf = CACHE_VDSO,
		.try_original = try_original_vdso,
		.find_bias = bias_from_segments,
		.remedy = remedy_for_file,
	},
	[BINARY_KERNEL] = {
		.in_kernel = true,
		.has_elf = true,
		.always_listed = true,
		.cached_elf = CACHE_ELF,
		.cached_names = CACHE_KALLSYMS,
		.try_original = try_original_kernel,
		.find_bias = bias_of_kernel,
		.remedy = remedy_for_kernel,
	},
	[BINARY_MODULE] = {
		.in_kernel = true,
		.has_elf = true,
		.cached_elf = CACHE_ELF,
		.cached_names = CACHE_KALLSYMS,
		.short_name = short_name_of_module,
		.try_original = try_original_module,
		.find_bias = bias_of_module,
		.remedy = remedy_for_module,
	},
	[BINARY_KERNEL_SYMBOL] = {
		.in_kernel = true,
		.remedy = remedy_for_file,
	},
	[BINARY_JIT_MAP] = {
		.is_jit = true,
		.cached_names = CACHE_JIT,
		.short_name = short_name_of_jit,
		.remedy = remedy_for_perf_map,
	},
	[BINARY_JIT_DUMP] = {
		.is_jit = true,
		.cached_names = CACHE_JIT,
		.short_name = short_name_of_jit,
		.remedy = remedy_for_jitdump,
	},
	[BINARY_PYTHON] = {
		.remedy = remedy_for_file,
	},
	[BINARY_OPAQUE] = {
		.remedy = remedy_for_file,
	},
};
