/* SPDX-License-Identifier: MIT */
/* What Ascend NPUs did, as typed activities: from a file, or live. */
#ifndef WAVETAP_ASCEND_H
#define WAVETAP_ASCEND_H

#include <stdint.h>

#include <wavetap/channel.h>
#include <wavetap/input.h>

#ifdef __cplusplus
extern "C" {
#endif

enum wavetap_ascend_kind {
	WAVETAP_ASCEND_KERNEL,
	WAVETAP_ASCEND_WAIT,	      /* a task that waits for an event or a notification */
	WAVETAP_ASCEND_TASK,	      /* any other: a copy, control, a step of a communication */
	WAVETAP_ASCEND_SUBTASK,	      /* a part of an FFTS+ task */
	WAVETAP_ASCEND_MARKER,	      /* an instant or a range: of mstx, or of the firmware */
	WAVETAP_ASCEND_HCCL,	      /* from before an HCCL call to after it, on its stream */
	WAVETAP_ASCEND_COMMUNICATION, /* all the tasks of one operation */
};

enum wavetap_ascend_status {
	WAVETAP_ASCEND_ENDED,
	WAVETAP_ASCEND_INSTANT,
	WAVETAP_ASCEND_RUNNING,	 /* still at it when the channel stopped */
	WAVETAP_ASCEND_END_LOST, /* records are missing, or its own stream has gone on */
	WAVETAP_ASCEND_STUCK,	 /* other streams went on, and it has outlasted every namesake */
};

#define WAVETAP_ASCEND_NONE UINT32_MAX

/* Later versions add members at the end. Text that is not known is NULL, and a number 0. */
struct wavetap_ascend_activity {
	uint32_t kind;	 /* enum wavetap_ascend_kind */
	uint32_t status; /* enum wavetap_ascend_status */
	uint32_t device; /* the driver's id; WAVETAP_ASCEND_NONE for a marker on the host */
	uint32_t stream; /* or WAVETAP_ASCEND_NONE; on the host, the thread */
	uint32_t task, subtask;
	uint32_t batch; /* how often the stream's task ids had started again */
	uint32_t blocks;
	int64_t start_ns;    /* Unix time from a file; live, CLOCK_MONOTONIC */
	int64_t duration_ns; /* without an end: for how long it was seen open */
	const char *name;    /* never NULL: for want of a better one, the type */
	const char *type;    /* such as "KERNEL_AICORE" */
	const char *op;	     /* the operator that launched it */
	const char *group;   /* an HCCL group, or a marker's domain */
	const char *algorithm, *data_type;
	uint64_t count, bytes; /* of a communication */
	uint64_t id;	       /* of a marker */
};

/*
 * Gets each activity once it is over. The activity and its text are lent for
 * the call. A negative result stops the reading, and comes back unchanged.
 */
typedef int wavetap_ascend_handler(const struct wavetap_ascend_activity *activity, void *context);

/* Such as "stuck while other streams went on". */
const char *wavetap_ascend_status_text(enum wavetap_ascend_status status);

/* Reads the input: a trace, or msprof folders, whose captures need not be interleaved. */
int wavetap_ascend_read(struct wavetap_input *input, wavetap_ascend_handler *handler,
			void *context);

/*
 * Live activities. Open a reader with wavetap_ascend_consume() as its consumer
 * and this as its context, and enable kinds. Other channels are ignored. Names
 * exist only inside the workload, so a live task is named by its type.
 */
struct wavetap_ascend_live;

int wavetap_ascend_open(wavetap_ascend_handler *handler, void *context,
			struct wavetap_ascend_live **result);
int wavetap_ascend_consume(const struct wavetap_batch *batch, void *context);

/* After the reader's last batch: hands over what never ended. */
int wavetap_ascend_finish(struct wavetap_ascend_live *live);

/* For wavetap_input_lost(), wavetap_input_problem() and their like, until the close. */
const struct wavetap_input *wavetap_ascend_input(const struct wavetap_ascend_live *live);

void wavetap_ascend_close(struct wavetap_ascend_live *live);

#ifdef __cplusplus
}
#endif

#endif
