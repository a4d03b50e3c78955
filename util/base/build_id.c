#include "util/base/build_id.h"

#include <elf.h>
#include <stdio.h>

#include "util/base/cursor.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = MIN(size, BUILD_ID_MAX) };

	if (size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id build_id_from_notes(const void *notes, size_t size)
{
	for (struct cursor in = cursor_over(notes, size); in.left;) {
		u64 name_size = cursor_u32(&in), id_size = cursor_u32(&in), type = cursor_u32(&in);
		const char *name = cursor_take(&in, ALIGN_UP(name_size, 4));
		const void *id = cursor_take(&in, ALIGN_UP(id_size, 4));

		if (name && id && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4))
			return build_id_from(id, id_size);
	}
	return (struct build_id){ 0 };
}

bool build_id_parse(const char *hex, struct build_id *id)
{
	hex += strncasecmp(hex, "0x", 2) ? 0 : 2;
	size_t digits = strspn(hex, "0123456789abcdefABCDEF");

	if (!digits || digits % 2 || hex[digits])
		return false;
	*id = (struct build_id){ .size = MIN(digits / 2, BUILD_ID_MAX) };
	for (size_t i = 0; i < id->size; i++)
		id->bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	return true;
}

struct build_id_text build_id_hex(const struct build_id *id)
{
	struct build_id_text hex = { 0 };

	for (size_t i = 0; i < id->size; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, BUILD_ID_MAX);
}

bool build_id_is_hash(const struct build_id *id)
{
	struct cursor in = cursor_over(id->bytes, id->size);

	return id->size == BUILD_ID_MAX && cursor_u32(&in) == CONTENT_HASH_TAG;
}
