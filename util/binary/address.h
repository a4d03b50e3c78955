/*
 * Converts between a binary's offsets, by which mprof knows code, and the addresses that its ELF
 * files use. The difference, address minus offset, is called the bias.
 */
#pragma once

#include "util/binary/binary.h"

/* These are false if the files that would tell are not to be had. */
bool binary_address(struct binary *binary, u64 offset, u64 *address);
bool binary_offset(struct binary *binary, u64 address, u64 *offset);

/* For the table of kinds. */
bool bias_of_file(struct binary *binary, struct position position, u64 *bias);
bool bias_from_segments(struct binary *binary, struct position position, u64 *bias);
bool bias_of_kernel(struct binary *binary, struct position position, u64 *bias);
bool bias_of_module(struct binary *binary, struct position position, u64 *bias);
