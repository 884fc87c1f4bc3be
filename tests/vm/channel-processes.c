// SPDX-License-Identifier: MIT
/* Readers and providers in processes of their own, which are stopped and killed. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/chips.h"
#include "support/rig.h"

#define NOBODY 65534

/* Takes the place of the library's table. */
const struct wt_system *const wt_systems[] = { &chips_system, NULL };

struct child {
	pid_t pid;
	_Atomic bool is_ready, may_finish;
	struct tally tally;
};

/* A failed assertion ends the child with a signal, rather than go on to the next test. */
static struct child *spawn(void (*run)(struct child *child))
{
	struct child *child = mmap(NULL, sizeof(*child), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = fork();

	assert_true(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		run(child);
		child->is_ready = true;
		_exit(0);
	}
	child->pid = pid;
	assert_eventually(child->is_ready);
	return child;
}

static int reap(const struct child *child)
{
	int status;

	assert_int_equal(waitpid(child->pid, &status, 0), child->pid);
	return status;
}

static void kill_child(const struct child *child)
{
	kill(child->pid, SIGKILL);
	assert_int_equal(WTERMSIG(reap(child)), SIGKILL);
}

static void finish(struct child *child)
{
	child->may_finish = true;
	kill(child->pid, SIGCONT);
	assert_int_equal(reap(child), 0);
}

static void read_load(struct child *child)
{
	struct tally *tally = &child->tally;

	tally_open(tally, NULL);
	assert_ok(wavetap_enable(tally->reader, RIG_DEVICE, "load"));
	child->is_ready = true;
	while (!child->may_finish)
		if (tally_is_readable(tally, 10))
			assert_ok(wavetap_read(tally->reader));
	assert_ok(wavetap_flush(tally->reader, 0));
	assert_ok(wavetap_disable(tally->reader, RIG_DEVICE, "load"));
	tally_close(tally);
}

static uint64_t delivered(const struct child *child)
{
	return __atomic_load_n(&child->tally.delivered, __ATOMIC_RELAXED);
}

/* In parts that a ring holds, so that a reader that runs at all keeps up. */
static void offer(const struct child *reader, unsigned int parts)
{
	while (parts--) {
		rig->emit("load", 2000, 32);
		assert_eventually(delivered(reader) == rig->get("load", "offered"));
	}
}

static void three_readers_share_a_channel(void **state)
{
	struct child *stopped = spawn(read_load), *killed = spawn(read_load),
		     *third = spawn(read_load);
	int status;

	offer(third, 2);
	kill(stopped->pid, SIGSTOP);
	assert_int_equal(waitpid(stopped->pid, &status, WUNTRACED), stopped->pid);
	offer(third, 4);
	kill_child(killed);
	offer(third, 4);
	kill(stopped->pid, SIGCONT);
	offer(third, 2);

	finish(stopped);
	assert_int_equal(rig->get("load", "stops"), 0);
	finish(third);
	assert_eventually(rig->get("load", "stops"));
	assert_int_equal(rig->get("load", "starts"), 1);
	assert_int_equal(rig->get("load", "stops"), 1);
	assert_int_equal(rig->get("load", "offered"), 24000);
	assert_int_equal(third->tally.delivered, 24000);
	assert_int_equal(third->tally.lost + third->tally.skipped, 0);
	assert_true(stopped->tally.lost > 0);
	assert_int_equal(stopped->tally.delivered + stopped->tally.lost, 24000);
	assert_int_equal(stopped->tally.skipped, 0);
}

static void the_death_of_the_last_reader_stops_the_channel(void **state)
{
	struct child *reader = spawn(read_load);

	assert_int_equal(rig->get("load", "running"), 1);
	kill_child(reader);
	assert_eventually(rig->get("load", "stops") == 1);
}

static void read_without_rights(struct child *child)
{
	struct tally *tally = &child->tally;

	assert_int_equal(setresuid(NOBODY, NOBODY, NOBODY), 0);
	chips.count = 0;
	tally_open(tally, NULL);
	assert_ok(wavetap_enable(tally->reader, NULL, NULL));
	assert_ok(wavetap_read(tally->reader));
	assert_int_equal(tally->begun, 0);
	assert_fails(wavetap_enable(tally->reader, NULL, "load"), -EACCES,
		     "/dev/wavetap/mock0/load: run as root");
	assert_fails(wavetap_enable(tally->reader, RIG_DEVICE, NULL), -EACCES, "run as root");
}

static void channels_out_of_reach_are_skipped_unless_named(void **state)
{
	assert_int_equal(reap(spawn(read_without_rights)), 0);
	assert_int_equal(rig->get("load", "starts"), 0);
}

static void provide_until_killed(struct child *child)
{
	served_rig.plug();
	served_rig.set("load", "greeting", 100);
	child->is_ready = true;
	pause();
}

static void readers_drain_a_provider_that_was_killed(void **state)
{
	static struct tally tally;
	struct child *provider;

	rig->unplug();
	provider = spawn(provide_until_killed);
	tally_open(&tally, NULL);
	assert_ok(wavetap_enable(tally.reader, RIG_DEVICE, "load"));
	kill_child(provider);
	assert_fails(tally_read_to_the_end(&tally), -ENODEV, "gone");
	assert_int_equal(tally.delivered, 100);
	assert_fails(wavetap_enable(tally.reader, RIG_DEVICE, "load"), -ENOENT, "no device");
	tally_close(&tally);
}

static void serve_chip0(struct child *child)
{
	const struct wavetap_serve_options options = { sizeof(options), "chip0" };

	assert_ok(wavetap_serve(&options));
	child->is_ready = true;
	pause();
}

static void a_served_device_is_not_embedded_again(void **state)
{
	const struct wavetap_serve_options options = { sizeof(options), "chip0" };
	static struct tally tally;
	struct child *server;

	chips = (struct chips){ .count = 2 };
	server = spawn(serve_chip0);
	assert_fails(wavetap_serve(&options), -EEXIST, "being served already");
	tally_open(&tally, NULL);
	assert_ok(wavetap_enable(tally.reader, NULL, "heat"));
	assert_ok(wavetap_read(tally.reader));
	assert_int_equal(tally.begun, 2);
	assert_int_equal(chips.starts, 1); /* chip1; chip0 was started in the server */

	kill_child(server);
	while (!tally.ended)
		assert_ok(tally_read(&tally));
	assert_ok(wavetap_read(tally.reader));
	assert_int_equal(chips.starts, 1);
	tally_close(&tally);
}

int main(void)
{
	const struct CMUnitTest sharing[] = {
		rig_test(three_readers_share_a_channel),
		rig_test(the_death_of_the_last_reader_stops_the_channel),
		rig_test(channels_out_of_reach_are_skipped_unless_named),
	};
	const struct CMUnitTest serving[] = {
		rig_test(readers_drain_a_provider_that_was_killed),
		rig_test(a_served_device_is_not_embedded_again),
	};
	int failures;

	unload_mock_module();
	rig = &kernel_rig;
	failures = cmocka_run_group_tests(sharing, NULL, NULL);
	failures += cmocka_run_group_tests(serving, NULL, NULL);
	unload_mock_module();
	rig = &served_rig;
	return failures + cmocka_run_group_tests(sharing, NULL, NULL);
}
