// SPDX-License-Identifier: MIT
/*
 * msprof-folder FOLDER <SCRIPT
 *
 * Writes an msprof result folder. Times are in ticks of the device; on the host
 * a tick is 20 ns. Tick 0 is the Unix time 1700000000. Lines are:
 *
 *   device ID CHIP MHZ        what follows is this device's
 *   slice BYTES               the size of slices
 *   begin|end S T TICK [ENTRY]            on V6, S is ignored and T has 32 bits
 *   part-begin|part-end S T TICK ID TYPE
 *   function NUMBER TICK      another STARS record
 *   skip COUNT                so many records are lost
 *   firmware TYPE TICK [OFFSET SIZE VALUE]...
 *   thread ID | graph | aging | expanded
 *   track S T TICK TYPE [NAME]
 *   launch TICK END NAME | hccl TICK END | info TICK TYPE COUNT ALGORITHM GROUP
 *   load TASKS STREAMS NAMES LEAD [OPERATORS]   random kernels, launched LEAD ticks
 *                             ahead; prints their total and their union, in ticks
 */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNTER_BASE INT64_C(5000000000)
#define RAW_BASE     INT64_C(90000000000)
#define WORDS_MAX    32

static struct file {
	char name[64];
	FILE *out;
	size_t slice, used;
} files[96];

static size_t slice_size = 2 << 20;
static uint64_t device, chip, sequence, thread = 100;
static const char *age = "aging";
static char *words[WORDS_MAX];

__attribute__((format(printf, 1, 2))) static FILE *create(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	FILE *out;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0777);
	}
	out = fopen(path, "w");
	if (!out)
		err(1, "%s", path);
	return out;
}

#define write_text(out, ...)                    \
	do {                                    \
		FILE *out_ = (out);             \
                                                \
		fprintf(out_, __VA_ARGS__);     \
		if (fclose(out_))               \
			err(1, "cannot write"); \
	} while (0)

static void end_slice(struct file *file)
{
	if (fclose(file->out))
		err(1, "%s", file->name);
	write_text(create("%s.slice_%zu.done", file->name, file->slice++),
		   "filesize:%zu\nstarttime:0\n", file->used);
	file->out = NULL;
	file->used = 0;
}

static void append(struct file *file, const void *data, size_t size)
{
	for (size_t part; size; data = (const char *)data + part, size -= part) {
		file->out = file->out ?: create("%s.slice_%zu", file->name, file->slice);
		part = MIN(size, slice_size - MIN(file->used, slice_size));
		file->used += fwrite_unlocked(data, 1, part, file->out);
		if (file->used >= slice_size)
			end_slice(file);
	}
}

static struct file *find_file(const char *name)
{
	struct file *file = files;

	while (file->name[0] && strcmp(file->name, name) != 0)
		file++;
	snprintf(file->name, sizeof(file->name), "%s", name);
	return file;
}

static struct file *device_file(const char *kind)
{
	char name[64];

	snprintf(name, sizeof(name), "device_%" PRIu64 "/data/%s.data.%" PRIu64, device, kind,
		 device);
	return find_file(name);
}

static struct file *host_file(const char *prefix, const char *kind)
{
	char name[64];

	snprintf(name, sizeof(name), "host/data/%s.%s", prefix, kind);
	return find_file(name);
}

static void put(uint8_t *record, size_t offset, size_t size, uint64_t value)
{
	memcpy(record + offset, &value, size);
}

static uint64_t number(size_t index)
{
	return words[index] ? strtoull(words[index], NULL, 0) : 0;
}

static uint64_t define(const char *text)
{
	uint32_t high = 0, low = 0;
	uint64_t hash;
	char line[256];

	if (!text)
		return 0;
	for (const char *at = text; *at; at++) {
		high = high * 29 + *at;
		low = low * 131 + *at;
	}
	hash = (uint64_t)high << 32 | low;
	append(host_file("unaging", "additional.hash_dic"), line,
	       snprintf(line, sizeof(line), "%" PRIu64 ":%.200s\n", hash, text));
	return hash;
}

static void write_side_files(const char *folder, const char *suffix, const char *mhz)
{
	write_text(
		create("%s/info.json%s", folder, suffix),
		"{\"hostname\":\"node\",\"pid\":\"77\",\"pid_name\":\"model\",\"CPU\":[{\"Frequency\":\"\"}],"
		"\"platform_version\":\"%" PRIu64
		"\",\"DeviceInfo\":[{\"hwts_frequency\":\"%s\"}]}",
		chip, mhz);
	write_text(create("%s/host_start.log%s", folder, suffix),
		   "[Device]\nclock_monotonic_raw: %" PRId64 "\ncntvct: 7\ncntvct_diff: 40\n",
		   RAW_BASE - 40);
	write_text(create("%s/start_info%s", folder, suffix),
		   "{\"collectionTimeBegin\":\"1699999999000000\",\"clockMonotonicRaw\":\"%" PRId64
		   "\"}",
		   RAW_BASE - 1000000000);
}

