// SPDX-License-Identifier: MIT
/* Which fences make the catcher fire, whose job it blames, and what it makes of the end. */
#include <errno.h>
#include <stdio.h>

#include <wavetap/host.h>

#include "hang/jobs.h"
#include "hang/outcome.h"
#include "support/test.h"

#define SCHEDULER 9 /* its thread */
#define GFX_RING  50

static struct wt_jobs jobs;
static struct wt_incident incident;
static int64_t now;

static void send_fence(uint32_t type, struct wavetap_named_fence fence, uint32_t pid)
{
	struct {
		struct wavetap_record header;
		struct wavetap_named_fence data;
	} record = { { now, type, sizeof(fence) }, fence };
	const struct wavetap_batch batch = { .begin = &record.header,
					     .end = wavetap_record_next(&record.header) };

	record.data.fence.pid = record.data.fence.tid = pid;
	record.data.fence.flags = WAVETAP_FENCE_IN_TASK |
				  (pid == SCHEDULER ? WAVETAP_FENCE_IN_KTHREAD : 0);
	assert_ok(wt_jobs_consume(&jobs, &batch));
}

static void make(uint64_t id, const char *driver, uint64_t context, uint32_t pid)
{
	struct wavetap_named_fence fence = { { id, context, 1 }, .timeline = "gfx" };

	snprintf(fence.driver, sizeof(fence.driver), "%s", driver);
	send_fence(WAVETAP_FENCE_INIT, fence, pid);
}

static void tell(uint32_t type, uint64_t id, int error)
{
	send_fence(type, (struct wavetap_named_fence){ { id, .error = error } }, SCHEDULER);
}

/* The job of process N has the fences N (scheduled), N + 1 (finished) and N + 2 (hardware). */
static void submit(uint32_t pid)
{
	make(pid, "drm_sched", pid, pid);
	make(pid + 1, "drm_sched", pid + 1, pid);
}

static void run(uint32_t pid, const char *driver)
{
	make(pid + 2, driver, GFX_RING, SCHEDULER);
	tell(WAVETAP_FENCE_SIGNALED, pid, 0);
}

static void finish(uint32_t pid)
{
	tell(WAVETAP_FENCE_SIGNALED, pid + 2, 0);
	tell(WAVETAP_FENCE_SIGNALED, pid + 1, 0);
}

static bool fires_after(int64_t ms)
{
	now += ms * NS_PER_MS;
	return wt_jobs_follow_stall(&jobs, now, &incident);
}

static int set_up(void **state)
{
	jobs = (struct wt_jobs){ 0 };
	wt_timeouts_parse(&jobs.timeouts, "", "4000");
	return 0;
}

static int tear_down(void **state)
{
	wt_jobs_clear(&jobs);
	return 0;
}

static void only_the_first_job_on_the_hardware_stalls(void **state)
{
	make(1, "amdgpu_amdkfd_fence", 1, 70);
	make(2, "dma_fence_array", 2, 70);
	make(3, "virtio_gpu", 3, 70);
	submit(100);
	submit(200);
	assert_false(fires_after(100000));
	run(100, "amdgpu");
	run(200, "amdgpu");
	assert_false(fires_after(999));
	assert_true(fires_after(1));
	assert_int_equal(incident.pid, 100);
	assert_int_equal(incident.queued, 1);
	assert_false(fires_after(2000));

	finish(100);
	assert_int_equal(wt_outcome_of(&incident), WT_OUTCOME_SLOW);
	wt_jobs_rearm(&jobs, now);
	assert_false(fires_after(999));
	assert_true(fires_after(1));
	assert_int_equal(incident.pid, 200);
	finish(200);
	assert_int_equal(jobs.by_fence.count + jobs.rings.count + jobs.unpaired.count +
				 jobs.by_thread.count,
			 0);
}

static void an_owner_is_never_guessed(void **state)
{
	submit(100);
	make(7, "amdgpu", GFX_RING, SCHEDULER); /* a VM flush, which is no one's job */
	run(100, "amdgpu");
	assert_true(fires_after(1000));
	assert_int_equal(incident.pid, 0);
}

