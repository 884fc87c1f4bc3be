// SPDX-License-Identifier: MIT
/* Records to a chunk and back, and ticks to nanoseconds. */

#include <wavetap/wavetap.h>

#include "input/input.h"
#include "support/test.h"
#include "trace/clocks.h"
#include "trace/codec.h"

#define TYPE(label, event) ((label) << 2 | (event))

static void add_record(struct wt_buffer *run, uint64_t time, uint32_t type, uint32_t size,
		       uint64_t *seed)
{
	struct wavetap_record header = { time, type, size };
	/* One of a few payloads, so that they repeat at every distance. */
	uint64_t which = random_below(seed, 4);

	assert_ok(wt_buffer_append(run, &header, sizeof(header)));
	for (uint32_t i = 0; i < roundup(size, 8); i++)
		assert_ok(wt_array_add(run, (uint8_t)(i + 1 < size ? 7 : i < size ? which : 0)));
}

/* Mostly small values, and now and then one on either side of each limit of a word. */
static uint64_t around(uint64_t *seed, uint64_t small, uint64_t limit)
{
	return random_below(seed, 50) ? random_below(seed, small) :
					limit - 2 + random_below(seed, 4);
}

static void make_records(struct wt_buffer *run, size_t count, uint64_t *seed)
{
	uint64_t time = UINT64_C(1) << 50;

	while (count--) {
		time += random_below(seed, 200) ? around(seed, 3000, UINT64_C(1) << 32) :
						  (uint64_t)-7;
		add_record(run, time, (uint32_t)around(seed, 300, WT_WORD_TYPE_MAX),
			   random_below(seed, 4) ? 0 : (uint32_t)around(seed, 40, WT_WORD_REPEAT),
			   seed);
	}
}

/* Unpacks what the packer holds, compares it with the records at @at, and returns their end. */
static const uint8_t *check_chunk(const struct wt_packer *packer, uint64_t from, const uint8_t *at)
{
	static uint8_t planes[WT_PLANES][WT_CHUNK_RECORDS_MAX];
	struct wt_chunk header = { .from = from };
	struct wt_record records[WT_UNPACK_MAX];
	struct iovec parts[WT_PLANES + 1];
	size_t part_count = wt_packer_get_parts(packer, &header, planes, parts);
	struct wt_unpacker unpacker;
	struct wt_buffer body = { 0 };

	for (size_t i = 0; i < part_count; i++)
		assert_ok(wt_buffer_append(&body, parts[i].iov_base, parts[i].iov_len));
	header.raw_size = (uint32_t)body.count;
	assert_ok(wt_unpacker_init(&unpacker, &header, body.items));
	for (int count; (count = wt_unpack(&unpacker, records));) {
		assert_true(count > 0);
		for (int i = 0; i < count; i++) {
			const struct wavetap_record *expected = (const struct wavetap_record *)at;

			assert_int_equal(records[i].time, expected->time);
			assert_int_equal(records[i].type, expected->type);
			assert_int_equal(records[i].size, expected->size);
			assert_memory_equal(records[i].data, expected + 1, expected->size);
			at += WAVETAP_RECORD_SPACE(expected->size);
		}
	}
	wt_array_free(&body);
	return at;
}

static void any_records_come_back_unchanged(void **state)
{
	static const size_t counts[] = { 1, 15, 16, 17, 1000, 100000 };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct wt_packer packer = { .nests = true };
		struct wt_buffer run = { 0 };

		make_records(&run, counts[i], &seed);
		for (const uint8_t *at = run.items; at < run.items + run.count;) {
			const uint8_t *start = at;
			uint64_t from = packer.time;

			assert_ok(wt_pack(&packer, &at, run.items + run.count));
			assert_ptr_equal(check_chunk(&packer, from, start), at);
			wt_packer_clear(&packer);
		}
		wt_packer_release(&packer);
		wt_array_free(&run);
	}
}

static void the_context_is_the_stack_of_open_states(void **state)
{
	struct wt_packer packer = { .nests = true };
	uint64_t seed = 2, time = 0, stack[100000];
	size_t depth = 0;

	for (int round = 0; round < 200; round++) {
		struct wt_buffer run = { 0 };
		const uint8_t *at;

		for (uint64_t left = 1 + random_below(&seed, 3000); left; left--) {
			uint32_t event = (uint32_t)random_below(&seed, 4);

			add_record(&run, ++time, TYPE(1, event), (uint32_t)random_below(&seed, 9),
				   &seed);
			if (event == 0)
				stack[depth++] = time;
			depth -= event == 1 && depth;
		}
		at = run.items;
		assert_ok(wt_pack(&packer, &at, run.items + run.count));
		wt_packer_clear(&packer);
		assert_int_equal(packer.open.count, MIN(depth, WT_CONTEXT_DEPTH));
		for (size_t i = 0; i < MIN(depth, WT_CONTEXT_DEPTH); i++)
			assert_int_equal(packer.open.items[i].header.time, stack[i]);
		wt_array_free(&run);
	}
	wt_packer_release(&packer);
}

static void ticks_become_nanoseconds_along_the_pairs(void **state)
{
	static const struct wt_clock_pair pairs[] = {
		{ 1000, 5000 },
		{ 3000, 6000 },
		{ 2000, 7000 },
		{ 3000 + (UINT64_C(4) << 40), 6000 + (INT64_C(1) << 40) },
	};
	static const struct {
		uint64_t counter;
		int64_t ns;
	} cases[] = { { 1000, 5000 }, { 2000, 5500 }, { 3000, 6000 },
		      { 3400, 6100 }, { 600, 4899 },  { 1500, 5250 } };
	struct wt_clock_line line = { 0 };
	struct wt_clocks clocks = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		assert_ok(wt_clocks_add(&clocks, &pairs[i]));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(wt_clocks_convert(&clocks, &line, cases[i].counter), cases[i].ns);
	wt_array_free(&clocks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_records_come_back_unchanged),
		cmocka_unit_test(the_context_is_the_stack_of_open_states),
		cmocka_unit_test(ticks_become_nanoseconds_along_the_pairs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
