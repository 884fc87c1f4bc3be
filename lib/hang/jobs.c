// SPDX-License-Identifier: MIT
/*
 * A job of the GPU scheduler has three fences. The submitter makes "scheduled"
 * and then "finished". The scheduler's thread later makes the hardware fence,
 * and signals "scheduled" next, which is what ties the two halves together.
 *
 * A job is on a ring from its hardware fence on or, with a driver whose hardware
 * fences are not known here, from the signal of "scheduled". Only the first job
 * of a ring can stall. All other fences, evictions among them, are no jobs.
 */
#include "hang/jobs.h"

#include <stdlib.h>
#include <sys/queue.h>

#include <wavetap/host.h>

#include "util/error.h"

/* Some fences are never seen to die. Far more than any machine has in flight. */
#define FENCES_MAX 262144

enum role { SCHEDULED, FINISHED, HARDWARE, ROLES };

/* The drivers whose own fences stand for work on the hardware, from the record of this type on. */
static const struct {
	char name[16];
	uint32_t type;
	bool is_made_by_submitter;
} hardware_drivers[] = {
	{ "amdgpu", WAVETAP_FENCE_INIT, false },
	{ "vgem", WAVETAP_FENCE_INIT, true },
	{ "virtio_gpu", WAVETAP_FENCE_EMIT, true },
};

/* A hardware fence's context or, without one, the scheduler's name. */
struct ring_key {
	uint64_t context;
	char scheduler[32];
};

struct ring {
	struct ring_key key;
	TAILQ_HEAD(, wt_job) jobs;
	int64_t progress; /* when the first job got to be first */
	struct wt_timeout timeout;
};

struct position {
	uint64_t context, seqno;
};

struct wt_job {
	uint64_t ids[ROLES];
	bool has[ROLES]; /* fences that may still signal; without any, the job is over */
	struct wavetap_named_fence fence;
	struct wavetap_fence submitter; /* its pid is 0 if that is not known */
	int32_t error;
	bool was_followed;
	struct ring *ring;
	TAILQ_ENTRY(wt_job) link;
};

static bool is_of_program(const struct wavetap_fence *fence)
{
	return (fence->flags & (WAVETAP_FENCE_IN_TASK | WAVETAP_FENCE_IN_KTHREAD)) ==
	       WAVETAP_FENCE_IN_TASK;
}

static struct position finished_position(const struct wt_job *job)
{
	return (struct position){ job->fence.fence.context + 1, job->fence.fence.seqno };
}

static int bind_fence(struct wt_jobs *jobs, struct wt_job *job, enum role role, uint64_t id)
{
	int err = wt_map_put(&jobs->by_fence, &id, sizeof(id), job);

	job->ids[role] = id;
	job->has[role] = !err;
	return err;
}

static int join_ring(struct wt_jobs *jobs, struct wt_job *job, const struct ring_key *key,
		     int64_t time)
{
	struct ring *ring = wt_map_get(&jobs->rings, key, sizeof(*key));

	if (!ring) {
		ring = malloc(sizeof(*ring));
		if (!ring || wt_map_put(&jobs->rings, key, sizeof(*key), ring)) {
			free(ring);
			return wt_no_memory();
		}
		*ring = (struct ring){ *key, TAILQ_HEAD_INITIALIZER(ring->jobs), time,
				       wt_timeout_of(&jobs->timeouts, job->fence.driver,
						     job->fence.timeline) };
	}
	TAILQ_INSERT_TAIL(&ring->jobs, job, link);
	job->ring = ring;
	return 0;
}

static void leave_ring(struct wt_jobs *jobs, struct wt_job *job, int64_t time)
{
	struct ring *ring = job->ring;

	if (!ring)
		return;
	if (TAILQ_FIRST(&ring->jobs) == job)
		ring->progress = time;
	TAILQ_REMOVE(&ring->jobs, job, link);
	job->ring = NULL;
	if (TAILQ_EMPTY(&ring->jobs))
		free(wt_map_take(&jobs->rings, &ring->key, sizeof(ring->key)));
}

static void take_if(struct wt_map *map, const void *key, size_t size, const struct wt_job *job)
{
	if (wt_map_get(map, key, size) == job)
		wt_map_take(map, key, size);
}

