// SPDX-License-Identifier: MIT
/* Which thread runs where, and what the rows of threads and CPUs show because of it. */
#include "timeline/engine.h"

static bool is_visible(const struct wt_lane *lane)
{
	static const enum wt_run_state least[] = {
		[WT_SHOW_ALWAYS] = WT_THREAD_OFF,
		[WT_SHOW_ACTIVE] = WT_THREAD_ACTIVE,
		[WT_SHOW_RUNNING] = WT_THREAD_RUNNING,
	};

	return lane->view.track->run_state >= least[lane->view.layer->desc.visibility];
}

void wt_lane_refresh(struct wt_lane *lane, int64_t time)
{
	struct wt_track *track = lane->view.track;
	struct wt_layer *layer = lane->view.layer;

	if (!lane->sink->show)
		return;
	lane->is_shown = is_visible(lane);
	wt_view_set(lane->sink, &lane->view, time, lane->is_shown ? lane->top->value : 0);
	if (!lane->mirror && track->cpu && track->cpu->current == track &&
	    !(layer->desc.flags & WT_LAYER_NO_CPU_VIEW))
		lane->mirror = wt_cpu_mirror(track->cpu, layer);
	if (lane->mirror) {
		lane->mirror->source = lane;
		wt_view_set(lane->sink, &lane->mirror->view, time, lane->top->value);
	}
}

static void refresh_thread(struct wt_track *thread, int64_t time)
{
	wt_array_for_each(lane, &thread->lanes)
		wt_lane_refresh(*lane, time);
}

void wt_cpu_refresh(struct wt_track *cpu, int64_t time)
{
	struct wt_timeline *timeline = cpu->group->timeline;

	if (!timeline->sink->show || !cpu->own[WT_OWN_RUNNING])
		return;
	if (cpu->current)
		refresh_thread(cpu->current, time);
	wt_array_for_each(at, &cpu->mirrors) {
		struct wt_view *view = &(*at)->view;

		if (!(*at)->source)
			wt_view_set(timeline->sink, view, time,
				    cpu->current ? 0 : view->layer->desc.cpu_idle);
	}
}

static void detach_mirrors(struct wt_track *cpu)
{
	wt_array_for_each(mirror, &cpu->mirrors) {
		if ((*mirror)->source)
			(*mirror)->source->mirror = NULL;
		(*mirror)->source = NULL;
	}
}

static struct wt_state *state_of_thread(struct wt_track *thread)
{
	struct wt_layer *layer = thread->group->timeline->own[WT_OWN_THREAD];

	if (!thread->as_state) {
		thread->as_state = wt_state_new(layer, thread->id, wt_track_label(thread));
		if (thread->as_state && wt_layer_add_state(layer, thread->as_state))
			wt_timeline_no_memory(layer->timeline);
	}
	return thread->as_state;
}

/* A CPU's current thread is the one that runs on it, if there is exactly one. */
static void update_cpu(struct wt_track *cpu, int64_t time, const struct wt_track *thread,
		       int change)
{
	struct wt_timeline *timeline = cpu->group->timeline;
	struct wt_track *current;

	for (size_t i = 0; i < ARRAY_SIZE(cpu->own); i++) {
		cpu->own[i] = cpu->own[i] ?: wt_track_lane(cpu, timeline->own[i]);
		if (!cpu->own[i])
			return;
	}
	cpu->running += change;
	cpu->running_xor ^= thread->index;
	wt_set_value(cpu->own[WT_OWN_RUNNING], time, (int64_t)cpu->running);
	current = cpu->running == 1 ? timeline->tracks.items[cpu->running_xor] : NULL;
	if (current == cpu->current)
		return;
	cpu->current = current;
	wt_set_value(cpu->own[WT_OWN_PID], time, current ? current->group->desc.pid : 0);
	wt_set(cpu->own[WT_OWN_THREAD], time, current ? state_of_thread(current) : NULL, NULL);
	detach_mirrors(cpu);
	wt_cpu_refresh(cpu, time);
}

void wt_thread_place(struct wt_track *thread, int64_t time, enum wt_run_state state,
		     struct wt_track *cpu)
{
	struct wt_track *from = thread->cpu, *to = state == WT_THREAD_RUNNING ? cpu : NULL;

	thread->run_state = state;
	thread->cpu = to;
	if (from && from != to)
		update_cpu(from, time, thread, -1);
	if (to && from != to)
		update_cpu(to, time, thread, 1);
	if (thread->group->timeline->sink->show)
		refresh_thread(thread, time);
}
