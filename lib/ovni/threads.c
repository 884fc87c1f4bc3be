// SPDX-License-Identifier: MIT
/* The core and kernel models: which thread runs, and where. */
#include "ovni/decoder.h"

#define FLUSHING     1
#define SWITCHED_OUT 3

#define FROM(state) (1u << WT_OVNI_##state)

static const struct transition {
	char verb;
	uint32_t from;
	enum wt_ovni_thread_state to;
} transitions[] = {
	{ 'p', FROM(RUNNING) | FROM(COOLING), WT_OVNI_PAUSED },
	{ 'r', FROM(PAUSED) | FROM(WARMING), WT_OVNI_RUNNING },
	{ 'c', FROM(RUNNING), WT_OVNI_COOLING },
	{ 'w', FROM(PAUSED), WT_OVNI_WARMING },
	{ 'x', FROM(UNKNOWN) | FROM(DEAD), WT_OVNI_RUNNING },
	{ 'e', FROM(RUNNING) | FROM(COOLING), WT_OVNI_DEAD },
};

static enum wt_run_state run_state(const struct wt_ovni_thread *thread)
{
	if (thread->state == WT_OVNI_RUNNING)
		return WT_THREAD_RUNNING;
	if (thread->state == WT_OVNI_COOLING || thread->state == WT_OVNI_WARMING)
		return WT_THREAD_ACTIVE;
	return WT_THREAD_OFF;
}

static const char *state_name(const struct wt_ovni_thread *thread)
{
	return wt_ovni_state_values[thread->state].label;
}

/* Whether the thread's state went missing with some records, so that any event may follow. */
static bool state_is_lost(const struct wt_ovni_thread *thread)
{
	return thread->has_gap && thread->state == WT_OVNI_UNKNOWN;
}

void wt_ovni_update_accepts(struct wt_ovni_thread *thread)
{
	enum wt_run_state state = run_state(thread);
	uint32_t accepts = 0;

	for (uint32_t models = thread->decoder->models; models; models &= models - 1) {
		int id = __builtin_ctz(models);
		const struct wt_ovni_model *model = &wt_ovni_models[id];

		if (state >= model->needs && !(model->needs_cpu && thread->is_switched_out))
			accepts |= 1u << id;
	}
	thread->accepts = accepts;
}

static int place(struct wt_ovni_thread *thread, int64_t time, enum wt_ovni_thread_state state,
		 struct wt_ovni_cpu *cpu)
{
	int err = 0;

	if (thread->cpu && thread->state == WT_OVNI_RUNNING)
		thread->cpu->running--;
	if (cpu && state == WT_OVNI_RUNNING)
		cpu->running++;

	if (state != thread->state)
		err = wt_set_value(thread->lanes[WT_OVNI_STATE], time, state);
	if (cpu != thread->cpu && !err)
		err = wt_set(thread->lanes[WT_OVNI_AFFINITY], time, cpu ? cpu->row : NULL, NULL);
	thread->state = state;
	thread->cpu = cpu;
	wt_thread_place(thread->track, time, run_state(thread), cpu ? cpu->track : NULL);
	wt_ovni_update_accepts(thread);
	return err;
}

/* The same for an event of @thread, which need not be the @target. */
static int place_checked(struct wt_ovni_thread *thread, const struct wt_record *record,
			 struct wt_ovni_thread *target, enum wt_ovni_thread_state state,
			 struct wt_ovni_cpu *cpu)
{
	int err = place(target, record->time, state, cpu);

	if (state == WT_OVNI_RUNNING && cpu && cpu->running > 1 && cpu->index >= 0 &&
	    thread->process->layout != WT_OVNI_LAYOUT_2021)
		wt_ovni_complain(
			thread, record,
			"oversubscribed: %u running threads share the physical CPU with index %d",
			cpu->running, cpu->index);
	return err;
}

/* The CPU that the payload starts with. It is NULL, which is unknown, if the loom lacks it. */
static int find_cpu(struct wt_ovni_thread *thread, const struct wt_record *record,
		    struct wt_ovni_cpu **cpu)
{
	enum { UNLISTED_INDEX_MAX = 8191 };
	struct wt_ovni_loom *loom = thread->process->loom;
	int32_t index = (int32_t)wt_ovni_word(record, 0);

