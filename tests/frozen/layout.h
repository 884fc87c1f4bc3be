/* SPDX-License-Identifier: MIT */
/* What the lines of a frozen layout mean. */
#include <stddef.h>

#define SIZE(type, size)  _Static_assert(sizeof(struct type) == (size), #type)
#define GROWS(type, size) _Static_assert(sizeof(struct type) >= (size), #type)
#define MEMBER(type, member, offset, size)                                   \
	_Static_assert(offsetof(struct type, member) == (offset) &&          \
			       sizeof(((struct type *)0)->member) == (size), \
		       #type "." #member)
#define VALUE(name, value) _Static_assert((name) == (value), #name)
#define TEXT(name, text)   _Static_assert(!__builtin_strcmp(name, text), #name)
