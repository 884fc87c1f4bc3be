// SPDX-License-Identifier: MIT
/*
 * library-read ENTRY INPUT [TRACE]: the ways of reading that no command shows alone.
 *
 *   open     wavetap_input_open(), and nothing else
 *   ascend   wavetap_ascend_read()
 *   replay   wavetap_replay_open(), at full speed into a reader
 *   record   the same into a recorder, which writes TRACE
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include <wavetap/ascend.h>
#include <wavetap/wavetap.h>

static uint64_t count;

static void check(int err)
{
	if (err < 0)
		errx(1, "%s", wavetap_error());
}

static void wait_for(int fd)
{
	poll(&(struct pollfd){ fd, POLLIN }, 1, -1);
}

static int count_activity(const struct wavetap_ascend_activity *activity, void *context)
{
	count++;
	return 0;
}

static int count_batch(const struct wavetap_batch *batch, void *context)
{
	wavetap_for_each_record(record, batch)
		count++;
	return 0;
}

static void read_live(void)
{
	const struct wavetap_reader_options options = { .size = sizeof(options) };
	struct wavetap_reader *reader;
	int err;

	check(wavetap_reader_open(&options, count_batch, NULL, &reader));
	check(wavetap_enable(reader, NULL, "replay"));
	while (!(err = wavetap_read(reader)))
		wait_for(wavetap_reader_fd(reader));
	check(err == -ENODEV ? 0 : err);
	wavetap_reader_close(reader);
}

static void record_live(const char *path)
{
	const struct wavetap_recorder_options options = { sizeof(options), path,
							  .kinds = "replay" };
	struct wavetap_recorder *recorder;
	int result;

	check(wavetap_recorder_open(&options, &recorder));
	while (!(result = wavetap_recorder_work(recorder)))
		wait_for(wavetap_recorder_fd(recorder));
	check(result);
	check(wavetap_recorder_finish(recorder));
	count = wavetap_recorder_totals(recorder).records;
	wavetap_recorder_close(recorder);
}

static void replay(const char *path, const char *trace)
{
	const struct wavetap_replay_options options = { .size = sizeof(options), .fast = true };
	struct wavetap_replay *replay;

	check(wavetap_init());
	check(wavetap_replay_open(path, &options, &replay));
	if (trace)
		record_live(trace);
	else
		read_live();
	wavetap_replay_close(replay);
	check(wavetap_shutdown());
}

int main(int argc, char **argv)
{
	struct wavetap_input *input;

	if (argc < 3)
		errx(2, "usage: library-read open|ascend|replay|record INPUT [TRACE]");
	if (!strcmp(argv[1], "replay") || !strcmp(argv[1], "record")) {
		replay(argv[2], argv[3]);
	} else {
		check(wavetap_input_open(argv[2], &input));
		if (!strcmp(argv[1], "ascend"))
			check(wavetap_ascend_read(input, count_activity, NULL));
		wavetap_input_close(input);
	}
	printf("%" PRIu64 "\n", count);
	return 0;
}
