// SPDX-License-Identifier: MIT
/*
 * The tasks of nOS-V, Nanos6 and OpenMP.
 *
 * A process creates types, and tasks of a type. A thread executes a task's body
 * on top of a stack of them. Only a parallel task has more than one body.
 */
#include <stdio.h>

#include "ovni/decoder.h"

#define LABEL_SIZE 512

enum body_life { BODY_AT_REST, BODY_ON_A_STACK, BODY_ENDED };

static const struct wavetap_field body_fields[] = {
	{ "task", offsetof(struct wt_ovni_body, task), 4, WAVETAP_FIELD_UINT },
	{ "body", offsetof(struct wt_ovni_body, id), 4, WAVETAP_FIELD_UINT },
};

/* One event, and what it works on. */
struct step {
	struct wt_ovni_thread *thread;
	const struct wt_record *record;
	const struct wt_ovni_task_rules *rules;
	struct wt_ovni_tasks *tasks;
	struct wt_ovni_bodies *stack;
};

#define complain(step, ...) wt_ovni_complain((step)->thread, (step)->record, __VA_ARGS__)

/* For what may only seem wrong, because records are missing. */
#define complain_if_whole(step, ...) \
	((step)->thread->process->has_gap ? (void)0 : complain(step, __VA_ARGS__))

static int begin_step(struct step *step, struct wt_ovni_thread *thread,
		      const struct wt_record *record, const struct wt_ovni_rule *rule)
{
	struct wt_ovni_tasks **tasks = &thread->process->tasks[rule->model];

	if (!*tasks)
		*tasks = calloc(1, sizeof(**tasks));
	*step = (struct step){ .thread = thread,
			       .record = record,
			       .rules = wt_ovni_models[rule->model].tasks,
			       .tasks = *tasks,
			       .stack = &thread->bodies[rule->model] };
	return *tasks ? 0 : wt_no_memory();
}

void wt_ovni_free_tasks(struct wt_ovni_tasks *tasks)
{
	if (!tasks)
		return;
	wt_ovni_packed_clear(&tasks->type_numbers);
	wt_ovni_packed_clear(&tasks->tasks);
	wt_ovni_packed_clear(&tasks->bodies);
	wt_array_free(&tasks->types);
	free(tasks);
}

/* Types and tasks */

static int make_type(const struct step *step, const char *label, struct wt_ovni_task_type *type)
{
	type->hash = wt_ovni_label_hash(label);
	type->state = wt_layer_state_at(step->thread->decoder->layers[step->rules->type],
					type->hash, label);
	return type->state ? 0 : wt_no_memory();
}

static int add_type(const struct step *step, uint32_t id, const char *label)
{
	struct wt_ovni_tasks *tasks = step->tasks;
	struct wt_ovni_task_type type;
	int err;

	err = make_type(step, label, &type);
	err = err ?: wt_array_add(&tasks->types, type);
	return err ?: wt_ovni_packed_set(&tasks->type_numbers, id, (uint32_t)tasks->types.count);
}

/* A type that was never created is made up. */
static int find_type(const struct step *step, uint32_t id, uint32_t *number)
{
	char label[48];

	*number = wt_ovni_packed_get(&step->tasks->type_numbers, id);
	if (*number)
		return 0;
	complain_if_whole(step, "task type %u was never created", id);
	*number = (uint32_t)step->tasks->types.count + 1;
	snprintf(label, sizeof(label), "(unknown task type %u)", id);
	return add_type(step, id, label);
}

int wt_ovni_create_type(struct wt_ovni_thread *thread, const struct wt_record *record,
			const struct wt_ovni_rule *rule)
{
	const char *text = (const char *)record->data + sizeof(uint32_t);
	size_t length = strnlen(text, record->size - sizeof(uint32_t));
	uint32_t id = wt_ovni_word(record, 0);
	char label[LABEL_SIZE];
	struct step step;
	int err = begin_step(&step, thread, record, rule);

	if (err)
		return err;
	if (!id)
		complain(&step, "a task type's id is 0");
	if (wt_ovni_packed_get(&step.tasks->type_numbers, id))
		complain_if_whole(&step, "task type %u exists already", id);
	if (length >= LABEL_SIZE)
		complain(&step, "the label of task type %u is too long: cut to %d bytes", id,
			 LABEL_SIZE - 1);

	if (length)
		snprintf(label, sizeof(label), "%.*s", (int)length, text);
	else
		snprintf(label, sizeof(label), "(unlabeled task type %u)", id);
	return add_type(&step, id, label);
}

