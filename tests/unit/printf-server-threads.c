// SPDX-License-Identifier: MIT
/* Threads play the device's side of the protocol against the server. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "support/hostcall.h"
#include "support/test.h"

#define WAVES  5
#define ROUNDS 40
#define DOUBLE 9 /* a service of the test's own */

static struct {
	struct wavetap_server_options options;
	struct wavetap_server *server;
	struct gpu_buffer *buffer;
	FILE *out;
	char *text;
	size_t size;
	char complaint[256];
	int64_t doorbell;
	size_t wrong_replies;
} rig;

static void note_complaint(const char *cause, void *context)
{
	snprintf(rig.complaint, sizeof(rig.complaint), "%s", cause);
}

static int double_word(const struct wavetap_hostcall *call, uint64_t reply[2], void *context)
{
	reply[0] = 2 * call->words[7];
	reply[1] = call->sender;
	return 0;
}

static void open_rig(FILE *out)
{
	const struct wavetap_printer_options printing = { sizeof(printing), out, out };

	rig.out = out;
	rig.doorbell = 1;
	rig.options = (struct wavetap_server_options){
		.size = sizeof(rig.options),
		.buffer = rig.buffer = malloc(wavetap_server_buffer_size(WAVES)),
		.buffer_size = wavetap_server_buffer_size(WAVES),
		.packets = WAVES,
		.doorbell = (uintptr_t)&rig.doorbell,
		.complain = note_complaint,
	};
	assert_non_null(rig.buffer);
	memset(rig.buffer, 0xff, rig.options.buffer_size);
	assert_ok(wavetap_printer_open(&printing, &rig.options.printer));
	assert_ok(wavetap_server_open(&rig.options, &rig.server));
	assert_ok(wavetap_reassembler_register(wavetap_server_reassembler(rig.server),
					       &(struct wavetap_service){ DOUBLE, false,
									  double_word }));
}

static int set_up(void **state)
{
	open_rig(open_memstream(&rig.text, &rig.size));
	return 0;
}

static int tear_down(void **state)
{
	wavetap_server_close(rig.server);
	wavetap_printer_close(rig.options.printer);
	fclose(rig.out);
	free(rig.text);
	free(rig.buffer);
	memset(&rig, 0, sizeof(rig));
	return 0;
}

static void test_layout(void **state)
{
	static const uint64_t nexts[WAVES] = { 0, 8, 1, 2, 3 };
	const char *base = rig.options.buffer;

	assert_int_equal(rig.options.buffer_size, 56 + 4120 * WAVES);
	assert_ptr_equal(rig.buffer->headers, base + 56);
	assert_ptr_equal(rig.buffer->payloads, base + 56 + 24 * WAVES);
	assert_ptr_equal(rig.buffer->doorbell, &rig.doorbell);
	assert_true(rig.buffer->free_top == 4 && !rig.buffer->ready_top && rig.buffer->mask == 7);
	for (size_t i = 0; i < WAVES; i++)
		assert_true(rig.buffer->headers[i].next == nexts[i] &&
			    gpu_has_reply(rig.buffer, i));
}

static void test_bad_options(void **state)
{
	struct wavetap_server_options options = rig.options;
	struct wavetap_server *server;

	options.buffer_size--;
	assert_fails(wavetap_server_open(&options, &server), -EINVAL,
		     "need a buffer of 20656 bytes");
	options.buffer = (char *)options.buffer + 4;
	assert_fails(wavetap_server_open(&options, &server), -EINVAL, "aligned");
	options.packets = 1;
	assert_fails(wavetap_server_open(&options, &server), -EINVAL, "not 1");
}

struct lane {
	struct message message;
	uint64_t reply[2];
	int size;
};

static void exchange(uint64_t pointer, uint32_t service, uint64_t active, struct lane *lanes)
{
	gpu_submit(rig.buffer, pointer, service, active);
	while (!gpu_has_reply(rig.buffer, pointer))
		sched_yield();
	for (size_t i = 0; i < WAVETAP_LANES; i++)
		if (active >> i & 1)
			memcpy(lanes[i].reply, gpu_slot(rig.buffer, pointer, i),
			       sizeof(lanes[i].reply));
	gpu_give_back(rig.buffer, pointer);
}

