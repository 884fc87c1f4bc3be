// SPDX-License-Identifier: MIT
/* Replay, of an input that a source of this test makes up. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "input/input.h"
#include "support/rig.h"
#include "systems.h"
#include "util/clock.h"

#define ANY_FILE    "/proc/self/exe"
#define ORIGIN	    (INT64_C(1700000000) * NS_PER_S)
#define STREAMS_MAX 40

/* What the next input holds: one channel, whose streams take turns with the ticks. */
static struct script {
	const char *device, *name, *kinds;
	unsigned int streams;
	bool has_threads, has_cpus, is_damaged;
	enum wavetap_role role;
	uint64_t ticks, gap_at, gap;
	int64_t step;
	size_t size;
} script;

struct stream {
	struct wt_stream stream;
	uint64_t sequence;
	struct wt_record record;
	struct wt_break gap;
	_Alignas(8) uint8_t bytes[6000];
};

static int refill(struct wt_stream *stream)
{
	struct stream *self = container_of(stream, struct stream, stream);
	struct tick *tick = (struct tick *)self->bytes;

	self->record = (struct wt_record){ ORIGIN + (int64_t)self->sequence * script.step,
					   TICK_TYPE, (uint32_t)script.size, tick };
	stream->next = &self->record;
	stream->end = stream->next + 1;
	stream->batch = self->sequence < script.ticks ? WT_BATCH_RECORDS : WT_BATCH_END;
	if (stream->batch == WT_BATCH_END && script.is_damaged)
		wt_input_damage(stream->channel->input, "it is cut short at byte 99");
	if (script.gap && self->sequence == script.gap_at) {
		self->gap = (struct wt_break){ WT_BREAK_LOST, script.gap };
		self->record.data = &self->gap;
		self->sequence += script.gap;
		stream->batch = WT_BATCH_BREAK;
		return 0;
	}
	tick->sequence = self->sequence;
	for (size_t i = 0; i < script.size - sizeof(*tick); i++)
		tick->fill[i] = (uint8_t)(tick->sequence + i);
	self->sequence += script.streams;
	return 0;
}

static int open_source(struct wavetap_input *input, const char *path, void **source)
{
	const struct wt_channel_desc desc = { "ticks", script.name, .device = script.device,
					      .pid = 77 };
	const struct wavetap_declaration declaration = { .type = TICK_TYPE, .role = script.role };
	struct stream *streams = *source = calloc(STREAMS_MAX, sizeof(*streams));
	struct wt_channel *channel;
	int err = streams ? wt_input_add_channel(input, &desc, &channel) : -ENOMEM;

	if (!err)
		err = wt_channel_define(channel, WAVETAP_DEFINE_RECORD, &declaration,
					sizeof(declaration));
	if (!err && script.kinds)
		err = wt_channel_define(channel, WAVETAP_DEFINE_PROPERTY, script.kinds,
					strlen(script.kinds));
	for (unsigned int i = 0; !err && i < script.streams; i++) {
		streams[i].sequence = i;
		streams[i].stream = (struct wt_stream){
			.origin = path,
			.tid = script.has_threads ? 100 + (int32_t)i : 0,
			.cpu = script.has_cpus ? (int32_t)i : -1,
			.refill = refill,
		};
		err = wt_channel_add_stream(channel, &streams[i].stream);
	}
	return err;
}

static bool recognises(const char *path)
{
	return true;
}

static const struct wt_source source = { "a script", recognises, open_source, free };
static const struct wt_system scripted = { .sources = (const struct wt_source *const[]){ &source,
											 NULL } };
/* Takes the place of the library's table. */
const struct wt_system *const wt_systems[] = { &scripted, NULL };

static struct wavetap_replay *replay;
static struct tally tally;

static int set_up(void **state)
{
	script = (struct script){ "npu0",	"stars",      .streams = 1,
				  .ticks = 100, .step = 1000, .size = 32 };
	assert_ok(wavetap_init());
	tally_open(&tally, &(struct wavetap_reader_options){ .ring_size = 16 << 10 });
	return 0;
}

static int tear_down(void **state)
{
	tally_close(&tally);
	wavetap_replay_close(replay);
	assert_ok(wavetap_shutdown());
	return 0;
}

static void open_replay(bool fast)
{
	const struct wavetap_replay_options options = { sizeof(options), .fast = fast };

	assert_ok(wavetap_replay_open(ANY_FILE, &options, &replay));
}

static void play(const char *device, const char *kind)
{
	assert_ok(wavetap_enable(tally.reader, device, kind));
	assert_int_equal(tally_read_to_the_end(&tally), -ENODEV);
	assert_ok(wavetap_disable(tally.reader, device, kind));
}