int wt_ovni_create_task(struct wt_ovni_thread *thread, const struct wt_record *record,
			const struct wt_ovni_rule *rule)
{
	uint32_t id = wt_ovni_word(record, 0), type;
	struct step step;
	int err = begin_step(&step, thread, record, rule);

	err = err ?: find_type(&step, wt_ovni_word(record, 1), &type);
	if (err)
		return err;
	if (!id)
		complain(&step, "a task's id is 0");
	if (wt_ovni_packed_get(&step.tasks->tasks, id))
		complain(&step, "task %u exists already", id);
	return wt_ovni_packed_set(&step.tasks->tasks, id, type * 2 + (wt_ovni_verb(record) == 'C'));
}

int wt_ovni_share_work(struct wt_ovni_thread *thread, const struct wt_record *record,
		       const struct wt_ovni_rule *rule)
{
	struct wt_lane *lane;
	struct step step;
	uint32_t number, hash;
	int err = begin_step(&step, thread, record, rule);

	err = err ?: find_type(&step, wt_ovni_word(record, 0), &number);
	if (err)
		return err;
	lane = thread->lanes[step.rules->type];
	hash = step.tasks->types.items[number - 1].hash;
	if (wt_ovni_verb(record) == 'x')
		return wt_ovni_push(thread, record, lane, hash, true);
	wt_ovni_pop(thread, record, lane, hash);
	return 0;
}

/* Bodies */

/* The body that the event names, as the payload has it: 0 unless the task is parallel. */
static uint32_t named_body(const struct step *step)
{
	return step->rules->has_bodies && step->record->size >= 8 ? wt_ovni_word(step->record, 1) :
								    0;
}

static int describe_body(const struct step *step, struct wt_ovni_body *body)
{
	uint32_t task = wt_ovni_word(step->record, 0), id = named_body(step);
	uint32_t entry = wt_ovni_packed_get(&step->tasks->tasks, task);

	*body = (struct wt_ovni_body){ .task = task, .id = id ?: 1, .is_parallel = id != 0 };
	if (!entry) {
		complain_if_whole(step, "task %u was never created", task);
		return make_type(step, "(unknown task type)", &body->type);
	}
	if (body->is_parallel != entry % 2)
		complain(step, "task %u is %sparallel, but its body id is %u", task,
			 entry % 2 ? "" : "not ", id);
	body->type = step->tasks->types.items[entry / 2 - 1];
	return 0;
}

/* Tasks are numbered in runs, and so are the keys for each body id. */
static uint64_t body_key(const struct wt_ovni_body *body)
{
	return (uint64_t)body->id << 32 | body->task;
}

static struct wt_ovni_body *top_body(const struct step *step)
{
	return step->stack->count ? &step->stack->items[step->stack->count - 1] : NULL;
}

static struct wt_details body_details(const struct step *step, const struct wt_ovni_body *body)
{
	return (struct wt_details){ body_fields, step->rules->has_bodies ? 2 : 1, body,
				    sizeof(*body) };
}

static int show_number(const struct step *step, enum wt_ovni_layer_id layer, int64_t value)
{
	return layer ? wt_set_value(step->thread->lanes[layer], step->record->time, value) : 0;
}

/* Shows the top body if it is running, and else none. */
static int show_running(const struct step *step)
{
	static const struct wt_ovni_body none;
	const struct wt_ovni_process *process = step->thread->process;
	const struct wt_ovni_task_rules *rules = step->rules;
	const struct wt_ovni_body *top = top_body(step);
	const struct wt_ovni_body *body = top && !top->is_paused ? top : &none;
	struct wt_details details = body_details(step, body);
	int err;

	err = wt_set(step->thread->lanes[rules->type], step->record->time, body->type.state,
		     body == top ? &details : NULL);
	if (err || !wt_timeline_shows_hidden(process->decoder->timeline))
		return err;
	err = show_number(step, rules->task, body->task);
	err = err ?: show_number(step, rules->body, body->id);
	err = err ?: show_number(step, rules->app, body == top ? process->app : 0);
	return err ?: show_number(step, rules->rank, body == top ? process->rank + INT64_C(1) : 0);
}

static int push_body(const struct step *step, const struct wt_ovni_body *body)
{
	const struct wt_ovni_task_rules *rules = step->rules;
	struct wt_ovni_thread *thread = step->thread;
	int err = wt_array_add(step->stack, *body);

	err = err ?: wt_ovni_packed_set(&step->tasks->bodies, body_key(body), BODY_ON_A_STACK);
	if (err)
		return err;
	if (rules->is_stacked) {
		err = wt_ovni_push(thread, step->record, thread->lanes[rules->task], body->task,
				   true);
		if (err)
			return err;
		return wt_ovni_push(thread, step->record, thread->lanes[rules->type],
				    body->type.hash, true);
	}
	err = wt_ovni_push(thread, step->record, thread->lanes[rules->subsystem], rules->in_body,
			   wt_ovni_layers[rules->subsystem].may_repeat ||
				   thread->process->layout < WT_OVNI_LAYOUT_2);
	return err ?: show_running(step);
}