static void expect(bool is_right)
{
	__atomic_fetch_add(&rig.wrong_replies, !is_right, __ATOMIC_RELAXED);
}

#define LINE "wave %zu round %zu lane %zu %s\n"

/* Lanes diverge, as their strings differ in length. */
static const char *string_of(size_t round, size_t lane)
{
	static const char dots[] =
		"................................................................"
		"................................................................";

	return dots + (7 * round + 3 * lane) % sizeof(dots);
}

static void print_round(size_t wave, size_t round, struct lane *lanes)
{
	for (size_t i = 0; i < WAVETAP_LANES; i++) {
		start_message(&lanes[i].message, i % 2, LINE);
		add_word(&lanes[i].message, wave);
		add_word(&lanes[i].message, round);
		add_word(&lanes[i].message, i);
		add_string(&lanes[i].message, string_of(round, i));
		lanes[i].size = snprintf(NULL, 0, LINE, wave, round, i, string_of(round, i));
	}
	for (uint64_t active = UINT64_MAX, ending = 0; active; active &= ~ending) {
		uint64_t pointer = gpu_take(rig.buffer);

		for (size_t i = 0; i < WAVETAP_LANES; i++)
			if (active >> i & 1 &&
			    next_slot(&lanes[i].message, WAVETAP_SLOT_ID(lanes[i].reply[0]),
				      gpu_slot(rig.buffer, pointer, i)))
				ending |= UINT64_C(1) << i;
		exchange(pointer, WAVETAP_SERVICE_PRINTF, active, lanes);
	}
	for (size_t i = 0; i < WAVETAP_LANES; i++)
		expect(lanes[i].reply[0] == (uint64_t)lanes[i].size);
}

static void call_round(uint32_t service, size_t round, struct lane *lanes)
{
	uint64_t pointer = gpu_take(rig.buffer);
	size_t lane = round % WAVETAP_LANES;

	gpu_slot(rig.buffer, pointer, lane)[7] = round;
	exchange(pointer, service, UINT64_C(1) << lane, lanes);
	expect(lanes[lane].reply[0] == (service == DOUBLE ? 2 * round : 0) &&
	       lanes[lane].reply[1] == (service == DOUBLE ? lane : 0));
}

static void *run_wave(void *number)
{
	struct lane *lanes = calloc(WAVETAP_LANES, sizeof(*lanes));

	for (size_t round = 0; lanes && round < ROUNDS; round++) {
		print_round(*(size_t *)number, round, lanes);
		call_round(DOUBLE, round, lanes);
		call_round(1000, round, lanes);
	}
	free(lanes);
	return NULL;
}

static int64_t wait_for_doorbell(int64_t seen, void *context)
{
	int64_t value;

	while ((value = __atomic_load_n(&rig.doorbell, __ATOMIC_ACQUIRE)) == seen)
		sched_yield();
	return value;
}

static void *run_server(void *unused)
{
	wavetap_server_run(rig.server, wait_for_doorbell, NULL);
	return NULL;
}

/* Each lane's lines are whole and in order. */
static void check_lines(void)
{
	size_t rounds[WAVES][WAVETAP_LANES] = { 0 }, lines = 0;
	char expected[256];

	for (char *at = rig.text; *at; at += strlen(expected), lines++) {
		size_t wave = strtoul(at + strlen("wave"), NULL, 10) % WAVES;
		size_t lane = strtoul(strchr(at, 'l') + strlen("lane"), NULL, 10) % WAVETAP_LANES;
		size_t round = rounds[wave][lane]++;

		snprintf(expected, sizeof(expected), LINE, wave, round, lane,
			 string_of(round, lane));
		assert_memory_equal(at, expected, strlen(expected));
	}
	assert_int_equal(lines, WAVES * ROUNDS * WAVETAP_LANES);
}