	*cpu = wt_map_get(&loom->cpus, &index, sizeof(index));
	if (*cpu)
		return 0;
	if (!loom->may_lack_cpus || index < -1 || index > UNLISTED_INDEX_MAX) {
		wt_ovni_complain(thread, record, "loom %s has no CPU with index %d", loom->name,
				 index);
		return 0;
	}
	*cpu = wt_ovni_add_cpu(loom, index, -1);
	return *cpu ? wt_ovni_add_cpu_row(thread->decoder, loom, *cpu) : wt_no_memory();
}

int wt_ovni_change_state(struct wt_ovni_thread *thread, const struct wt_record *record,
			 const struct wt_ovni_rule *rule)
{
	const struct transition *transition = transitions;
	struct wt_ovni_cpu *cpu = thread->cpu;
	int err = 0;

	while (transition->verb != wt_ovni_verb(record))
		transition++;
	if (!(transition->from & 1u << thread->state) && !state_is_lost(thread))
		wt_ovni_complain(thread, record, "the %s, but its state is %s", rule->action->name,
				 state_name(thread));

	if (transition->verb == 'x')
		err = find_cpu(thread, record, &cpu);
	else if (transition->to == WT_OVNI_DEAD)
		cpu = NULL;
	return err ?: place_checked(thread, record, thread, transition->to, cpu);
}

int wt_ovni_move_self(struct wt_ovni_thread *thread, const struct wt_record *record,
		      const struct wt_ovni_rule *rule)
{
	struct wt_ovni_cpu *cpu;
	int err = find_cpu(thread, record, &cpu);

	if (run_state(thread) == WT_THREAD_OFF && !state_is_lost(thread))
		wt_ovni_complain(thread, record, "the thread moves itself, but its state is %s",
				 state_name(thread));
	if (err || cpu == thread->cpu)
		return err;
	return place_checked(thread, record, thread, thread->state, cpu);
}

int wt_ovni_move_other(struct wt_ovni_thread *thread, const struct wt_record *record,
		       const struct wt_ovni_rule *rule)
{
	struct wt_ovni_process *process = thread->process;
	int32_t tid = (int32_t)wt_ovni_word(record, 1);
	struct wt_ovni_thread *target;
	struct wt_ovni_cpu *cpu;
	int err = find_cpu(thread, record, &cpu);

	if (err)
		return err;
	target = wt_map_get(&process->threads_by_tid, &tid, sizeof(tid));
	target = target ?: wt_map_get(&process->loom->threads, &tid, sizeof(tid));
	if (!target) {
		wt_ovni_complain(thread, record, "loom %s has no thread %d", process->loom->name,
				 tid);
		return 0;
	}
	if (target->state == WT_OVNI_UNKNOWN || target->state == WT_OVNI_DEAD) {
		if (!state_is_lost(target))
			wt_ovni_complain(thread, record, "moves thread %d, whose state is %s", tid,
					 state_name(target));
		return 0;
	}
	if (cpu != target->cpu)
		return place_checked(thread, record, target, target->state, cpu);
	if (cpu && process->layout >= WT_OVNI_LAYOUT_1)
		wt_ovni_complain(thread, record, "moves thread %d to the CPU that it already has",
				 tid);
	return 0;
}

int wt_ovni_flush(struct wt_ovni_thread *thread, const struct wt_record *record,
		  const struct wt_ovni_rule *rule)
{
	return wt_ovni_set(thread, record, thread->lanes[WT_OVNI_FLUSH],
			   wt_ovni_verb(record) == '[' ? FLUSHING : 0);
}

int wt_ovni_switch(struct wt_ovni_thread *thread, const struct wt_record *record,
		   const struct wt_ovni_rule *rule)
{
	struct wt_lane *lane = thread->lanes[WT_OVNI_SWITCH];

	thread->is_switched_out = wt_ovni_verb(record) == 'O';
	wt_ovni_update_accepts(thread);
	if (!thread->is_switched_out) {
		wt_ovni_pop(thread, record, lane, SWITCHED_OUT);
		return 0;
	}

	/* The kernel's buffer may overflow. A second push would never be popped. */
	if (wt_lane_value(lane)) {
		wt_ovni_complain(thread, record, "the thread is out of its CPU already");
		wt_cut(lane, record->time, WT_END_LOST);
	}
	return wt_push_value(lane, record->time, SWITCHED_OUT);
}

