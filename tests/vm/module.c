// SPDX-License-Identifier: MIT
/* wavetap.ko through its bare interface, with the mock as the provider. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "vm/support/client.h"

#define KNOBS	   "/sys/kernel/debug/wavetap_mock/mock0/"
#define ATTRIBUTES "/sys/class/wavetap/mock0:load/"
#define PARAMETERS "/sys/module/wavetap/parameters/"
#define CGROUP	   "/sys/fs/cgroup/"
#define SMALL	   (16 << 10)

static int load_core(void **state)
{
	load_module("wavetap", "");
	return 0;
}

static int load_mock(void **state)
{
	unload_module("wavetap_mock");
	load_module("wavetap_mock", "");
	return 0;
}

static int load_host(void **state)
{
	load_module("wavetap_host", "");
	return 0;
}

static int unload_host(void **state)
{
	unload_module("wavetap_host");
	return 0;
}

static void records_come_from_every_context(void **state)
{
	struct client client;
	char pid[16];

	put(KNOBS "load/greeting", "2");
	START(&client, "mock0/load", .clock = WAVETAP_CLOCK_COUNTER);
	put(KNOBS "load/emit", "1000 32 process");
	put(KNOBS "load/emit", "1000 21 softirq");
	put(KNOBS "load/emit", "100 2048 hardirq");
	assert_int_equal(drain(&client), 2102);
	assert_int_equal(client.contexts, 7);
	assert_int_equal(client.lost + client.skipped, 0);
	assert_int_equal(get(ATTRIBUTES "records"), 2102);
	assert_int_equal(get(ATTRIBUTES "bytes"), 1002 * 32 + 1000 * 21 + 100 * 2048);
	assert_int_equal(get(ATTRIBUTES "readers"), 1);
	assert_int_equal(get(ATTRIBUTES "pids"), getpid());
	snprintf(pid, sizeof(pid), "%d", getpid());
	setenv("READER", pid, 1);
	assert_int_equal(system("grep -q \"^$READER started -1 drop .* 2102 0$\" "
				"/sys/kernel/debug/wavetap/mock0:load"),
			 0);
	leave(&client);
}

static void loss_is_exact_and_in_place_in_both_modes(void **state)
{
	struct client drop, flight, roomy;

	START(&drop, "mock0/load", .ring_size = SMALL);
	START(&flight, "mock0/load", .ring_size = SMALL, .mode = WAVETAP_MODE_FLIGHT);
	START(&roomy, "mock0/load", .clock = WAVETAP_CLOCK_COUNTER);
	for (int round = 1; round <= 3; round++) {
		put(KNOBS "load/emit", "1000 37");
		put(KNOBS "load/emit", "3 5001");
		assert_int_equal(drain(&roomy), round * 1003);
		drain(&drop);
		drain(&flight);
		assert_int_equal(drop.records + drop.lost, round * 1003);
		assert_int_equal(flight.records + flight.lost, round * 1003);
	}
	assert_true(drop.lost && drop.records && flight.lost);
	assert_int_equal(drop.skipped + roomy.skipped, 0);
	assert_int_equal(drop.last_size, 37);
	assert_int_equal(flight.last_size, 5001);
	leave(&drop);
	leave(&flight);
	leave(&roomy);
	assert_int_equal(get(ATTRIBUTES "lost"), drop.lost);
}

static void large_messages_are_whole_or_counted(void **state)
{
	struct client client, per_cpu;

	START(&client, "mock0/load", .ring_size = 2 << 20);
	START(&per_cpu, "mock0/percpu", .ring_size = SMALL);
	put(KNOBS "load/emit", "2 1500001");
	put(KNOBS "percpu/emit", "1 2049");
	assert_int_equal(drain(&client), 1);
	assert_int_equal(client.last_size, 1500001);
	assert_int_equal(client.lost, 1);
	assert_int_equal(drain(&per_cpu), 0);
	assert_int_equal(per_cpu.lost, 1);
	leave(&client);
	leave(&per_cpu);
}

static void a_cpu_keeps_its_ring_across_hot_plug(void **state)
{
	struct client client;

	START(&client, "mock0/percpu", .clock = WAVETAP_CLOCK_COUNTER);
	assert_int_equal(system("taskset 2 sh -c 'echo 5 >" KNOBS "percpu/emit'"), 0);
	put(CPU1_ONLINE, "0");
	put(KNOBS "percpu/emit", "7 32 hardirq");
	put(CPU1_ONLINE, "1");
	assert_int_equal(system("taskset 2 sh -c 'echo 6 >" KNOBS "percpu/emit'"), 0);
	assert_int_equal(drain(&client), 18);
	assert_int_equal(client.rings[0].ring->records, 7);
	assert_int_equal(client.rings[1].ring->cpu, 1);
	leave(&client);
}

/* Waking a reader of task switches makes more of them, which must not wake it again. */
static void a_wake_up_does_not_feed_itself(void **state)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int poller = epoll_create1(0), wakes = 0;
	struct client client;

	START(&client, "host/sched", .mode = WAVETAP_MODE_FLIGHT, .watermark = 1,
	      .latency_ms = 1000000);
	assert_int_equal(epoll_ctl(poller, EPOLL_CTL_ADD, client.fd, &event), 0);
	while (epoll_wait(poller, &event, 1, 100) == 1)
		assert_in_range(++wakes, 1, 1 + CPUS);
	assert_int_equal(events_of(client.fd, 0), POLLIN);
	close(poller);
	leave(&client);
}