static void test_waves_get_every_reply(void **state)
{
	pthread_t server, waves[WAVES];
	size_t numbers[WAVES];

	assert_ok(-pthread_create(&server, NULL, run_server, NULL));
	for (size_t i = 0; i < WAVES; i++) {
		numbers[i] = i;
		assert_ok(-pthread_create(&waves[i], NULL, run_wave, &numbers[i]));
	}
	for (size_t i = 0; i < WAVES; i++)
		pthread_join(waves[i], NULL);
	__atomic_store_n(&rig.doorbell, 0, __ATOMIC_RELEASE);
	pthread_join(server, NULL);
	assert_int_equal(rig.wrong_replies, 0);
	assert_int_equal(wavetap_server_errors(rig.server), WAVES * ROUNDS);
	assert_non_null(strstr(rig.complaint, "service 1000 has no handler"));
	check_lines();
}

static uint64_t submit_letter(char letter)
{
	uint64_t pointer = gpu_take(rig.buffer), *slot = gpu_slot(rig.buffer, pointer, 0);

	slot[0] = descriptor(WAVETAP_SLOT_BEGIN | WAVETAP_SLOT_END, 2, 0);
	slot[1] = 0;
	slot[2] = (uint8_t)letter;
	gpu_submit(rig.buffer, pointer, WAVETAP_SERVICE_PRINTF, 1);
	return pointer;
}

static void test_broken_ready_lists(void **state)
{
	static const char *const causes[] = { "packet 6 lies beyond", "is in it twice",
					      "is not ready" };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		uint64_t stranded = submit_letter('a'), breaking = submit_letter('b');
		uint64_t top = submit_letter('c');
		const uint64_t wrong[] = { 6, top, rig.buffer->free_top };

		gpu_header(rig.buffer, breaking)->next = wrong[i];
		assert_int_equal(wavetap_server_serve(rig.server), 3);
		assert_non_null(strstr(rig.complaint, causes[i]));
		assert_string_equal(rig.text + 3 * i, "bca");
		assert_true(gpu_has_reply(rig.buffer, stranded));
		assert_int_equal(gpu_slot(rig.buffer, stranded, 0)[0], 1);
		gpu_give_back(rig.buffer, stranded);
		gpu_give_back(rig.buffer, breaking);
		gpu_give_back(rig.buffer, top);
	}
	assert_int_equal(wavetap_server_errors(rig.server), ARRAY_SIZE(causes));
}

static void test_junk_gets_replies(void **state)
{
	struct gpu_buffer layout = *rig.buffer;
	uint64_t seed = 4;

	for (size_t i = 0; i < 500; i++) {
		uint64_t pointer = gpu_take(rig.buffer), *words = gpu_slot(rig.buffer, pointer, 0);

		for (size_t word = 0; word < WAVETAP_LANES * WAVETAP_SLOT_WORDS; word++)
			words[word] = random_below(&seed, UINT64_MAX) >> random_below(&seed, 64);
		gpu_submit(rig.buffer, pointer, random_below(&seed, 4),
			   random_below(&seed, UINT64_MAX));
		memset(rig.buffer, 0, offsetof(struct gpu_buffer, free_top));
		assert_int_equal(wavetap_server_serve(rig.server), 1);
		memcpy(rig.buffer, &layout, offsetof(struct gpu_buffer, free_top));
		assert_true(gpu_has_reply(rig.buffer, pointer));
		gpu_give_back(rig.buffer, pointer);
	}
}

static void test_full_disk_hangs_no_wave(void **state)
{
	uint64_t first, second;

	open_rig(fopen("/dev/full", "w"));
	first = submit_letter('a');
	assert_int_equal(wavetap_server_serve(rig.server), 1);
	assert_non_null(strstr(rig.complaint, "No space left"));
	second = submit_letter('b');
	assert_int_equal(wavetap_server_serve(rig.server), 1);
	assert_true(gpu_has_reply(rig.buffer, first) && gpu_has_reply(rig.buffer, second));
	assert_int_equal(gpu_slot(rig.buffer, second, 0)[0], UINT64_MAX);
}

#define with_rig(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		with_rig(test_layout),
		with_rig(test_bad_options),
		with_rig(test_waves_get_every_reply),
		with_rig(test_broken_ready_lists),
		with_rig(test_junk_gets_replies),
		cmocka_unit_test_teardown(test_full_disk_hangs_no_wave, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
