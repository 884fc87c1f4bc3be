// SPDX-License-Identifier: MIT
#include "trace/facts.h"

#include <wavetap/uapi.h>

#include "util/error.h"
#include "util/json.h"

static int copy_text(char **copy, const struct json_object *object, const char *key)
{
	const char *text = wt_json_text(object, key);

	*copy = text ? strdup(text) : NULL;
	return text && !*copy ? wt_no_memory() : 0;
}

int wt_host_facts_read(struct wt_host_facts *facts, const struct json_object *object)
{
	int err = copy_text(&facts->name, object, "host");

	facts->is_known = true;
	facts->is_flight = wt_json_int(object, "flight_size", 0);
	err = err ?: copy_text(&facts->boot_id, object, "boot_id");
	return err ?: copy_text(&facts->stage, object, "stage");
}

int wt_entry_facts_read(struct wt_entry_facts *facts, const struct json_object *object)
{
	int err = copy_text(&facts->format, object, "format");

	facts->pid = (int32_t)wt_json_int(object, "pid", 0);
	facts->counts_ticks = wt_json_int(object, "clock", 0) == WAVETAP_CLOCK_COUNTER;
	facts->clock_offset = wt_json_int(object, "clock_offset", 0);
	facts->channel = (uint32_t)wt_json_int(object, "channel", 0);
	facts->tid = (int32_t)wt_json_int(object, "tid", 0);
	facts->cpu = (int32_t)wt_json_int(object, "cpu", -1);
	facts->holds_stalls = wt_json_int(object, "stalls", 0);
	err = err ?: copy_text(&facts->name, object, "name");
	err = err ?: copy_text(&facts->device, object, "device");
	err = err ?: copy_text(&facts->process, object, "process");
	return err ?: copy_text(&facts->thread, object, "thread");
}

int wt_end_facts_read(struct wt_end_facts *facts, const struct json_object *object)
{
	const struct json_object *notes = json_object_object_get(object, "notes");

	facts->is_known = true;
	if (!json_object_is_type(notes, json_type_array))
		return 0;
	for (size_t i = 0; i < json_object_array_length(notes); i++) {
		char *note =
			strdup(json_object_get_string(json_object_array_get_idx(notes, i)) ?: "");

		if (!note || wt_array_add(&facts->notes, note)) {
			free(note);
			return wt_no_memory();
		}
	}
	return 0;
}

void wt_host_facts_release(struct wt_host_facts *facts)
{
	free(facts->name);
	free(facts->boot_id);
	free(facts->stage);
}

void wt_entry_facts_release(struct wt_entry_facts *facts)
{
	free(facts->format);
	free(facts->name);
	free(facts->device);
	free(facts->process);
	free(facts->thread);
}

void wt_end_facts_release(struct wt_end_facts *facts)
{
	wt_array_for_each(note, &facts->notes)
		free(*note);
	wt_array_free(&facts->notes);
}
