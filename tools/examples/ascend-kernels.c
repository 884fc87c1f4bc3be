// SPDX-License-Identifier: MIT
/*
 * Prints the time of each kernel on Ascend NPUs.
 *
 *   ascend-kernels PROF_000001_...   from an msprof folder or a trace
 *   ascend-kernels                   live, until standard input ends
 */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <wavetap/wavetap.h>

static int print_kernel(const struct wavetap_ascend_activity *activity, void *context)
{
	char *name;

	if (activity->kind != WAVETAP_ASCEND_KERNEL)
		return 0;
	name = wavetap_escape(activity->name);
	printf("NPU %u stream %d task %u %s: ", activity->device, (int)activity->stream,
	       activity->task, name ?: "?");
	if (activity->status == WAVETAP_ASCEND_ENDED)
		printf("%" PRId64 " ns\n", activity->duration_ns);
	else
		printf("%s\n", wavetap_ascend_status_text(activity->status));
	free(name);
	return 0;
}

static int from_file(const char *path)
{
	struct wavetap_input *input = NULL;
	int err = wavetap_input_open(path, &input);

	err = err ?: wavetap_ascend_read(input, print_kernel, NULL);
	wavetap_input_close(input);
	return err;
}

static int watch(struct wavetap_reader *reader)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { wavetap_reader_fd(reader), POLLIN } };
	int err = wavetap_enable(reader, NULL, "kernel");

	while (!err && poll(fds, 2, -1) > 0 && !fds[0].revents) {
		err = wavetap_read(reader);
		fflush(stdout);
	}
	return err ?: wavetap_disable(reader, NULL, "kernel");
}

static int live(void)
{
	struct wavetap_ascend_live *activities = NULL;
	struct wavetap_reader *reader = NULL;
	int err = wavetap_init();

	err = err ?: wavetap_ascend_open(print_kernel, NULL, &activities);
	err = err ?: wavetap_reader_open(NULL, wavetap_ascend_consume, activities, &reader);
	err = err ?: watch(reader) ?: wavetap_ascend_finish(activities);
	wavetap_reader_close(reader);
	wavetap_ascend_close(activities);
	wavetap_shutdown();
	return err;
}

int main(int argc, char **argv)
{
	if (!(argc > 1 ? from_file(argv[1]) : live()))
		return 0;
	fprintf(stderr, "ascend-kernels: %s\n", wavetap_error());
	return 1;
}
