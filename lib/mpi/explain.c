// SPDX-License-Identifier: MIT
/*
 * The table of an unfinished job. Ranks are alike if their rows read the same,
 * or would with each peer given by its distance, as in a ring.
 */
#include "mpi/blocked.h"
#include "timeline/objects.h"
#include "util/error.h"
#include "util/json.h"
#include "util/ranges.h"

#define REQUESTS_SHOWN 6
#define RANGES_MAX     16
#define DISTANCES_MAX  8
#define CELL_SIZE      512

enum column { CALL, WAITING_FOR, REQUESTS, COLUMNS };

struct group {
	char cells[COLUMNS][CELL_SIZE];
	struct wt_mpi_ranks ranks;
	uint64_t least_ns;
};

struct table {
	struct wt_map by_cells;
	WT_ARRAY(struct group *) groups;
};

struct wording {
	FILE *out;
	const struct wt_mpi_place *place;
	bool is_relative;
};

static void print_peer(const struct wording *wording, int32_t peer)
{
	const struct wt_mpi_rank *rank = wording->place->rank;
	int32_t distance;

	if (peer < 0 || peer >= rank->size) {
		fputs(peer == WT_MPI_ANY    ? "any rank" :
		      peer == WT_MPI_NOBODY ? "nobody" :
					      "an unknown rank",
		      wording->out);
		return;
	}
	distance = (peer - rank->number + rank->size) % rank->size;
	if (wording->is_relative)
		fprintf(wording->out, "rank%+d",
			distance > rank->size / 2 ? distance - rank->size : distance);
	else
		fprintf(wording->out, "rank %d", peer);
}

static void print_envelope(const struct wording *wording, const char *word,
			   const struct wt_mpi_envelope *envelope)
{
	fprintf(wording->out, " %s ", word);
	print_peer(wording, envelope->peer);
	if (envelope->tag != WT_MPI_ANY)
		fprintf(wording->out, " tag %d", envelope->tag);
}

static void print_operation(const struct wording *wording, const struct wt_mpi_operation *operation)
{
	fputs(operation->meaning->name, wording->out);
	if (operation->sends)
		print_envelope(wording, "to", &operation->to);
	if (operation->receives)
		print_envelope(wording, "from", &operation->from);
	if ((operation->sends || operation->receives || operation->ranks) &&
	    operation->to.comm > WT_MPI_WORLD)
		fprintf(wording->out, " on %u", operation->to.comm);
}

static void print_call(const struct wording *wording)
{
	const struct wt_mpi_place *place = wording->place;

	if (place->call)
		print_operation(wording, place->call);
	else if (place->thread && place->thread->last)
		fprintf(wording->out, "none, after %s", place->thread->last->name);
	else
		fputs("unknown", wording->out);
}

static void print_awaited(const struct wording *wording)
{
	const struct wt_mpi_ranks *awaited = wording->place->awaited;
	struct wt_mpi_rank *rank = wording->place->rank;

	if (wording->is_relative && awaited->count <= DISTANCES_MAX) {
		size_t first = 0;

		/* From the next one upwards, and round the ring. */
		while (first < awaited->count && awaited->items[first] < rank->number)
			first++;
		for (size_t i = 0; i < awaited->count; i++) {
			fputs(i ? ", " : "", wording->out);
			print_peer(wording, awaited->items[(first + i) % awaited->count]);
		}
	} else if (awaited->count) {
		wt_print_ranks(wording->out, awaited->items, awaited->count, RANGES_MAX);
	}
	if (wording->place->awaits_anyone)
		fprintf(wording->out, "%sany rank", awaited->count ? ", " : "");
}

static void print_requests(const struct wording *wording)
{
	const struct wt_mpi_rank *rank = wording->place->rank;
	const struct wt_mpi_request *request;
	size_t shown = 0;

	TAILQ_FOREACH(request, &rank->posted, link) {
		const struct wt_mpi_operation *operation = &request->operation;

		if (shown == REQUESTS_SHOWN) {
			fprintf(wording->out, "; and %zu more", rank->request_count - shown);
			return;
		}
		fputs(shown++ ? "; " : "", wording->out);
		print_operation(wording, operation);
		if (operation->receives ? operation->is_served :
					  operation->sends && !wt_mpi_is_unreceived(operation))
			fputs(" (matched)", wording->out);
	}
}