static struct client switch_readers[8];

static void *leave_all(void *unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(switch_readers); i++)
		leave(&switch_readers[i]);
	return NULL;
}

/* A CPU still switches tasks after its own threads are parked, PREEMPT_RT's for irq_work too. */
static void a_cpu_takes_no_wake_up_offline(void **state)
{
	struct timespec deadline;
	pthread_t closer;
	int err;

	for (uint32_t i = 0; i < ARRAY_SIZE(switch_readers); i++)
		START(&switch_readers[i], "host/sched", .mode = WAVETAP_MODE_FLIGHT,
		      .ring_size = SMALL, .latency_ms = 1 + 4 * i);
	put(CPU1_ONLINE, "0");
	assert_int_equal(pthread_create(&closer, NULL, leave_all, NULL), 0);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += PATIENCE_MS / 1000;
	err = pthread_timedjoin_np(closer, NULL, &deadline);
	put(CPU1_ONLINE, "1");
	assert_int_equal(err, 0);
}

static void poll_wakes_by_watermark_and_by_latency(void **state)
{
	struct client patient, hasty;

	START(&patient, "mock0/load", .watermark = 4800, .latency_ms = 1000000);
	START(&hasty, "mock0/load", .latency_ms = 5);
	for (int round = 0; round < 3; round++) {
		put(KNOBS "load/emit", "1");
		assert_int_equal(events_of(hasty.fd, PATIENCE_MS), POLLIN);
		assert_int_equal(events_of(patient.fd, 0), 0);
		drain(&hasty);
		/* Long enough for the timer to come to rest. */
		assert_int_equal(events_of(hasty.fd, 60), 0);
	}
	if (!fork())
		_exit(system("sleep 0.1; echo 100 >" KNOBS "load/emit"));
	assert_int_equal(events_of(patient.fd, PATIENCE_MS), POLLIN);
	wait(NULL);
	drain(&patient);
	assert_int_equal(events_of(patient.fd, 0), 0);
	leave(&patient);
	leave(&hasty);
}

static void poll_tells_of_loss_that_no_record_follows(void **state)
{
	static const char *const losses[] = { "1 2049", "1 32 nmi" };
	struct client client;

	START(&client, "mock0/percpu", .latency_ms = 5);
	for (size_t i = 0; i < 4; i++) {
		put(KNOBS "percpu/emit", losses[i % 2]);
		assert_int_equal(events_of(client.fd, PATIENCE_MS), POLLIN);
		assert_int_equal(drain(&client), 0);
		assert_int_equal(client.lost, i + 1);
		assert_int_equal(events_of(client.fd, 60), 0);
	}
	leave(&client);
}

static void records_from_an_nmi_are_refused_and_counted(void **state)
{
	struct client client;

	START(&client, "mock0/load", .clock = WAVETAP_CLOCK_COUNTER);
	put(KNOBS "load/emit", "100 32 nmi");
	put(KNOBS "load/emit", "2 5000 nmi");
	put(KNOBS "load/emit", "10");
	assert_int_equal(drain(&client), 10);
	assert_int_equal(client.lost, 102);
	assert_int_equal(client.rings[0].ring->refused, 102);
	assert_int_equal(get(ATTRIBUTES "records"), 112);
	assert_int_equal(get(ATTRIBUTES "lost"), 102);
	leave(&client);
}

