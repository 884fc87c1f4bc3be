// SPDX-License-Identifier: MIT
/* ascend-activities INPUT: prints every typed activity as a line of JSON. Times are also text. */
#include <inttypes.h>
#include <stdio.h>

#include <wavetap/wavetap.h>

static void print_text(const char *key, const char *text)
{
	if (text)
		printf(",\"%s\":\"%s\"", key, text);
}

static int print(const struct wavetap_ascend_activity *it, void *context)
{
	static const char *const kinds[] = { "kernel", "wait", "task",	       "subtask",
					     "marker", "hccl", "communication" };
	static const char *const statuses[] = { "ended", "instant", "running", "lost", "stuck" };

	printf("{\"npu\":%d,\"stream\":%d,\"task\":%u,\"subtask\":%u,\"batch\":%u,\"blocks\":%u,"
	       "\"start\":\"%" PRId64 "\",\"at\":%" PRId64 ",\"ns\":%" PRId64 ",\"count\":%" PRIu64
	       ",\"bytes\":%" PRIu64,
	       (int)it->device, (int)it->stream, it->task, it->subtask, it->batch, it->blocks,
	       it->start_ns, it->start_ns - INT64_C(1700000000000000000), it->duration_ns,
	       it->count, it->bytes);
	print_text("kind", kinds[it->kind]);
	print_text("status", statuses[it->status]);
	print_text("name", it->name);
	print_text("type", it->type);
	print_text("op", it->op);
	print_text("group", it->group);
	print_text("algorithm", it->algorithm);
	print_text("data_type", it->data_type);
	puts("}");
	return 0;
}

int main(int argc, char **argv)
{
	struct wavetap_input *input = NULL;
	int err = argc != 2 || wavetap_input_open(argv[1], &input) ||
		  wavetap_ascend_read(input, print, NULL);

	if (err)
		fprintf(stderr, "%s\n", wavetap_error());
	wavetap_input_close(input);
	return err;
}
