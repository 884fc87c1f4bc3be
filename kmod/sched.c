// SPDX-License-Identifier: GPL-2.0-only
/* Channel "sched": which thread runs on which CPU. */
#include <linux/pid.h>
#include <linux/sched.h>

#include "taps.h"

static void on_switch(void *probe, bool is_preempted, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	struct wavetap_switch record = {
		.pid = task_tgid_nr(next),
		.tid = task_pid_nr(next),
		.prev_tid = task_pid_nr(prev),
		.prev_state = is_preempted ? TASK_RUNNING : prev_state,
	};

	strscpy_pad(record.comm, next->comm, sizeof(record.comm));
	wavetap_write(&wt_host_channels[WT_TAP_SCHED], WAVETAP_SCHED_SWITCH, &record,
		      sizeof(record));
}

static struct wt_probe probe = { .tracepoint = "sched_switch", .function = on_switch };

#define FIELD(member, kind) WAVETAP_FIELD(struct wavetap_switch, member, kind)

static const struct wavetap_declaration declaration = {
	.type = WAVETAP_SCHED_SWITCH,
	.role = WAVETAP_ROLE_SWITCH,
	.name = "sched_switch",
	.title = "{comm}",
	.fields = { FIELD(pid, UINT), FIELD(tid, UINT), FIELD(prev_tid, UINT),
		    FIELD(prev_state, HEX), FIELD(comm, TEXT) },
};

const struct wt_tap wt_sched_tap = {
	.desc = { .name = "sched",
		  .format = WAVETAP_FORMAT_DECLARED,
		  .kinds = "sched",
		  .flags = WAVETAP_CHANNEL_PER_CPU | WAVETAP_CHANNEL_ON_REQUEST },
	.declarations = &declaration,
	.probes = &probe,
	.count = 1,
};
