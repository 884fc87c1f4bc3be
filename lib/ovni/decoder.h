/* SPDX-License-Identifier: MIT */
/*
 * The decoder of the format "ovni".
 *
 * It checks what ovniemu checks. But where that gives up, this one complains,
 * makes the best of the event and goes on.
 */
#ifndef WT_OVNI_DECODER_H
#define WT_OVNI_DECODER_H

#include "ovni/format.h"
#include "ovni/models.h"
#include "ovni/ovni.h"
#include "ovni/packed.h"
#include "util/array.h"
#include "util/error.h"

#define WT_OVNI_STACK_MAX   512
#define WT_OVNI_CAUSES_TOLD 8 /* for each thread */
#define WT_OVNI_RULE_BITS   11

enum wt_ovni_effect { WT_OVNI_NO_EFFECT, WT_OVNI_PUSH, WT_OVNI_POP, WT_OVNI_SET, WT_OVNI_ACT };

/* What one code means. */
struct wt_ovni_rule {
	uint32_t code; /* 0 in a free slot */
	uint8_t effect, model, layer;
	char letters[4];
	struct wt_state *state; /* once the model is on */
	union {
		const struct wt_ovni_value *value;
		const struct wt_ovni_action *action; /* for WT_OVNI_ACT */
	};
};

struct wt_ovni_rules {
	struct wt_ovni_rule slots[1 << WT_OVNI_RULE_BITS];
};

struct wt_ovni_cpu {
	int32_t index, phyid;
	struct wt_track *track;
	struct wt_state *row; /* in the affinity layer */
	uint32_t running;     /* threads */
};

/* CPUs that share a clock. */
struct wt_ovni_loom {
	char *name;
	size_t number;
	struct wt_ovni_process *first; /* of those that have streams */
	int32_t lowest_rank;	       /* or -1 */
	bool may_lack_cpus;
	struct wt_map cpus, cpus_by_phyid; /* the first is by index, and owns them */
	struct wt_map threads;		   /* by the tid that they go by */
};

struct wt_ovni_task_type {
	struct wt_state *state;
	uint32_t hash;
};

/* The tasks of one model in one process. */
struct wt_ovni_tasks {
	struct wt_ovni_packed type_numbers; /* by id: an index in types, plus 1 */
	WT_ARRAY(struct wt_ovni_task_type) types;
	struct wt_ovni_packed tasks;  /* by id: that number, doubled, plus 1 if it is parallel */
	struct wt_ovni_packed bodies; /* whether each is on a stack, or has ended for good */
};

struct wt_ovni_body {
	uint32_t task, id;
	struct wt_ovni_task_type type;
	bool is_parallel, is_paused;
};

struct wt_ovni_bodies {
	struct wt_ovni_body *items;
	size_t count, capacity;
};

struct wt_ovni_process {
	struct wt_ovni_decoder *decoder;
	struct wt_channel *channel;
	struct wt_ovni_loom *loom;
	enum wt_ovni_layout layout;
	char *origin; /* of the latest metadata */
	int32_t pid, app, rank;
	bool has_streams, has_gap;
	struct wt_map threads,
		threads_by_tid; /* the first is by their streams' tid, and owns them */
	struct wt_ovni_tasks *tasks[WT_OVNI_MODELS];
};

/* Made when first used, and NULL before. */
struct wt_ovni_lanes {
	struct wt_lane **items;
	size_t count, capacity;
};

struct wt_ovni_thread {
	const struct wt_ovni_rules *rules;
	uint32_t accepts; /* a bit for each model that is on and may emit now */
	uint32_t open_streams;
	struct wt_stream *stream; /* the one being decoded */
	struct wt_lane *lanes[WT_OVNI_LAYERS];

	struct wt_ovni_decoder *decoder;
	struct wt_ovni_process *process;
	struct wt_track *track;
	int32_t tid; /* the one that the program gave */
	enum wt_ovni_thread_state state;
	struct wt_ovni_cpu *cpu;
	bool is_switched_out;
	bool has_gap; /* so an end may lack its beginning */

	struct wt_ovni_lanes marks, counters;
	struct wt_ovni_bodies bodies[WT_OVNI_MODELS];
	const char *causes[WT_OVNI_CAUSES_TOLD];
};

struct wt_ovni_mark {
	char *title;
	bool is_stack;
	struct wt_layer *layer;
};

struct wt_ovni_decoder {
	struct wavetap_input *input;
	struct wt_timeline *timeline;
	struct wt_ovni_rules rules, rules_2021;
	uint32_t models; /* a bit for each that is on */
	struct wt_layer *layers[WT_OVNI_LAYERS];
	struct wt_ovni_mark marks[WT_OVNI_MARK_TYPES];
	WT_ARRAY(struct wt_layer *) counters;

	struct wt_map looms, processes, clients;
	WT_ARRAY(struct wt_ovni_thread *) threads; /* those that have a stream */
	int64_t cpu_rows;

	struct json_object *attributes; /* of a recording */
	uint64_t skipped, untold;
	char letters[4]; /* lent by describe() */
};

/* rules.c */

void wt_ovni_rules_init(struct wt_ovni_rules *rules, bool of_2021);

