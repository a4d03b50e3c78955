#include "arch/arch.h"

#include <fnmatch.h>

const struct arch *arch_host(void)
{
#if defined(__x86_64__)
	return &arch_x86_64;
#elif defined(__aarch64__)
	return &arch_arm64;
#else
#error "mprof runs on x86-64 and arm64"
#endif
}

const struct arch *arch_by_uname(const char *machine)
{
	if (!strcmp(machine, "x86_64"))
		return &arch_x86_64;
	if (!strcmp(machine, "aarch64") || !strcmp(machine, "arm64"))
		return &arch_arm64;
	return fnmatch("i[3-6]86", machine, 0) ? NULL : &arch_i386;
}

const struct arch *arch_by_elf_machine(unsigned machine)
{
	static const struct arch *const all[] = { &arch_x86_64, &arch_i386, &arch_arm64 };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i]->elf_machine == machine)
			return all[i];
	return NULL;
}

const struct arch *arch_compat(const struct arch *kernel)
{
	return kernel == &arch_x86_64 || kernel == &arch_i386 ? &arch_i386 : NULL;
}

u64 arch_sample_mask(const struct arch *arch)
{
	u64 mask = 0;

	for (size_t i = 0; i < arch->register_count; i++)
		mask |= BIT(arch->registers[i].sample_bit);
	return mask;
}
