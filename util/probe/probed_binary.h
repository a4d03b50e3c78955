/* What is probed: the kernel, a module or a user's file, with its symbols and its DWARF. */
#pragma once

#include <elfutils/libdwfl.h>

#include "util/base/buffer.h"
#include "util/binary/locate.h"
#include "util/dwarf/qualify.h"
#include "util/dwarf/scopes.h"
#include "util/symbols/symtab.h"

struct probed_binary_options {
	struct search_options search;
	const char *module, *program; /* with neither, the kernel */
	bool needs_dwarf;
	bool for_running_kernel; /* else a file that the user names need not be the one running */
};

/* Addresses are those of the DWARF. */
struct probed_binary {
	struct binaries *set;
	struct binary *binary;
	const char *name;         /* for messages */
	const char *module;       /* NULL unless it is one */
	bool user;                /* it is a program or a library, so its probes are uprobes */
	const struct image *code; /* the user's file; NULL in the kernel */

	const struct image *image; /* of the DWARF; these three are NULL without it */
	const struct arch *arch;
	Dwarf *dwarf;
	struct scope_index scopes;
	Dwfl *relocator; /* these two are for a module */
	Dwfl_Module *relocated;
	Dwarf_CFI *eh_frame;

	struct symtab symbols;    /* every alias, unsorted */
	struct symtab by_address; /* indexed */
	struct buffer kallsyms;   /* holds the symbols' names, if no file has them */
	u64 anchor;               /* the address of KERNEL_ANCHOR; 0 if not known */
	u64 init_start, init_end; /* what the kernel frees after booting */
	struct qualifier qualifier;
	struct arena arena;
};

/* Reaches code and data in the kernel whose own names are ambiguous. */
#define KERNEL_ANCHOR "_stext"

MUST_USE struct error *probed_binary_open(const struct probed_binary_options *options,
					  struct probed_binary **out);
void probed_binary_free(struct probed_binary *probed);
DEFINE_DROP(probed_binary)

/* Why there is no DWARF, and how to get it. */
MUST_USE NEVER_NULL struct error *probed_binary_explain_no_dwarf(struct probed_binary *probed);
/* The same for the kernel or a module, with the other builds that were found. */
MUST_USE NEVER_NULL struct error *explain_no_kernel_dwarf(struct binary *binary,
							  const char *module);

/* Whether another part of the running kernel has a symbol: a `module`, or NULL for the kernel. */
bool probed_binary_find_elsewhere(struct probed_binary *probed, const char *symbol,
				  const char **module);
/* The full definition of a type, or any entry for an external variable, from whichever unit. */
bool probed_binary_find_definition(struct probed_binary *probed, int tag, const char *name,
				   Dwarf_Die *found);

static inline bool probed_binary_is_freed(const struct probed_binary *probed, u64 address)
{
	return address >= probed->init_start && address < probed->init_end;
}
