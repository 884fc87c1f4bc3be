// SPDX-License-Identifier: MIT
/* Follows who waits for whom, to a circle or to the ranks that wait for nobody. */
#include "mpi/blocked.h"
#include "util/error.h"
#include "util/ranges.h"

#define STEPS_SHOWN 4
#define RANGES_MAX  8

struct node {
	const struct wt_mpi_place *place; /* its rank's first, or NULL */
	size_t tried;			  /* of the ranks that it awaits */
	struct node *from, *to;		  /* along the path that is being searched */
	enum { FRESH, ON_PATH, DONE } state;
	bool is_awaited;
};

static bool is_waiting(const struct wt_mpi_place *place)
{
	return place && place->call && (place->awaited->count || place->awaits_anyone);
}

/* Depth first, without recursion: a path may be as long as the job is large. */
static struct node *search_circle(struct node *nodes, struct node *node)
{
	while (node) {
		const struct wt_mpi_place *place = node->place;

		node->state = ON_PATH;
		if (!place || !place->needs_all || node->tried == place->awaited->count) {
			node->state = DONE;
			node = node->from;
			continue;
		}
		node->to = &nodes[place->awaited->items[node->tried++]];
		if (node->to->state == ON_PATH)
			return node->to;
		if (node->to->state == FRESH) {
			node->to->from = node;
			node = node->to;
		}
	}
	return NULL;
}

static void print_circle(FILE *out, const struct node *first)
{
	const struct node *node = first;
	size_t length = 0;

	fprintf(out, "deadlock: rank %d", first->place->rank->number);
	do {
		if (length++ < STEPS_SHOWN)
			fprintf(out, "%s waits in %s for rank %d", node == first ? "" : ", which",
				node->place->call->meaning->name, node->to->place->rank->number);
		node = node->to;
	} while (node != first);
	if (length > STEPS_SHOWN)
		fprintf(out, ", and so on round a circle of %zu ranks", length);
}

static const char *whereabouts(const struct wt_mpi_place *place)
{
	if (!place)
		return "not recorded";
	if (place->call)
		return place->call->meaning->name;
	return place->rank->has_finished ? "finished" : "outside MPI";
}

/* The awaited ranks that wait for nobody, or else any such; each kind of whereabouts apart. */
static int print_culprits(FILE *out, struct node *nodes, int32_t size, bool are_awaited)
{
	int32_t *ranks = calloc(size, sizeof(*ranks));
	size_t kinds = 0;

	if (!ranks)
		return wt_no_memory();
	for (int32_t first = 0; first < size && kinds < STEPS_SHOWN; first++) {
		const struct wt_mpi_place *place = nodes[first].place;
		size_t count = 0;

		if (is_waiting(place) || nodes[first].is_awaited != are_awaited)
			continue;
		for (int32_t i = first; i < size; i++) {
			if (is_waiting(nodes[i].place) || nodes[i].is_awaited != are_awaited ||
			    strcmp(whereabouts(nodes[i].place), whereabouts(place)) != 0)
				continue;
			nodes[i].is_awaited = !are_awaited;
			ranks[count++] = i;
		}
		fputs(kinds++ ? " and " : "", out);
		wt_print_ranks(out, ranks, count, RANGES_MAX);
		fprintf(out, " (%s%s)", place && place->call ? "in " : "", whereabouts(place));
	}
	free(ranks);
	return 0;
}

static int print_chain(FILE *out, struct node *nodes, const struct wt_mpi_job *job)
{
	int32_t waiting = 0, awaited = 0;
	bool is_threaded = false;

	for (int32_t i = 0; i < job->size; i++) {
		if (!is_waiting(nodes[i].place))
			continue;
		waiting++;
		is_threaded |= job->ranks[i]->threads.count > 1;
		wt_array_for_each(number, nodes[i].place->awaited)
			nodes[*number].is_awaited = true;
	}
	if (waiting == job->size) {
		fprintf(out, "%sdeadlock: every rank waits in MPI for another",
			is_threaded ? "probable " : "");
		return 0;
	}
	for (int32_t i = 0; i < job->size; i++)
		awaited += nodes[i].is_awaited && !is_waiting(nodes[i].place);
	fputs("the trace ends before the MPI job did", out);
	if (waiting)
		fprintf(out, "; %d of %d ranks %s waiting, %s ", waiting, job->size,
			waiting == 1 ? "was" : "were", awaited ? "in the end for" : "but not");
	else
		fputs("; no rank was waiting for another: ", out);
	return print_culprits(out, nodes, job->size, awaited);
}

int wt_mpi_print_verdict(FILE *out, const struct wt_mpi_standstill *standstill)
{
	const struct wt_mpi_job *job = standstill->job;
	struct node *nodes = calloc(job->size, sizeof(*nodes)), *circle = NULL;
	int err = 0;

	if (!nodes)
		return wt_no_memory();
	wt_array_for_each(place, &standstill->places)
		if (!is_waiting(nodes[place->rank->number].place))
			nodes[place->rank->number].place = place;
	for (int32_t i = 0; !circle && i < job->size; i++)
		if (nodes[i].state == FRESH)
			circle = search_circle(nodes, &nodes[i]);
	if (circle)
		print_circle(out, circle);
	else
		err = print_chain(out, nodes, job);
	free(nodes);
	return err;
}
