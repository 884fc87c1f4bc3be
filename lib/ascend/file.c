// SPDX-License-Identifier: MIT
/*
 * Reads a sliced file as a stream of records in time order.
 *
 * The newest records of each chunk are held back, and sorted with the next
 * chunk, which is read meanwhile. More are held, within a budget, if the
 * disorder comes near their number.
 */
#include "ascend/file.h"

#include "ascend/joiner.h"
#include "util/error.h"
#include "util/workers.h"

#define FIRST_HOLD     256
#define CHUNK_PER_HOLD 4
/* Chunks grow to this many records, which is worth waking another thread for. */
#define LARGE_CHUNK 8192

struct chunk {
	struct wt_buffer bytes;
	WT_ARRAY(struct wt_record) records;
};

struct wt_npu_reading {
	size_t hold, size; /* in records; the latter without those that are held */
	size_t spent;	   /* of the budget */
	struct chunk given;

	/* From the start of a read until it is finished, these and the stamper are the task's. */
	struct wt_task task;
	struct wt_npu_stamper *stamper;
	struct wt_npu_joiner joiner;
	struct chunk next;
	bool is_reading, is_sorted;
	int error;
};

static void read_chunk(struct wt_task *task)
{
	struct wt_npu_reading *reading = container_of(task, struct wt_npu_reading, task);
	struct chunk *chunk = &reading->next;
	size_t held = chunk->records.count;
	uint8_t *bytes = chunk->bytes.items + held * reading->joiner.size;
	struct wt_record *fresh = chunk->records.items + held;
	ssize_t count = wt_npu_join(&reading->joiner, bytes, reading->size);

	if (count < 0) {
		reading->error = (int)count;
		return;
	}
	reading->is_sorted = wt_npu_stamp(reading->stamper, bytes, count, fresh) &&
			     (!held || !count || fresh[-1].time <= fresh[0].time);
	chunk->records.count += count;
}

static bool afford(struct wt_npu_file *file, size_t records)
{
	/* There are two chunks, whose arrays may take twice what they hold. */
	size_t cost = 2 * 2 * records * (file->stamper.size + sizeof(struct wt_record));

	if (cost > file->budget->bytes)
		return false;
	file->budget->bytes -= cost;
	file->reading->spent += cost;
	return true;
}

static bool hold_more(struct wt_npu_file *file)
{
	struct wt_npu_reading *reading = file->reading;
	size_t size = MAX(reading->size, 2 * reading->hold * CHUNK_PER_HOLD);

	if (!afford(file, size - reading->size + 2 * reading->hold))
		return false;
	reading->hold *= 2;
	reading->size = size;
	return true;
}

/* The next chunk starts with copies of @held, so that they lie in the order of their times. */
static int start_read(struct wt_npu_file *file, const struct wt_record *held, size_t count)
{
	struct wt_npu_reading *reading = file->reading;
	struct chunk *chunk = &reading->next;
	size_t size = file->stamper.size;

	if (wt_array_reserve(&chunk->records, count + reading->size) ||
	    wt_array_reserve(&chunk->bytes, (count + reading->size) * size))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		chunk->records.items[i] = held[i];
		chunk->records.items[i].data =
			memcpy(chunk->bytes.items + i * size, held[i].data, size);
	}
	chunk->records.count = count;
	reading->is_reading = true;
	if (reading->size >= LARGE_CHUNK)
		wt_task_submit(wt_input_workers(file->stream.channel->input), &reading->task);
	else
		read_chunk(&reading->task);
	return 0;
}

/* Makes the chunk that was read the given one. */
static int finish_read(struct wt_npu_file *file)
{
	struct wt_npu_reading *reading = file->reading;
	struct wt_buffer *damage = &reading->joiner.damage;
	struct chunk spare = reading->given;

	wt_task_finish(wt_input_workers(file->stream.channel->input), &reading->task);
	reading->is_reading = false;
	reading->given = reading->next;
	reading->next = spare;
	for (size_t at = 0; at < damage->count; at += strlen((char *)damage->items + at) + 1)
		wt_input_damage(file->stream.channel->input, "%s", damage->items + at);
	damage->count = 0;
	return reading->error ? wt_no_memory() : 0;
}

