// SPDX-License-Identifier: MIT
/* A framework's plug-in, which brings CANN into a worker. Each step is VERB or VERB=TEXT. */
#include "cann.h"

enum { FP16 = 3, FP32 = 4 };

static struct stream *first, *second;
static char group[] = "tp";
static int status;

/* "%d" in @text stands for the worker's rank. */
static void launch(const char *text, bool has_kernel_name, struct stream *stream, uint64_t ticks)
{
	uint64_t begin = now_ns(CLOCK_MONOTONIC_RAW);
	const char *rank = strstr(text, "%d");
	char name[128];

	snprintf(name, sizeof(name), "%.*s%s", (int)(rank ? rank - text : 100), text,
		 rank ? getenv("RANK") : "");
	stand_in_task(stream, &(struct task){ has_kernel_name ? name : NULL, .ticks = ticks });
	stand_in_call(10000, 5, begin, has_kernel_name ? "aclnnOperator" : name);
}

static void kernel(const char *name)
{
	launch(name, true, first, 1000);
}

static void named_by_launch(const char *name)
{
	launch(name, false, second, 500);
}

static void hang(const char *name)
{
	launch(name, true, second, ENDLESS);
}

static void capture(const char *name)
{
	stand_in_capture(true);
	named_by_launch(name);
	stand_in_capture(false);
}

static void replay(const char *unused)
{
	stand_in_replay(first);
}

static void mark(const char *text)
{
	void (*call)(const char *, struct stream *) = stand_in_mstx(1, 1);

	if (call)
		call(text, first);
}

static void host_range(const char *text)
{
	uint64_t (*start)(const char *, struct stream *) = stand_in_mstx(1, 2);
	void (*end)(uint64_t) = stand_in_mstx(1, 3);

	if (start)
		end(start(text, NULL));
}

static void range(const char *text)
{
	void *(*create)(const char *) = stand_in_mstx(2, 1);
	uint64_t (*start)(void *, const char *, struct stream *) = stand_in_mstx(2, 4);
	void (*end)(void *, uint64_t) = stand_in_mstx(2, 5);
	uint64_t id = start ? start(create("model"), text, first) : 0;

	kernel("InRange");
	if (end)
		end(create("model"), id);
}

static void all_reduce(const char *unused)
{
	status |= HcclAllReduce(NULL, NULL, 1024, FP16, 0, group, first);
}

static void other_collectives(const char *unused)
{
	static const uint64_t few[] = { 1, 2, 3, 4 }, many[] = { 10, 20, 30, 40 };
	uint64_t items[2][4] = { { 0, 0, 5, FP32 }, { 1, 0, 7, FP16 } };

	status |= HcclReduce(NULL, NULL, 1, FP32, 0, 0, group, first);
	status |= HcclBroadcast(NULL, 2, FP32, 0, group, first);
	status |= HcclSend(NULL, 3, FP32, 1, group, first);
	status |= HcclRecv(NULL, 4, FP32, 1, group, first);
	status |= HcclAllGather(NULL, NULL, 5, FP32, group, first);
	status |= HcclReduceScatter(NULL, NULL, 6, FP32, 0, group, first);
	status |= HcclScatter(NULL, NULL, 7, FP32, 0, group, first);
	status |= HcclAlltoAll(NULL, 8, FP32, NULL, 8, FP32, group, first);
	status |= HcclAlltoAllV(NULL, few, few, FP32, NULL, many, many, FP16, group, first);
	status |= HcclBatchSendRecv(items, 2, group, first);
}

static void touch(const char *path)
{
	close(creat(path, 0666));
}

static void await(const char *path)
{
	for (int turns = 60000; access(path, F_OK) && turns--;)
		usleep(1000);
}

static const struct {
	const char *verb;
	void (*run)(const char *text);
} verbs[] = {
	{ "kernel", kernel },
	{ "operator", named_by_launch },
	{ "hang", hang },
	{ "capture", capture },
	{ "replay", replay },
	{ "mark", mark },
	{ "host-range", host_range },
	{ "range", range },
	{ "all-reduce", all_reduce },
	{ "collectives", other_collectives },
	{ "touch", touch },
	{ "await", await },
};

int run_model(char **steps)
{
	if (aclrtSetDevice(0) || aclrtCreateStream(&first) || aclrtCreateStream(&second))
		return 1;
	for (; *steps; steps++) {
		char *text = *steps, *verb = strsep(&text, "=");
		size_t i = 0;

		while (strcmp(verbs[i].verb, verb) != 0)
			if (++i == sizeof(verbs) / sizeof(verbs[0]))
				return 2;
		verbs[i].run(text);
	}
	return status;
}