static void a_small_slow_reader_loses_nothing(void **state)
{
	static const size_t sizes[] = { 17, WAVETAP_RECORD_MAX, 5000 };
	uint64_t total = 0;

	script.streams = 3;
	script.step = NS_PER_S;
	open_replay(true);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		script.size = sizes[i];
		script.ticks = 200000 / sizes[i];
		total += script.ticks;
		play("replay-npu0", "stars");
		assert_int_equal(tally.delivered, total);
	}
	assert_int_equal(tally.lost + tally.skipped, 0);
	assert_string_equal(tally.error, "");
}

static void it_keeps_the_inputs_pace_in_the_present(void **state)
{
	int64_t before = wt_monotonic_ns(), length = 99 * NS_PER_MS;

	script.step = NS_PER_MS;
	open_replay(false);
	play(NULL, "replay");
	assert_int_equal(tally.delivered, 100);
	assert_in_range(tally.last_time + wt_time_namespace_offset(), before + length,
			wt_monotonic_ns());
}

static void a_stop_interrupts_a_long_pause(void **state)
{
	script.step = 3600 * NS_PER_S;
	open_replay(false);
	assert_ok(wavetap_enable(tally.reader, NULL, NULL));
	while (!tally.delivered)
		assert_ok(tally_read(&tally));
	assert_ok(wavetap_disable(tally.reader, NULL, NULL));
	assert_int_equal(tally.delivered, 1);
}

static void gaps_and_damage_are_passed_on(void **state)
{
	script.gap_at = 40;
	script.gap = 7;
	script.is_damaged = true;
	open_replay(true);
	play(NULL, "replay");
	assert_int_equal(tally.delivered, 93);
	assert_int_equal(tally.lost, 7);
	assert_int_equal(tally.skipped, 0);
	assert_non_null(strstr(tally.error, "cut short at byte 99"));
}

static void each_thread_gets_a_channel(void **state)
{
	struct wavetap_channel_status *channels;
	size_t count;

	script.device = NULL;
	script.name = "../a p\np";
	script.kinds = "kinds=app,more";
	script.has_threads = true;
	script.streams = STREAMS_MAX;
	open_replay(true);
	assert_ok(wavetap_list(&channels, &count));
	assert_int_equal(count, STREAMS_MAX);
	assert_string_equal(channels[0].channel.device, "replay-77");
	assert_string_equal(channels[0].channel.desc.name, "_._a_p_p.100");
	assert_string_equal(channels[0].channel.desc.format, "ticks");
	assert_string_equal(channels[0].channel.desc.kinds, "app,more,replay");
	assert_string_equal(channels[count - 1].channel.device, "replay-77.3");
	free(channels);
	play(NULL, "more");
	assert_int_equal(tally.delivered, 100);
	assert_int_equal(tally.ended, STREAMS_MAX);
}

static void cpus_are_merged_unless_each_has_states_of_its_own(void **state)
{
	static const struct {
		enum wavetap_role role;
		size_t count;
		const char *last;
	} cases[] = {
		{ WAVETAP_ROLE_BEGIN, 1, "stars" },
		{ WAVETAP_ROLE_SWITCH, 3, "stars.cpu2" },
		{ WAVETAP_ROLE_PUSH, 3, "stars.cpu2" },
	};
	struct wavetap_channel_status *channels;
	size_t count;

	script.has_cpus = true;
	script.streams = 3;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (i)
			wavetap_replay_close(replay);
		script.role = cases[i].role;
		open_replay(true);
		assert_ok(wavetap_list(&channels, &count));
		assert_int_equal(count, cases[i].count);
		assert_string_equal(channels[count - 1].channel.desc.name, cases[i].last);
		free(channels);
		play(NULL, "stars");
		assert_int_equal(tally.delivered, 100 * (i + 1));
	}
}

static void a_wrong_input_or_device_is_refused(void **state)
{
	const struct wavetap_replay_options options = { sizeof(options), .device = "npu0" };

	assert_fails(wavetap_replay_open("/no/such/file", NULL, &replay), -ENOENT, "/no/such/file");
	assert_fails(wavetap_replay_open(ANY_FILE, &options, &replay), -ENOENT, "replay-npu0");
}

#define replay_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		replay_test(a_small_slow_reader_loses_nothing),
		replay_test(it_keeps_the_inputs_pace_in_the_present),
		replay_test(a_stop_interrupts_a_long_pause),
		replay_test(gaps_and_damage_are_passed_on),
		replay_test(each_thread_gets_a_channel),
		replay_test(cpus_are_merged_unless_each_has_states_of_its_own),
		replay_test(a_wrong_input_or_device_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