static void end_job(struct wt_jobs *jobs, struct wt_job *job, enum wt_job_end end, int64_t time)
{
	struct position position = finished_position(job);

	if (job == jobs->followed) {
		jobs->incident->end = end;
		jobs->incident->error = job->error;
		jobs->ended_at = time;
		jobs->followed = NULL;
	}
	for (enum role role = 0; role < ROLES; role++)
		if (job->has[role])
			wt_map_take(&jobs->by_fence, &job->ids[role], sizeof(job->ids[role]));
	take_if(&jobs->unpaired, &position, sizeof(position), job);
	take_if(&jobs->by_thread, &job->fence.fence.tid, sizeof(job->fence.fence.tid), job);
	leave_ring(jobs, job, time);
	free(job);
}

static struct wt_job *begin_job(struct wt_jobs *jobs, const struct wavetap_named_fence *fence,
				enum role role, bool is_made_by_submitter)
{
	struct wt_job *job = calloc(1, sizeof(*job));

	if (!job || bind_fence(jobs, job, role, fence->fence.id)) {
		free(job);
		return NULL;
	}
	job->fence = *fence;
	if (is_made_by_submitter && is_of_program(&fence->fence))
		job->submitter = fence->fence;
	return job;
}

static int add_scheduler_fence(struct wt_jobs *jobs, const struct wavetap_named_fence *fence)
{
	struct position position = { fence->fence.context, fence->fence.seqno };
	struct wt_job *job = wt_map_take(&jobs->unpaired, &position, sizeof(position));

	if (job)
		return bind_fence(jobs, job, FINISHED, fence->fence.id);
	job = begin_job(jobs, fence, SCHEDULED, true);
	if (!job)
		return wt_no_memory();
	position = finished_position(job);
	return wt_map_put(&jobs->unpaired, &position, sizeof(position), job);
}

static int add_hardware_fence(struct wt_jobs *jobs, const struct wavetap_named_fence *fence,
			      bool is_made_by_submitter, int64_t time)
{
	struct wt_job *job = begin_job(jobs, fence, HARDWARE, is_made_by_submitter);
	const struct ring_key key = { .context = fence->fence.context };
	int err = job ? join_ring(jobs, job, &key, time) : wt_no_memory();

	if (err || is_made_by_submitter || !(fence->fence.flags & WAVETAP_FENCE_IN_TASK))
		return err;
	return wt_map_put(&jobs->by_thread, &fence->fence.tid, sizeof(fence->fence.tid), job);
}

/* "scheduled" has been signalled by the thread that is in @signal. */
static int start_job(struct wt_jobs *jobs, struct wt_job *job, const struct wavetap_fence *signal,
		     int64_t time)
{
	struct wt_job *running = wt_map_take(&jobs->by_thread, &signal->tid, sizeof(signal->tid));
	struct ring_key key = { 0 };
	int err;

	if (signal->error)
		return 0;
	if (!running || strcmp(running->fence.timeline, job->fence.timeline) != 0) {
		memcpy(key.scheduler, job->fence.timeline, sizeof(key.scheduler));
		return join_ring(jobs, job, &key, time);
	}
	running->submitter = job->submitter;
	err = bind_fence(jobs, running, FINISHED, job->ids[FINISHED]);
	job->has[FINISHED] = err;
	end_job(jobs, job, WT_JOB_PENDING, time);
	return err;
}

/* A fence has been signalled, or is gone. */
static int settle_fence(struct wt_jobs *jobs, const struct wavetap_fence *fence, bool is_signaled,
			int64_t time)
{
	struct wt_job *job = wt_map_take(&jobs->by_fence, &fence->id, sizeof(fence->id));
	enum role role = SCHEDULED;

	if (!job)
		return 0;
	while (!job->has[role] || job->ids[role] != fence->id)
		role++;
	job->has[role] = false;
	job->error = job->error ?: is_signaled ? fence->error : 0;
	/* "finished" has the last word: a reset drops hardware fences, and can cancel done jobs. */
	if (!job->has[FINISHED])
		end_job(jobs, job, is_signaled ? WT_JOB_SIGNALED : WT_JOB_DROPPED, time);
	else if (role == HARDWARE)
		leave_ring(jobs, job, time);
	else if (is_signaled)
		return start_job(jobs, job, fence, time);
	return 0;
}

static int add_fence(struct wt_jobs *jobs, struct wavetap_named_fence *fence, uint32_t type,
		     int64_t time)
{
	fence->driver[sizeof(fence->driver) - 1] = '\0';
	fence->timeline[sizeof(fence->timeline) - 1] = '\0';
	/* The id may have been that of a fence that died unseen. */
	settle_fence(jobs, &fence->fence, false, time);
	if (fence->fence.flags & WAVETAP_FENCE_IS_SIGNALED)
		return 0;
	if (!strcmp(fence->driver, "drm_sched"))
		return add_scheduler_fence(jobs, fence);
	for (size_t i = 0; i < ARRAY_SIZE(hardware_drivers); i++)
		if (type == hardware_drivers[i].type &&
		    !strcmp(fence->driver, hardware_drivers[i].name))
			return add_hardware_fence(jobs, fence,
						  hardware_drivers[i].is_made_by_submitter, time);
	return 0;
}

