// SPDX-License-Identifier: MIT
/* What a feed does, embedded or served. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/rig.h"
#include "util/clock.h"

static struct tally tally;

static void begin_reading(uint32_t ring_size)
{
	tally_open(&tally, &(struct wavetap_reader_options){ .ring_size = ring_size });
	assert_ok(wavetap_enable(tally.reader, RIG_DEVICE, "load"));
}

static void times_are_the_providers_or_now(void **state)
{
	struct tick tick = { .sequence = 1 };
	int64_t before = wt_monotonic_ns();

	begin_reading(0);
	rig->emit("load", 1, 32);
	assert_ok(wavetap_flush(tally.reader, 0));
	assert_in_range(tally.last_time + wt_time_namespace_offset(), before, wt_monotonic_ns());

	before = wt_monotonic_ns();
	assert_ok(wavetap_feed_add(mock_feed("load"), before, TICK_TYPE, &tick, sizeof(tick)));
	assert_ok(wavetap_flush(tally.reader, 0));
	assert_int_equal(tally.last_time + wt_time_namespace_offset(), before);
	tally_close(&tally);
}

static void the_providers_own_loss_is_told_at_its_place(void **state)
{
	begin_reading(0);
	rig->emit("load", 3, 32);
	rig->set("load", "offered", 10);
	assert_ok(wavetap_feed_lose(mock_feed("load"), 7));
	rig->emit("load", 3, 32);
	assert_ok(wavetap_feed_lose(mock_feed("load"), 2));
	while (tally.lost < 9)
		assert_ok(tally_read(&tally));
	assert_int_equal(tally.delivered, 6);
	assert_int_equal(tally.skipped, 0);
	tally_close(&tally);
}

static void a_source_that_fails_tells_its_readers_and_starts_anew(void **state)
{
	begin_reading(0);
	rig->emit("load", 3, 32);
	assert_ok(wavetap_feed_end(mock_feed("load"), "the cable fell out"));
	assert_fails(tally_read(&tally), -ENODEV, "gone");
	assert_int_equal(tally.delivered, 3);
	assert_string_equal(tally.error, "the cable fell out");
	assert_eventually(rig->get("load", "stops") == 1);
	assert_int_equal(wavetap_read(tally.reader), -ENODEV);
	assert_int_equal(rig->get("load", "starts"), 1);
	tally_close(&tally);

	begin_reading(0);
	assert_int_equal(rig->get("load", "starts"), 2);
	assert_ok(wavetap_feed_end(mock_feed("load"), NULL));
	assert_int_equal(tally_read(&tally), -ENODEV);
	assert_string_equal(tally.error, "");
	tally_close(&tally);
}

static void closing_a_provider_stops_it_and_keeps_the_tail(void **state)
{
	begin_reading(0);
	rig->set("load", "held", 50);
	rig->unplug();
	assert_int_equal(rig->get("load", "stops"), 1);
	assert_int_equal(tally_read(&tally), -ENODEV);
	assert_int_equal(tally.delivered, 50);
	tally_close(&tally);
}

static size_t new_definitions(void)
{
	tally.definitions_size = 0;
	assert_ok(wavetap_read(tally.reader));
	return tally.definitions_size;
}

static void definitions_that_change_nothing_take_no_room(void **state)
{
	struct wavetap_feed *feed = mock_feed("load");

	begin_reading(0);
	assert_ok(wavetap_feed_set(feed, "chip", "a"));
	assert_true(new_definitions() > sizeof(struct wavetap_declaration));
	assert_ok(wavetap_feed_set(feed, "chip", "a"));
	assert_int_equal(new_definitions(), 0);
	assert_ok(wavetap_feed_set(feed, "chip", "b"));
	assert_ok(wavetap_feed_set(feed, "chip", "a"));
	assert_ok(wavetap_feed_define(feed, WAVETAP_DEFINE_FORMAT, "raw", 3));
	assert_ok(wavetap_feed_define(feed, WAVETAP_DEFINE_FORMAT, "raw", 3));
	assert_int_equal(new_definitions(), 4 * WAVETAP_RECORD_SPACE(8));
	tally_close(&tally);
}

static void what_is_too_large_is_refused(void **state)
{
	struct wavetap_feed *feed = mock_feed("load");
	size_t most = WAVETAP_DEFINITIONS_MAX / 2;
	void *bytes = calloc(1, WAVETAP_MESSAGE_MAX + 1);

	assert_fails(wavetap_feed_add(feed, 0, 1, bytes, WAVETAP_MESSAGE_MAX + 1), -EMSGSIZE,
		     "limit");
	assert_fails(wavetap_feed_add(feed, 0, WAVETAP_TYPE_FRAGMENT, bytes, 8), -EINVAL,
		     "reserved");
	assert_fails(wavetap_feed_set(feed, "a=b", "c"), -EINVAL, "cannot name");
	assert_ok(wavetap_feed_define(feed, WAVETAP_DEFINE_FORMAT, bytes, most));
	assert_fails(wavetap_feed_define(feed, WAVETAP_DEFINE_FORMAT, bytes, most), -ENOSPC,
		     "limit");
	free(bytes);

	begin_reading(0);
	assert_true(new_definitions() > most);
	tally_close(&tally);
}

static void room_follows_the_fullest_ring(void **state)
{
	uint64_t room;

	assert_ok(wavetap_feed_room(mock_feed("load"), &room));
	assert_int_equal(room, UINT64_MAX);
	begin_reading(64 << 10);
	rig->emit("load", 1000, 32);
	assert_ok(wavetap_feed_room(mock_feed("load"), &room));
	assert_in_range(room, 4 << 10, (64 << 10) - 1000 * WAVETAP_RECORD_SPACE(32));
	assert_ok(wavetap_read(tally.reader));
	assert_ok(wavetap_feed_room(mock_feed("load"), &room));
	assert_true(room >= 48 << 10);
	tally_close(&tally);
}

int run_feed_contract(const struct rig *chosen)
{
	const struct CMUnitTest tests[] = {
		rig_test(times_are_the_providers_or_now),
		rig_test(the_providers_own_loss_is_told_at_its_place),
		rig_test(a_source_that_fails_tells_its_readers_and_starts_anew),
		rig_test(closing_a_provider_stops_it_and_keeps_the_tail),
		rig_test(definitions_that_change_nothing_take_no_room),
		rig_test(what_is_too_large_is_refused),
		rig_test(room_follows_the_fullest_ring),
	};

	rig = chosen;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
