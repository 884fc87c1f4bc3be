// SPDX-License-Identifier: MIT
/*
 * printf-loop TOOL FILE [LIBRARY]: loops over a packet file in memory, with ids
 * mapped by sender, and writes the CPU time of one pass to descriptor 3, in ns.
 *
 *   wavetap, wavetap-reassembly   the reassembler, with and without its printer
 *   clr                           ROCclr's message handler, from LIBRARY
 *   clr-once                      the same in one untimed pass, reading the file as it goes
 *   libc                          printf of the same text, with its arguments at hand
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <printf.h>
#include <time.h>
#include <unistd.h>

#include "../support/hostcall.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define DURATION_NS   200e6
#define SENDERS_MAX   65536
#define ARGUMENTS_MAX 6

#define CLR_HANDLE_PAYLOAD "_ZN3amd14MessageHandler13handlePayloadEjPm"

struct call {
	FILE *file;
	const char *format;
	uint64_t integers[ARGUMENTS_MAX];
	double reals[ARGUMENTS_MAX];
};

static struct wavetap_slot *slots;
static struct call *calls;
static size_t slot_count, call_count;
static struct wavetap_reassembler *reassembler;
static bool (*clr_handle)(void *handler, uint32_t service, uint64_t *words);

static int to_wavetap(const struct wavetap_slot *slot, uint64_t *words)
{
	return wavetap_reassemble(reassembler, slot->service, slot->sender, words);
}

static int to_clr(const struct wavetap_slot *slot, uint64_t *words)
{
	static void *handler[6]; /* two empty vectors */

	return !clr_handle(handler, slot->service, words);
}

typedef int server(const struct wavetap_slot *slot, uint64_t *words);

/* As on a device, a packet is written, then served, and then its replies are read. */
static inline __attribute__((always_inline)) int play(server *serve)
{
	static uint64_t payload[WAVETAP_LANES][WAVETAP_SLOT_WORDS], ids[SENDERS_MAX];
	const struct wavetap_slot *packet = slots, *end = slots + slot_count;
	int err = 0;

	for (size_t count; packet < end; packet += count) {
		count = 0;
		do {
			const struct wavetap_slot *slot = &packet[count];

			memcpy(payload[count], slot->words, sizeof(slot->words));
			payload[count][0] = (slot->words[0] & 0xff) |
					    ids[slot->sender % SENDERS_MAX];
		} while (++count < WAVETAP_LANES && packet + count < end &&
			 packet[count].sender > packet[count - 1].sender);
		for (size_t i = 0; i < count; i++)
			err |= serve(&packet[i], payload[i]);
		for (size_t i = 0; i < count; i++)
			ids[packet[i].sender % SENDERS_MAX] = payload[i][0] & ~UINT64_C(0xff);
	}
	return err;
}

static int play_wavetap(void)
{
	return play(to_wavetap);
}

static int play_clr(void)
{
	return play(to_clr);
}

static int read_into_clr(const char *path)
{
	static _Alignas(64) struct wavetap_slot batch[2048];
	static uint64_t ids[SENDERS_MAX];
	int fd = open(path, O_RDONLY), err = 0;
	ssize_t size;

	while ((size = read(fd, batch, sizeof(batch))) > 0) {
		for (struct wavetap_slot *slot = batch; slot < batch + size / sizeof(*slot);
		     slot++) {
			uint64_t *id = &ids[slot->sender % SENDERS_MAX],
				 *words = (void *)slot->words;

			words[0] = (words[0] & 0xff) | *id;
			err |= to_clr(slot, words);
			*id = words[0] & ~UINT64_C(0xff);
		}
	}
	return err || size;
}

/* Integers and reals travel in registers of their own, so their order does not matter. */
static int play_libc(void)
{
	for (const struct call *call = calls; call < calls + call_count; call++) {
		const uint64_t *n = call->integers;
		const double *x = call->reals;

		fprintf(call->file, call->format, n[0], n[1], n[2], n[3], n[4], n[5], x[0], x[1],
			x[2], x[3], x[4], x[5]);
	}
	return 0;
}

static int count_words(const struct wavetap_hostcall *call, uint64_t reply[2], void *context)
{
	reply[0] = call->count;
	return 0;
}

static const uint64_t *after_string(const uint64_t *word)
{
	return word + strlen((const char *)word) / sizeof(*word) + 1;
}

static int keep_call(const struct wavetap_hostcall *message, uint64_t reply[2], void *context)
{
	uint64_t *copy = malloc(message->count * sizeof(*copy));
	struct call *call = &calls[call_count++];
	size_t count, integers = 0, reals = 0;
	int types[ARGUMENTS_MAX];
	const uint64_t *word;

	if (!copy)
		return -1;
	memcpy(copy, message->words, message->count * sizeof(*copy));
	*call = (struct call){ copy[0] ? stderr : stdout, (const char *)(copy + 1) };
	word = after_string(copy + 1);
	count = parse_printf_format(call->format, ARGUMENTS_MAX, types);
	for (size_t i = 0; i < count && count <= ARGUMENTS_MAX; i++) {
		if (types[i] == PA_DOUBLE)
			memcpy(&call->reals[reals++], word, sizeof(*word));
		else
			call->integers[integers++] = types[i] == PA_STRING ? (uintptr_t)word :
									     *word;
		word = types[i] == PA_STRING ? after_string(word) : word + 1;
	}
	return count > ARGUMENTS_MAX ? -1 : 0;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int measure(int (*pass)(void))
{
	int err = pass();
	double start = cpu_ns(), passes = 0;

	for (; !err && cpu_ns() - start < DURATION_NS; passes++)
		err = pass();
	return err || dprintf(3, "%.0f\n", (cpu_ns() - start) / passes) < 0;
}

static int use(wavetap_hostcall_handler *handler, void *context)
{
	const struct wavetap_service service = { WAVETAP_SERVICE_PRINTF, true, handler, context };
	int err;

	err = wavetap_reassembler_open(NULL, &reassembler);
	return err ?: wavetap_reassembler_register(reassembler, &service);
}

int main(int argc, char **argv)
{
	struct wavetap_printer *printer;

	if (argc < 3)
		return 2;
	/* The peers would else pay a system call for each piece of a line on standard error. */
	setvbuf(stderr, NULL, _IOFBF, 0);
	if (argc > 3)
		clr_handle = dlsym(dlopen(argv[3], RTLD_NOW), CLR_HANDLE_PAYLOAD);
	if (!strcmp(argv[1], "clr-once"))
		return !clr_handle || read_into_clr(argv[2]);
	slots = load_file(argv[2], &slot_count);
	slot_count /= sizeof(*slots);
	if (!slots || !slot_count)
		return 1;
	if (!strcmp(argv[1], "wavetap"))
		return wavetap_printer_open(NULL, &printer) ||
		       use(wavetap_printer_handle, printer) || measure(play_wavetap);
	if (!strcmp(argv[1], "wavetap-reassembly"))
		return use(count_words, NULL) || measure(play_wavetap);
	if (!strcmp(argv[1], "libc"))
		return !(calls = calloc(slot_count, sizeof(*calls))) || use(keep_call, NULL) ||
		       play_wavetap() || measure(play_libc);
	return !clr_handle || measure(play_clr);
}
