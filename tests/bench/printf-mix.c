// SPDX-License-Identifier: MIT
/* printf-mix NAME: writes a packet file of one kind of messages, from interleaved lanes. */
#include <math.h>

#include "../support/hostcall.h"

#define ROUNDS 16

static unsigned short seed[3] = { 1, 2, 3 };

static uint32_t below(uint32_t limit)
{
	return (uint32_t)(erand48(seed) * limit);
}

static void make_short(struct message *message, uint32_t lane)
{
	start_message(message, 0, "thread %d value %f\n");
	add_word(message, lane);
	add_real(message, erand48(seed) * 2000 - 1000);
}

static void make_long(struct message *message, uint32_t lane)
{
	char text[1001] = "";

	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = (char)('a' + below(26));
	start_message(message, 0, "thread %d says %s\n");
	add_word(message, lane);
	add_string(message, text);
}

static void make_solver(struct message *message, uint32_t lane)
{
	start_message(message, 0, "step %5d residual %.8e energy %g dt %10.4f\n");
	add_word(message, below(100000));
	add_real(message, pow(10, -30 * erand48(seed)));
	add_real(message, -pow(10, 9 * erand48(seed)));
	add_real(message, erand48(seed));
}

static void make_debug(struct message *message, uint32_t lane)
{
	static const char *const names[] = { "load", "reduce_rows", "halo_exchange_kernel" };

	start_message(message, 0, "[%3u,%2u] %s: at %p mask %#010x count %lld\n");
	add_word(message, lane / WAVETAP_LANES);
	add_word(message, lane % WAVETAP_LANES);
	add_string(message, names[below(3)]);
	add_word(message, 0x7f3a00000000 + below(1 << 30));
	add_word(message, below(1u << below(32)));
	add_word(message, (uint64_t)below(1 << 30) * below(1 << 20));
}

static void make_text(struct message *message, uint32_t lane)
{
	start_message(message, 0, "got here\n");
}

static void make_any(struct message *message, uint32_t lane)
{
	static void (*const makers[])(struct message *, uint32_t) = { make_short, make_solver,
								      make_debug, make_text };

	makers[below(4)](message, lane);
	message->words[0] = !below(10);
}

static const struct mix {
	const char *name;
	void (*make)(struct message *message, uint32_t lane);
	uint32_t lanes, rounds;
} mixes[] = {
	{ "short", make_short, 256, ROUNDS },	{ "long", make_long, 256, 2 },
	{ "solver", make_solver, 256, ROUNDS }, { "debug", make_debug, 256, ROUNDS },
	{ "text", make_text, 256, ROUNDS },	{ "any", make_any, 1024, ROUNDS },
	{ "wide", make_short, 65536, 1 },
};

/* Each lane that has more sends one slot. Returns whether any did. */
static bool write_slots(struct message *messages, uint32_t lanes)
{
	bool has_any = false;

	for (uint32_t lane = 0; lane < lanes; lane++) {
		struct wavetap_slot slot = { WAVETAP_SERVICE_PRINTF, lane };
		uint64_t words[WAVETAP_SLOT_WORDS];

		if (messages[lane].sent == messages[lane].count)
			continue;
		next_slot(&messages[lane], 0, words);
		memcpy(slot.words, words, sizeof(words));
		has_any = fwrite(&slot, sizeof(slot), 1, stdout);
	}
	return has_any;
}

static int write_mix(const struct mix *mix)
{
	struct message *messages = calloc(mix->lanes, sizeof(*messages));

	if (!messages)
		return 1;
	for (uint32_t round = 0; round < mix->rounds; round++) {
		for (uint32_t lane = 0; lane < mix->lanes; lane++)
			mix->make(&messages[lane], lane);
		while (write_slots(messages, mix->lanes))
			;
	}
	free(messages);
	return 0;
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(mixes) / sizeof(*mixes); i++)
		if (!strcmp(argv[1], mixes[i].name))
			return write_mix(&mixes[i]);
	return 2;
}
