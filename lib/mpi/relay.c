// SPDX-License-Identifier: MIT
/*
 * Without arrows, following records across ranks shares nothing with drawing
 * them, and takes about as long. So copies of them go to a second thread.
 */
#include "mpi/decoder.h"
#include "util/conveyor.h"
#include "util/error.h"

#define BLOCK_RECORDS 4096
/* No member that is followed lies beyond this. */
#define PAYLOAD_MAX sizeof(struct wt_mpi_awaited)

struct block {
	size_t run_count, record_count, payloads_size;
	struct {
		struct wt_mpi_thread *thread;
		size_t count;
	} runs[BLOCK_RECORDS];
	struct wt_record records[BLOCK_RECORDS];
	uint8_t payloads[BLOCK_RECORDS * PAYLOAD_MAX];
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

/* Following fails in only one way, whose cause the other thread has kept to itself. */
static int hand_over(struct wt_mpi_relay *relay)
{
	int err = wt_conveyor_pass(&relay->conveyor);
	struct block *block = &relay->blocks[wt_conveyor_slot(&relay->conveyor)];

	block->run_count = block->record_count = block->payloads_size = 0;
	relay->filling = block;
	return err ? wt_no_memory() : 0;
}

/* Payloads are a few words long, for which a call of memcpy() costs more than the copy. */
static WT_INLINE void copy(uint8_t *to, const uint8_t *from, size_t size)
{
	if (size >= 8 && size <= 24) {
		size_t middle = MIN(size - 8, 8);

		memcpy(to, from, 8);
		memcpy(to + middle, from + middle, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size) {
		memcpy(to, from, size);
	}
}

static void add_run(struct block *block, struct wt_mpi_thread *thread,
		    const struct wt_record *records, size_t count)
{
	struct wt_record *copies = block->records + block->record_count;
	uint8_t *payload = block->payloads + block->payloads_size;

	for (size_t i = 0; i < count; i++) {
		uint32_t size = MIN(records[i].size, PAYLOAD_MAX);

		wt_conveyor_claim_ahead(&copies[i]);
		wt_conveyor_claim_ahead(payload);
		copies[i] = (struct wt_record){ records[i].time, records[i].type, size, payload };
		copy(payload, records[i].data, size);
		payload += size;
	}
	block->payloads_size = (size_t)(payload - block->payloads);
	block->record_count += count;
	block->runs[block->run_count].thread = thread;
	block->runs[block->run_count++].count = count;
}

int wt_mpi_relay_add(struct wt_mpi_relay *relay, struct wt_mpi_thread *thread,
		     const struct wt_record *records, size_t count)
{
	while (count) {
		size_t fitting = MIN(count, BLOCK_RECORDS - relay->filling->record_count);
		int err = fitting ? 0 : hand_over(relay);

		if (err)
			return err;
		if (fitting)
			add_run(relay->filling, thread, records, fitting);
		records += fitting;
		count -= fitting;
	}
	return 0;
}

int wt_mpi_relay_drain(struct wt_mpi_relay *relay)
{
	if (!relay)
		return 0;
	return hand_over(relay) || wt_conveyor_drain(&relay->conveyor) ? wt_no_memory() : 0;
}
