// SPDX-License-Identifier: MIT
/* Runtimes call libovni only if a switch of their own is on, which `record` cannot know of. */
#include "ovni/decoder.h"

#define SILENT "%s links libovni but stayed silent: its own instrumentation switch is off"

struct client {
	WT_ARRAY(const struct wt_ovni_process *) processes;
	char name[];
};

int wt_ovni_add_client(struct wt_ovni_process *process, const char *path)
{
	const char *name = basename(path);
	size_t size = strlen(name) + 1;
	struct client *client =
		wt_ovni_find_or_add(&process->decoder->clients, name, size, sizeof(*client) + size);

	if (!client)
		return wt_no_memory();
	memcpy(client->name, name, size);
	return wt_array_add(&client->processes, process);
}

/* A runtime that has a model of its own may be silent beside another that is not. */
static void note_client(const struct wt_ovni_decoder *decoder, const struct client *client)
{
	for (enum wt_ovni_model_id id = 0; id < WT_OVNI_MODELS; id++) {
		const struct wt_ovni_model *model = &wt_ovni_models[id];

		if (!model->library ||
		    strncmp(client->name, model->library, strlen(model->library)) != 0)
			continue;
		if (!(decoder->models & 1u << id))
			wt_input_note(decoder->input, SILENT "; set %s", client->name,
				      model->turn_on);
		return;
	}
	wt_array_for_each(process, &client->processes)
		if ((*process)->has_streams)
			return;
	wt_input_note(decoder->input, SILENT, client->name);
}

void wt_ovni_note_silent(const struct wt_ovni_decoder *decoder)
{
	const struct client *client;

	for (size_t cursor = 0; (client = wt_map_next(&decoder->clients, &cursor));)
		note_client(decoder, client);
}

void wt_ovni_free_client(void *value)
{
	struct client *client = value;

	wt_array_free(&client->processes);
	free(client);
}
