/* SPDX-License-Identifier: MIT */
/* Small things that C lacks. Nothing here needs linking. */
#ifndef WT_UTIL_H
#define WT_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define WT_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define WT_COLD			 __attribute__((cold, noinline))
#define WT_INLINE		 inline __attribute__((always_inline))

#define WT_CACHE_LINE 64

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S  INT64_C(1000000000)

/* Loads from any alignment. Every format here, like every supported host, is little-endian. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a little-endian host is required");

#define WT_DEFINE_LOAD(bits)                                       \
	static inline uint##bits##_t wt_load##bits(const void *at) \
	{                                                          \
		uint##bits##_t value;                              \
                                                                   \
		memcpy(&value, at, sizeof(value));                 \
		return value;                                      \
	}

WT_DEFINE_LOAD(16)
WT_DEFINE_LOAD(32)
WT_DEFINE_LOAD(64)

/* Whether the first @length bytes of @item are one of the comma-separated items of @list. */
static inline bool wt_list_has(const char *list, const char *item, size_t length)
{
	while (*list) {
		size_t span = strcspn(list, ",");

		if (span == length && !memcmp(list, item, length))
			return true;
		list += span + (list[span] == ',');
	}
	return false;
}

/* Whether two comma-separated lists share an item. */
static inline bool wt_lists_meet(const char *a, const char *b)
{
	while (*a) {
		size_t span = strcspn(a, ",");

		if (wt_list_has(b, a, span))
			return true;
		a += span + (a[span] == ',');
	}
	return false;
}

#endif