static void add_device(void)
{
	char folder[32], suffix[32];

	device = number(1);
	chip = number(2);
	snprintf(folder, sizeof(folder), "device_%" PRIu64, device);
	snprintf(suffix, sizeof(suffix), ".%" PRIu64, device);
	write_side_files(folder, suffix, words[3] ?: "");
	write_text(create("%s/dev_start.log%s", folder, suffix),
		   "clock_monotonic_raw: 3\ncntvct: %" PRId64 "\n", COUNTER_BASE);
}

static void add_stars(struct file *file, uint64_t function, uint64_t entry, uint64_t s, uint64_t t,
		      uint64_t tick, uint64_t part)
{
	uint8_t record[64] = { 0 };

	put(record, 0, 2, function | sequence++ % 16 << 6 | entry << 10);
	put(record, 2, 2, 0x6bd3);
	put(record, 4, 4, chip >= 15 ? t : s | t << 16);
	put(record, 8, 8, COUNTER_BASE + tick);
	put(record, 16, 4, part);
	append(file, record, chip >= 15 ? 32 : 64);
}

static void add_task(void)
{
	add_stars(device_file("stars_soc"), !strcmp(words[0], "end"), number(4), number(1),
		  number(2), number(3), 0);
}

static void add_part(void)
{
	add_stars(device_file("stars_soc"), 34 + !strcmp(words[0], "part-end"), 0, number(1),
		  number(2), number(3), number(4) << 16 | number(5));
}

static void add_function(void)
{
	add_stars(device_file("stars_soc"), number(1), 0, 1, 1, number(2), 0);
}

static void add_firmware(void)
{
	uint8_t record[48] = { 1, number(1), 40 };

	put(record, 8, 8, COUNTER_BASE + number(2));
	for (size_t i = 3; words[i]; i += 3)
		put(record, number(i) % 40, MIN(number(i + 1), 8), number(i + 2));
	append(device_file("ts_track"), record, 40);
}

static uint64_t host_time(uint64_t tick)
{
	return RAW_BASE + 20 * tick;
}

static void add_host(struct file *file, uint8_t *record, size_t size, uint64_t level, uint64_t type,
		     uint64_t time)
{
	put(record, 0, 8, 0x5a5a | level << 16 | type << 32);
	put(record, 8, 4, thread);
	put(record, 16, 8, time);
	append(file, record, size);
}

static void write_track(struct file *file, uint64_t s, uint64_t t, uint64_t time, uint64_t type,
			uint64_t name)
{
	uint8_t record[64] = { 0 };

	put(record, 24, 8, device | s << 16 | t << 32);
	put(record, 32, 8, type);
	put(record, 40, 8, name);
	add_host(file, record, sizeof(record), 5000, 802, time);
}

static void write_call(struct file *file, bool is_launch, uint64_t begin, uint64_t end,
		       uint64_t name)
{
	uint8_t record[40] = { 0 };

	put(record, 24, 8, end);
	put(record, 32, 8, name);
	add_host(file, record, sizeof(record), is_launch ? 10000 : 5500, is_launch ? 5 : 0x10001,
		 begin);
}

static void add_track(void)
{
	write_track(host_file(age, "compact.task_track"), number(1), number(2),
		    host_time(number(3)), number(4), define(words[5]));
}

static void add_call(void)
{
	write_call(host_file(age, "api_event.data"), !strcmp(words[0], "launch"),
		   host_time(number(1)), host_time(number(2)), define(words[3]));
}

static void add_info(void)
{
	uint8_t record[64] = { 0 };

	put(record, 25, 1, number(2));
	put(record, 26, 8, define(words[4]));
	put(record, 34, 8, number(3));
	put(record, 42, 8, define(words[5]));
	add_host(host_file(age, "compact.hccl_op_info"), record, 64, 10000, 10,
		 host_time(number(1)));
}

static void set_mode(void)
{
	if (!strcmp(words[0], "expanded"))
		add_host(host_file(age, "compact.expand_stream_spec"), (uint8_t[64]){ [24] = 1 },
			 64, 5000, 804, 0);
	else if (!strcmp(words[0], "slice"))
		slice_size = number(1);
	else if (!strcmp(words[0], "skip"))
		sequence += number(1);
	else if (!strcmp(words[0], "thread"))
		thread = number(1);
	else
		age = strcmp(words[0], "graph") ? "aging" : "unaging";
}

