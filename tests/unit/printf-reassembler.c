// SPDX-License-Identifier: MIT
/* The reassembler and its printer, through the public interface. */
#include <errno.h>
#include <limits.h>

#include <wavetap/provider.h>

#include "support/hostcall.h"
#include "support/test.h"

#define BEGIN	    WAVETAP_SLOT_BEGIN
#define END	    WAVETAP_SLOT_END
#define PRINTF	    WAVETAP_SERVICE_PRINTF
#define SUM	    77
#define NOT_HANDLED UINT64_MAX

static struct {
	struct wavetap_reassembler *reassembler;
	struct wavetap_printer *printer;
	FILE *files[2];
	char *texts[2];
	size_t sizes[2];
	uint64_t slot[WAVETAP_SLOT_WORDS];
} rig;

static int sum(const struct wavetap_hostcall *call, uint64_t reply[2], void *context)
{
	for (size_t i = 0; i < call->count; i++)
		reply[0] = reply[0] * 31 + call->words[i];
	reply[1] = call->count;
	return call->count && call->words[0] == 13 ? wavetap_fail(-EDOM, "unlucky") : 0;
}

static void open_rig(struct wavetap_reassembler_options limits)
{
	struct wavetap_printer_options options = { sizeof(options) };
	struct wavetap_service printing = { PRINTF, true, wavetap_printer_handle };

	options.out = rig.files[0] = open_memstream(&rig.texts[0], &rig.sizes[0]);
	options.err = rig.files[1] = open_memstream(&rig.texts[1], &rig.sizes[1]);
	limits.size = sizeof(limits);
	assert_ok(wavetap_printer_open(&options, &rig.printer));
	assert_ok(wavetap_reassembler_open(&limits, &rig.reassembler));
	printing.context = rig.printer;
	assert_ok(wavetap_reassembler_register(rig.reassembler, &printing));
	assert_ok(wavetap_reassembler_register(rig.reassembler,
					       &(struct wavetap_service){ SUM, true, sum }));
}

static int set_up(void **state)
{
	open_rig((struct wavetap_reassembler_options){ 0 });
	return 0;
}

static int tear_down(void **state)
{
	wavetap_reassembler_close(rig.reassembler);
	wavetap_printer_close(rig.printer);
	for (size_t i = 0; i < 2 && rig.files[i]; i++) {
		fclose(rig.files[i]);
		free(rig.texts[i]);
	}
	memset(&rig, 0, sizeof(rig));
	return 0;
}

static struct wavetap_reassembler_counts counts(void)
{
	struct wavetap_reassembler_counts result;

	wavetap_reassembler_count(rig.reassembler, &result);
	return result;
}

/* A slot of @count words, each of which is @word. */
static int send(uint32_t service, uint32_t sender, uint64_t flags, uint64_t id, size_t count,
		uint64_t word)
{
	rig.slot[0] = descriptor(flags, count, id);
	for (size_t i = 1; i < WAVETAP_SLOT_WORDS; i++)
		rig.slot[i] = i <= count ? word : 0xbad;
	return wavetap_reassemble(rig.reassembler, service, sender, rig.slot);
}

static uint64_t begin(uint32_t sender, uint64_t word)
{
	assert_ok(send(SUM, sender, BEGIN, 12345, 1, word));
	assert_int_equal(rig.slot[0] & 0xff, descriptor(0, 1, 0));
	return WAVETAP_SLOT_ID(rig.slot[0]);
}

static void test_replies(void **state)
{
	uint64_t id = begin(3, 1);

	assert_ok(send(SUM, 3, 0, id, 0, 0));
	assert_int_equal(rig.slot[0], descriptor(0, 0, id));
	assert_ok(send(SUM, 3, END, id, 1, 2));
	assert_true(rig.slot[0] == 33 && rig.slot[1] == 2);
	assert_ok(send(SUM, 3, BEGIN | END, 0, 7, 0));
	assert_int_equal(rig.slot[1], 7);
	assert_fails(send(SUM, 3, BEGIN | END, 0, 1, 13), -EDOM, "packet 4, sender 3: unlucky");
	assert_int_equal(rig.slot[0], NOT_HANDLED);
	assert_true(counts().slots == 5 && counts().messages == 3 && counts().errors == 1);
	assert_int_equal(counts().open, 0);
}

