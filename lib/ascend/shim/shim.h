/* SPDX-License-Identifier: MIT */
/* The shim inside an Ascend workload: what exists only there. */
#ifndef WT_ASCEND_SHIM_H
#define WT_ASCEND_SHIM_H

#include <wavetap/emitter.h>

#include "ascend/records.h"

/*
 * CANN reports an interval after the records inside it, and a thread's times
 * must not go back. So each level of nesting has a channel of its own.
 */
enum wt_cann_channel { WT_CANN_TASKS, WT_CANN_HCCL_TASKS, WT_CANN_LAUNCHES, WT_CANN_CHANNELS };

struct wt_cann_session {
	struct wavetap_emitter *channels[WT_CANN_CHANNELS];
	bool wants_kernel, wants_marker, wants_hccl, wants_communication;
	__typeof__(wavetap_emitter_define) *define;
	__typeof__(wavetap_emitter_set) *set;
	__typeof__(wavetap_emitter_write) *write;
};

/* session.c */

/* Loads libwavetap-emit at the first call. NULL if nothing is being recorded. */
const struct wt_cann_session *wt_cann_session(void);
/* Tells the user. */
void wt_cann_note(const char *format, ...) WT_PRINTF(1, 2);
/* Says that the log may be silent through no fault of the workload. */
void wt_cann_give_up(void);
/* Looks a function up, unless *@cache has it. NULL if there is none. */
void *wt_cann_function(void **cache, const char *library, const char *name);

/* attach.c */

/* Whether CANN reports to us, and not to another profiler. */
extern bool wt_cann_is_attached;

/* records.c: CANN's callbacks */

int32_t wt_cann_take_api(uint32_t is_aging, const struct wt_host_api *record);
int32_t wt_cann_take_compact(uint32_t is_aging, const struct wt_host_compact *record,
			     uint32_t size);
int32_t wt_cann_take_type(uint16_t level, uint32_t type, const char *name, size_t length);
uint64_t wt_cann_take_name(const char *name, size_t length);

/* marks.c */

/* An id that no other process of this machine has. */
uint64_t wt_cann_new_id(void);
void wt_cann_write_mark(struct wt_mark *mark, const char *text, const char *group);
/* Queues a marker on the device. */
bool wt_cann_send_marker(uint64_t id, enum wt_marker_flag flag, void *stream);

typedef int wt_mstx_getter(int module, void ****table, unsigned int *size);
int wt_cann_init_mstx(wt_mstx_getter *get_table);

#endif