struct load {
	struct file *stars, *tracks, *calls;
	uint64_t tasks, stream_count, name_count, lead, *names;
	uint64_t launched, running, now, total, covered;
	struct stream {
		uint64_t due, task;
		bool is_running;
	} * streams;
};

/* A stream is mostly idle, so that kernels overlap at times and leave gaps at others. */
static void step(struct load *load, struct stream *stream)
{
	uint64_t now = MAX(stream->due, load->now + 1), id = stream - load->streams;

	load->total += load->running * (now - load->now);
	load->covered += load->running ? now - load->now : 0;
	load->now = now;
	if (stream->is_running) {
		load->running--;
		stream->due = now + random() % (400 * load->stream_count);
	} else {
		uint64_t name = load->names[random() % load->name_count];
		uint64_t time = host_time(now - load->lead);

		stream->task = chip >= 15     ? load->launched :
			       load->launched ? (stream->task + 1) % 65536 :
						0;
		stream->due = now + 100 + random() % 400;
		load->launched++;
		load->running++;
		write_track(load->tracks, id, stream->task, time, 0, load->calls ? 0 : name);
		if (load->calls)
			write_call(load->calls, true, time - 5, time + 5, name);
	}
	add_stars(load->stars, stream->is_running, 0, id, stream->task, now, 0);
	stream->is_running = !stream->is_running;
}

static void add_load(void)
{
	struct load load = { device_file("stars_soc"),
			     host_file(age, "compact.task_track"),
			     number(5) ? host_file(age, "api_event.data") : NULL,
			     number(1),
			     MAX(number(2), 1),
			     MAX(number(3), 1),
			     number(4) };
	char name[32];

	load.names = calloc(load.name_count, sizeof(*load.names));
	load.streams = calloc(load.stream_count, sizeof(*load.streams));
	for (uint64_t i = 0; i < load.name_count; i++) {
		snprintf(name, sizeof(name), "Kernel%" PRIu64, i);
		load.names[i] = define(name);
	}
	for (;;) {
		struct stream *next = NULL;

		for (struct stream *at = load.streams; at < load.streams + load.stream_count; at++)
			if ((at->is_running || load.launched < load.tasks) &&
			    (!next || at->due < next->due))
				next = at;
		if (!next)
			break;
		step(&load, next);
	}
	printf("%" PRIu64 " %" PRIu64 "\n", load.total, load.covered);
	free(load.names);
	free(load.streams);
}

static const struct {
	const char *verb;
	void (*run)(void);
} verbs[] = {
	{ "device", add_device },     { "begin", add_task },	{ "end", add_task },
	{ "part-begin", add_part },   { "part-end", add_part }, { "function", add_function },
	{ "firmware", add_firmware }, { "track", add_track },	{ "launch", add_call },
	{ "hccl", add_call },	      { "info", add_info },	{ "load", add_load },
	{ "expanded", set_mode },     { "slice", set_mode },	{ "skip", set_mode },
	{ "thread", set_mode },	      { "graph", set_mode },	{ "aging", set_mode },
};

static void run_line(char *line)
{
	memset(words, 0, sizeof(words));
	for (size_t i = 0; i < WORDS_MAX - 3; i++)
		words[i] = strtok(i ? NULL : line, " \t\n");
	for (size_t i = 0; words[0]; i++) {
		if (i == sizeof(verbs) / sizeof(verbs[0]))
			errx(2, "unknown verb %s", words[0]);
		if (!strcmp(verbs[i].verb, words[0])) {
			verbs[i].run();
			return;
		}
	}
}

int main(int argc, char **argv)
{
	static const char types[] = "5000_0:KERNEL_AICORE\n5000_3:EVENT_WAIT\n5000_5:MEMCPY_ASYNC\n"
				    "5000_14:NOTIFY_WAIT\n5000_52:FFTS_PLUS\n5000_66:KERNEL_AIVEC\n"
				    "5000_98:FLIP_TASK\n10000_5:launch\n";
	char line[4096];

	if (argc != 2)
		errx(2, "usage: msprof-folder FOLDER <SCRIPT");
	fclose(create("%s/host/info.json", argv[1]));
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	write_side_files("host", "", "");
	while (fgets(line, sizeof(line), stdin))
		for (char *rest = line, *one; (one = strsep(&rest, ";"));)
			run_line(one);
	append(host_file("unaging", "additional.type_info_dic"), types, strlen(types));
	for (struct file *file = files; file->name[0]; file++)
		if (file->out)
			end_slice(file);
	return 0;
}