static void test_wrong_ids_join_nothing(void **state)
{
	uint64_t stale = begin(1, 5), id;

	assert_ok(send(SUM, 1, END, stale, 0, 0));
	assert_fails(send(SUM, 1, 0, stale, 1, 9), -ESTALE, "packet 2, sender 1: no open message");
	id = begin(1, 6);
	assert_int_equal(id & 0xfffff, stale & 0xfffff);
	assert_fails(send(SUM, 1, 0, stale, 1, 9), -ESTALE, "packet 4");
	assert_int_equal(rig.slot[0], descriptor(0, 1, stale));
	assert_fails(send(SUM, 1, END, WAVETAP_SLOT_ID(UINT64_MAX), 1, 9), -ESTALE, "0xffff");
	assert_int_equal(rig.slot[0], NOT_HANDLED);
	assert_fails(send(SUM, 2, 0, id, 1, 9), -EPERM, "belongs to sender 1");
	assert_fails(send(PRINTF, 1, END, id, 1, 9), -EPERM, "service 77");
	assert_ok(send(SUM, 1, END, id, 0, 0));
	assert_true(rig.slot[0] == 6 && counts().errors == 5 && !counts().open);
}

static void test_reserved_bits_are_told_of(void **state)
{
	uint64_t id = begin(1, 1);

	assert_fails(send(SUM, 1, 4, id, 1, 2), -EPROTO, "packet 1, sender 1: the descriptor");
	assert_ok(send(SUM, 1, END, id, 0, 0));
	assert_int_equal(rig.slot[0], 33);
}

static void test_services_of_single_slots(void **state)
{
	struct wavetap_service heap = { WAVETAP_SERVICE_HEAP };

	assert_fails(send(heap.id, 0, BEGIN, 0, 1, 64), -ENOSYS, "service 3 has no handler");
	assert_true(!rig.slot[0] && !rig.slot[1]);
	assert_fails(wavetap_reassembler_register(rig.reassembler, &heap), -EINVAL, "handler");
	heap.handler = sum;
	assert_ok(wavetap_reassembler_register(rig.reassembler, &heap));
	assert_ok(send(heap.id, 0, BEGIN, 0, 1, 64));
	assert_true(rig.slot[1] == WAVETAP_SLOT_WORDS && !counts().open);
	assert_fails(send(heap.id, 0, 13, 0, 0, 0), -EDOM, "unlucky");
	assert_int_equal(rig.slot[0], 0);
}

static void test_dead_messages_give_way(void **state)
{
	uint64_t dead, alive, id;

	open_rig((struct wavetap_reassembler_options){ .open_max = 2 });
	dead = begin(1, 1);
	alive = begin(2, 2);
	assert_fails(send(SUM, 3, BEGIN, 0, 1, 3), -ENOBUFS,
		     "sender 1 began at packet 0 is given up");
	id = WAVETAP_SLOT_ID(rig.slot[0]);
	assert_fails(send(SUM, 1, END, dead, 0, 0), -ESTALE, "no open message");
	assert_ok(send(SUM, 2, END, alive, 0, 0));
	assert_int_equal(rig.slot[0], 2);
	assert_ok(send(SUM, 3, END, id, 0, 0));
	assert_int_equal(rig.slot[0], 3);
}

static void test_limit_of_bytes(void **state)
{
	open_rig((struct wavetap_reassembler_options){ .bytes_max = 4096 });
	for (uint32_t sender = 0; sender < 100; sender++) {
		uint64_t id;

		send(SUM, sender, BEGIN, 0, 0, 0);
		id = WAVETAP_SLOT_ID(rig.slot[0]);
		for (size_t i = 0; i < 10; i++)
			send(SUM, sender, 0, id, 7, 1);
		assert_true(counts().bytes <= 4096);
		if (sender % 2)
			continue;
		assert_ok(send(SUM, sender, END, id, 0, 0));
		assert_int_equal(rig.slot[1], 70);
	}
	assert_true(counts().open <= 4 && counts().errors == 50 - counts().open);
}

static void test_endless_message(void **state)
{
	const size_t words_max = WAVETAP_HOSTCALL_MESSAGE_MAX / 8;
	uint64_t id = begin(1, 1);

	for (size_t i = 1; i < words_max; i++)
		assert_int_equal(send(SUM, 1, 0, id, 1, i), 0);
	assert_fails(send(SUM, 1, 0, id, 1, 0), -EMSGSIZE, "longer than 16777216 bytes");
	assert_ok(send(SUM, 1, 0, id, 7, 0));
	assert_int_equal(counts().bytes, 0);
	assert_ok(send(SUM, 1, END, id, 7, 0));
	assert_true(rig.slot[0] == NOT_HANDLED && counts().errors == 1 && !counts().open);
	assert_ok(send(SUM, 1, BEGIN | END, 0, 1, 4));
	assert_int_equal(rig.slot[0], 4);
}

static void test_limits_have_limits(void **state)
{
	const struct wavetap_reassembler_options options = { sizeof(options), .open_max = 1 << 21 };

	assert_fails(wavetap_reassembler_open(&options, &rig.reassembler), -EINVAL, "open_max");
}

