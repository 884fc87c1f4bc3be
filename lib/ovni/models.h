/* SPDX-License-Identifier: MIT */
/* ovni's models, as tables. Codes, numbers and labels are those of ovni 1.14. */
#ifndef WT_OVNI_MODELS_H
#define WT_OVNI_MODELS_H

#include "input/input.h"

struct wt_ovni_thread;
struct wt_ovni_rule;

enum wt_ovni_model_id {
	WT_OVNI_CORE,
	WT_OVNI_KERNEL,
	WT_OVNI_TAMPI,
	WT_OVNI_MPI,
	WT_OVNI_NODES,
	WT_OVNI_NOSV,
	WT_OVNI_NANOS6,
	WT_OVNI_OPENMP,
	WT_OVNI_TAMPI_2021,
	WT_OVNI_OPENMP_2021,
	WT_OVNI_MODELS
};

enum wt_ovni_layer_id {
	WT_OVNI_NO_LAYER,
	WT_OVNI_TAMPI_SUBSYSTEM,
	WT_OVNI_MPI_FUNCTION,
	WT_OVNI_NODES_SUBSYSTEM,
	WT_OVNI_NOSV_SUBSYSTEM,
	WT_OVNI_NOSV_IDLE,
	WT_OVNI_NOSV_TASK,
	WT_OVNI_NOSV_TYPE,
	WT_OVNI_NOSV_BODY,
	WT_OVNI_NOSV_APP,
	WT_OVNI_NOSV_RANK,
	WT_OVNI_NANOS6_SUBSYSTEM,
	WT_OVNI_NANOS6_IDLE,
	WT_OVNI_NANOS6_THREAD,
	WT_OVNI_NANOS6_TASK,
	WT_OVNI_NANOS6_TYPE,
	WT_OVNI_NANOS6_RANK,
	WT_OVNI_OPENMP_SUBSYSTEM,
	WT_OVNI_OPENMP_LABEL,
	WT_OVNI_OPENMP_TASK,
	WT_OVNI_STATE,
	WT_OVNI_TID,
	WT_OVNI_AFFINITY,
	WT_OVNI_FLUSH,
	WT_OVNI_SWITCH,
	WT_OVNI_TAMPI_2021_MODE,
	WT_OVNI_OPENMP_2021_MODE,
	WT_OVNI_LAYERS
};

enum wt_ovni_thread_state {
	WT_OVNI_UNKNOWN,
	WT_OVNI_RUNNING,
	WT_OVNI_PAUSED,
	WT_OVNI_DEAD,
	WT_OVNI_COOLING,
	WT_OVNI_WARMING,
};

/* Lists of these end with a NULL label. */
struct wt_ovni_value {
	/*
	 * The category, then the letter that pushes or sets the value, then the one
	 * that pops it. Empty if it takes logic to reach the value.
	 */
	char letters[4];
	uint32_t value;
	const char *label;
};

struct wt_ovni_layer {
	enum wt_ovni_model_id model;
	struct wt_layer_desc desc; /* the titles follow from the rest */
	const struct wt_ovni_value *values;
	bool may_repeat; /* pushing or setting the value that is shown is no error */
	int64_t initial;
};

typedef int wt_ovni_handler(struct wt_ovni_thread *thread, const struct wt_record *record,
			    const struct wt_ovni_rule *rule);

/* An event that does more, or less, than enter or leave a value. Lists end with a NULL name. */
struct wt_ovni_action {
	char letters[3]; /* category and value; a category alone stands for any value */
	const char *name;
	wt_ovni_handler *handler;	    /* NULL: the event is only dumped */
	uint32_t size;			    /* the least payload that the handler needs */
	bool is_shared;			    /* other threads can tell when it happened */
	const struct wavetap_field *fields; /* ends with an empty name; NULL: none */
};

/* How a model's tasks behave, and where they are shown. */
struct wt_ovni_task_rules {
	bool has_bodies; /* events name a body after the task */
	bool may_rerun;	 /* after its end */
	bool may_nest;	 /* over a task that is running */
	bool is_stacked; /* type and task are stacks; else they show the running task */
	enum wt_ovni_layer_id type, task, body, app, rank, subsystem;
	uint32_t in_body; /* the subsystem's value */
};

struct wt_ovni_model {
	const char *name;
	char letter;
	uint8_t major, minor;
	enum wt_run_state needs; /* at least, of the emitting thread */
	bool needs_cpu;		 /* its events cannot come between KCO and KCI */
	enum { WT_OVNI_ALWAYS, WT_OVNI_IN_2021, WT_OVNI_AFTER_2021 } era;
	const struct wt_ovni_action *actions;
	const struct wt_ovni_task_rules *tasks;
	const char *library; /* how the file name of the runtime that emits it starts */
	const char *turn_on; /* the setting that makes it do so */
};

extern const struct wt_ovni_model wt_ovni_models[WT_OVNI_MODELS];
extern const struct wt_ovni_layer wt_ovni_layers[WT_OVNI_LAYERS];

/* values.c */
extern const struct wt_ovni_value wt_ovni_tampi_values[], wt_ovni_tampi_2021_values[];
extern const struct wt_ovni_value wt_ovni_mpi_values[], wt_ovni_nodes_values[];
extern const struct wt_ovni_value wt_ovni_nosv_values[], wt_ovni_idle_values[];
extern const struct wt_ovni_value wt_ovni_nanos6_values[], wt_ovni_nanos6_thread_values[];
extern const struct wt_ovni_value wt_ovni_openmp_values[], wt_ovni_openmp_2021_values[];
extern const struct wt_ovni_value wt_ovni_state_values[], wt_ovni_flush_values[];
extern const struct wt_ovni_value wt_ovni_switch_values[];

#endif
