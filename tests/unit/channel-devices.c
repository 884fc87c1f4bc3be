// SPDX-License-Identifier: MIT
/* The systems' devices, and what a provider may call itself. */
#include <errno.h>

#include "support/chips.h"
#include "support/rig.h"

/* Takes the place of the library's table. */
const struct wt_system *const wt_systems[] = { &chips_system, NULL };

static struct tally tally;

static int set_up(void **state)
{
	chips = (struct chips){ .count = 2 };
	assert_ok(wavetap_init());
	tally_open(&tally, NULL);
	return 0;
}

static int tear_down(void **state)
{
	tally_close(&tally);
	assert_ok(wavetap_shutdown());
	return 0;
}

static void a_system_is_probed_once_and_only_for_its_kinds(void **state)
{
	assert_fails(wavetap_enable(tally.reader, NULL, "app"), -ENOENT, "wavetap list");
	assert_int_equal(chips.probes, 0);
	assert_ok(wavetap_enable(tally.reader, "chip1", "heat"));
	assert_int_equal(chips.starts, 1);
	assert_ok(wavetap_enable(tally.reader, NULL, "heat"));
	assert_int_equal(chips.starts, 2);
	assert_int_equal(chips.probes, 1);
	assert_int_equal(chips.releases, 0);

	assert_ok(wavetap_shutdown());
	assert_int_equal(chips.releases, 2);
	assert_ok(wavetap_init());
}

static void a_kind_with_no_device_gives_the_systems_hint(void **state)
{
	chips.count = 0;
	assert_fails(wavetap_enable(tally.reader, NULL, "heat"), -ENOENT, "it takes a chip");
	assert_fails(wavetap_serve(NULL), -ENOENT, "no device");
}

static void a_failed_probe_troubles_only_who_asks_for_its_kind(void **state)
{
	chips.count = -EPROTO;
	assert_fails(wavetap_enable(tally.reader, "chip0", NULL), -ENOENT, "no device 'chip0'");
	assert_fails(wavetap_enable(tally.reader, NULL, "heat"), -ENOENT, "driver is too old");
	assert_fails(wavetap_serve(NULL), -EPROTO, "driver is too old");
}

static void settings_are_checked_and_passed_on(void **state)
{
	const char *settings[] = { "chips.volume=3", "chips.volume=11", NULL };
	const struct wavetap_serve_options options = { sizeof(options), "chip7", settings };

	assert_fails(wavetap_serve(&options), -ENOENT, "no device 'chip7'");
	assert_string_equal(chips.volume, "11");
	assert_int_equal(chips.releases, 2);
	settings[1] = "chips.volumes=1";
	assert_fails(wavetap_serve(&options), -EINVAL, "'chips.volumes'; there are chips.volume");
}

static int open_and_close(const char *device, struct wavetap_channel_desc channel, uint32_t count)
{
	const struct wavetap_channel_desc channels[] = { channel, channel };
	const struct wavetap_provider_options options = { sizeof(options), device, channels,
							  count };
	struct wavetap_provider *provider;
	int err = wavetap_provider_open(&options, &provider);

	wavetap_provider_close(provider);
	return err;
}

#define CHANNEL(...) ((struct wavetap_channel_desc){ __VA_ARGS__ })

static void a_wrong_description_is_refused(void **state)
{
	const struct wavetap_channel_desc good = { "a", "b", "c,d" };

	assert_ok(open_and_close("a-1.x", good, 1));
	assert_fails(open_and_close("../x", good, 1), -EINVAL, "cannot name a device");
	assert_fails(open_and_close("control", good, 1), -EINVAL, "cannot name a device");
	assert_fails(open_and_close(NULL, good, 1), -EINVAL, "cannot name a device");
	assert_fails(open_and_close("x", good, 0), -EINVAL, "1 to 16 channels");
	assert_fails(open_and_close("x", good, 2), -EINVAL, "two channels");
	assert_fails(open_and_close("x", CHANNEL("a", ""), 1), -EINVAL, "a format");
	assert_fails(open_and_close("x", CHANNEL("a", "b", "c d"), 1), -EINVAL, "kinds");
	assert_fails(open_and_close("x", CHANNEL("a", "b", "c", WAVETAP_CHANNEL_PER_CPU), 1),
		     -EINVAL, "flag");
	assert_fails(open_and_close("x", CHANNEL("a", "b", "c", WAVETAP_CHANNEL_SAMPLED), 1),
		     -EINVAL, "max_rate_hz");
	assert_ok(wavetap_enable(tally.reader, NULL, "heat"));
	assert_fails(open_and_close("chip0", good, 1), -EEXIST, "already provides");
}

#define device_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		device_test(a_system_is_probed_once_and_only_for_its_kinds),
		device_test(a_kind_with_no_device_gives_the_systems_hint),
		device_test(a_failed_probe_troubles_only_who_asks_for_its_kind),
		device_test(settings_are_checked_and_passed_on),
		device_test(a_wrong_description_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
