// SPDX-License-Identifier: MIT
/*
 * A runtime that serves device printf itself:
 *
 *   wavetap record -o hello.wavetap -- build/examples/hostcall-server
 *   wavetap printf hello.wavetap
 *
 * With a GPU, the buffer is fine-grained memory that the kernel gets as its
 * hidden_hostcall_buffer argument, and the doorbell an HSA signal. Here a thread
 * stands in for the kernel.
 */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <wavetap/wavetap.h>

#define PACKETS 2 /* compute units * waves on each */

static _Atomic int64_t doorbell = 1;

/* hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_NE, seen, UINT64_MAX, ...) */
static int64_t wait_for_doorbell(int64_t seen, void *context)
{
	while (doorbell == seen)
		sched_yield();
	return doorbell;
}

/* What the device library does for printf("hello from lane %d\n", lane), with packet 1. */
static void *kernel(void *buffer)
{
	static const char format[24] = "hello from lane %d\n";
	uint64_t **arrays = buffer, *header = arrays[0] + 3, *slot = arrays[1] + 512;
	_Atomic uint64_t *ready = (_Atomic uint64_t *)buffer + 4;
	_Atomic uint32_t *service = (_Atomic uint32_t *)&header[2], *control = service + 1;

	for (uint64_t lane = 0; lane < 4; lane++, slot += WAVETAP_SLOT_WORDS) {
		slot[0] = WAVETAP_SLOT_BEGIN | WAVETAP_SLOT_END | 5 << WAVETAP_SLOT_COUNT_SHIFT;
		slot[1] = 0; /* standard output */
		memcpy(&slot[2], format, sizeof(format));
		slot[5] = lane;
	}
	header[0] = 0;	 /* no next packet */
	header[1] = 0xf; /* the active lanes */
	*service = WAVETAP_SERVICE_PRINTF;
	*control = 1;
	*ready = 1;
	doorbell++;
	while (*control)
		sched_yield();
	doorbell = 0; /* the runtime's part, once the kernel has ended */
	return NULL;
}

static void complain(const char *cause, void *context)
{
	char *safe = wavetap_escape(cause); /* it may quote the device */

	fprintf(stderr, "hostcall: %s\n", safe ?: "out of memory");
	free(safe);
}

int main(void)
{
	const struct wavetap_server_options options = {
		.size = sizeof(options),
		.buffer = malloc(wavetap_server_buffer_size(PACKETS)),
		.buffer_size = wavetap_server_buffer_size(PACKETS),
		.packets = PACKETS,
		.doorbell = (uintptr_t)&doorbell, /* signal.handle */
		.complain = complain,
	};
	struct wavetap_server *server;
	pthread_t gpu;

	if (wavetap_server_open(&options, &server)) {
		complain(wavetap_error(), NULL);
		free(options.buffer);
		return 1;
	}
	if (!pthread_create(&gpu, NULL, kernel, options.buffer)) {
		wavetap_server_run(server, wait_for_doorbell, NULL);
		pthread_join(gpu, NULL);
	}
	wavetap_server_close(server);
	free(options.buffer);
	return 0;
}