/* Gives how many of the given chunk's records are due, which is 0 if more must be read first. */
static ssize_t take_chunk(struct wt_npu_file *file)
{
	struct wt_npu_reading *reading = file->reading;
	int err = reading->is_reading ? 0 : start_read(file, NULL, 0);
	struct wt_record *records;
	size_t count, due, moved;
	bool is_last;

	err = err ?: finish_read(file);
	if (err)
		return err;
	records = reading->given.records.items;
	due = count = reading->given.records.count;
	moved = reading->is_sorted ? 0 : wt_npu_sort(records, count);
	is_last = reading->joiner.is_at_gap || reading->joiner.is_at_end;
	if (!is_last)
		due = moved >= reading->hold / 2 && hold_more(file) ? 0 : count - reading->hold;
	err = wt_npu_give_out(&file->stamper, records, due);
	if (due)
		file->last.time = file->stamper.floor;
	if (err || is_last)
		return err ?: (ssize_t)due;
	if (reading->size < LARGE_CHUNK && file->budget->bytes > WT_NPU_BUDGET_BYTES / 2 &&
	    afford(file, reading->size))
		reading->size *= 2;
	return start_read(file, records + due, count - due) ?: (ssize_t)due;
}

static void stop_reading(struct wt_npu_file *file)
{
	struct wt_npu_reading *reading = file->reading;

	if (!reading)
		return;
	file->budget->bytes += reading->spent;
	wt_npu_joiner_free(&reading->joiner);
	wt_array_free(&reading->given.bytes);
	wt_array_free(&reading->given.records);
	wt_array_free(&reading->next.bytes);
	wt_array_free(&reading->next.records);
	free(reading);
	file->reading = NULL;
}

static int give(struct wt_stream *stream, enum wt_batch_kind kind, const struct wt_record *records,
		size_t count)
{
	stream->batch = kind;
	stream->next = records;
	stream->end = records + count;
	return 0;
}

static int refill(struct wt_stream *stream)
{
	struct wt_npu_file *file = container_of(stream, struct wt_npu_file, stream);
	struct wt_npu_reading *reading = file->reading;
	struct wt_npu_joiner *joiner = &reading->joiner;

	while (reading->is_reading || (!joiner->is_at_gap && !joiner->is_at_end)) {
		ssize_t due = take_chunk(file);

		if (due < 0)
			return (int)due;
		if (due)
			return give(stream, WT_BATCH_RECORDS, reading->given.records.items, due);
	}
	if (!joiner->is_at_gap) {
		stop_reading(file);
		return give(stream, WT_BATCH_END, &file->last, 1);
	}
	joiner->is_at_gap = false;
	file->stamper.sequence = -1;
	file->stamper.floor = file->last.time;
	file->last.data = &joiner->gap;
	file->last.size = sizeof(joiner->gap);
	return give(stream, WT_BATCH_BREAK, &file->last, 1);
}

int wt_npu_file_add(struct wt_npu_file *file, struct wt_channel *channel)
{
	file->reading = malloc(sizeof(*file->reading));
	if (!file->reading)
		return wt_no_memory();
	*file->reading = (struct wt_npu_reading){
		.hold = FIRST_HOLD,
		.size = FIRST_HOLD * CHUNK_PER_HOLD,
		.task.run = read_chunk,
		.stamper = &file->stamper,
		.joiner = { &file->slices, file->stamper.type, file->stamper.size,
			    .keeps_fd = file->budget->descriptors, .fd = -1 },
	};
	file->budget->descriptors -= file->reading->joiner.keeps_fd;
	file->last.time = file->stamper.previous;
	file->stream = (struct wt_stream){
		.origin = file->slices.pattern,
		.cpu = -1,
		.start = -WT_NPU_TIME_MAX,
		.part = file->stream.part,
		.refill = refill,
	};
	return wt_channel_add_stream(channel, &file->stream);
}

void wt_npu_file_free(struct wt_npu_file *file)
{
	stop_reading(file);
	wt_npu_slices_free(&file->slices);
	wt_array_free(&file->stamper.late);
	free(file);
}
