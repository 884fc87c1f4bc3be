// SPDX-License-Identifier: MIT
/* A program that links libovni. Its first argument picks what it does. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ovni-script.h"
#include "ovni/shim/api.h"

#define THREADS 3

#define check(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static long count;
static pthread_barrier_t barrier;

static void fail(const char *condition, int line)
{
	fprintf(stderr, "line %d: not true: %s\n", line, condition);
	exit(1);
}

static void emit_at(const char *code, uint64_t clock, const void *payload, int size)
{
	struct wt_ovni_event event = { 0 };

	ovni_ev_set_clock(&event, clock);
	ovni_ev_set_mcv(&event, code);
	if (size)
		ovni_payload_add(&event, payload, size);
	ovni_ev_emit(&event);
}

static void emit(const char *code)
{
	emit_at(code, ovni_clock_now(), NULL, 0);
}

static void begin_process(int rank)
{
	ovni_version_check_str("1.11.0");
	ovni_proc_init(1, "node", 100 + rank);
	ovni_proc_set_rank(rank, 2);
	for (int cpu = 0; cpu < THREADS; cpu++)
		ovni_add_cpu(cpu, cpu);
}

static void begin_thread(int32_t cpu)
{
	ovni_thread_init(200 + cpu);
	ovni_thread_require("mpi", "1.0.0");
	ovni_mark_type(7, WT_OVNI_MARK_STACK, "Phase");
	ovni_mark_label(7, 1, "solve");
	emit_at("OHx", ovni_clock_now(), &cpu, sizeof(cpu));
}

static void end_thread(void)
{
	emit("OHe");
	ovni_flush();
	ovni_thread_free();
}

static void run_threads(void *(*function)(void *))
{
	static int32_t cpus[THREADS] = { 0, 1, 2 };
	pthread_t threads[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		check(!pthread_create(&threads[i], NULL, function, &cpus[i]));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* The script on standard input, as thread 200 with the metadata that the tests' folders have. */
static void play(void)
{
	struct scripted scripted;

	begin_process(0);
	ovni_thread_init(200);
	ovni_thread_require("tampi", "1.0.0");
	ovni_thread_require("nosv", "2.7.0");
	ovni_thread_require("nanos6", "1.1.0");
	ovni_thread_require("kernel", "1.0.0");
	ovni_mark_type(7, WT_OVNI_MARK_STACK, "Phase");
	ovni_mark_label(7, 1, "solve");
	ovni_attr_set_str("nosv.hwc.0.name", "cycles");

	while (read_event(stdin, &scripted)) {
		struct wt_ovni_event event = { .clock = scripted.clock };

		ovni_ev_set_mcv(&event, scripted.code);
		if (scripted.is_jumbo)
			ovni_ev_jumbo_emit(&event, scripted.payload, scripted.size);
		else
			emit_at(scripted.code, scripted.clock, scripted.payload,
				(int)scripted.size);
	}
	ovni_thread_free();
	ovni_proc_fini();
}

static void *work_until_killed(void *cpu)
{
	begin_thread(*(int32_t *)cpu);
	ovni_mark_push(7, 1);
	for (long i = 0; i < count; i++) {
		emit("MS[");
		emit("MS]");
	}
	emit("MW[");
	pthread_barrier_wait(&barrier);
	kill(getpid(), SIGKILL);
	return NULL;
}

static void get_killed(void)
{
	begin_process(0);
	run_threads(work_until_killed);
}

static void fork_ranks(void)
{
	pid_t child;
	int status;

	begin_process(0);
	begin_thread(0);
	child = fork();
	if (!child) {
		begin_process(1);
		begin_thread(1);
	}
	emit("MCb");
	emit("MCB");
	end_thread();
	if (child)
		check(waitpid(child, &status, 0) == child && !status);
}

static uint64_t kernel_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Each reading lies between two of the kernel's, however long the thread is kept waiting. */
static void *compare_clocks(void *unused)
{
	enum { SLACK_NS = 200 };
	uint64_t previous = 0;

	for (long i = 0; i < count; i++) {
		uint64_t before = kernel_now(), ours = ovni_clock_now(), after = kernel_now();

		check(ours >= previous && ours + SLACK_NS >= before && ours <= after + SLACK_NS);
		previous = ours;
		if (i % 100000 == 99999)
			usleep(2000);
	}
	return NULL;
}

static void read_clocks(void)
{
	run_threads(compare_clocks);
}

static bool json_is(const char *key, const char *expected)
{
	char *json = ovni_attr_get_json(key);
	bool is_equal = !strcmp(json, expected);

	free(json);
	return is_equal;
}