static void only_the_reader_page_is_writable(void **state)
{
	static const uint64_t tails[] = { UINT64_MAX, 1ull << 62, 12345, 1 };
	struct client client, other;
	size_t stride;

	START(&client, "mock0/load", .ring_size = SMALL);
	START(&other, "mock0/load", .flags = 0);
	stride = client.start.ring_stride;
	assert_int_equal(mprotect((void *)client.rings[0].ring, 1, PROT_READ | PROT_WRITE), -1);
	assert_int_equal(mprotect((void *)client.rings[0].data, 1, PROT_READ | PROT_WRITE), -1);
	assert_ptr_equal(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, client.fd, 0), MAP_FAILED);
	assert_ptr_equal(mmap(NULL, stride + 1, PROT_READ, MAP_SHARED, client.fd, 0), MAP_FAILED);
	assert_ptr_equal(mmap(NULL, 1, PROT_READ, MAP_SHARED, client.fd, stride), MAP_FAILED);
	for (size_t i = 0; i < ARRAY_SIZE(tails); i++) {
		client.rings[0].shared->tail = tails[i];
		put(KNOBS "load/emit", "500");
	}
	assert_int_equal(drain(&other), 2000);
	leave(&client);
	leave(&other);
}

static void readers_and_memory_are_bounded(void **state)
{
	static struct client clients[129];

	assert_int_equal(TRY(clients, "mock0/load", .flags = 1), EINVAL);
	assert_int_equal(TRY(clients, "mock0/load", .mode = 2), EINVAL);
	assert_int_equal(TRY(clients, "mock0/percpu", .ring_size = UINT32_MAX), ENOMEM);
	put(PARAMETERS "max_memory_mb", "4");
	assert_int_equal(TRY(clients, "mock0/load", .ring_size = 4 << 20), ENOMEM);
	for (int i = 0; i < 128; i++)
		START(&clients[i], "mock0/load", .ring_size = SMALL);
	put(PARAMETERS "max_memory_mb", "0");
	assert_int_equal(TRY(&clients[128], "mock0/load", .ring_size = SMALL), EUSERS);
	put(KNOBS "load/emit", "10");
	for (int i = 0; i < 128; i++) {
		assert_int_equal(drain(&clients[i]), 10);
		leave(&clients[i]);
	}
	wait_for(KNOBS "load/stops", 1);
	assert_int_equal(get(KNOBS "load/starts"), 1);
}

static void memory_is_charged_to_the_reader(void **state)
{
	struct client client;

	put(CGROUP "cgroup.subtree_control", "+memory");
	assert_int_equal(mkdir(CGROUP "reader", 0700), 0);
	put(CGROUP "reader/cgroup.procs", "0");
	START(&client, "mock0/load", .ring_size = 16 << 20);
	put(CGROUP "cgroup.procs", "0");
	assert_true(get(CGROUP "reader/memory.current") >= 16 << 20);
	leave(&client);
	assert_true(get(CGROUP "reader/memory.current") < 8 << 20);
	rmdir(CGROUP "reader");
}

static void a_late_start_is_stopped_again(void **state)
{
	struct client client;

	put(KNOBS "load/fail_start", "5");
	assert_int_equal(TRY(&client, "mock0/load", .ring_size = SMALL), EIO);
	put(KNOBS "load/fail_start", "0");
	put(KNOBS "load/stall_start", "1");
	while (!get(KNOBS "load/stalled"))
		assert_int_equal(TRY(&client, "mock0/load", .timeout_ms = 1), ETIMEDOUT);
	put(KNOBS "load/stall_start", "0");
	wait_for(KNOBS "load/stops", 1);
	assert_int_equal(get(KNOBS "load/starts"), 1);
	assert_int_equal(get(ATTRIBUTES "readers"), 0);
}

static void a_providers_error_never_looks_like_a_signal(void **state)
{
	/* EINTR, ERESTARTSYS, and a positive result. */
	static const char *const errors[] = { "4", "512", "4294967295" };
	struct client client;

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		put(KNOBS "load/fail_start", errors[i]);
		assert_int_equal(TRY(&client, "mock0/load", .ring_size = SMALL), EIO);
	}
}

