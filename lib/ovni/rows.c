// SPDX-License-Identifier: MIT
/* The order and the names of the rows, which are ovniemu's so that saved views keep working. */
#include <stdio.h>

#include "ovni/decoder.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define NAME_SIZE     64

struct wt_ovni_cpu *wt_ovni_add_cpu(struct wt_ovni_loom *loom, int32_t index, int32_t phyid)
{
	struct wt_ovni_cpu *cpu =
		wt_ovni_find_or_add(&loom->cpus, &index, sizeof(index), sizeof(*cpu));

	if (!cpu || (phyid >= 0 && wt_map_put(&loom->cpus_by_phyid, &phyid, sizeof(phyid), cpu)))
		return NULL;
	cpu->index = index;
	cpu->phyid = phyid;
	return cpu;
}

int wt_ovni_add_cpu_row(struct wt_ovni_decoder *decoder, struct wt_ovni_loom *loom,
			struct wt_ovni_cpu *cpu)
{
	const struct wt_group_desc desc = { .kind = WT_GROUP_CPUS, .host = loom->name, .rank = -1 };
	struct wt_group *group = wt_timeline_group(decoder->timeline, &desc);
	char name[NAME_SIZE], row[NAME_SIZE];

	if (cpu->phyid >= 0) {
		snprintf(name, sizeof(name), "CPU %d", cpu->phyid);
		snprintf(row, sizeof(row), " CPU %zu.%d", loom->number, cpu->phyid);
	} else if (cpu->index >= 0) {
		snprintf(name, sizeof(name), "CPU with index %d", cpu->index);
		snprintf(row, sizeof(row), " CPU %zu.? (index %d)", loom->number, cpu->index);
	} else {
		snprintf(name, sizeof(name), "virtual CPU");
		snprintf(row, sizeof(row), "vCPU %zu.*", loom->number);
	}
	cpu->track = group ? wt_group_track(group, cpu->phyid, name) : NULL;
	cpu->row = wt_layer_state_at(decoder->layers[WT_OVNI_AFFINITY], ++decoder->cpu_rows, row);
	return cpu->track && cpu->row ? wt_track_set_row(cpu->track, row) : wt_no_memory();
}

/* The values of @map, sorted. The caller frees them. NULL: no memory. */
static void **sorted_values(const struct wt_map *map, int (*compare)(const void *, const void *))
{
	void **values = calloc(map->count + 1, sizeof(*values));
	size_t cursor = 0;

	if (!values)
		return NULL;
	for (size_t i = 0; i < map->count; i++)
		values[i] = wt_map_next(map, &cursor);
	qsort(values, map->count, sizeof(*values), compare);
	return values;
}

/* The virtual CPU comes last, as -1 is the largest when unsigned. */
static int compare_cpus(const void *left, const void *right)
{
	const struct wt_ovni_cpu *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE((uint32_t)a->phyid, (uint32_t)b->phyid);
}

static int compare_looms(const void *left, const void *right)
{
	const struct wt_ovni_loom *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(a->lowest_rank, b->lowest_rank) ?: strcmp(a->name, b->name);
}

static int compare_threads(const void *left, const void *right)
{
	const struct wt_ovni_thread *a = *(void *const *)left, *b = *(void *const *)right;
	const struct wt_ovni_process *p = a->process, *q = b->process;
	int order;

	order = COMPARE(p->loom->number, q->loom->number);
	order = order ?: COMPARE(p->rank, q->rank);
	order = order ?: COMPARE(p->pid, q->pid);
	return order ?: COMPARE(a->tid, b->tid);
}

static int add_loom_rows(struct wt_ovni_decoder *decoder, struct wt_ovni_loom *loom)
{
	void **cpus = wt_ovni_add_cpu(loom, -1, -1) ? sorted_values(&loom->cpus, compare_cpus) :
						      NULL;
	int err = cpus ? 0 : wt_no_memory();

	for (size_t i = 0; i < loom->cpus.count && !err; i++)
		err = wt_ovni_add_cpu_row(decoder, loom, cpus[i]);
	free(cpus);
	return err;
}

