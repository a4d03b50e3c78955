/* vmm ELF: runs a 64-bit kernel under KVM, for ever. Prints "running" when the guest calls out. */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The guest has one huge page, which it sees at every address. Its tables are at the bottom. */
enum {
	MEMORY = 2 << 20,
	PAGE = 4096,
	ENTRIES = 512,
	LEVELS = 3
};
enum {
	PRESENT_WRITABLE = 0x3,
	HUGE = 0x80,
	CR4_PAE = 0x20,
	EFER_LONG_MODE = 0x500
};
#define CR0_PROTECTED_PAGING 0x80000001

#define MUST(call) must(call, #call)

static long must(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static void *map(size_t size, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

/* Returns the entry point. */
static uint64_t load(const char *path, char *memory)
{
	int file = MUST(open(path, O_RDONLY));
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	MUST(read(file, &header, sizeof(header)));
	for (int i = 0; i < header.e_phnum; i++) {
		MUST(pread(file, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)));
		if (segment.p_type == PT_LOAD)
			MUST(pread(file, memory + segment.p_vaddr % MEMORY, segment.p_filesz,
				   segment.p_offset));
	}
	return header.e_entry;
}

static void offer_all_features(int kvm, int cpu)
{
	struct kvm_cpuid2 *features = map(4 * PAGE, -1);

	features->nent = 256;
	MUST(ioctl(kvm, KVM_GET_SUPPORTED_CPUID, features));
	MUST(ioctl(cpu, KVM_SET_CPUID2, features));
}

static void enter_long_mode(int cpu, uint64_t *tables)
{
	struct kvm_sregs state;

	for (uint64_t i = 0; i < LEVELS * ENTRIES; i++)
		tables[i] = PRESENT_WRITABLE |
			    (i / ENTRIES + 1 < LEVELS ? (i / ENTRIES + 1) * PAGE : HUGE);
	MUST(ioctl(cpu, KVM_GET_SREGS, &state));
	state.cr0 = CR0_PROTECTED_PAGING;
	state.cr3 = 0;
	state.cr4 = CR4_PAE;
	state.efer = EFER_LONG_MODE;
	state.cs.l = 1;
	state.cs.base = 0;
	MUST(ioctl(cpu, KVM_SET_SREGS, &state));
}

int main(int argc, char **argv)
{
	int kvm = MUST(open("/dev/kvm", O_RDWR)), machine = MUST(ioctl(kvm, KVM_CREATE_VM, 0));
	int cpu = MUST(ioctl(machine, KVM_CREATE_VCPU, 0));
	struct kvm_run *run = map(MUST(ioctl(kvm, KVM_GET_VCPU_MMAP_SIZE, 0)), cpu);
	void *memory = map(MEMORY, -1);
	struct kvm_userspace_memory_region region = { .memory_size = MEMORY,
						      .userspace_addr = (uintptr_t)memory };
	struct kvm_regs registers = { .rip = load(argv[1], memory), .rsp = MEMORY, .rflags = 2 };

	MUST(ioctl(machine, KVM_SET_USER_MEMORY_REGION, &region));
	offer_all_features(kvm, cpu);
	enter_long_mode(cpu, memory);
	MUST(ioctl(cpu, KVM_SET_REGS, &registers));
	for (;;) {
		MUST(ioctl(cpu, KVM_RUN, 0));
		if (run->exit_reason != KVM_EXIT_IO)
			errx(1, "the guest stopped, for reason %u", run->exit_reason);
		puts("running");
		fflush(stdout);
	}
}