static int add_record(struct wt_jobs *jobs, const struct wavetap_record *record)
{
	struct wavetap_named_fence fence = { 0 };
	int64_t time = (int64_t)record->time;

	memcpy(&fence, wavetap_record_data(record), MIN(record->size, sizeof(fence)));
	if (record->type == WAVETAP_FENCE_INIT || record->type == WAVETAP_FENCE_EMIT)
		return add_fence(jobs, &fence, record->type, time);
	if (record->type == WAVETAP_FENCE_SIGNALED || record->type == WAVETAP_FENCE_DESTROY)
		return settle_fence(jobs, &fence.fence, record->type == WAVETAP_FENCE_SIGNALED,
				    time);
	return 0;
}

int wt_jobs_consume(struct wt_jobs *jobs, const struct wavetap_batch *batch)
{
	int err = 0;

	/* A signal may be among what is missing, and a job that has ended must not look stuck. */
	if (batch->lost || jobs->by_fence.count > FENCES_MAX)
		wt_jobs_clear(jobs);
	wavetap_for_each_record(record, batch)
		err = err ?: add_record(jobs, record);
	if (batch->last)
		wt_jobs_clear(jobs);
	return err;
}

static struct ring *find_stall(const struct wt_jobs *jobs, int64_t now)
{
	struct ring *ring, *longest = NULL;
	size_t cursor = 0;

	while ((ring = wt_map_next(&jobs->rings, &cursor)))
		if (!TAILQ_FIRST(&ring->jobs)->was_followed &&
		    now - ring->progress >= (jobs->threshold_ns ?: ring->timeout.ns / 4) &&
		    (!longest || ring->progress < longest->progress))
			longest = ring;
	return longest;
}

bool wt_jobs_have_stall(const struct wt_jobs *jobs, int64_t now)
{
	return find_stall(jobs, now);
}

bool wt_jobs_follow_stall(struct wt_jobs *jobs, int64_t now, struct wt_incident *incident)
{
	struct ring *ring = find_stall(jobs, now);
	struct wt_job *job = ring ? TAILQ_FIRST(&ring->jobs) : NULL;

	if (!job)
		return false;
	*incident = (struct wt_incident){
		.trigger = WT_TRIGGER_FENCE,
		.flags = ring->timeout.flags,
		.timeout_ns = ring->timeout.ns,
		.context = job->fence.fence.context,
		.seqno = job->fence.fence.seqno,
		.pid = job->submitter.pid,
		.tid = job->submitter.tid,
	};
	memcpy(incident->thread, job->submitter.comm, sizeof(incident->thread) - 1);
	memcpy(incident->driver, job->fence.driver, sizeof(incident->driver));
	memcpy(incident->timeline, job->fence.timeline, sizeof(incident->timeline));
	for (const struct wt_job *next = job; (next = TAILQ_NEXT(next, link));)
		incident->queued++;
	job->was_followed = true;
	jobs->followed = job;
	jobs->incident = incident;
	jobs->stalled_since = ring->progress;
	return true;
}

void wt_jobs_rearm(struct wt_jobs *jobs, int64_t now)
{
	struct ring *ring;
	size_t cursor = 0;

	jobs->followed = NULL;
	while (jobs->incident && jobs->incident->flags & WT_INCIDENT_LOGGED_RESET &&
	       (ring = wt_map_next(&jobs->rings, &cursor)))
		ring->progress = now;
	jobs->incident = NULL;
}

void wt_jobs_clear(struct wt_jobs *jobs)
{
	struct wt_job *job;
	size_t cursor = 0;

	if (jobs->followed)
		jobs->incident->end = WT_JOB_LOST;
	jobs->followed = NULL;
	/* A job is there once for each of its fences, and goes with the last. */
	while ((job = wt_map_next(&jobs->by_fence, &cursor))) {
		*(bool *)memchr(job->has, true, sizeof(job->has)) = false;
		if (!memchr(job->has, true, sizeof(job->has)))
			free(job);
	}
	wt_map_clear(&jobs->by_fence, NULL);
	wt_map_clear(&jobs->unpaired, NULL);
	wt_map_clear(&jobs->by_thread, NULL);
	wt_map_clear(&jobs->rings, free);
}
