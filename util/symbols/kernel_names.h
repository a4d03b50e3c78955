/*
 * The name sources for kernel code. The kernel and its modules are named by kallsyms or by their
 * ELF files. A function that was made at run time is named by the record that announced it.
 */
#pragma once

#include "util/binary/binary.h"
#include "util/binary/image.h"

/* The code in a module's file that was loaded at `offset`; no bytes if that cannot be told. */
struct code module_code_at(struct binary *binary, const struct image *image, u64 offset);
