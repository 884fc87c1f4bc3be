// SPDX-License-Identifier: MIT
/*
 * A traced program that runs a script from its arguments, one step each:
 *
 *   emitting push:outer pairs:1000 touch:ready await:go pop:outer
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <wavetap/emitter.h>

static char **next_step;

static void require(int condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "emitting: %s: %s\n", what, strerror(errno));
		exit(99);
	}
}

static long number(const char *text)
{
	return strtol(text, NULL, 0);
}

static void push(const char *text)
{
	wavetap_push(wavetap_label(text));
}

static void pop(const char *text)
{
	wavetap_pop(wavetap_label(text));
}

static void mark(const char *text)
{
	wavetap_mark(wavetap_label(text));
}

static void count(const char *value)
{
	wavetap_counter(wavetap_label("level"), number(value));
}

static void pairs(const char *count)
{
	uint32_t work = wavetap_label("work");

	errno = EDOM;
	for (long left = number(count); left > 0; left--) {
		wavetap_push(work);
		wavetap_pop(work);
	}
	require(errno == EDOM, "an event changed errno");
}

static void labels(const char *count)
{
	for (long i = 0; i < number(count); i++) {
		char text[32];
		uint32_t label;

		snprintf(text, sizeof(text), "label %ld", i);
		label = wavetap_label(text);
		require(wavetap_label(text) == label, "a label changed");
		mark(text);
	}
}

/* Counters that do not compress. */
static void noise(const char *count)
{
	uint32_t label = wavetap_label("noise");

	for (long left = number(count); left > 0; left--)
		wavetap_counter(label, (int64_t)((uint64_t)random() * 0x9e3779b97f4a7c15));
}

static void *run_pairs(void *count)
{
	pairs(count);
	return NULL;
}

/* "threads:N" runs the step after it, a count, as pairs on N threads, 64 at a time. */
static void threads(const char *count)
{
	char *each = *next_step++;

	for (long left = number(count); left > 0; left -= 64) {
		pthread_t running[64];
		long batch = left < 64 ? left : 64;

		for (long i = 0; i < batch; i++)
			require(!pthread_create(&running[i], NULL, run_pairs, each),
				"pthread_create");
		for (long i = 0; i < batch; i++)
			pthread_join(running[i], NULL);
	}
}

static void pop_at_exit(void *text)
{
	pop(text);
}

static void *push_until_exit(void *text)
{
	pthread_key_t key;

	pthread_key_create(&key, pop_at_exit);
	pthread_setspecific(key, text);
	push(text);
	return NULL;
}

static void destructor(const char *text)
{
	pthread_t thread;

	pthread_create(&thread, NULL, push_until_exit, (void *)text);
	pthread_join(thread, NULL);
}

static void run_steps(void);

/* The child runs the steps up to "end", and the parent waits and goes on after that. */
static void branch(pid_t child)
{
	int status;

	require(child >= 0, "fork");
	if (!child) {
		run_steps();
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && !status, "the child failed");
	while (strcmp(*next_step++, "end") != 0)
		;
}

static void fork_normally(const char *unused)
{
	branch(fork());
}

static const char *fork_mark;

static void on_fork(void)
{
	if (fork_mark)
		mark(fork_mark);
}

/* Before the library's own, as those of a runtime are when a shim loads the library late. */
static void add_fork_handlers(void)
{
	pthread_atfork(on_fork, on_fork, on_fork);
}

static void (*const early)(void)
	__attribute__((used, section(".preinit_array"))) = add_fork_handlers;

static void mark_at_fork(const char *text)
{
	fork_mark = text;
}

