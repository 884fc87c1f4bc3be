// SPDX-License-Identifier: MIT
/*
 * Makes packet files, and plays them.
 *
 *   packets out|err SENDER FORMAT [NUMBER | f:REAL | s:STRING]...   one printf
 *   packets slot SERVICE SENDER [WORD]...                           one slot
 *   packets lanes COUNT      that many printfs, with distinct formats, all open at once
 *   packets serve FILE       sends the slots to a server, as a device would
 *   packets provide          publishes standard input through the module, as device "gpu"
 */
#include <wavetap/wavetap.h>

#include "../support/hostcall.h"

#define SENDERS_MAX 4096

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static bool write_slot(struct message *message, uint32_t sender)
{
	uint64_t words[WAVETAP_SLOT_WORDS];
	bool is_last = next_slot(message, 0, words);
	struct wavetap_slot slot = { WAVETAP_SERVICE_PRINTF, sender };

	memcpy(slot.words, words, sizeof(words));
	fwrite(&slot, sizeof(slot), 1, stdout);
	return is_last;
}

static void write_printf(bool is_stderr, char **args)
{
	static struct message message;

	start_message(&message, is_stderr, args[1]);
	for (char **arg = args + 2; *arg; arg++) {
		if (!strncmp(*arg, "s:", 2))
			add_string(&message, *arg + 2);
		else if (!strncmp(*arg, "f:", 2))
			add_real(&message, strtod(*arg + 2, NULL));
		else
			add_word(&message, number(*arg));
	}
	while (!write_slot(&message, number(args[0])))
		;
}

static void write_raw(char **args)
{
	struct wavetap_slot slot = { number(args[0]), number(args[1]) };

	for (size_t i = 0; i < WAVETAP_SLOT_WORDS && args[2 + i]; i++)
		slot.words[i] = number(args[2 + i]);
	fwrite(&slot, sizeof(slot), 1, stdout);
}

static void write_lanes(uint32_t count)
{
	static struct message message;
	char format[32];

	for (size_t round = 0; round < 3; round++) {
		for (uint32_t lane = 0; lane < count; lane++) {
			snprintf(format, sizeof(format), "%07u %%u\n", lane);
			start_message(&message, 0, format);
			add_word(&message, lane);
			message.sent = round ? 2 * round - 1 : 0;
			write_slot(&message, lane * 2654435761u);
		}
	}
}

static void send(struct wavetap_server *server, struct gpu_buffer *buffer,
		 const struct wavetap_slot *slot, uint64_t *id)
{
	uint64_t pointer = gpu_take(buffer), lane = slot->sender % WAVETAP_LANES;
	uint64_t *words = gpu_slot(buffer, pointer, lane);

	memcpy(words, slot->words, sizeof(slot->words));
	words[0] = descriptor(words[0] & 0xff, 0, *id);
	gpu_submit(buffer, pointer, slot->service, UINT64_C(1) << lane);
	wavetap_server_serve(server);
	if (slot->service == WAVETAP_SERVICE_PRINTF)
		*id = WAVETAP_SLOT_ID(words[0]);
	gpu_give_back(buffer, pointer);
}

static int serve(const char *path)
{
	static uint64_t memory[2048], ids[SENDERS_MAX];
	static int64_t doorbell = 1;
	const struct wavetap_server_options options = { sizeof(options), memory, sizeof(memory), 3,
							(uintptr_t)&doorbell };
	struct wavetap_server *server;
	struct wavetap_slot slot;
	FILE *file = fopen(path, "rb");

	if (!file || wavetap_server_open(&options, &server))
		return 1;
	while (fread(&slot, sizeof(slot), 1, file))
		send(server, options.buffer, &slot, &ids[slot.sender % SENDERS_MAX]);
	wavetap_server_close(server);
	return fclose(file);
}

static int provide(void)
{
	static const struct wavetap_channel_desc channel = { "printf", WAVETAP_FORMAT_PRINTF,
							     WAVETAP_KIND_PRINTF };
	static const struct wavetap_provider_ops ops;
	const struct wavetap_provider_options options = {
		sizeof(options), "gpu", &channel, 1, true, &ops
	};
	struct wavetap_provider *provider;
	struct wavetap_feed *feed;
	struct wavetap_slot slot;
	int err = 0;

	if (wavetap_init() || wavetap_provider_open(&options, &provider))
		return 1;
	feed = wavetap_provider_feed(provider, 0);
	while (!err && fread(&slot, sizeof(slot), 1, stdin)) {
		err = wavetap_feed_add(feed, 0, WAVETAP_PRINTF_SLOT, &slot, sizeof(slot));
		err = err ?: wavetap_feed_publish(feed);
	}
	wavetap_provider_close(provider);
	return wavetap_shutdown() || err;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "provide"))
		return provide();
	if (argc == 3 && !strcmp(argv[1], "serve"))
		return serve(argv[2]);
	if (argc == 3 && !strcmp(argv[1], "lanes"))
		write_lanes(number(argv[2]));
	else if (argc < 4)
		return 2;
	else if (!strcmp(argv[1], "slot"))
		write_raw(argv + 2);
	else
		write_printf(!strcmp(argv[1], "err"), argv + 2);
	return 0;
}