static int pop_body(const struct step *step)
{
	const struct wt_ovni_task_rules *rules = step->rules;
	const struct wt_ovni_body *body = &step->stack->items[--step->stack->count];
	bool may_rerun = rules->may_rerun && !body->is_parallel;
	struct wt_ovni_thread *thread = step->thread;
	int err = wt_ovni_packed_set(&step->tasks->bodies, body_key(body),
				     may_rerun ? BODY_AT_REST : BODY_ENDED);

	if (!rules->is_stacked) {
		wt_ovni_pop(thread, step->record, thread->lanes[rules->subsystem], rules->in_body);
		return err ?: show_running(step);
	}
	wt_ovni_pop(thread, step->record, thread->lanes[rules->task], body->task);
	wt_ovni_pop(thread, step->record, thread->lanes[rules->type], body->type.hash);
	return err;
}

/* The named body, if it is within reach on this thread's stack. */
static struct wt_ovni_body *find_body(const struct step *step)
{
	uint32_t task = wt_ovni_word(step->record, 0), id = named_body(step) ?: 1;
	struct wt_ovni_bodies *stack = step->stack;

	for (size_t depth = 1; depth <= MIN(stack->count, WT_OVNI_STACK_MAX); depth++) {
		struct wt_ovni_body *body = &stack->items[stack->count - depth];

		if (body->task == task && body->id == id)
			return body;
	}
	return NULL;
}

/* Gives up the bodies above the named one, whose ends are missing. *@body is NULL without one. */
static int uncover_body(const struct step *step, struct wt_ovni_body **body)
{
	uint32_t task = wt_ovni_word(step->record, 0);
	int err = 0;

	*body = find_body(step);
	if (!*body && !step->thread->has_gap)
		complain(step, "task %u is not executing on this thread", task);
	if (*body && *body != top_body(step))
		complain(step, "task %u is not on top of the thread's stack", task);
	while (*body && *body != top_body(step) && !err)
		err = pop_body(step);
	return err;
}

static void check_execution(const struct step *step, const struct wt_ovni_body *body)
{
	enum body_life life = wt_ovni_packed_get(&step->tasks->bodies, body_key(body));
	const struct wt_ovni_body *top = top_body(step);
	const struct wt_ovni_body *same = life == BODY_ON_A_STACK ? find_body(step) : NULL;

	if (same && same->is_paused)
		complain(step, "task %u is paused, and must be resumed instead of executed",
			 body->task);
	else if (life == BODY_ON_A_STACK)
		complain_if_whole(step, "task %u is already running, and is executed again",
				  body->task);
	else if (life == BODY_ENDED)
		complain(step, "task %u has ended, and may not run again", body->task);
	else if (top && !top->is_paused && !step->rules->may_nest &&
		 step->thread->process->layout >= WT_OVNI_LAYOUT_3)
		complain(step, "task %u cannot nest over %stask %u, which is still running",
			 body->task, top->is_parallel ? "a body of the parallel " : "", top->task);
}

int wt_ovni_execute_task(struct wt_ovni_thread *thread, const struct wt_record *record,
			 const struct wt_ovni_rule *rule)
{
	struct wt_ovni_body body;
	struct step step;
	int err = begin_step(&step, thread, record, rule) ?: describe_body(&step, &body);

	if (err)
		return err;
	check_execution(&step, &body);
	if (step.stack->count == WT_STACK_MAX)
		step.stack->count = 0; /* as the lanes are about to be */
	return push_body(&step, &body);
}

static int end_body(const struct step *step, const struct wt_ovni_body *body)
{
	if (body->is_paused)
		complain(step, "task %u ends while it is paused", body->task);
	return pop_body(step);
}

static int pause_body(const struct step *step, struct wt_ovni_body *body, bool is_paused)
{
	if (is_paused && body->is_parallel)
		complain(step, "a body of the parallel task %u may not pause", body->task);
	else if (is_paused == body->is_paused)
		complain(step, "task %u is %s", body->task,
			 is_paused ? "paused already" : "not paused, and cannot resume");
	body->is_paused = is_paused;
	return show_running(step);
}

/* Ends, pauses or resumes it. */
int wt_ovni_change_task(struct wt_ovni_thread *thread, const struct wt_record *record,
			const struct wt_ovni_rule *rule)
{
	char verb = wt_ovni_verb(record);
	struct wt_ovni_body *body;
	struct step step;
	int err = begin_step(&step, thread, record, rule) ?: uncover_body(&step, &body);

	if (err || !body)
		return err;
	return verb == 'e' ? end_body(&step, body) : pause_body(&step, body, verb == 'p');
}
