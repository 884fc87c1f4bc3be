// SPDX-License-Identifier: MIT
/* A printf channel with gaps: followed live, and read from a trace. */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <wavetap/wavetap.h>

#include "support/hostcall.h"
#include "support/test.h"
#include "trace/writer.h"
#include "util/json.h"

#define BEGIN WAVETAP_SLOT_BEGIN
#define END   WAVETAP_SLOT_END
#define LOST  2

/* Eight characters, or fewer with their NUL. No text stands for the control word. */
static const struct step {
	uint32_t sender;
	uint64_t flags;
	char text[8];
	bool follows_gap;
} script[] = {
	{ 9, END, "tail\n" }, /* it began before the reader came */
	{ 1, BEGIN },
	{ 1, END, "whole\n" },
	{ 2, BEGIN },
	{ 2, 0, "first ha" },
	{ 3, BEGIN },
	{ 3, 0, "never en" },
	{ 2, 0, "second h", true }, /* its END and its next BEGIN are lost */
	{ 2, END, "alf\n" },
	{ 2, BEGIN },
	{ 2, END, "again\n" },
	{ 4, BEGIN },
	{ 4, 0, "died %d" },
};

static struct {
	struct wavetap_printer *printer;
	FILE *out;
	char *text;
	size_t size;
	char notices[512];
	const char *failure;
	int stop_fd;
} rig;

static struct wavetap_slot slot_of(const struct step *step)
{
	return (struct wavetap_slot){ WAVETAP_SERVICE_PRINTF,
				      step->sender,
				      { descriptor(step->flags, 1, 0), wt_load64(step->text) } };
}

static void notice(const struct wavetap_printout *printout, void *context)
{
	sprintf(rig.notices + strlen(rig.notices), "%s %u %s; ",
		printout->state == WAVETAP_PRINTOUT_INCOMPLETE ? "incomplete" : "unfinished",
		printout->sender, printout->text);
}

static int set_up(void **state)
{
	struct wavetap_printer_options options = { sizeof(options), .notice = notice };

	memset(&rig, 0, sizeof(rig));
	rig.stop_fd = -1;
	options.out = rig.out = open_memstream(&rig.text, &rig.size);
	return wavetap_init() ?: wavetap_printer_open(&options, &rig.printer);
}

static int tear_down(void **state)
{
	wavetap_printer_close(rig.printer);
	fclose(rig.out);
	free(rig.text);
	return wavetap_shutdown();
}

static void check_outcome(const struct wavetap_printf_counts *counts)
{
	assert_string_equal(rig.text, "whole\nagain\n");
	assert_string_equal(rig.notices, "incomplete 9 ; incomplete 2 first ha; "
					 "incomplete 3 never en; unfinished 4 died %d; ");
	assert_true(counts->slots == ARRAY_SIZE(script) && counts->lost == LOST);
	assert_true(counts->messages == 2 && counts->incomplete == 3 && counts->unfinished == 1);
	assert_int_equal(counts->errors, 0);
}

static int play(struct wavetap_call *call)
{
	int err = 0;

	for (const struct step *step = script; !err && step < script + ARRAY_SIZE(script); step++) {
		struct wavetap_slot slot = slot_of(step);

		err = step->follows_gap ? wavetap_feed_lose(call->feed, LOST) : 0;
		if (!err)
			err = wavetap_feed_add(call->feed, 0, WAVETAP_PRINTF_SLOT, &slot,
					       sizeof(slot));
	}
	return err ?: rig.stop_fd < 0 ? wavetap_feed_end(call->feed, rig.failure) : 0;
}

static int follow(void)
{
	static const struct wavetap_channel_desc channel = { "text", WAVETAP_FORMAT_PRINTF,
							     WAVETAP_KIND_PRINTF };
	static const struct wavetap_provider_ops ops = { .start = play };
	const struct wavetap_provider_options options = { sizeof(options), "gpu", &channel, 1,
							  .ops = &ops };
	struct wavetap_printf_counts counts;
	struct wavetap_provider *provider;
	int err;

	assert_ok(wavetap_provider_open(&options, &provider));
	err = wavetap_printer_follow(rig.printer, "gpu", rig.stop_fd, &counts);
	wavetap_provider_close(provider);
	check_outcome(&counts);
	return err;
}

static void test_follows_until_the_end(void **state)
{
	assert_ok(follow());
}

static void test_follows_until_stopped(void **state)
{
	rig.stop_fd = eventfd(1, 0);
	assert_ok(follow());
	close(rig.stop_fd);
}

static void test_tells_of_a_failed_source(void **state)
{
	rig.failure = "on fire";
	assert_fails(follow(), -EIO, "gpu/text ended early: on fire");
}

static void write_trace(const char *path)
{
	const struct wt_out_channel_desc desc = { "text", WAVETAP_FORMAT_PRINTF, "gpu" };
	struct wt_out_channel *channel;
	struct wt_out_stream *stream;
	struct wt_trace *trace;

	assert_ok(wt_trace_open(&(struct wt_trace_options){ path, true }, &trace));
	channel = wt_trace_add_channel(trace, &desc);
	stream = wt_trace_add_stream(channel, 0, -1, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(script); i++) {
		const struct {
			struct wavetap_record head;
			struct wavetap_slot slot;
		} record = { { 1000 + i, WAVETAP_PRINTF_SLOT, sizeof(record.slot) },
			     slot_of(&script[i]) };

		assert_ok(wt_trace_append(stream, script[i].follows_gap ? LOST : 0, &record.head,
					  (const void *)(&record + 1)));
	}
	wt_trace_end_stream(stream, WT_AT_LAST_RECORD);
	wt_trace_end_channel(channel);
	assert_ok(wt_trace_finish(trace));
	wt_trace_free(trace);
}

static void test_reads_a_trace(void **state)
{
	char path[] = "/tmp/printf-channel-XXXXXX", *json;
	struct wavetap_input *printed, *reported;
	struct wavetap_printf_counts counts;
	struct json_object *report;

	close(mkstemp(path));
	write_trace(path);
	assert_ok(wavetap_input_open(path, &printed));
	assert_ok(wavetap_input_open(path, &reported));
	assert_ok(wavetap_printer_read(rig.printer, printed, &counts));
	assert_ok(wavetap_report(reported, 0, &json));
	unlink(path);
	check_outcome(&counts);
	report = json_tokener_parse(json);
	assert_string_equal(
		json_object_get_string(json_object_object_get(report, "printf")),
		"{ \"messages\": 2, \"unfinished\": 1, \"incomplete\": 3, \"errors\": 0 }");
	json_object_put(report);
	free(json);
	wavetap_input_close(printed);
	wavetap_input_close(reported);
}

#define with_rig(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		with_rig(test_follows_until_the_end),
		with_rig(test_follows_until_stopped),
		with_rig(test_tells_of_a_failed_source),
		with_rig(test_reads_a_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
