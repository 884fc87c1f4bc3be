// SPDX-License-Identifier: MIT
/*
 * Readers, providers and saboteurs at once, killed at random, for
 * $TEST_STRESS_SECONDS. $TEST_STRESS_SEED fixes each one's choices, though not
 * how they interleave. Every round loads the modules and unloads them again.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "vm/support/actors.h"

#define TRACING	 "/sys/kernel/debug/tracing/"
#define ROUND_MS 60000

struct actor {
	void (*act)(void);
	pid_t pid;
};

/* In the order in which a round ends them. Unplugging waits for what the saboteur stalls. */
static struct actor actors[] = {
	{ act_as_plugger },	  { act_as_saboteur }, { act_as_producer }, { act_as_producer },
	{ act_as_user_provider }, { act_as_reader },   { act_as_reader },   { act_as_reader },
	{ act_as_reader },	  { act_as_reader },
};

static uint64_t kills, rounds;

static int64_t now_ms(void)
{
	return wt_monotonic_ns() / NS_PER_MS;
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

static void spawn(struct actor *actor)
{
	uint64_t seed = random_below(&actor_seed, UINT64_MAX);

	fflush(NULL);
	actor->pid = fork();
	assert_true(actor->pid >= 0);
	if (actor->pid)
		return;
	actor_seed = seed;
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	/* A fault would otherwise take the child back into cmocka. */
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	for (;;)
		actor->act();
}

static void end(struct actor *actor)
{
	int64_t deadline = now_ms() + PATIENCE_MS;
	pid_t pid = actor->pid;
	int status;

	if (!pid)
		return;
	actor->pid = 0;
	kill(pid, SIGKILL);
	while (!waitpid(pid, &status, WNOHANG)) {
		if (now_ms() > deadline)
			fail_msg("actor %td cannot be killed", actor - actors);
		usleep(2000);
	}
	if (actor->act == act_as_saboteur)
		mend_mock();
	if (status != SIGKILL)
		fail_msg("actor %td ended with status %#x", actor - actors, status);
	kills++;
}

/* It has read from before the first record to after the last. */
static void check_witness(struct client *witness, const char *offered)
{
	drain(witness);
	assert_int_equal(witness->records + witness->lost, get(offered));
	leave(witness);
}

static void run_round(int64_t length_ms)
{
	struct client ordered, per_cpu;
	struct actor *actor;

	load_module("wavetap", "");
	load_module("wavetap_mock", "devices=2");
	load_module("wavetap_host", "");
	START(&ordered, "mock1/load", .ring_size = 256 << 10, .mode = rounds % 2);
	START(&per_cpu, "mock1/percpu", .ring_size = 64 << 10, .clock = WAVETAP_CLOCK_COUNTER);
	for (actor = actors; actor < actors + ARRAY_SIZE(actors); actor++)
		spawn(actor);
	for (int64_t deadline = now_ms() + length_ms; now_ms() < deadline; nap(500)) {
		actor = &PICK(actors);
		end(actor);
		spawn(actor);
		drain(&ordered);
		drain(&per_cpu);
	}

	for (actor = actors; actor->act != act_as_user_provider; actor++)
		end(actor);
	drain(&ordered);
	assert_int_equal(ordered.skipped, 0);
	check_witness(&ordered, MOCKS "mock1/load/offered");
	check_witness(&per_cpu, MOCKS "mock1/percpu/offered");
	unload_module("wavetap_mock");
	unload_module("wavetap_host");
	for (; actor < actors + ARRAY_SIZE(actors); actor++)
		end(actor);
	unload_module("wavetap");
	rounds++;
}

static void nothing_breaks_under_stress(void **state)
{
	uint64_t seconds = setting("TEST_STRESS_SECONDS", 3), seed = setting("TEST_STRESS_SEED", 1);

	actor_seed = seed;
	for (int64_t left = (int64_t)seconds * 1000; left > 0; left -= ROUND_MS)
		run_round(MIN(left, ROUND_MS));
	printf("# seed %" PRIu64 ", %" PRIu64 " s: %" PRIu64 " unloads, %" PRIu64 " kills, %" PRIu64
	       " starts, %" PRIu64 " audits, %" PRIu64 " delivered, %" PRIu64 " lost\n",
	       seed, seconds, rounds, kills, tally->starts, tally->audits, tally->delivered,
	       tally->lost);
	printf("# %" PRIu64 " bad calls, %" PRIu64 " injected faults, %" PRIu64 " unplugs, %" PRIu64
	       " CPU hot-plugs\n",
	       tally->bad_calls, tally->faults, tally->unplugs, tally->hotplugs);
}

/*
 * A tracepoint's first probes rewrite the code around it. If another CPU is just
 * there, QEMU can go on running the passing breakpoint, and Linux panics. ftrace's
 * own probes keep the scheduler's code as it is while ours come and go.
 */
static void hold_sched_switch(const char *is_held)
{
	if (access(TRACING "events/sched/sched_switch", F_OK))
		return;
	put(TRACING "tracing_on", "0");
	put(TRACING "events/sched/sched_switch/enable", is_held);
}

static int set_up(void **state)
{
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	assert_true(tally != MAP_FAILED);
	hold_sched_switch("1");
	prepare_for_faults();
	return 0;
}

static int tear_down(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		if (actors[i].pid)
			kill(actors[i].pid, SIGKILL);
	mend_mock();
	put(CPU1_ONLINE, "1");
	load_module("wavetap", "");
	hold_sched_switch("0");
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(nothing_breaks_under_stress, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
