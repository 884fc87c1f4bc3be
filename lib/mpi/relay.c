// SPDX-License-Identifier: MIT
/*
 * Without arrows, following records across ranks shares nothing with drawing
 * them, and takes about as long. So copies of them go to a second thread.
 */
#include "mpi/decoder.h"
#include "util/error.h"
#include "util/workers.h"

#define BLOCK_RECORDS 16384
/* No member that is followed lies beyond this. */
#define PAYLOAD_MAX sizeof(struct wt_mpi_awaited)

struct block {
	struct wt_task task;
	int error;
	size_t run_count, record_count, payloads_size;
	struct {
		struct wt_mpi_thread *thread;
		size_t count;
	} runs[BLOCK_RECORDS];
	struct wt_record records[BLOCK_RECORDS];
	uint8_t payloads[BLOCK_RECORDS * PAYLOAD_MAX];
};

struct wt_mpi_relay {
	struct wt_workers workers;
	struct block *filling, *followed;
	struct block blocks[2];
};

static void follow_block(struct wt_task *task)
{
	struct block *block = container_of(task, struct block, task);
	const struct wt_record *records = block->records;

	for (size_t i = 0; !block->error && i < block->run_count; i++) {
		block->error =
			wt_mpi_follow(block->runs[i].thread, records, block->runs[i].count, NULL);
		records += block->runs[i].count;
	}
	block->run_count = block->record_count = block->payloads_size = 0;
}

struct wt_mpi_relay *wt_mpi_relay_new(void)
{
	struct wt_mpi_relay *relay = wt_spare_cpus() ? calloc(1, sizeof(*relay)) : NULL;

	if (!relay)
		return NULL;
	wt_workers_init(&relay->workers, 1);
	relay->filling = &relay->blocks[0];
	relay->followed = &relay->blocks[1];
	relay->filling->task.run = relay->followed->task.run = follow_block;
	return relay;
}

/* Following fails in only one way, whose cause the other thread has kept to itself. */
static int catch_up(struct wt_mpi_relay *relay)
{
	wt_task_finish(&relay->workers, &relay->followed->task);
	return relay->followed->error ? wt_no_memory() : 0;
}

static int hand_over(struct wt_mpi_relay *relay)
{
	struct block *full = relay->filling;
	int err = catch_up(relay);

	if (err)
		return err;
	relay->filling = relay->followed;
	relay->followed = full;
	wt_task_submit(&relay->workers, &full->task);
	return 0;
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
	int err = relay ? catch_up(relay) : 0;

	if (err || !relay)
		return err;
	follow_block(&relay->filling->task);
	return relay->filling->error;
}

void wt_mpi_relay_free(struct wt_mpi_relay *relay)
{
	if (relay)
		wt_workers_release(&relay->workers);
	free(relay);
}
