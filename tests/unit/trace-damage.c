// SPDX-License-Identifier: MIT
/* A trace cut at any length, or with any byte changed, gives every undamaged chunk and no more. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <wavetap/emit.h>
#include <wavetap/wavetap.h>
#include <xxhash.h>

#include "support/test.h"
#include "trace/format.h"
#include "trace/writer.h"
#include "util/array.h"

#define CHUNKS		  6
#define RECORDS_PER_CHUNK 5

/* Record n sets the counter "depth" to n, and lies in chunk n / RECORDS_PER_CHUNK. */
static struct {
	char path[32];
	uint8_t bytes[8192];
	size_t size;
	struct {
		size_t begin, end;
	} chunks[CHUNKS];
	char *lines[CHUNKS * RECORDS_PER_CHUNK]; /* of the dump of the whole trace */
} sample;

static void write_chunks(struct wt_trace *trace, struct wt_out_stream *streams[2])
{
	for (int64_t n = 0; n < CHUNKS * RECORDS_PER_CHUNK; n++) {
		struct {
			struct wavetap_record header;
			int64_t value;
		} record = { { wt_trace_now(trace).counter, WAVETAP_EVENT_TYPE(1, WAVETAP_COUNTER),
			       8 },
			     n };

		assert_ok(wt_trace_append(streams[n / RECORDS_PER_CHUNK % 2], 0, &record.header,
					  wavetap_record_next(&record.header)));
		if ((n + 1) % RECORDS_PER_CHUNK == 0)
			wt_trace_sync(trace, 0);
	}
}

static void write_sample(void)
{
	static const struct {
		struct wavetap_record header;
		uint32_t label;
		char text[12];
	} label = { { 0, WAVETAP_DEFINE_LABEL, 9 }, 1, "depth" };
	const struct wt_trace_options options = { .path = sample.path, .replace = true };
	const struct wt_out_channel_desc desc = {
		.name = "app",
		.format = WAVETAP_FORMAT_DECLARED,
		.process = "sample",
		.pid = 7,
		.clock = WAVETAP_CLOCK_COUNTER,
	};
	struct wt_out_stream *streams[2];
	struct wt_out_channel *channel;
	struct wt_trace *trace;

	assert_ok(wt_trace_open(&options, &trace));
	channel = wt_trace_add_channel(trace, &desc);
	wt_trace_define(channel, &label, sizeof(label));
	for (int i = 0; i < 2; i++)
		streams[i] = wt_trace_add_stream(channel, 7 + i, -1, "worker");
	write_chunks(trace, streams);
	for (int i = 0; i < 2; i++)
		wt_trace_end_stream(streams[i], wt_trace_now(trace));
	wt_trace_end_channel(channel);
	assert_ok(wt_trace_finish(trace));
	wt_trace_free(trace);
}

static void find_chunks(void)
{
	size_t count = 0;
	struct wt_chunk header;

	for (size_t at = sizeof(struct wt_trace_header), end; at < sample.size; at = end) {
		memcpy(&header, sample.bytes + at, sizeof(header));
		end = at + sizeof(header) + header.stored_size;
		if (header.kind == WT_CHUNK_RECORDS && header.count) {
			sample.chunks[count].begin = at;
			sample.chunks[count++].end = end;
		}
	}
	assert_int_equal(count, CHUNKS);
}

static void save(const void *bytes, size_t size)
{
	int fd = open(sample.path, O_WRONLY);

	assert_int_equal(write(fd, bytes, size), size);
	assert_ok(ftruncate(fd, (off_t)size));
	close(fd);
}

/* Dumps the file, and sets each of @lines to its record's line. False: the file was not whole. */
static bool dump(char **lines)
{
	static char text[1 << 16];
	int fd = memfd_create("dump", 0), err;
	struct wavetap_input *input = NULL;
	char *rest = text, *line;
	bool is_whole;

	err = wavetap_input_open(sample.path, &input) ?: wavetap_dump(input, fd, WAVETAP_DUMP_JSON);
	assert_true(!err || err == -EBADMSG);
	is_whole = !err && !wavetap_input_is_damaged(input);
	wavetap_input_close(input);
	text[MAX(pread(fd, text, sizeof(text) - 1, 0), 0)] = '\0';
	close(fd);

	while ((line = strsep(&rest, "\n"))) {
		char *value = strstr(line, "\"value\":");

		if (!value)
			continue;
		lines[strtol(strchr(value, ':') + 1, &value, 10)] = line;
		*value = '\0'; /* whether a comma follows depends on the next line */
	}
	return is_whole;
}

static int set_up(void **state)
{
	int fd;

	snprintf(sample.path, sizeof(sample.path), "/tmp/wavetap-test-XXXXXX");
	close(mkstemp(sample.path));
	write_sample();
	fd = open(sample.path, O_RDONLY);
	sample.size = (size_t)read(fd, sample.bytes, sizeof(sample.bytes));
	close(fd);
	find_chunks();
	assert_true(dump(sample.lines));
	for (size_t n = 0; n < ARRAY_SIZE(sample.lines); n++) {
		assert_non_null(sample.lines[n]);
		sample.lines[n] = strdup(sample.lines[n]);
	}
	return 0;
}

static int tear_down(void **state)
{
	for (size_t n = 0; n < ARRAY_SIZE(sample.lines); n++)
		free(sample.lines[n]);
	return unlink(sample.path);
}

/* Exactly the chunks that overlap the bytes from @begin to @end are missing. */
static void expect_loss(size_t begin, size_t end)
{
	char *lines[ARRAY_SIZE(sample.lines)] = { 0 };

	assert_false(dump(lines));
	for (size_t n = 0; n < ARRAY_SIZE(lines); n++) {
		size_t chunk = n / RECORDS_PER_CHUNK;
		bool is_hit = begin < sample.chunks[chunk].end && end > sample.chunks[chunk].begin;

		if (is_hit ? lines[n] != NULL : !lines[n] || strcmp(lines[n], sample.lines[n]) != 0)
			fail_msg("bytes %zu to %zu: record %zu is \"%s\", and was \"%s\"", begin,
				 end, n, lines[n] ?: "missing", sample.lines[n]);
	}
}

static void every_cut(void **state)
{
	for (size_t size = 1; size < sample.size; size++) {
		save(sample.bytes, size);
		expect_loss(size, sample.size);
	}
}

static void every_changed_byte(void **state)
{
	uint64_t seed = 1;

	for (size_t at = 0; at < sample.size; at++) {
		uint8_t change = (uint8_t)(1 + random_below(&seed, 255));

		sample.bytes[at] ^= change;
		save(sample.bytes, sample.size);
		sample.bytes[at] ^= change;
		expect_loss(at, at + 1);
	}
}

static void a_later_format_is_refused_by_name(void **state)
{
	struct wt_trace_header header;
	struct wavetap_input *input;

	memcpy(&header, sample.bytes, sizeof(header));
	header.version++;
	header.check = (uint32_t)XXH3_64bits(&header, offsetof(struct wt_trace_header, check));
	save(&header, sizeof(header));
	assert_fails(wavetap_input_open(sample.path, &input), -EPROTONOSUPPORT, "trace format 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_cut),
		cmocka_unit_test(every_changed_byte),
		cmocka_unit_test(a_later_format_is_refused_by_name),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
