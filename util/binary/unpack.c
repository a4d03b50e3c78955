#include "util/binary/unpack.h"

#include <elf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#define MAX_UNPACKED (2ULL << 30)

#define SECTION_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

enum decoding {
	DONE,
	NEEDS_ROOM,
	BROKEN
};

static enum decoding from_xz(const void *bytes, size_t size, struct buffer *out)
{
	uint64_t memory_limit = MAX_UNPACKED;
	size_t used = 0;
	lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, bytes, &used, size,
						    (u8 *)out->items, &out->len, out->capacity);

	if (result == LZMA_OK)
		return DONE;
	return result == LZMA_BUF_ERROR ? NEEDS_ROOM : BROKEN;
}

/* There may be many frames: mold and lld write one for each MiB. */
static enum decoding from_zstd(const void *bytes, size_t size, struct buffer *out)
{
	size_t result = ZSTD_decompress(out->items, out->capacity, bytes, size);

	if (ZSTD_isError(result))
		return ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM
										: BROKEN;
	out->len = result;
	return DONE;
}

static enum decoding inflate_with(__typeof__(&libdeflate_gzip_decompress) inflate,
				  const void *bytes, size_t size, struct buffer *out)
{
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	enum libdeflate_result result =
		inflate(state, bytes, size, out->items, out->capacity, &out->len);

	libdeflate_free_decompressor(state);
	if (result == LIBDEFLATE_SUCCESS)
		return DONE;
	return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : BROKEN;
}

static enum decoding from_gzip(const void *bytes, size_t size, struct buffer *out)
{
	return inflate_with(libdeflate_gzip_decompress, bytes, size, out);
}

static const struct packing {
	const char *magic;
	enum decoding (*decode)(const void *bytes, size_t size, struct buffer *out);
} packings[] = {
	{ "\3757zXZ", from_xz },
	{ "\x28\xb5\x2f\xfd", from_zstd },
	{ "\x1f\x8b", from_gzip },
};

static const struct packing *packing_of(const void *bytes, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(packings); i++)
		if (size > strlen(packings[i].magic) &&
		    !memcmp(bytes, packings[i].magic, strlen(packings[i].magic)))
			return &packings[i];
	return NULL;
}

bool is_packed(const void *bytes, size_t size)
{
	return packing_of(bytes, size);
}

struct error *unpack(const void *bytes, size_t size, struct buffer *out)
{
	const struct packing *packing = packing_of(bytes, size);
	enum decoding decoding = packing ? NEEDS_ROOM : BROKEN;

	/* Room that stays untouched costs nothing, so the first try is nearly always the last. */
	for (u64 room = size; decoding == NEEDS_ROOM && room < MAX_UNPACKED;) {
		room = MIN(room * 16, MAX_UNPACKED);
		vec_free(out);
		vec_reserve(out, room);
		decoding = packing->decode(bytes, size, out);
	}
	if (decoding == NEEDS_ROOM)
		return error_new("it unpacks to more than the limit of 2 GiB");
	return decoding == DONE ? NULL : error_new("its compressed data is damaged");
}

bool unpack_section(u32 type, const void *bytes, size_t size, void *plain, size_t plain_size)
{
	struct buffer out = { plain, .capacity = plain_size };
	enum decoding decoding = BROKEN;

	if (type == SECTION_ZSTD)
		decoding = from_zstd(bytes, size, &out);
	else if (type == ELFCOMPRESS_ZLIB)
		decoding = inflate_with(libdeflate_zlib_decompress, bytes, size, &out);
	return decoding == DONE && out.len == plain_size;
}
