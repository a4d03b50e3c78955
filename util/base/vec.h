/* The growable array. A zeroed one is empty; growing moves the items. */
#pragma once

#include "util/base/core.h"

#define VEC(type)                                                     \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t len, capacity;                                 \
	}

typedef VEC(u32) u32_vec;
typedef VEC(u64) u64_vec;
typedef VEC(const char *) name_vec;

NEVER_NULL void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size);
void vec_sort_by_key_(void *items, size_t len, size_t item_size, size_t key_offset);

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                                 \
	((void)(UNLIKELY(!(vec)->items || (vec)->len + (extra) > (vec)->capacity) &&            \
		((vec)->items = vec_grow_((vec)->items, &(vec)->capacity, (vec)->len + (extra), \
					  sizeof(*(vec)->items)))))

#define vec_push(vec, ...)                                     \
	do {                                                   \
		__typeof__(*(vec)->items) item_ = __VA_ARGS__; \
		vec_reserve(vec, 1);                           \
		(vec)->items[(vec)->len++] = item_;            \
	} while (0)

/* Grows to at least `count` items; new ones are zero. */
#define vec_extend_to(vec, count)                                              \
	do {                                                                   \
		size_t count_ = (count);                                       \
		if (count_ > (vec)->len || !(vec)->items) {                    \
			vec_reserve(vec, count_ - (vec)->len);                 \
			memset((void *)((vec)->items + (vec)->len), 0,         \
			       (count_ - (vec)->len) * sizeof(*(vec)->items)); \
			(vec)->len = count_;                                   \
		}                                                              \
	} while (0)

#define vec_last(vec) ((vec)->items[(vec)->len - 1])

/* Declares `item` as a pointer to each item in turn. The body must not grow the vector. */
#define vec_foreach(item, vec)                                               \
	for (__auto_type item = (vec)->items; /* NOLINT(bugprone-macro-*) */ \
	     (item) && (item) < (vec)->items + (vec)->len; (item)++)

#define vec_sort(vec, compare) \
	((vec)->len > 1 ? qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), compare) : (void)0)

/* The same, with a third argument for `compare`. */
#define vec_sort_with(vec, compare, context)                                                  \
	((vec)->len > 1                                                                       \
		 ? qsort_r((vec)->items, (vec)->len, sizeof(*(vec)->items), compare, context) \
		 : (void)0)

/* A stable sort by a u64 member. With qsort in its place, a report takes a quarter longer. */
#define vec_sort_by_key(vec, member)                                      \
	vec_sort_by_key_((vec)->items, (vec)->len, sizeof(*(vec)->items), \
			 offsetof(__typeof__(*(vec)->items), member))

/* In a vector sorted by `member`, how many items have it at or below `key`. */
#define vec_count_upto(vec, member, key)                           \
	({                                                         \
		size_t low_ = 0, high_ = (vec)->len;               \
		while (low_ < high_) {                             \
			size_t middle_ = (low_ + high_) / 2;       \
			if ((vec)->items[middle_].member <= (key)) \
				low_ = middle_ + 1;                \
			else                                       \
				high_ = middle_;                   \
		}                                                  \
		low_;                                              \
	})

#define vec_contains(vec, value)                                         \
	({                                                               \
		size_t at_ = 0;                                          \
		while (at_ < (vec)->len && (vec)->items[at_] != (value)) \
			at_++;                                           \
		at_ < (vec)->len;                                        \
	})

#define vec_free(vec) (free((void *)(vec)->items), (void)memset(vec, 0, sizeof(*(vec))))

/* The items come first in every vector, so the guard for a pointer fits. */
#define AUTO_VEC AUTO_FREE