/* Finds the place's group, or makes it. NULL: no memory. */
static struct group *group_of(struct table *table, const struct wt_mpi_place *place,
			      bool is_relative)
{
	static void (*const printers[])(const struct wording *) = {
		[CALL] = print_call,
		[WAITING_FOR] = print_awaited,
		[REQUESTS] = print_requests,
	};
	struct group wanted = { .least_ns = UINT64_MAX }, *group;

	for (enum column column = 0; column < COLUMNS; column++) {
		struct wording wording = { fmemopen(wanted.cells[column], CELL_SIZE - 1, "w"),
					   place, is_relative };

		if (!wording.out)
			return NULL;
		printers[column](&wording);
		fclose(wording.out);
	}
	group = wt_map_get(&table->by_cells, wanted.cells, sizeof(wanted.cells));
	if (group)
		return group;
	group = malloc(sizeof(*group));
	if (!group || wt_array_add(&table->groups, group)) {
		free(group);
		return NULL;
	}
	*group = wanted;
	return wt_map_put(&table->by_cells, wanted.cells, sizeof(wanted.cells), group) ? NULL :
											 group;
}

static int add_to(struct group *group, const struct wt_mpi_place *place)
{
	struct wt_mpi_ranks *ranks;

	if (!group)
		return wt_no_memory();
	ranks = &group->ranks;
	group->least_ns = MIN(group->least_ns, place->duration_ns);
	if (ranks->count && ranks->items[ranks->count - 1] == place->rank->number)
		return 0;
	return wt_array_add(ranks, place->rank->number);
}

static void free_table(struct table *table)
{
	wt_array_for_each(group, &table->groups) {
		wt_array_free(&(*group)->ranks);
		free(*group);
	}
	wt_array_free(&table->groups);
	wt_map_clear(&table->by_cells, NULL);
}

/* Each place takes the wording that more ranks share. Two ranks are clearer by name. */
static int make_groups(struct table *table, const struct wt_mpi_standstill *standstill)
{
	struct table trials[2] = { 0 };
	int err = 0;

	wt_array_for_each(place, &standstill->places)
		for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
			err = err ?: add_to(group_of(&trials[i], place, i), place);
	wt_array_for_each(place, &standstill->places) {
		const struct group *named = group_of(&trials[false], place, false);
		const struct group *relative = group_of(&trials[true], place, true);

		if (!err && (!named || !relative))
			err = wt_no_memory();
		if (err)
			break;
		err = add_to(group_of(table, place,
				      relative->ranks.count > MAX(named->ranks.count, 2)),
			     place);
	}
	free_table(&trials[false]);
	free_table(&trials[true]);
	return err;
}

static int fill_row(struct json_object *row, const struct group *group)
{
	static const char *const keys[] = { "call", "waiting_for", "requests" };
	char *ranks = NULL;
	size_t size;
	FILE *out = open_memstream(&ranks, &size);
	int err;

	if (!out)
		return wt_no_memory();
	wt_print_ranges(out, group->ranks.items, group->ranks.count, SIZE_MAX);
	err = fclose(out) ? wt_no_memory() : wt_json_add_text(row, "ranks", ranks);
	free(ranks);
	err = err ?: wt_json_add_int(row, "count", (int64_t)group->ranks.count);
	err = err ?: wt_json_add_int(row, "at_least_ns", (int64_t)MIN(group->least_ns, INT64_MAX));
	for (enum column column = 0; !err && column < COLUMNS; column++)
		err = wt_json_add_text(row, keys[column],
				       group->cells[column][0] ? group->cells[column] : NULL);
	return err;
}

static int add_verdict(const struct wt_mpi_standstill *standstill, struct json_object *report)
{
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");
	int err;

	if (!out)
		return wt_no_memory();
	err = wt_mpi_print_verdict(out, standstill);
	fclose(out);
	return err ?: wt_json_add_text(report, "verdict", text);
}

/* If some ranks have finished, a trace that is cut short says nothing about the others. */
static bool has_finished(const struct wt_mpi_decoder *decoder, const struct wt_mpi_job *job)
{
	int32_t finished = 0;

	for (int32_t number = 0; number < job->size; number++)
		finished += job->ranks[number] && job->ranks[number]->has_finished;
	return finished == job->present || (finished && wavetap_input_is_damaged(decoder->input));
}

int wt_mpi_explain(const struct wt_mpi_decoder *decoder, struct wt_mpi_job *job,
		   struct json_object *list, struct json_object *report)
{
	struct wt_mpi_standstill standstill = { job };
	struct table table = { 0 };
	int err;

	if (has_finished(decoder, job))
		return 0;
	err = wt_mpi_standstill_find(&standstill) ?: make_groups(&table, &standstill);
	wt_array_for_each(group, &table.groups)
		err = err ?: fill_row(wt_mpi_add_row(decoder, list, job), *group);
	/* A hung device comes first, since it may be what the ranks are waiting for. */
	if (!err && !json_object_object_get(report, "verdict"))
		err = add_verdict(&standstill, report);
	free_table(&table);
	wt_mpi_standstill_free(&standstill);
	return err;
}