int wt_ovni_admit(struct wt_ovni_thread *thread, const struct wt_record *record,
		  const struct wt_ovni_rule *rule)
{
	const struct wt_ovni_model *model = &wt_ovni_models[rule->model];
	bool is_recent = thread->process->layout >= WT_OVNI_LAYOUT_3;
	int err = 0;

	if (!(thread->decoder->models & 1u << rule->model)) {
		if (is_recent)
			wt_ovni_complain(thread, record, "no stream requires the model %s",
					 model->name);
		err = wt_ovni_turn_on(thread->decoder, rule->model);
	}
	if (model->needs_cpu && thread->is_switched_out && is_recent)
		wt_ovni_complain(thread, record,
				 "the thread emits while out of its CPU, between KCO and KCI");
	if (err || run_state(thread) >= model->needs)
		return err;

	if (!state_is_lost(thread))
		wt_ovni_complain(thread, record,
				 "the model %s needs %s thread, but its state is %s", model->name,
				 model->needs == WT_THREAD_RUNNING ? "a running" : "an active",
				 state_name(thread));
	/* With nothing known to the contrary, a thread that emits is running. */
	if (thread->state == WT_OVNI_UNKNOWN)
		return place(thread, record->time, WT_OVNI_RUNNING, thread->cpu);
	return 0;
}

static void forget_lane(struct wt_lane *lane, int64_t time, enum wt_ending ending)
{
	/* Without memory for the mark, the lane is still cut. */
	if (lane && wt_lane_value(lane) && (ending != WT_END_LOST || wt_mark_unknown(lane, time)))
		wt_cut(lane, time, ending);
}

/* From @time on, nothing is known of the thread. */
static void forget(struct wt_ovni_thread *thread, int64_t time, enum wt_ending ending)
{
	for (enum wt_ovni_layer_id id = 0; id < WT_OVNI_LAYERS; id++) {
		bool is_hidden = wt_ovni_layers[id].desc.flags & WT_LAYER_HIDDEN;

		if (id != WT_OVNI_TID)
			forget_lane(thread->lanes[id], time,
				    is_hidden || id == WT_OVNI_STATE ? WT_UNFINISHED : ending);
	}
	wt_array_for_each(lane, &thread->marks)
		forget_lane(*lane, time, ending);
	for (enum wt_ovni_model_id id = 0; id < WT_OVNI_MODELS; id++)
		thread->bodies[id].count = 0;

	thread->has_gap = thread->process->has_gap = true;
	thread->is_switched_out = false;
	/* Leaving none takes no memory, and so cannot fail. */
	place(thread, time, WT_OVNI_UNKNOWN, NULL);
}

void wt_ovni_gap(struct wt_stream *stream, int64_t time, const struct wt_break *gap)
{
	if (gap->cause != WT_BREAK_STALLED)
		forget(stream->state, time, WT_END_LOST);
}

static void end_lane(struct wt_lane *lane, int64_t time, bool is_stack)
{
	if (lane)
		wt_cut(lane, time, is_stack ? WT_UNFINISHED : WT_ENDED);
}

/* A dead thread keeps its states while it might start again. What shows even so is left on. */
static void bury(struct wt_ovni_thread *thread, int64_t time)
{
	for (enum wt_ovni_layer_id id = 0; id < WT_OVNI_LAYERS; id++) {
		const struct wt_layer_desc *desc = &wt_ovni_layers[id].desc;

		if (desc->visibility != WT_SHOW_ALWAYS)
			end_lane(thread->lanes[id], time, desc->kind == WT_LAYER_STACK);
	}
	for (size_t type = 0; type < thread->marks.count; type++)
		end_lane(thread->marks.items[type], time, thread->decoder->marks[type].is_stack);
}

void wt_ovni_end_stream(struct wt_stream *stream, int64_t time)
{
	struct wt_ovni_thread *thread = stream->state;

	if (--thread->open_streams)
		return;
	if (thread->state == WT_OVNI_DEAD) {
		bury(thread, time);
		return;
	}
	thread->stream = stream;
	if (!state_is_lost(thread))
		wt_ovni_complain(
			thread, &(struct wt_record){ .time = time },
			"thread %d never ends: it is not dead after its last event, but %s",
			thread->tid, state_name(thread));
	forget(thread, time, WT_UNFINISHED);
}
