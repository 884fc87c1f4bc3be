/* SPDX-License-Identifier: MIT */
/* What unit tests share. */
#ifndef TESTS_TEST_H
#define TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <wavetap/base.h>

#include "util/util.h"

/* cmocka's assertions do not return when they fail, which the static analyzer cannot see. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#undef assert_int_equal
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#define assert_non_null(value) assert_true(value)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#endif

void check_ok(int result, const char *call, const char *file, int line);
void check_fails(int result, int error, const char *cause, const char *file, int line);

#define assert_ok(call) check_ok(call, #call, __FILE__, __LINE__)
/* The call gives this negative errno, and wavetap_error() contains @cause. */
#define assert_fails(call, error, cause) check_fails(call, error, cause, __FILE__, __LINE__)

/* A folder and all that is in it. */
int remove_tree(const char *path);

/* A repeatable random number below @limit. */
uint64_t random_below(uint64_t *seed, uint64_t limit);

#endif
