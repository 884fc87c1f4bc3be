// SPDX-License-Identifier: MIT
/*
 * The allocations and copies of an operation fail in turn, on a kernel that can do that.
 * The kernel's own checks, and its scan for leaks, then judge the error paths.
 */
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "vm/support/actors.h"

#define WORKERS_MAX 512
/* The module's own come first. The hundreds that the driver core then makes are only sampled. */
#define ALL_UP_TO 64
#define STRIDE	  7
/* The module's turn comes near the end of a loading. */
#define LAST_OF_LOADING 256

struct operation {
	int (*run)(void); /* gives 0 or a positive errno */
	void (*undo)(void);
	bool is_on_workers;
};

static int armed[WORKERS_MAX];
static size_t armed_count;

static void arm_workers(uint32_t nth)
{
	char name[64];
	glob_t found;

	assert_int_equal(glob("/proc/[0-9]*/comm", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc && armed_count < WORKERS_MAX; i++) {
		char *path = found.gl_pathv[i];

		if (wt_read_short_file(path, name, sizeof(name)) || !strstr(name, "kworker/u"))
			continue;
		*strrchr(path, '/') = '\0';
		armed[armed_count++] = arm_fault(path + strlen("/proc/"), nth);
	}
	globfree(&found);
}

/* Gives how many more allocations it would have taken to reach the @nth. */
static uint32_t try_with_fault(const struct operation *operation, uint32_t nth, uint32_t *failures)
{
	uint32_t left = UINT32_MAX;
	int err;

	if (operation->is_on_workers)
		arm_workers(nth);
	else
		armed[armed_count++] = arm_fault("thread-self", nth);
	err = operation->run();
	while (armed_count) {
		uint32_t own = disarm_fault(armed[--armed_count]);

		left = MIN(left, own);
	}
	if (err && left)
		fail_msg("after %u faults it fails without one: %s", nth - 1, strerror(err));
	if (!err)
		operation->undo();
	*failures += !!err;
	return left;
}

static void sweep(const struct operation *operation, uint32_t nth)
{
	uint32_t faults = 0, failures = 0;

	for (; !try_with_fault(operation, nth, &failures); faults++)
		nth += nth < ALL_UP_TO ? 1 : STRIDE;
	printf("# %u faults, of which %u made it fail\n", faults, failures);
	assert_true(failures);
}

/* @provider is a module, or NULL. */
static void need_faults(const char *provider)
{
	if (access("/proc/self/fail-nth", F_OK))
		skip();
	prepare_for_faults();
	load_module("wavetap", "");
	if (provider)
		load_module(provider, "");
}

static struct stat image_status;
static void *image;

static int load(void)
{
	return syscall(SYS_init_module, image, image_status.st_size, "") ? errno : 0;
}

static void unload(void)
{
	unload_module("wavetap");
}

static void loading(void **state)
{
	const struct operation operation = { load, unload };
	uint32_t failures = 0, count;
	int fd;

	need_faults(NULL);
	unload();
	fd = open_module("wavetap");
	assert_int_equal(fstat(fd, &image_status), 0);
	image = mmap(NULL, image_status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	close(fd);
	try_with_fault(&operation, INT32_MAX, &failures); /* the first one fills caches */
	count = INT32_MAX - try_with_fault(&operation, INT32_MAX, &failures);
	sweep(&operation, MAX(count, LAST_OF_LOADING + 1) - LAST_OF_LOADING);
}

static int plug_file;

static int plug(void)
{
	return write(plug_file, "1", 1) < 0 ? errno : 0;
}

static void unplug(void)
{
	put(MOCKS "mock0/plugged", "0");
}

static void registering(void **state)
{
	need_faults("wavetap_mock");
	plug_file = open(MOCKS "mock0/plugged", O_WRONLY);
	unplug();
	sweep(&(struct operation){ plug, unplug }, 1);
	close(plug_file);
}

static const char *node_path;
static int node;

static int start(void)
{
	struct wavetap_start wishes = { .ring_size = 16 << 10, .timeout_ms = PATIENCE_MS };
	int err;

	node = open(node_path, O_RDWR);
	if (node < 0)
		return errno;
	err = call(node, WAVETAP_IOC_START, &wishes);
	if (err)
		close(node);
	return err;
}

static void stop(void)
{
	struct wavetap_stop request = { .timeout_ms = PATIENCE_MS };

	assert_int_equal(call(node, WAVETAP_IOC_STOP, &request), 0);
	close(node);
}

static void starting(void **state)
{
	need_faults("wavetap_mock");
	node_path = NODES "mock0/percpu";
	sweep(&(struct operation){ start, stop }, 1);
	assert_int_equal(get(MOCKS "mock0/percpu/starts"), get(MOCKS "mock0/percpu/stops"));
}

/* The core's workers allocate nothing, but a probe does. One left behind fails the next start. */
static void attaching_probes(void **state)
{
	need_faults("wavetap_host");
	node_path = NODES "host/fence";
	sweep(&(struct operation){ start, stop, .is_on_workers = true }, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loading),
		cmocka_unit_test(registering),
		cmocka_unit_test(starting),
		cmocka_unit_test(attaching_probes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
