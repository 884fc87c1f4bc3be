// SPDX-License-Identifier: MIT
/* The live monitor, on a provider whose jobs the test begins and ends. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <wavetap/wavetap.h>

#include "support/test.h"
#include "util/clock.h"
#include "util/json.h"

enum { BEGIN = 1, END };

struct job {
	uint32_t id;
	char name[12];
};

#define JOB(job_type, job_role)                                                                   \
	{                                                                                         \
		.type = job_type, .role = job_role, .title = "{name}", .key = "{id}", .fields = { \
			WAVETAP_FIELD(struct job, id, UINT),                                      \
			WAVETAP_FIELD(struct job, name, TEXT)                                     \
		}                                                                                 \
	}

static struct wavetap_provider *plug(void)
{
	static const struct wavetap_declaration jobs[] = { JOB(BEGIN, WAVETAP_ROLE_BEGIN),
							   JOB(END, WAVETAP_ROLE_END) };
	static const struct wavetap_channel_desc channel = { "jobs", WAVETAP_FORMAT_DECLARED,
							     "jobs" };
	static const struct wavetap_provider_ops ops;
	const struct wavetap_provider_options options = { sizeof(options), "toy", &channel, 1,
							  .ops = &ops };
	struct wavetap_provider *provider;

	assert_ok(wavetap_provider_open(&options, &provider));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		assert_ok(wavetap_feed_declare(wavetap_provider_feed(provider, 0), &jobs[i]));
	return provider;
}

static void publish_at(struct wavetap_provider *provider, int64_t time, uint32_t type,
		       struct job job)
{
	struct wavetap_feed *feed = wavetap_provider_feed(provider, 0);

	assert_ok(wavetap_feed_add(feed, (uint64_t)time, type, &job, sizeof(job)));
	assert_ok(wavetap_feed_publish(feed));
}

static void publish(struct wavetap_provider *provider, uint32_t type, struct job job)
{
	publish_at(provider, wt_monotonic_ns(), type, job);
}

/* The report lasts until the next call; a NULL @monitor only frees it. */
static struct json_object *next_period(struct wavetap_monitor *monitor)
{
	static struct json_object *report;
	char *json = NULL;

	json_object_put(report);
	if (monitor)
		assert_ok(wavetap_monitor_report(monitor, &json));
	report = json ? json_tokener_parse(json) : NULL;
	free(json);
	return report;
}

/* The row of @table whose member @key is @name, or NULL. */
static struct json_object *row(struct json_object *report, const char *table, const char *key,
			       const char *name)
{
	struct json_object *rows = json_object_object_get(report, table);

	for (size_t i = 0; i < json_object_array_length(rows); i++)
		if (!strcmp(wt_json_text(json_object_array_get_idx(rows, i), key), name))
			return json_object_array_get_idx(rows, i);
	return NULL;
}

static void a_job_stays_in_flight_across_periods(void **state)
{
	struct wavetap_provider *provider = plug();
	struct wavetap_monitor *monitor;
	struct json_object *report;
	int64_t age = 0;

	assert_ok(wavetap_monitor_open(NULL, &monitor));
	publish(provider, BEGIN, (struct job){ 1, "stuck" });
	for (uint32_t id = 2; id < 5; id++) {
		publish(provider, BEGIN, (struct job){ id, "quick" });
		publish(provider, END, (struct job){ id });
		report = next_period(monitor);
		assert_int_equal(wt_json_int(row(report, "busiest", "name", "quick"), "count", 0),
				 1);
		assert_null(row(report, "in_flight", "name", "quick"));
		assert_true(wt_json_int(row(report, "in_flight", "name", "stuck"), "oldest_ns", 0) >
			    age);
		age = wt_json_int(row(report, "in_flight", "name", "stuck"), "oldest_ns", 0);
		assert_true(wt_json_int(row(report, "busiest", "name", "stuck"), "busy_ns",
					INT64_MAX) <= wt_json_int(report, "period_ns", 0));
	}
	publish(provider, END, (struct job){ 1 });
	report = next_period(monitor);
	assert_null(row(report, "in_flight", "name", "stuck"));
	assert_int_equal(wt_json_int(row(report, "busiest", "name", "stuck"), "count", 0), 1);
	assert_null(row(next_period(monitor), "busiest", "name", "stuck"));
	wavetap_monitor_close(monitor);
	wavetap_provider_close(provider);
}

static void devices_come_and_go(void **state)
{
	struct wavetap_monitor *monitor;

	assert_fails(wavetap_monitor_open("toy", &monitor), -ENOENT, "toy");
	assert_ok(wavetap_monitor_open(NULL, &monitor));
	for (int round = 0; round < 2; round++) {
		struct wavetap_provider *provider;
		struct json_object *channel;

		assert_null(row(next_period(monitor), "channels", "device", "toy"));
		provider = plug();
		assert_ok(wavetap_monitor_read(monitor));
		publish(provider, BEGIN, (struct job){ 1, "job" });
		channel = row(next_period(monitor), "channels", "device", "toy");
		assert_int_equal(wt_json_int(channel, "readers", 0), 1);
		assert_true(wt_json_int(channel, "bytes_a_second", 0) > 0);
		channel = row(next_period(monitor), "channels", "device", "toy");
		assert_int_equal(wt_json_int(channel, "bytes_a_second", -1), 0);
		wavetap_provider_close(provider);
	}
	wavetap_monitor_close(monitor);
}

/* On several CPUs, a record from after the period's end may lack those that led to it. */
static void a_record_waits_for_its_period(void **state)
{
	struct wavetap_provider *provider = plug();
	struct wavetap_monitor *monitor;
	int64_t due;

	assert_ok(wavetap_monitor_open(NULL, &monitor));
	due = wt_monotonic_ns() + 50 * NS_PER_MS;
	publish_at(provider, due, BEGIN, (struct job){ 1, "soon" });
	while (!row(next_period(monitor), "in_flight", "name", "soon"))
		assert_true(wt_monotonic_ns() < due + 60 * NS_PER_S);
	assert_true(wt_monotonic_ns() >= due);

	publish_at(provider, due + 3600 * NS_PER_S, BEGIN, (struct job){ 2, "far off" });
	assert_non_null(row(next_period(monitor), "in_flight", "name", "far off"));
	wavetap_monitor_close(monitor);
	wavetap_provider_close(provider);
}

static const char *first_note(struct wavetap_monitor *monitor)
{
	struct json_object *notes = json_object_object_get(next_period(monitor), "notes");

	return json_object_get_string(json_object_array_get_idx(notes, 0)) ?: "";
}

static void a_failure_is_shown_as_long_as_its_device(void **state)
{
	struct wavetap_provider *provider = plug();
	struct wavetap_monitor *monitor;

	assert_ok(wavetap_monitor_open(NULL, &monitor));
	wavetap_feed_end(wavetap_provider_feed(provider, 0), "on fire");
	for (int period = 0; period < 3; period++)
		assert_non_null(strstr(first_note(monitor), "on fire"));
	wavetap_provider_close(provider);
	next_period(monitor);
	assert_string_equal(first_note(monitor), "");
	wavetap_monitor_close(monitor);
}

static int set_up(void **state)
{
	return wavetap_init();
}

static int tear_down(void **state)
{
	next_period(NULL);
	return wavetap_shutdown();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_stays_in_flight_across_periods),
		cmocka_unit_test(devices_come_and_go),
		cmocka_unit_test(a_record_waits_for_its_period),
		cmocka_unit_test(a_failure_is_shown_as_long_as_its_device),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
