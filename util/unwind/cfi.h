/* Call frame information: libdw's rule for each address, asked once and kept small. */
#pragma once

#include <elfutils/libdw.h>

#include "util/base/ranges.h"
#include "util/binary/binary.h"
#include "util/binary/image.h"

enum cfi_kind {
	CFI_NONE,    /* the code has no CFI; it may keep a frame pointer */
	CFI_UNKNOWN, /* the file is not to be had, or the code keeps no frame pointer either */
	CFI_ROOT,    /* the outermost frame of a thread */
	CFI_RULE,
};

/* What libdw decoded, where a rule is not a register plus an offset. */
struct cfi_expression {
	size_t len;
	Dwarf_Op operations[];
};

struct cfi_saved {
	u8 number;
	s32 offset; /* from the CFA, unless there is an expression */
	const struct cfi_expression *expression;
};

struct cfi_rule {
	u8 kind;
	u8 cfa_register;
	u8 return_address; /* the register that holds it once the rule has been applied */
	u8 saved_count;
	bool signal_frame; /* with CFI_ROOT: a frame that was returned to, but made no call */
	bool go;           /* it has a frame record at every call, of which its CFI says nothing */
	bool may_switch_stack; /* to Go's system stack, likewise */
	s32 cfa_offset;
	const struct cfi_expression *cfa_expression;
	struct cfi_saved saved[];
};

static inline void cfi_rule_add_saved(struct cfi_rule *rule, u8 number, s32 offset,
				      const struct cfi_expression *expression)
{
	struct cfi_saved *saved = &rule->saved[rule->saved_count++];

	saved->number = number;
	saved->offset = offset;
	saved->expression = expression;
}

/* The sorted table in .eh_frame_hdr. Its entries are pairs of 32-bit offsets from `base`. */
struct cfi_search_table {
	u64 base, address, size;
	u64 first_function;
};

struct cfi {
	struct map rules; /* by offset */
	struct map distinct;
	struct map heights; /* of functions without CFI, by their start */
	Dwarf_CFI *eh_frame;

	bool functions_sought, has_table;
	struct cfi_search_table table;
	range_vec functions; /* if there is no table */
};

NEVER_NULL const struct cfi_rule *cfi_learn_rule(struct binary *binary, u64 offset);

static inline const struct cfi_rule *cfi_rule_at(struct binary *binary, u64 offset)
{
	const struct cfi_rule *rule =
		binary->cfi ? map_get_pointer(&binary->cfi->rules, offset) : NULL;

	return rule ?: cfi_learn_rule(binary, offset);
}

/* False if the image has none, or not in the encoding that all linkers use. */
bool cfi_search_table(const struct image *image, struct cfi_search_table *table);

/* The function around an ELF address, according to .eh_frame; all zero if there is none. */
struct range cfi_function_at(struct binary *binary, u64 address);
void cfi_free(struct cfi *cfi);
