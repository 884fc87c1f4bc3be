// SPDX-License-Identifier: MIT
/* The STARS log: pairs tasks and sub-tasks, and gathers tasks into communications. */
#include <errno.h>

#include "ascend/activity.h"

#define UNNAMED_OPERATION "communication"

/* Tasks are launched in the order of their ids: once a later one has been, this one never will. */
static bool may_yet_be_launched(const struct wt_npu_stream *stream, uint32_t task)
{
	return !stream->is_nameless &&
	       (stream->launched <= stream->taken || (int16_t)(stream->launched_task - task) <= 0);
}

/* For a task that has no launch so far. May give WT_NPU_WAITING. */
static __attribute__((noinline)) int miss_launch(struct wt_npu *npu, struct wt_npu_ids ids,
						 int64_t time, struct wt_npu_stream *stream)
{
	struct wt_npu_capture *capture = npu->capture;

	if (may_yet_be_launched(stream, ids.task)) {
		if (wt_npu_may_wait(capture, time))
			return WT_NPU_WAITING;
		stream->is_nameless = true;
	}
	/* No host record has told the time, up to which graphs' records would have been read. */
	return capture->has_host_records ? 0 : wt_npu_read_kept(capture, UINT64_MAX);
}

static WT_COLD struct wt_npu_name *learn_type(struct wt_npu *npu, uint32_t entry)
{
	struct wt_npu_entry_type type = wt_npu_task_type(npu->is_v6, entry);

	npu->task_kinds[entry] = type.kind;
	return npu->task_types[entry] = wt_npu_intern(npu->decoder, type.name, strlen(type.name));
}

/* The host knows better than the device, which shows much as an AI core's task. */
static WT_INLINE enum wavetap_ascend_kind classify(enum wavetap_ascend_kind by_device,
						   const struct wt_npu_launch *launch)
{
	const struct wt_npu_name *type = launch ? launch->type : NULL;

	if (by_device == WAVETAP_ASCEND_WAIT || (type && type->says_wait))
		return WAVETAP_ASCEND_WAIT;
	if (launch && launch->operation)
		return WAVETAP_ASCEND_TASK;
	if (!type)
		return by_device;
	return type->says_kernel || type->says_compound ? WAVETAP_ASCEND_KERNEL :
							  WAVETAP_ASCEND_TASK;
}

/* Begins the communication, unless an earlier task has. */
static int enter_operation(struct wt_npu *npu, struct wt_npu_operation *operation, int64_t time)
{
	struct wt_npu_activity *activity;

	if (operation->running)
		return 0;
	activity = wt_npu_activity(npu, WAVETAP_ASCEND_COMMUNICATION, &npu->unknown_stream, time);
	if (!activity)
		return -ENOMEM;
	activity->name = operation->name;
	if (!activity->name)
		activity->name =
			wt_npu_intern(npu->decoder, UNNAMED_OPERATION, strlen(UNNAMED_OPERATION));
	activity->shown.stream = operation->stream;
	activity->list = WT_NPU_COMMUNICATIONS;
	activity->communicates = true;
	activity->operation = operation;
	operation->references++;
	operation->running = activity;
	return wt_npu_begin(npu, activity, NULL, 0);
}

/* A graph's communication runs many times, so its tasks are counted off. */
static __attribute__((noinline)) int join_run(struct wt_npu *npu, struct wt_npu_activity *task,
					      const struct wt_npu_launch *launch)
{
	struct wt_npu_operation *operation = launch->operation;
	int64_t time = task->shown.start_ns;
	int err = 0;

	if (operation->stragglers) {
		operation->stragglers--;
		return 0;
	}
	if (operation->running && operation->begun == operation->tasks)
		err = wt_npu_end(npu, operation->running, time, WAVETAP_ASCEND_END_LOST);
	operation->begun++;
	operation->references++;
	task->operation = operation;
	task->ends_operation = operation->last_launch == launch->serial;
	/* A task with sub-tasks counts from the first of them. */
	if (err || (launch->type && launch->type->says_compound))
		return err;
	return enter_operation(npu, operation, time);
}

static WT_INLINE void take_names(struct wt_npu_activity *task, const struct wt_npu_launch *launch)
{
	struct wt_npu_name *type = launch->type ?: task->name;
	bool is_kernel = task->shown.kind == WAVETAP_ASCEND_KERNEL;

	/* An operator's waits and copies are not to be counted as the operator itself. */
	task->name = launch->name ?: is_kernel && launch->op ? launch->op : type;
	task->shown.type = type->text;
	task->shown.op = wt_npu_text(launch->op);
	task->shown.blocks = launch->blocks;
}

