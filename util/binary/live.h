/* Binaries of running processes: opened, and held for the locator, before they can vanish. */
#pragma once

#include "util/binary/binary.h"
#include "util/binary/image.h"

/* This process's vdso, or NULL. The caller frees it. */
struct image *live_own_vdso(void);

/* The very file behind a mapping that was just reported, or NULL. The caller frees it. */
struct image *live_open(const struct binary_key *key, const struct mmap_record *mmap);
/* A 64-bit library whose first page is at `start`, from the process's memory; or NULL. */
struct image *live_rebuild(const char *name, u32 pid, u64 start);
/* Whether opening the binary now could help. */
bool live_wants_image(const struct binary *binary);
/* Takes over `image`, for the locator to use. */
void live_hold(struct binary *binary, struct image *image);
/* Closes the binary, and makes room for others to be held. */
void live_let_go(struct binary *binary);
/* Once unwinding is over: lets go of files that were overwritten in use, so none gives names. */
void live_close_overwritten(struct binaries *set);

/* Frees the error, if any. Caching never fails a recording: it warns once. Thread-safe. */
void live_cache_result(struct binaries *set, struct error *err);