/* Looms go by rank only if all of them have one. Those without a thread have no rows. */
static int add_cpu_rows(struct wt_ovni_decoder *decoder)
{
	struct wt_ovni_loom *loom;
	bool all_ranked = true;
	size_t number = 0;
	void **looms;
	int err = 0;

	for (size_t cursor = 0; (loom = wt_map_next(&decoder->looms, &cursor));)
		all_ranked &= !loom->first || loom->lowest_rank >= 0;
	for (size_t cursor = 0; !all_ranked && (loom = wt_map_next(&decoder->looms, &cursor));)
		loom->lowest_rank = -1;

	looms = sorted_values(&decoder->looms, compare_looms);
	if (!looms)
		return wt_no_memory();
	for (size_t i = 0; i < decoder->looms.count && !err; i++) {
		loom = looms[i];
		if (!loom->first)
			continue;
		loom->number = number++;
		err = add_loom_rows(decoder, loom);
	}
	free(looms);
	return err;
}

/* What is drawn before the first record is open from there, whatever its time. */
static int add_thread_row(struct wt_ovni_thread *thread)
{
	struct wt_map *in_process = &thread->process->threads_by_tid;
	struct wt_map *in_loom = &thread->process->loom->threads;
	int64_t time = thread->stream->start;
	char row[NAME_SIZE];
	int err;

	snprintf(row, sizeof(row), "TH %d.%d", thread->process->app, thread->tid);
	wt_thread_place(thread->track, time, WT_THREAD_OFF, NULL);
	err = wt_track_set_row(thread->track, row);
	err = err ?: wt_set_value(thread->lanes[WT_OVNI_TID], time, thread->tid);
	err = err ?: wt_map_put(in_process, &thread->tid, sizeof(thread->tid), thread);
	if (!err && !wt_map_get(in_loom, &thread->tid, sizeof(thread->tid)))
		err = wt_map_put(in_loom, &thread->tid, sizeof(thread->tid), thread);

	for (enum wt_ovni_layer_id id = 0; id < WT_OVNI_LAYERS && !err; id++)
		if (thread->lanes[id] && wt_ovni_layers[id].initial)
			err = wt_set_value(thread->lanes[id], time, wt_ovni_layers[id].initial);
	return err;
}

static void check_loom(struct wt_ovni_loom *loom)
{
	if (!loom->cpus.count) {
		wt_ovni_complain_of(loom->first, "loom %s lists no CPU", loom->name);
		loom->may_lack_cpus = true;
	}
	for (int32_t index = 0; !loom->may_lack_cpus && (size_t)index < loom->cpus.count; index++) {
		if (wt_map_get(&loom->cpus, &index, sizeof(index)))
			continue;
		wt_ovni_complain_of(loom->first, "the CPU list of loom %s lacks the index %d",
				    loom->name, index);
		loom->may_lack_cpus = true;
	}
}

static int check_process(struct wt_ovni_process *process)
{
	struct wt_ovni_loom *loom = wt_ovni_loom(process);

	if (!loom)
		return wt_no_memory();
	if (!process->app)
		wt_ovni_complain_of(process, "no thread of the process gives ovni.app_id");
	if (!loom->first) {
		loom->first = process;
		loom->lowest_rank = process->rank;
		check_loom(loom);
	} else if ((process->rank < 0) != (loom->first->rank < 0)) {
		wt_ovni_complain_of(process, "only some processes of loom %s have a rank",
				    loom->name);
	}
	loom->lowest_rank = MIN(loom->lowest_rank, process->rank);
	return 0;
}

int wt_ovni_start(void *context)
{
	struct wt_ovni_decoder *decoder = context;
	struct wt_ovni_process *process;
	int err = 0;

	for (size_t cursor = 0; !err && (process = wt_map_next(&decoder->processes, &cursor));)
		if (process->has_streams)
			err = check_process(process);
	if (err || !decoder->timeline || !decoder->threads.count)
		return err;

	err = add_cpu_rows(decoder);
	qsort(decoder->threads.items, decoder->threads.count, sizeof(void *), compare_threads);
	for (size_t i = 0; i < decoder->threads.count && !err; i++)
		err = add_thread_row(decoder->threads.items[i]);
	return err;
}