static WT_INLINE void use_up(struct wt_npu *npu, struct wt_npu_launch *launch)
{
	if (launch->is_graph)
		return;
	launch->stream->taken = MAX(launch->stream->taken, launch->serial);
	npu->unknown_stream.taken = MAX(npu->unknown_stream.taken, launch->serial);
	wt_npu_forget_launch(npu, launch);
}

static WT_INLINE void count_as(struct wt_npu_activity *task, enum wavetap_ascend_kind kind)
{
	task->computes = kind == WAVETAP_ASCEND_KERNEL;
	if (kind <= WAVETAP_ASCEND_WAIT)
		task->list = task->computes ? WT_NPU_KERNELS : WT_NPU_WAITS;
}

/* Until its launch has returned, the host may add tasks to a communication. */
static WT_INLINE bool is_being_launched(const struct wt_npu *npu,
					const struct wt_npu_launch *launch, int64_t time)
{
	return unlikely(launch->operation) && launch->operation->last_launch == launch->serial &&
	       npu->decoder->now <= launch->operation->launched_at &&
	       wt_npu_may_wait(npu->capture, time);
}

int wt_npu_begin_task(struct wt_npu *npu, int64_t time, const struct wt_stars *stars)
{
	struct wt_npu_ids ids = wt_npu_stars_ids(npu, stars);
	uint32_t entry = WT_STARS_ENTRY(stars);
	uint64_t key = wt_npu_key(npu, ids);
	struct wt_npu_launch *launch = wt_npu_find_launch(npu, ids);
	struct wt_npu_name *type = npu->task_types[entry] ?: learn_type(npu, entry);
	struct wt_npu_stream *stream = NULL;
	struct wt_npu_activity *task;
	int err = 0;

	if (unlikely(!launch)) {
		stream = npu->is_v6 ? &npu->unknown_stream : wt_npu_stream(npu, ids.stream);
		err = stream ? miss_launch(npu, ids, time, stream) : -ENOMEM;
		launch = wt_npu_search_launch(npu, NULL, key);
	}
	if (unlikely(err || !type))
		return err ?: -ENOMEM;
	if (launch && is_being_launched(npu, launch, time))
		return WT_NPU_WAITING;
	stream = launch ? launch->stream : stream;
	if (unlikely(stream->latest) && wt_npu_has_jumped(npu, stream->latest))
		err = wt_npu_end(npu, stream->latest, time, WAVETAP_ASCEND_END_LOST);
	task = wt_npu_activity(npu, classify(npu->task_kinds[entry], launch), stream, time);
	if (unlikely(err || !task))
		return err ?: -ENOMEM;
	task->name = type;
	task->shown.type = type->text;
	task->shown.task = ids.task;
	task->counter = stars->counter;
	count_as(task, task->shown.kind);
	if (launch)
		take_names(task, launch);
	npu->counts.tasks++;
	npu->counts.unnamed += !launch;
	npu->counts.unnamed_in_a_row = launch ? 0 : npu->counts.unnamed_in_a_row + 1;

	if (launch && unlikely(launch->operation))
		err = join_run(npu, task, launch);
	err = err ?: wt_npu_begin_inline(npu, task, &npu->tasks, key, launch);
	if (stream != &npu->unknown_stream)
		stream->latest = task;
	if (launch)
		use_up(npu, launch);
	return err;
}

/* Ends the communication if this was its last task. */
static __attribute__((noinline)) int
leave_operation(struct wt_npu *npu, const struct wt_npu_activity *task, int64_t end)
{
	struct wt_npu_operation *operation = task->operation;
	int err;

	if (!task->has_parts) {
		err = enter_operation(npu, operation, task->shown.start_ns);
		if (err)
			return err;
	}
	if (!task->ends_operation || !operation->running)
		return 0;
	return wt_npu_end(npu, operation->running, task->has_parts ? task->parts_end : end,
			  WAVETAP_ASCEND_ENDED);
}

/* Measured on the counter, and so with one anchor for both ends. */
static WT_INLINE int64_t end_of(const struct wt_npu *npu, const struct wt_npu_activity *task,
				const struct wt_stars *stars)
{
	return task->shown.start_ns + wt_npu_elapsed(npu->rate, task->counter, stars->counter);
}

