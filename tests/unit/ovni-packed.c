// SPDX-License-Identifier: MIT
/* The packed map, against a plain array. */
#include "ovni/packed.h"
#include "support/test.h"

#define RUNS	 40
#define RUN_KEYS 700

/* More runs than the map keeps at hand, far apart, and each across a page's edge. */
static uint64_t key_of(size_t index)
{
	return (uint64_t)(index / RUN_KEYS) * 0x123456789 + index % RUN_KEYS;
}

static void values_of_every_width_come_back(void **state)
{
	static uint32_t plain[RUNS * RUN_KEYS];
	struct wt_ovni_packed map = { 0 };
	uint64_t seed = 1;

	for (unsigned int width = 1; width <= 32; width++) {
		for (int i = 0; i < 2000; i++) {
			size_t index = random_below(&seed, ARRAY_SIZE(plain));

			plain[index] = random_below(&seed, UINT64_C(1) << width);
			assert_ok(wt_ovni_packed_set(&map, key_of(index), plain[index]));
		}
		for (size_t index = 0; index < ARRAY_SIZE(plain); index++)
			assert_int_equal(wt_ovni_packed_get(&map, key_of(index)), plain[index]);
	}
	wt_ovni_packed_clear(&map);
	for (size_t index = 0; index < ARRAY_SIZE(plain); index++)
		assert_int_equal(wt_ovni_packed_get(&map, key_of(index)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(values_of_every_width_come_back) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
