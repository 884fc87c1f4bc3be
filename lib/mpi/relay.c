// SPDX-License-Identifier: MIT
/*
 * Without arrows, following records across ranks shares nothing with drawing
 * them, and takes about as long. So copies of them go to a second thread. Their
 * data stay where the source has put them, which drawing then never reads.
 */
#include "mpi/decoder.h"
#include "util/conveyor.h"
#include "util/error.h"

#define BLOCK_RECORDS 4096
#define HELD_SIZE_MAX (4u << 20)

struct block {
	size_t run_count, record_count, held_size;
	struct run {
		struct wt_mpi_thread *thread;
		struct wt_hold *hold;
		size_t count;
	} runs[BLOCK_RECORDS];
	struct wt_record records[BLOCK_RECORDS];
};

struct wt_mpi_relay {
	struct wt_conveyor conveyor;
	struct block *filling;
	struct block blocks[WT_CONVEYOR_SLOTS];
};

static int follow_block(struct wt_conveyor *conveyor, size_t slot)
{
	const struct block *block =
		&container_of(conveyor, struct wt_mpi_relay, conveyor)->blocks[slot];
	const struct wt_record *records = block->records;
	int err = 0;

	for (size_t i = 0; !err && i < block->run_count; i++) {
		err = wt_mpi_follow(block->runs[i].thread, records, block->runs[i].count, NULL);
		records += block->runs[i].count;
	}
	return err;
}

struct wt_mpi_relay *wt_mpi_relay_new(struct wt_workers *workers)
{
	struct wt_mpi_relay *relay = workers->wanted ? calloc(1, sizeof(*relay)) : NULL;

	if (!relay)
		return NULL;
	relay->conveyor = (struct wt_conveyor){ workers, follow_block };
	relay->filling = relay->blocks;
	return relay;
}

static void empty(struct block *block)
{
	for (size_t i = 0; i < block->run_count; i++)
		wt_hold_put(block->runs[i].hold);
	block->run_count = block->record_count = block->held_size = 0;
}

void wt_mpi_relay_free(struct wt_mpi_relay *relay)
{
	for (size_t i = 0; relay && i < WT_CONVEYOR_SLOTS; i++)
		empty(&relay->blocks[i]);
	free(relay);
}

/* Following fails in only one way, whose cause the other thread has kept to itself. */
static int hand_over(struct wt_mpi_relay *relay)
{
	int err = wt_conveyor_pass(&relay->conveyor);

	relay->filling = &relay->blocks[wt_conveyor_slot(&relay->conveyor)];
	empty(relay->filling);
	return err ? wt_no_memory() : 0;
}

static struct run *run_for(struct block *block, struct wt_mpi_thread *thread)
{
	struct wt_hold *hold = thread->stream->hold;
	struct run *run = block->runs + block->run_count;

	if (block->run_count && run[-1].hold == hold)
		return run - 1;
	*run = (struct run){ thread, hold };
	block->run_count++;
	/* The threads of a rank take turns, and each chunk is to count only once. */
	block->held_size += hold->holders++ == 1 ? hold->size : 0;
	return run;
}

static void add_records(struct block *block, struct wt_mpi_thread *thread,
			const struct wt_record *records, size_t count)
{
	struct wt_record *copies = block->records + block->record_count;

	for (size_t i = 0; i < count; i += WT_CACHE_LINE / sizeof(*copies))
		wt_conveyor_claim_ahead(&copies[i]);
	memcpy(copies, records, count * sizeof(*copies));
	block->record_count += count;
	run_for(block, thread)->count += count;
}

int wt_mpi_relay_add(struct wt_mpi_relay *relay, struct wt_mpi_thread *thread,
		     const struct wt_record *records, size_t count)
{
	int err = 0;

	if (!thread->stream->hold)
		return wt_mpi_relay_drain(relay) ?: wt_mpi_follow(thread, records, count, NULL);
	while (!err && count) {
		struct block *block = relay->filling;
		size_t fitting = MIN(count, BLOCK_RECORDS - block->record_count);

		add_records(block, thread, records, fitting);
		records += fitting;
		count -= fitting;
		if (block->record_count == BLOCK_RECORDS || block->held_size > HELD_SIZE_MAX)
			err = hand_over(relay);
	}
	return err;
}

int wt_mpi_relay_drain(struct wt_mpi_relay *relay)
{
	int err = relay && relay->filling->run_count ? hand_over(relay) : 0;

	return err || (relay && wt_conveyor_drain(&relay->conveyor)) ? wt_no_memory() : 0;
}