static void flush_and_stop_bring_the_tail(void **state)
{
	uint64_t head = 0;
	struct wavetap_flush flush = { .heads = (uintptr_t)&head };
	struct wavetap_stop stop = { 0 };
	struct client client;

	START(&client, "mock0/load", .ring_size = SMALL);
	put(KNOBS "load/held", "3");
	assert_int_equal(call(client.fd, WAVETAP_IOC_FLUSH, &flush), 0);
	assert_int_equal(drain(&client), 3);
	assert_int_equal(head, client.rings[0].position);
	put(KNOBS "load/fail_flush", "110");
	put(KNOBS "load/owed", "77");
	assert_int_equal(call(client.fd, WAVETAP_IOC_FLUSH, &flush), ETIMEDOUT);
	assert_int_equal(flush.owed, 77);

	put(KNOBS "load/held", "4");
	assert_int_equal(call(client.fd, WAVETAP_IOC_STOP, &stop), 0);
	assert_int_equal(call(client.fd, WAVETAP_IOC_STOP, &stop), EINVAL);
	put(KNOBS "load/emit", "100");
	assert_int_equal(drain(&client), 7);

	/* Closing returns although the provider is stuck in its stop. */
	assert_int_equal(call(client.fd, WAVETAP_IOC_START, &client.start), 0);
	put(KNOBS "load/stall_stop", "1");
	leave(&client);
	wait_for(KNOBS "load/stalled", 1);
	put(KNOBS "load/stall_stop", "0");
	wait_for(KNOBS "load/stops", 2);
}

static void slower_readers_skip_whole_samples(void **state)
{
	struct client slow, fast;

	START(&slow, "mock0/sampled", .rate_hz = 300);
	START(&fast, "mock0/sampled", .rate_hz = 5000);
	assert_int_equal(get(KNOBS "sampled/rate"), 1000);
	put(KNOBS "sampled/emit", "100 3000");
	assert_int_equal(drain(&fast), 100);
	assert_int_equal(drain(&slow), 30);
	assert_int_equal(slow.lost, 0);
	leave(&fast);
	wait_for(KNOBS "sampled/rate", 300);
	leave(&slow);
}

static void expect_the_end(struct client *client, uint64_t records)
{
	struct wavetap_flush flush = { 0 };

	assert_true(events_of(client->fd, PATIENCE_MS) & POLLHUP);
	assert_true(wt_ring_has_ended(client->rings));
	assert_int_equal(drain(client), records);
	assert_int_equal(call(client->fd, WAVETAP_IOC_FLUSH, &flush), ENODEV);
	assert_int_equal(call(client->fd, WAVETAP_IOC_START, &client->start), ENODEV);
	leave(client);
}

static void a_provider_may_vanish(void **state)
{
	struct wavetap_declaration declaration[2];
	struct wavetap_definitions log = { sizeof(struct wavetap_record), (uintptr_t)declaration,
					   sizeof(declaration) };
	struct client client;

	START(&client, "mock0/load", .ring_size = SMALL);
	put(KNOBS "load/emit", "20");
	put(KNOBS "load/held", "5");
	unload_module("wavetap_mock");
	assert_int_equal(call(client.fd, WAVETAP_IOC_DEFINITIONS, &log), 0);
	assert_int_equal(log.offset + log.size, client.rings[0].ring->definitions);
	assert_string_equal(declaration->name, "tick");
	expect_the_end(&client, 25);
}

static void removal_wakes_a_reader_that_never_started(void **state)
{
	struct epoll_event event = { .events = EPOLLIN };
	int fd = open(NODES "mock0/load", O_RDWR), poller = epoll_create1(0);

	/* Unlike poll(), this looks again only after a wake-up. */
	assert_int_equal(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event), 0);
	put(KNOBS "plugged", "0");
	assert_int_equal(epoll_wait(poller, &event, 1, 0), 1);
	assert_int_equal(event.events, EPOLLHUP);
	close(poller);
	close(fd);
}

static int publish_tick(int fd, uint64_t size, uint32_t flags)
{
	uint64_t run[4] = { 0, MOCK_TICK | 16ull << 32 };
	struct wavetap_publish publish = { .flags = flags, .data = (uintptr_t)run, .size = size };

	return call(fd, WAVETAP_IOC_PUBLISH, &publish);
}

/* Publishes a record in answer to each request. */
static void serve(int fd)
{
	struct wavetap_request request;

	while (read(fd, &request, sizeof(request)) > 0 && !publish_tick(fd, 32, 0))
		call(fd, WAVETAP_IOC_REPLY, &(struct wavetap_reply){ .id = request.id });
	_exit(1);
}

