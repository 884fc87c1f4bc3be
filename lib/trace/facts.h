/* SPDX-License-Identifier: MIT */
/* What a reader takes from the chunks of JSON. A text that is not there is NULL. */
#ifndef WT_TRACE_FACTS_H
#define WT_TRACE_FACTS_H

#include "util/array.h"

struct json_object;

struct wt_host_facts {
	char *name, *boot_id, *stage;
	bool is_known, is_flight;
};

/* Of a channel, and then of a stream. */
struct wt_entry_facts {
	char *format, *name, *device, *process;
	int32_t pid;
	bool counts_ticks;
	int64_t clock_offset;

	char *thread;
	uint32_t channel;
	int32_t tid, cpu;
	bool holds_stalls;
};

struct wt_end_facts {
	WT_ARRAY(char *) notes;
	bool is_known;
};

/* These fill in all zeros, and give 0 or -ENOMEM. */
int wt_host_facts_read(struct wt_host_facts *facts, const struct json_object *object);
int wt_entry_facts_read(struct wt_entry_facts *facts, const struct json_object *object);
int wt_end_facts_read(struct wt_end_facts *facts, const struct json_object *object);

void wt_host_facts_release(struct wt_host_facts *facts);
void wt_entry_facts_release(struct wt_entry_facts *facts);
void wt_end_facts_release(struct wt_end_facts *facts);

#endif