static void use_attributes(void)
{
	check(!ovni_attr_has("app.size") && ovni_attr_get_double("ovni.tid") == 200);
	check(!strcmp(ovni_attr_get_str("ovni.loom"), "node"));
	ovni_attr_set_double("app.size", 1);
	ovni_attr_set_boolean("app.fast", 5);
	ovni_attr_set_str("app.name", "a \"b\"\n\1");
	ovni_attr_set_double("app.size", 0.5);
	ovni_attr_flush();
	check(ovni_attr_has("app") && ovni_attr_get_double("app.size") == 0.5);
	check(ovni_attr_get_boolean("app.fast") == 1);
	check(json_is("app", "{\"size\":0.5,\"fast\":true,\"name\":\"a \\\"b\\\"\\n\\u0001\"}"));

	ovni_attr_set_json(
		"app",
		" { \"a\" : {\"b\":[1, -2e3,null,false,{},[]]}, \"c\":\"\\u00e9\\ud83d\\ude00\\/\" }\n");
	check(!ovni_attr_has("app.size") && json_is("app.a.b", "[1,-2000,null,false,{},[]]"));
	check(!strcmp(ovni_attr_get_str("app.c"), "\xc3\xa9\xf0\x9f\x98\x80/"));
}

/* With the right use of what the other cases leave out. */
static void use_the_rest(void)
{
	struct wt_ovni_event event = { 0 };
	static const uint8_t bytes[100000];
	const char *version, *commit;

	ovni_version_get(&version, &commit);
	check(!strcmp(version, "1.14.0") && *commit && !ovni_thread_isready());
	begin_process(0);
	begin_thread(0);
	ovni_thread_init(200);
	check(ovni_thread_isready());
	use_attributes();

	ovni_ev_set_clock(&event, 42);
	check(ovni_ev_get_clock(&event) == 42 && ovni_ev_size(&event) == 12);
	ovni_payload_add(&event, bytes, 2);
	ovni_payload_add(&event, bytes, 14);
	check(ovni_payload_size(&event) == 16 && ovni_ev_size(&event) == 28);

	event = (struct wt_ovni_event){ .code = "OB.", .clock = ovni_clock_now() };
	ovni_ev_jumbo_emit(&event, bytes, sizeof(bytes));
	check(ovni_payload_size(&event) == 4 + sizeof(bytes));

	ovni_mark_type(8, 0, "Step");
	ovni_mark_set(8, -5);
	ovni_mark_push(7, 1);
	ovni_mark_pop(7, 1);
	end_thread();
	check(!ovni_thread_isready());
	ovni_proc_fini();
}

static void misuse_events(void)
{
	static const uint8_t bytes[2 << 20];
	struct wt_ovni_event event = { .code = "OB.", .clock = ovni_clock_now() };

	ovni_ev_emit(NULL);
	ovni_ev_set_mcv(&event, NULL);
	ovni_payload_add(&event, bytes, 1);
	ovni_payload_add(&event, bytes, 10);
	ovni_payload_add(&event, bytes, 10);
	ovni_ev_jumbo_emit(&event, bytes, sizeof(bytes));
	ovni_payload_add(&event, bytes, 2);
	emit_at("MS[", 5, NULL, 0);
	emit_at("MS]", UINT64_MAX, NULL, 0);
	ovni_mark_push(7, 0);
	ovni_mark_set(9, 1);
	emit("MW]");
}

static void misuse_attributes(void)
{
	static const char *const invalid[] = { "",    "{",     "[1,]",	  "{\"a\"}", "\"\\ud800\"",
					       "1 2", "1e999", "\"\\x\"", "nul",     "\"open\\" };

	check(ovni_attr_get_double("missing") == 0 && !*ovni_attr_get_str("ovni.tid"));
	check(json_is(NULL, "null"));
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		ovni_attr_set_json("bad", invalid[i]);
	ovni_attr_set_double("bad", NAN);
	ovni_attr_set_str("ovni.tid.below", "x");
	check(!ovni_attr_has("bad"));

	ovni_mark_type(100, 0, "Too high");
	ovni_mark_type(1, 0, "");
	ovni_mark_type(7, 0, "Again");
	ovni_mark_label(2, 1, "No type");
	ovni_mark_label(7, 0, "Zero");
	ovni_mark_label(7, 1, "Again");
}

static void misuse(void)
{
	ovni_version_check_str("2.0.0");
	emit("OB.");
	ovni_flush();
	ovni_proc_fini();
	begin_process(0);
	ovni_proc_init(2, "other", 3);
	ovni_proc_set_rank(4, 4);
	ovni_add_cpu(-1, 0);
	begin_thread(0);
	ovni_thread_require("a.b", "1.0.0");
	ovni_thread_require("tampi", "one");
	misuse_events();
	misuse_attributes();
	end_thread();
	emit("OB.");
	ovni_thread_free();
	ovni_thread_init(0);
	ovni_thread_free();
}

static void stay_silent(void)
{
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "play", play },	   { "killed", get_killed }, { "fork", fork_ranks },
		{ "clocks", read_clocks }, { "rest", use_the_rest }, { "misuse", misuse },
		{ "silent", stay_silent },
	};

	count = argc > 2 ? atol(argv[2]) : 0;
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