static void a_user_provider_may_end_or_be_killed(void **state)
{
	int fd = open(NODES "control", O_RDWR | O_CLOEXEC);
	struct wavetap_room room = { 0 };
	struct client client;
	pid_t server;

	assert_int_equal(try_register(fd, "../up", 1), EINVAL);
	assert_int_equal(try_register(fd, "control", 1), EINVAL);
	assert_int_equal(try_register(fd, "mock0", 1), EEXIST);
	assert_int_equal(try_register(fd, "user0", 1), 0);
	assert_int_equal(call(fd, WAVETAP_IOC_REPLY, &(struct wavetap_reply){ 0 }), ENOENT);
	server = fork();
	if (!server)
		serve(fd);

	START(&client, "user0/0", .ring_size = SMALL);
	assert_int_equal(call(fd, WAVETAP_IOC_ROOM, &room), 0);
	assert_int_equal(room.bytes, SMALL - client.rings[0].block_size);
	assert_int_equal(publish_tick(fd, 31, 0), EINVAL);
	assert_int_equal(publish_tick(fd, 1ull << 40, 0), E2BIG);
	assert_int_equal(publish_tick(fd, 32, WAVETAP_PUBLISH_END), 0);
	expect_the_end(&client, 2);

	START(&client, "user0/0", .ring_size = SMALL);
	close(fd);
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
	expect_the_end(&client, 1);
}

static void *start_and_wait(void *fd)
{
	struct wavetap_start start = { .ring_size = SMALL, .timeout_ms = INT32_MAX };

	return call(*(int *)fd, WAVETAP_IOC_START, &start) == ENODEV ? fd : NULL;
}

/* There are more of them than the 256 workers of a workqueue. */
static void stalled_providers_hold_up_no_other(void **state)
{
	enum { DEVICES = 17, CHANNELS = DEVICES * WAVETAP_CHANNELS_MAX };
	int controls[DEVICES], nodes[CHANNELS];
	pthread_t threads[CHANNELS];
	struct wavetap_request request;
	struct client client;
	char name[64];
	void *result;

	for (int i = 0; i < DEVICES; i++) {
		controls[i] = open(NODES "control", O_RDWR);
		snprintf(name, sizeof(name), "stalled%d", i);
		assert_int_equal(try_register(controls[i], name, WAVETAP_CHANNELS_MAX), 0);
	}
	for (int i = 0; i < CHANNELS; i++) {
		snprintf(name, sizeof(name), NODES "stalled%d/%d", i % DEVICES, i / DEVICES);
		nodes[i] = open(name, O_RDWR);
		assert_int_equal(pthread_create(&threads[i], NULL, start_and_wait, &nodes[i]), 0);
		assert_int_equal(events_of(controls[i % DEVICES], PATIENCE_MS), POLLIN);
		assert_true(read(controls[i % DEVICES], &request, sizeof(request)) > 0);
	}
	START(&client, "mock0/load", .latency_ms = 5);
	put(KNOBS "load/emit", "1");
	assert_int_equal(events_of(client.fd, PATIENCE_MS), POLLIN);
	leave(&client);

	for (int i = 0; i < DEVICES; i++)
		close(controls[i]);
	for (int i = 0; i < CHANNELS; i++) {
		pthread_join(threads[i], &result);
		assert_non_null(result);
		close(nodes[i]);
	}
}

#define MOCK_TEST(name) cmocka_unit_test_setup(name, load_mock)
#define HOST_TEST(name) cmocka_unit_test_setup_teardown(name, load_host, unload_host)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MOCK_TEST(records_come_from_every_context),
		MOCK_TEST(loss_is_exact_and_in_place_in_both_modes),
		MOCK_TEST(large_messages_are_whole_or_counted),
		MOCK_TEST(a_cpu_keeps_its_ring_across_hot_plug),
		HOST_TEST(a_wake_up_does_not_feed_itself),
		HOST_TEST(a_cpu_takes_no_wake_up_offline),
		MOCK_TEST(poll_wakes_by_watermark_and_by_latency),
		MOCK_TEST(poll_tells_of_loss_that_no_record_follows),
		MOCK_TEST(records_from_an_nmi_are_refused_and_counted),
		MOCK_TEST(only_the_reader_page_is_writable),
		MOCK_TEST(readers_and_memory_are_bounded),
		MOCK_TEST(memory_is_charged_to_the_reader),
		MOCK_TEST(a_late_start_is_stopped_again),
		MOCK_TEST(a_providers_error_never_looks_like_a_signal),
		MOCK_TEST(flush_and_stop_bring_the_tail),
		MOCK_TEST(slower_readers_skip_whole_samples),
		MOCK_TEST(a_user_provider_may_end_or_be_killed),
		MOCK_TEST(stalled_providers_hold_up_no_other),
		MOCK_TEST(removal_wakes_a_reader_that_never_started),
		MOCK_TEST(a_provider_may_vanish),
	};

	return cmocka_run_group_tests(tests, load_core, NULL);
}
