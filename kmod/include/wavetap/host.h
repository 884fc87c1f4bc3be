/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The records of device "host". Process and thread ids are those of the initial namespace. */
#ifndef _UAPI_WAVETAP_HOST_H
#define _UAPI_WAVETAP_HOST_H

#include <linux/types.h>

/* Channel "fence": one ordered ring. */

enum wavetap_fence_type {
	WAVETAP_FENCE_INIT = 1, /* this and the next are a struct wavetap_named_fence */
	WAVETAP_FENCE_EMIT,
	WAVETAP_FENCE_ENABLE_SIGNAL, /* this and the rest are a struct wavetap_fence */
	WAVETAP_FENCE_SIGNALED,
	WAVETAP_FENCE_DESTROY,
	WAVETAP_FENCE_WAIT_START,
	WAVETAP_FENCE_WAIT_END,
};

#define WAVETAP_FENCE_IN_TASK	  (1u << 0) /* else in an interrupt: pid, tid and comm are empty */
#define WAVETAP_FENCE_IN_KTHREAD  (1u << 1) /* the task is the kernel's own */
#define WAVETAP_FENCE_IS_SIGNALED (1u << 2)

struct wavetap_fence {
	__u64 id; /* the same for a fence's life; a later INIT may use it again */
	__u64 context;
	__u64 seqno;
	__s32 error;
	__u32 flags;
	__u32 pid, tid; /* of the task in which this event happened */
	char comm[16];
};

struct wavetap_named_fence {
	struct wavetap_fence fence;
	char driver[32];
	char timeline[32];
};

/* Channel "sched": a ring per CPU. */

#define WAVETAP_SCHED_SWITCH 1

struct wavetap_switch {
	__u32 pid, tid; /* what runs from now on; 0 is idle */
	__u32 prev_tid;
	__u32 prev_state; /* 0 if it could have run on, else the kernel's TASK_* bits */
	char comm[16];
};

#endif /* _UAPI_WAVETAP_HOST_H */
