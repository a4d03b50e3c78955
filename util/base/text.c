#include "util/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <wchar.h>

#define BLANKS " \t\r\n"
#define ELLIPSIS_WIDTH (sizeof(ELLIPSIS) - 1)

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

bool text_to_u64(const char *text, u64 *value)
{
	char *end;

	text += strspn(text, BLANKS);
	if (!isdigit((u8)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !end[strspn(end, BLANKS)];
}

void text_split(const char *list, struct arena *arena, name_vec *parts)
{
	while (*(list += strspn(list, "," BLANKS))) {
		size_t length = strcspn(list, ","), kept = length;

		while (isspace((u8)list[kept - 1]) && kept > 1)
			kept--;
		vec_push(parts, arena_strndup(arena, list, kept));
		list += length;
	}
}

bool text_to_numbers(const char *list, u32_vec *numbers)
{
	enum {
		LONGEST_RANGE = 1 << 16
	};
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec parts = { 0 };

	text_split(list, &arena, &parts);
	vec_foreach(part, &parts) {
		char *last = (char *)*part, *first = strsep(&last, "-");
		u64 from, to;

		if (!text_to_u64(first, &from) || !text_to_u64(last ?: first, &to) ||
		    to > INT32_MAX || to - from > LONGEST_RANGE)
			return false;
		while (from <= to)
			vec_push(numbers, from++);
	}
	return parts.len;
}

size_t text_distance(const char *a, const char *b)
{
	enum {
		LONGEST = 64
	};
	size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
	u8 cost[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			int best = cost[i - 1][j - 1] +
				   (tolower((u8)a[i - 1]) != tolower((u8)b[j - 1]));

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

const char *text_nearest(const char *typed, const char *const *choices, size_t count)
{
	const char *nearest = NULL;
	size_t most_edits = strlen(typed) > 5 ? 2 : 1; /* with more, it is another word */
	size_t best = most_edits + 1;

	for (size_t i = 0; i < count; i++) {
		size_t distance = text_distance(typed, choices[i]);

		if (strlen(typed) > 2 && starts_with(choices[i], typed))
			distance = MIN(distance, most_edits);
		if (distance < best) {
			best = distance;
			nearest = choices[i];
		}
	}
	return nearest;
}

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Unicode's Bidi_Control characters, which are unseen but reorder the text around them. */
static bool is_direction_control(wchar_t wide)
{
	return wide == 0x061c || wide == 0x200e || wide == 0x200f ||
	       (wide >= 0x202a && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069);
}

/* The bytes in the next character, and its columns: negative if it must not be printed. */
static size_t next_character(const char *text, int *columns)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	mbstate_t state = { 0 };
	wchar_t wide;

	if ((u8)*text < 0x80) {
		*columns = *text >= ' ' && *text != 0x7f ? 1 : -1;
		return 1;
	}
	/* Names are UTF-8 whatever the user's locale is. */
	pthread_once(&once, load_utf8_locale);
	locale_t users = uselocale(utf8_locale);
	size_t length = mbrtowc(&wide, text, strnlen(text, 4), &state);

	*columns = length <= 4 && !is_direction_control(wide) ? wcwidth(wide) : -1;
	uselocale(users);
	return *columns < 0 ? 1 : length;
}

void text_add_safe(struct buffer *out, const char *text)
{
	const char *run = text;

	while (*text) {
		int columns;
		size_t length = next_character(text, &columns);

		if (columns < 0) {
			buffer_add(out, run, text - run);
			buffer_printf(out, "\\x%02x", (u8)*text);
			run = text + length;
		}
		text += length;
	}
	buffer_add(out, run, text - run);
}

const char *text_intern_safe(struct arena *arena, const char *text)
{
	const char *plain = text;

	while ((u8)*plain >= ' ' && (u8)*plain < 0x7f)
		plain++;
	if (!*plain)
		return arena_intern(arena, text);

	AUTO_VEC struct buffer safe = { 0 };

	text_add_safe(&safe, text);
	return arena_intern(arena, buffer_text(&safe));
}

/* The end of the longest start of `text` that fits in `limit` columns. */
static const char *fitting_end(const char *text, size_t limit, size_t *width)
{
	for (*width = 0; *text;) {
		int columns;
		size_t length = next_character(text, &columns);

		if (*width + abs(columns) > limit)
			break;
		*width += abs(columns);
		text += length;
	}
	return text;
}

size_t text_width(const char *text)
{
	size_t width;

	fitting_end(text, SIZE_MAX, &width);
	return width;
}

size_t text_add_clipped(struct buffer *out, const char *text, size_t width)
{
	size_t used;
	const char *end = fitting_end(text, width, &used);
	bool mark = *end && width > ELLIPSIS_WIDTH;

	if (mark)
		end = fitting_end(text, width - ELLIPSIS_WIDTH, &used);
	buffer_add(out, text, end - text);
	buffer_add_text(out, mark ? ELLIPSIS : "");
	return used + (mark ? ELLIPSIS_WIDTH : 0);
}

struct short_text text_count(u64 count)
{
	struct short_text result = { 0 };
	char digits[21], *out = result.text;
	int length = snprintf(digits, sizeof(digits), "%llu", count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

struct short_text text_size(u64 bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
	struct short_text result;
	double size = (double)bytes;
	size_t unit = 0;

	for (; size >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit > 0, size, units[unit]);
	return result;
}

struct short_text text_duration(u64 nanoseconds)
{
	bool long_one = nanoseconds >= NSEC_PER_SEC;
	struct short_text result;

	snprintf(result.text, sizeof(result.text), long_one ? "%.2f s" : "%.1f ms",
		 (double)nanoseconds / (long_one ? NSEC_PER_SEC : NSEC_PER_MSEC));
	return result;
}

struct short_text text_milliseconds(u64 nanoseconds)
{
	double milliseconds = (double)nanoseconds / NSEC_PER_MSEC;
	struct short_text result;

	if (milliseconds >= 100)
		snprintf(result.text, sizeof(result.text), "%.26s ms",
			 text_count((u64)(milliseconds + 0.5)).text);
	else
		snprintf(result.text, sizeof(result.text), "%.*f ms",
			 1 + (milliseconds < 10) + (milliseconds < 1), milliseconds);
	return result;
}