int wt_npu_end_task(struct wt_npu *npu, const struct wt_stars *stars)
{
	struct wt_npu_activity *task =
		wt_npu_find(&npu->tasks, wt_npu_key(npu, wt_npu_stars_ids(npu, stars)));
	int64_t end;

	if (unlikely(!task)) {
		npu->counts.unmatched_ends++;
		return 0;
	}
	end = end_of(npu, task, stars);
	task->stream->ended = MAX(task->stream->ended, task->serial);
	npu->ended = MAX(npu->ended, task->serial);
	/* One that ends after the communication's last task must not begin it again. */
	if (unlikely(task->operation) && task->operation->begun) {
		int err = leave_operation(npu, task, end);

		if (err)
			return err;
	}
	return wt_npu_end_inline(npu, task, end, WAVETAP_ASCEND_ENDED);
}

static uint64_t subtask_key(uint64_t task_key, const struct wt_stars *stars)
{
	return UINT64_C(1) << 63 | (uint64_t)(stars->thread & 0x7fff) << 48 |
	       (uint64_t)stars->subtask << 32 | task_key;
}

static int add_part(struct wt_npu *npu, struct wt_npu_activity *parent, int64_t time)
{
	struct wt_npu_activity *whole = parent->operation ? parent->operation->running : NULL;

	if (!parent->has_parts) {
		parent->has_parts = true;
		parent->parts_end = time;
		if (whole && whole->shown.start_ns == parent->shown.start_ns)
			whole->shown.start_ns = time;
	}
	if (!parent->operation || !parent->operation->begun)
		return 0;
	return enter_operation(npu, parent->operation, time);
}

static int begin_subtask(struct wt_npu *npu, int64_t time, const struct wt_stars *stars)
{
	struct wt_npu_entry_type type = wt_npu_subtask_type(stars->subtask_type);
	struct wt_npu_ids ids = wt_npu_stars_ids(npu, stars);
	uint64_t key = wt_npu_key(npu, ids);
	struct wt_npu_activity *parent = wt_npu_find(&npu->tasks, key), *part;
	const struct wt_npu_launch *launch = parent ? NULL : wt_npu_find_launch(npu, ids);
	struct wt_npu_stream *stream = wt_npu_stream(npu, ids.stream);

	part = stream ? wt_npu_activity(npu, WAVETAP_ASCEND_SUBTASK, stream, time) : NULL;
	if (!part)
		return -ENOMEM;
	part->name = wt_npu_intern(npu->decoder, type.name, strlen(type.name));
	part->shown.type = type.name;
	part->shown.task = ids.task;
	part->shown.subtask = stars->subtask;
	part->shown.op = parent ? parent->shown.op : NULL;
	part->counter = stars->counter;
	if (parent) {
		int err = add_part(npu, parent, time);

		if (err)
			return err;
	}
	/* Without its task's own records, a computing part stands for the kernel. */
	if (type.kind == WAVETAP_ASCEND_WAIT || (!parent && !(launch && launch->operation)))
		count_as(part, type.kind);
	part->communicates = launch && launch->operation;
	if (launch && part->computes)
		part->name = launch->name ?: launch->op ?: part->name;
	return wt_npu_begin(npu, part, &npu->tasks, subtask_key(key, stars));
}

static int end_subtask(struct wt_npu *npu, const struct wt_stars *stars)
{
	uint64_t key = wt_npu_key(npu, wt_npu_stars_ids(npu, stars));
	struct wt_npu_activity *part = wt_npu_find(&npu->tasks, subtask_key(key, stars));
	struct wt_npu_activity *parent = wt_npu_find(&npu->tasks, key);

	if (!part) {
		npu->counts.unmatched_ends++;
		return 0;
	}
	if (parent && parent->has_parts)
		parent->parts_end = MAX(parent->parts_end, end_of(npu, part, stars));
	return wt_npu_end(npu, part, end_of(npu, part, stars), WAVETAP_ASCEND_ENDED);
}

int wt_npu_other_stars(struct wt_npu *npu, int64_t time, const struct wt_stars *stars)
{
	uint32_t function = WT_STARS_FUNCTION(stars);

	if (stars->magic == WT_STARS_MAGIC && !npu->is_v6) {
		if (function == WT_STARS_SUBTASK_BEGIN)
			return begin_subtask(npu, time, stars);
		if (function == WT_STARS_SUBTASK_END)
			return end_subtask(npu, stars);
	}
	npu->counts.unknown++;
	return 0;
}