static WT_INLINE size_t wt_ovni_rule_slot(const struct wt_ovni_rules *rules, uint32_t code)
{
	size_t slot = (code * 0x9e3779b1u) >> (32 - WT_OVNI_RULE_BITS);

	while (unlikely(rules->slots[slot].code != code) && rules->slots[slot].code)
		slot = (slot + 1) % ARRAY_SIZE(rules->slots);
	return slot;
}

/* The rule for exactly this code, else one with WT_OVNI_NO_EFFECT. */
static WT_INLINE const struct wt_ovni_rule *wt_ovni_rule(const struct wt_ovni_rules *rules,
							 uint32_t code)
{
	return &rules->slots[wt_ovni_rule_slot(rules, code)];
}

/* The rule for this code or for its whole category, else NULL. */
const struct wt_ovni_rule *wt_ovni_find_rule(const struct wt_ovni_rules *rules, uint32_t code);
/* Gives @desc the titles that ovniemu would. NULL: no memory. */
struct wt_layer *wt_ovni_add_layer(struct wt_ovni_decoder *decoder, struct wt_layer_desc desc);
int wt_ovni_turn_on(struct wt_ovni_decoder *decoder, enum wt_ovni_model_id model);
/* Gives a thread the lanes that it lacks of the models that are on. */
int wt_ovni_add_lanes(struct wt_ovni_thread *thread);

/* metadata.c */

int wt_ovni_add_channel(struct wt_channel *channel);
int wt_ovni_define(struct wt_channel *channel, uint32_t type, const void *data, size_t size);
/* These two find or make. NULL: no memory. */
struct wt_ovni_thread *wt_ovni_thread(struct wt_ovni_process *process, int32_t stream_tid);
struct wt_ovni_loom *wt_ovni_loom(struct wt_ovni_process *process);

/* rows.c */

/* Checks what can only be missed at the metadata's end, and orders threads and CPUs. */
int wt_ovni_start(void *context);
/* A @phyid of -1 is not known, and an @index of -1 the virtual CPU. NULL: no memory. */
struct wt_ovni_cpu *wt_ovni_add_cpu(struct wt_ovni_loom *loom, int32_t index, int32_t phyid);
int wt_ovni_add_cpu_row(struct wt_ovni_decoder *decoder, struct wt_ovni_loom *loom,
			struct wt_ovni_cpu *cpu);

/* complain.c: a broken rule is damage in a folder, and a warning in a recording. */

/* Of an event. Each thread tells each cause once, and counts the repeats. */
void wt_ovni_complain(struct wt_ovni_thread *thread, const struct wt_record *record,
		      const char *format, ...) WT_PRINTF(3, 4) WT_COLD;
/* Of the latest metadata of @process. */
void wt_ovni_complain_of(struct wt_ovni_process *process, const char *format, ...) WT_PRINTF(2, 3);

/* stacks.c: the timeline's push and pop, with ovni's checks, and recovery. */

int wt_ovni_push(struct wt_ovni_thread *thread, const struct wt_record *record,
		 struct wt_lane *lane, int64_t value, bool may_repeat);
void wt_ovni_pop(struct wt_ovni_thread *thread, const struct wt_record *record,
		 struct wt_lane *lane, int64_t value);
int wt_ovni_set(struct wt_ovni_thread *thread, const struct wt_record *record, struct wt_lane *lane,
		int64_t value);

/* threads.c */

wt_ovni_handler wt_ovni_change_state, wt_ovni_move_self, wt_ovni_move_other;
wt_ovni_handler wt_ovni_flush, wt_ovni_switch;
void wt_ovni_update_accepts(struct wt_ovni_thread *thread);
/* Deals with an event of a model that the thread does not accept, so that it can be applied. */
int wt_ovni_admit(struct wt_ovni_thread *thread, const struct wt_record *record,
		  const struct wt_ovni_rule *rule);
void wt_ovni_gap(struct wt_stream *stream, int64_t time, const struct wt_break *gap);
void wt_ovni_end_stream(struct wt_stream *stream, int64_t time);

/* marks.c */

wt_ovni_handler wt_ovni_mark, wt_ovni_set_counters;
int wt_ovni_define_mark(struct wt_ovni_decoder *decoder, int32_t type, const char *title,
			bool is_stack);
int wt_ovni_define_counter(struct wt_ovni_decoder *decoder, size_t index, const char *name);

/* tasks.c */

wt_ovni_handler wt_ovni_create_type, wt_ovni_create_task, wt_ovni_share_work;
wt_ovni_handler wt_ovni_execute_task, wt_ovni_change_task;
void wt_ovni_free_tasks(struct wt_ovni_tasks *tasks);

/* silence.c */

int wt_ovni_add_client(struct wt_ovni_process *process, const char *path);
/* Says which of the programs and libraries that link libovni have emitted nothing. */
void wt_ovni_note_silent(const struct wt_ovni_decoder *decoder);
void wt_ovni_free_client(void *value);

/* hash.c: the number that stands for a task type's label in Paraver. */
uint32_t wt_ovni_label_hash(const char *label);

/* The third letter of the event's code. */
static inline char wt_ovni_verb(const struct wt_record *record)
{
	return (char)(record->type & WT_OVNI_VALUE_MASK);
}

/* The @index-th 32 bits of the payload. */
static inline uint32_t wt_ovni_word(const struct wt_record *record, size_t index)
{
	return wt_load32((const uint8_t *)record->data + index * sizeof(uint32_t));
}

#endif