static void a_reset_drops_the_hardware_fence(void **state)
{
	submit(100);
	run(100, "amdgpu");
	assert_true(fires_after(1000));
	tell(WAVETAP_FENCE_DESTROY, 102, 0);
	assert_int_equal(incident.end, WT_JOB_PENDING);
	tell(WAVETAP_FENCE_SIGNALED, 101, -ECANCELED);
	assert_int_equal(wt_outcome_of(&incident), WT_OUTCOME_HANG);
}

static void the_scheduler_stands_in_for_other_drivers(void **state)
{
	submit(100);
	run(100, "panfrost");
	assert_false(fires_after(2499));
	assert_true(fires_after(1));
	assert_int_equal(incident.pid, 100);
}

static void lost_records_make_no_hang(void **state)
{
	submit(100);
	run(100, "amdgpu");
	assert_ok(wt_jobs_consume(&jobs, &(struct wavetap_batch){ .lost = 1 }));
	assert_false(fires_after(100000));
}

static void vgems_own_signal_is_a_timeout(void **state)
{
	make(1, "vgem", 1, 70);
	assert_true(fires_after(2500));
	tell(WAVETAP_FENCE_SIGNALED, 1, 0);
	incident.stalled_ns = 9 * NS_PER_S;
	assert_int_equal(wt_outcome_of(&incident), WT_OUTCOME_SLOW);
	incident.stalled_ns = 10 * NS_PER_S;
	assert_int_equal(wt_outcome_of(&incident), WT_OUTCOME_HANG);
}

/* Once every fence is gone, in whatever order things came, nothing may be left or fire. */
static void any_order_of_events_leaves_nothing_behind(void **state)
{
	static const char *const drivers[] = { "drm_sched", "drm_sched", "amdgpu", "vgem" };
	uint64_t seed = 1;

	for (int i = 0; i < 100000; i++) {
		uint64_t id = random_below(&seed, 12), choice = random_below(&seed, 9);

		if (choice < ARRAY_SIZE(drivers))
			make(id, drivers[choice], random_below(&seed, 3), SCHEDULER);
		else if (choice < 8)
			tell(choice < 7 ? WAVETAP_FENCE_SIGNALED : WAVETAP_FENCE_DESTROY, id, 0);
		else
			fires_after(500);
	}
	for (uint64_t id = 0; id < 12; id++)
		tell(WAVETAP_FENCE_DESTROY, id, 0);
	assert_int_equal(jobs.by_fence.count + jobs.rings.count + jobs.unpaired.count +
				 jobs.by_thread.count,
			 0);
}

static void lockup_timeout_is_read_as_the_driver_reads_it(void **state)
{
	static const char old[] = "GPU lockup timeout in ms (default: for bare metal 10000 for "
				  "non-compute jobs and 60000 for compute jobs; for sriov, 10000";
	static const struct {
		const char *description, *value;
		int64_t ms[WT_ENGINES];
	} cases[] = {
		{ old, "", { 10000, 60000, 10000, 10000 } },
		{ old, "500", { 500, 60000, 500, 500 } },
		{ old, "1,2,0,-1", { 1, 2, 10000, 10000 } },
		{ "in ms (default: 2000. 0: keep", "", { 2000, 2000, 2000, 2000 } },
		{ "in ms (default: 2000. 0: keep", "700", { 700, 700, 700, 700 } },
		{ "", "", { 2000, 2000, 2000, 2000 } },
	};
	static const char *const rings[] = { "gfx_0.0.0", "comp_1.0.0", "sdma0", "vcn_dec_0" };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		wt_timeouts_parse(&jobs.timeouts, cases[i].description, cases[i].value);
		for (size_t j = 0; j < WT_ENGINES; j++)
			assert_int_equal(wt_timeout_of(&jobs.timeouts, "amdgpu", rings[j]).ns,
					 cases[i].ms[j] * NS_PER_MS);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_the_first_job_on_the_hardware_stalls),
		TEST(an_owner_is_never_guessed),
		TEST(a_reset_drops_the_hardware_fence),
		TEST(the_scheduler_stands_in_for_other_drivers),
		TEST(lost_records_make_no_hang),
		TEST(vgems_own_signal_is_a_timeout),
		TEST(any_order_of_events_leaves_nothing_behind),
		TEST(lockup_timeout_is_read_as_the_driver_reads_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