/* Without libc's fork handlers. */
static void fork_raw(const char *unused)
{
	branch((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static int mark_and_exit(void *text)
{
	mark(text);
	return 0;
}

/* As a wrapper of execve() that marks it would. */
static void mark_in_vfork_child(const char *text)
{
	static char stack[1 << 20] __attribute__((aligned(16)));

	require(clone(mark_and_exit, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
		      (void *)text) > 0,
		"clone");
	wait(NULL);
}

static void exec(const char *unused)
{
	execv("/proc/self/exe", next_step - 1);
	require(0, "exec");
}

/* Closes every descriptor, and takes their numbers for a file that nobody may write to. */
static void close_all(const char *path)
{
	closefrom(3);
	for (int i = 0; i < 16; i++)
		require(open(path, O_WRONLY | O_CREAT, 0600) >= 0, path);
}

static void limit_descriptors(const char *count)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = (rlim_t)number(count);
	require(!setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

static volatile sig_atomic_t alarms;
static uint32_t alarm_label;

static void on_alarm(int signal)
{
	alarms++;
	wavetap_mark(alarm_label);
}

/* Emits until a handler that emits too has run this often, and prints the number of events. */
static void interrupted(const char *count)
{
	const struct itimerval often = { { 0, 200 }, { 0, 200 } }, never = { 0 };
	long events = 0;

	alarm_label = wavetap_label("alarm");
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; alarms < number(count); events += 200)
		pairs("100");
	setitimer(ITIMER_REAL, &never, NULL);
	printf("%ld\n", events + alarms);
}

/* Writes one message of this size to a channel of its own. */
static void message(const char *size)
{
	static const struct wavetap_declaration blob = {
		.type = WAVETAP_EVENT_TYPE(1, WAVETAP_MARK),
		.name = "blob",
		.fields = { { "text", 0, 0, WAVETAP_FIELD_TEXT } },
	};
	struct wavetap_emitter *emitter =
		wavetap_emitter_open("blobs", WAVETAP_FORMAT_DECLARED, "app", 0);
	char *text = malloc((size_t)number(size));

	require(text != NULL, "malloc");
	memset(text, 'x', (size_t)number(size));
	wavetap_emitter_declare(emitter, &blob);
	wavetap_emitter_write(emitter, wavetap_emitter_now(emitter), blob.type, text,
			      (size_t)number(size));
	free(text);
}

/* Gives this thread's ring a record that claims to be larger than its block. */
static void scribble(const char *unused)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	void *start;

	require(maps != NULL, "maps");
	while (fgets(line, sizeof(line), maps)) {
		struct wavetap_ring *ring;

		if (!strstr(line, "memfd:wavetap") || sscanf(line, "%p", &start) != 1)
			continue;
		ring = start;
		if (ring->magic != WAVETAP_RING_MAGIC)
			continue;
		memset((char *)start + ring->data_offset + ring->head, 0x7f, 64);
		__atomic_store_n(&ring->head, ring->head + 64, __ATOMIC_RELEASE);
	}
	fclose(maps);
}

static void print_time(const char *unused)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	printf("%ld%09ld\n", (long)now.tv_sec, now.tv_nsec);
}

static void print_state(const char *unused)
{
	puts(wavetap_is_recording() ? "traced" : "untraced");
}

static void sleep_ms(const char *ms)
{
	usleep((useconds_t)number(ms) * 1000);
}

/* Makes the file, with this process's id in it. */
static void touch(const char *path)
{
	FILE *file = fopen(path, "w");

	require(file && fprintf(file, "%d\n", getpid()) > 0 && !fclose(file), path);
}

static void await(const char *path)
{
	for (int left = 60000; access(path, F_OK); left--) {
		require(left, path);
		usleep(2000);
	}
}

static void die(const char *unused)
{
	raise(SIGKILL);
}

static const struct step {
	const char *name;
	void (*run)(const char *argument);
} steps[] = {
	{ "push", push },
	{ "pop", pop },
	{ "mark", mark },
	{ "count", count },
	{ "pairs", pairs },
	{ "labels", labels },
	{ "noise", noise },
	{ "threads", threads },
	{ "destructor", destructor },
	{ "fork", fork_normally },
	{ "atfork", mark_at_fork },
	{ "clone", fork_raw },
	{ "vfork", mark_in_vfork_child },
	{ "exec", exec },
	{ "close-all", close_all },
	{ "descriptors", limit_descriptors },
	{ "interrupted", interrupted },
	{ "message", message },
	{ "scribble", scribble },
	{ "time", print_time },
	{ "state", print_state },
	{ "sleep", sleep_ms },
	{ "touch", touch },
	{ "await", await },
	{ "die", die },
	{ NULL, NULL },
};

static void run_steps(void)
{
	while (*next_step && strcmp(*next_step, "end") != 0) {
		const char *text = *next_step++;
		size_t length = strcspn(text, ":");
		const struct step *step = steps;

		while (step->name &&
		       (strlen(step->name) != length || memcmp(step->name, text, length) != 0))
			step++;
		require(step->name != NULL, text);
		step->run(text + length + (text[length] == ':'));
	}
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	next_step = argv + 1;
	run_steps();
	return 0;
}