static void test_interleaved_lanes(void **state)
{
	static struct lane {
		uint64_t id, sum;
		bool is_open;
	} lanes[20000];
	uint64_t seed = 3;

	for (size_t i = 0; i < 500000; i++) {
		uint32_t sender = random_below(&seed, ARRAY_SIZE(lanes));
		struct lane *lane = &lanes[sender];
		uint64_t flags = (lane->is_open ? 0 : BEGIN) | (random_below(&seed, 8) ? 0 : END);
		size_t count = random_below(&seed, 8);

		assert_int_equal(send(SUM, sender, flags, lane->id, count, i + 100), 0);
		while (count--)
			lane->sum = lane->sum * 31 + i + 100;
		lane->id = WAVETAP_SLOT_ID(rig.slot[0]);
		lane->is_open = true;
		if (flags & END) {
			assert_int_equal(rig.slot[0], lane->sum);
			*lane = (struct lane){ 0 };
		}
	}
	assert_true(counts().open > 10000);
}

static int print(uint64_t control, const char *format)
{
	static struct message message;
	bool is_last;
	int err;

	start_message(&message, control, format);
	do {
		is_last = next_slot(&message, WAVETAP_SLOT_ID(rig.slot[0]), rig.slot);
		err = wavetap_reassemble(rig.reassembler, PRINTF, 0, rig.slot);
	} while (!is_last);
	return err;
}

static void test_printf_results(void **state)
{
	assert_ok(print(0, "out\033\n"));
	assert_int_equal(rig.slot[0], 5);
	assert_fails(print(0, "half %y"), -EINVAL, "packet 3, sender 0: 'y'");
	assert_int_equal(rig.slot[0], NOT_HANDLED);
	assert_fails(send(PRINTF, 0, BEGIN | END, 0, 0, 0), -EBADMSG, "empty");
	assert_ok(print(1, "err"));
	assert_ok(wavetap_printer_flush(rig.printer));
	assert_string_equal(rig.texts[0], "out\033\n");
	assert_string_equal(rig.texts[1], "err");
}

static void *load_reference(const char *stream, const char *suffix, size_t *size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/data/hostcall/%s.%s", getenv("REFERENCE") ?: "", stream,
		 suffix);
	return load_file(path, size);
}

static void replay(const struct wavetap_slot *slots, const uint64_t *replies, size_t count)
{
	static uint64_t ids[1024];

	for (size_t i = 0; i < count; i++) {
		uint64_t *id = &ids[slots[i].sender % ARRAY_SIZE(ids)];

		if (slots[i].service != PRINTF)
			continue;
		memcpy(rig.slot, slots[i].words, sizeof(rig.slot));
		rig.slot[0] = descriptor(rig.slot[0] & 0xff, 0, *id);
		assert_ok(wavetap_reassemble(rig.reassembler, PRINTF, slots[i].sender, rig.slot));
		*id = WAVETAP_SLOT_ID(rig.slot[0]);
		if (slots[i].words[0] & END)
			assert_int_equal(rig.slot[0], replies[i]);
		else
			assert_int_equal(rig.slot[0] & 0xff, replies[i] & 0xff);
	}
}

static void test_streams_of_the_device_library(void **state)
{
	static const char *const streams[] = {
		"hello",  "conversions", "flags",      "strings", "strwidth",
		"utf8",	  "edge",	 "waves64",    "waves32", "idreuse",
		"stderr", "services",	 "unfinished", "bench",	  "bench-long",
	};

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		size_t size = 0;
		void *slots = load_reference(streams[i], "pkts", &size);
		void *replies = load_reference(streams[i], "replies", &size);

		if (!i && !slots)
			skip();
		assert_true(slots && replies && size);
		set_up(state);
		replay(slots, replies, size / sizeof(uint64_t));
		assert_int_equal(counts().open, strcmp(streams[i], "unfinished") ? 0 : 23);
		assert_ok(wavetap_printer_flush(rig.printer));
		for (size_t stream = 0; stream < 2; stream++) {
			void *text =
				load_reference(streams[i], stream ? "stderr" : "stdout", &size);

			assert_int_equal(rig.sizes[stream], size);
			assert_memory_equal(size ? rig.texts[stream] : "", text, size);
			free(text);
		}
		tear_down(state);
		free(slots);
		free(replies);
	}
}

#define with_rig(test)	   cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define with_own_rig(test) cmocka_unit_test_teardown(test, tear_down)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		with_rig(test_replies),
		with_rig(test_wrong_ids_join_nothing),
		with_rig(test_reserved_bits_are_told_of),
		with_rig(test_services_of_single_slots),
		with_own_rig(test_dead_messages_give_way),
		with_own_rig(test_limit_of_bytes),
		with_rig(test_endless_message),
		with_own_rig(test_limits_have_limits),
		with_rig(test_interleaved_lanes),
		with_rig(test_printf_results),
		with_own_rig(test_streams_of_the_device_library),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
