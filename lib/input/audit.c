// SPDX-License-Identifier: MIT
#include "input/audit.h"

#include <stdio.h>

#include <wavetap/base.h>

#include "util/error.h"

static int check_in(const struct wavetap_input *twin, void *context)
{
	const struct wt_audit *audit = context;

	return __atomic_load_n(&audit->is_cancelled, __ATOMIC_RELAXED) ? -ECANCELED : 0;
}

static void read_twin(struct wt_task *task)
{
	struct wt_audit *audit = container_of(task, struct wt_audit, task);
	struct wt_output nowhere = { 0 };

	audit->error = wt_input_open_with(audit->input->source, audit->input->path, &audit->twin);
	if (!audit->error) {
		wavetap_input_set_progress(audit->twin, check_in, audit);
		audit->error = wt_input_export(audit->twin, &nowhere, &(struct wt_window){ 0 },
					       WT_ANY_ORDER);
	}
	snprintf(audit->cause, sizeof(audit->cause), "%s", wavetap_error());
}

static bool is_needed(const struct wavetap_input *input)
{
	wt_array_for_each(channel, &input->channels)
		if (!(*channel)->format->only_warns)
			return input->is_on_disk;
	return false;
}

void wt_audit_start(struct wt_audit *audit, struct wavetap_input *input)
{
	*audit = (struct wt_audit){ .task.run = read_twin, .input = input };
	wt_workers_init(&audit->workers, 1);
	if (is_needed(input))
		wt_task_submit(&audit->workers, &audit->task);
}

int wt_audit_finish(struct wt_audit *audit, int err)
{
	if (err)
		__atomic_store_n(&audit->is_cancelled, true, __ATOMIC_RELAXED);
	else
		wt_task_finish(&audit->workers, &audit->task);
	wt_workers_release(&audit->workers);
	if (!err && audit->twin)
		wt_input_merge_damage(audit->input, audit->twin);
	wavetap_input_close(audit->twin);
	return err || !audit->error ? err : wt_fail(audit->error, "%s", audit->cause);
}
