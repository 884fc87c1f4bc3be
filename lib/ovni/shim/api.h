/* SPDX-License-Identifier: MIT */
/*
 * The interface of libovni.so.1, as of ovni 1.14.
 *
 * Where libovni would abort, these note the misuse in the trace and go on: an
 * event is still recorded, and a missing attribute reads as 0, "" or "null".
 */
#ifndef WT_OVNI_SHIM_API_H
#define WT_OVNI_SHIM_API_H

#include <sys/types.h>

#include "ovni/format.h"

#define WT_OVNI_MARK_STACK 1

void ovni_version_check_str(const char *version);
void ovni_version_get(const char **version, const char **commit);

void ovni_proc_init(int app, const char *loom, int pid);
void ovni_proc_set_rank(int rank, int nranks);
void ovni_proc_fini(void);
void ovni_add_cpu(int index, int phyid);

void ovni_thread_init(pid_t tid);
void ovni_thread_require(const char *model, const char *version);
int ovni_thread_isready(void);
void ovni_thread_free(void);

uint64_t ovni_clock_now(void);

void ovni_ev_set_mcv(struct wt_ovni_event *event, const char *code);
void ovni_ev_set_clock(struct wt_ovni_event *event, uint64_t clock);
uint64_t ovni_ev_get_clock(const struct wt_ovni_event *event);
void ovni_payload_add(struct wt_ovni_event *event, const uint8_t *data, int size);
int ovni_payload_size(const struct wt_ovni_event *event);
int ovni_ev_size(const struct wt_ovni_event *event);
void ovni_ev_emit(struct wt_ovni_event *event);
void ovni_ev_jumbo_emit(struct wt_ovni_event *event, const uint8_t *data, uint32_t size);
void ovni_flush(void);

int ovni_attr_has(const char *key);
void ovni_attr_set_double(const char *key, double number);
void ovni_attr_set_boolean(const char *key, int value);
void ovni_attr_set_str(const char *key, const char *text);
void ovni_attr_set_json(const char *key, const char *json);
double ovni_attr_get_double(const char *key);
int ovni_attr_get_boolean(const char *key);
/* Lent until the attribute changes. */
const char *ovni_attr_get_str(const char *key);
/* The caller frees it. */
char *ovni_attr_get_json(const char *key);
void ovni_attr_flush(void);

void ovni_mark_type(int32_t type, long flags, const char *title);
void ovni_mark_label(int32_t type, int64_t value, const char *label);
void ovni_mark_push(int32_t type, int64_t value);
void ovni_mark_pop(int32_t type, int64_t value);
void ovni_mark_set(int32_t type, int64_t value);

#endif
