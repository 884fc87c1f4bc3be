// SPDX-License-Identifier: GPL-2.0-only
/* Device "host". Its probes are attached only while a channel has readers. */
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "taps.h"

struct wavetap_channel wt_host_channels[WT_TAP_COUNT];

static const struct wt_tap *const taps[WT_TAP_COUNT] = {
	[WT_TAP_FENCE] = &wt_fence_tap,
	[WT_TAP_SCHED] = &wt_sched_tap,
};
static struct wavetap_device *device;

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* By name, because few of them are exported. */
static struct tracepoint *find_tracepoint(const struct wt_probe *probe)
{
	struct search search = { .name = probe->tracepoint };

	for_each_kernel_tracepoint(compare, &search);
	return search.found;
}

/* In the order of the table, so that no interval's beginning is seen without its end. */
static void detach(struct wt_probe *probe, const struct wt_probe *end)
{
	for (; probe < end; probe++)
		tracepoint_probe_unregister(find_tracepoint(probe), probe->function, probe);
	tracepoint_synchronize_unregister();
}

static int tap_start(struct wavetap_channel *channel, u32 rate_hz)
{
	const struct wt_tap *tap = taps[channel - wt_host_channels];

	for (int i = tap->count - 1; i >= 0; i--) {
		struct wt_probe *probe = &tap->probes[i];
		struct tracepoint *tracepoint = find_tracepoint(probe);
		int err = tracepoint ?
				  tracepoint_probe_register(tracepoint, probe->function, probe) :
				  -EOPNOTSUPP;

		if (err) {
			detach(probe + 1, tap->probes + tap->count);
			return err;
		}
	}
	return 0;
}

static int tap_stop(struct wavetap_channel *channel)
{
	const struct wt_tap *tap = taps[channel - wt_host_channels];

	detach(tap->probes, tap->probes + tap->count);
	return 0;
}

static const struct wavetap_ops tap_ops = { .start = tap_start, .stop = tap_stop };

static int __init host_init(void)
{
	wt_fence_tap_init();
	for (int i = 0; i < WT_TAP_COUNT; i++)
		wt_host_channels[i] = (struct wavetap_channel){
			.desc = taps[i]->desc,
			.ops = &tap_ops,
			.declarations = taps[i]->declarations,
			.declaration_count = taps[i]->count,
		};
	device = wavetap_register("host", wt_host_channels, WT_TAP_COUNT);
	return PTR_ERR_OR_ZERO(device);
}
module_init(host_init);

static void __exit host_exit(void)
{
	wavetap_unregister(device);
}
module_exit(host_exit);

MODULE_DESCRIPTION("wavetap channels for dma_fence and scheduler events");
MODULE_LICENSE("GPL");
