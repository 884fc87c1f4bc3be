/* SPDX-License-Identifier: MIT */
/*
 * A mock device behind any kind of provider, and a reader that checks what it gets.
 *
 * The device is "mock0", with the channels, records and knobs of the mock module:
 * "load" and "percpu", which the kind "mock" needs both of, and "sampled".
 */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include <wavetap/wavetap.h>

#include "support/test.h"

#define RIG_DEVICE "mock0"
#define TICK_TYPE  1

struct tick {
	uint64_t sequence;
	uint32_t context, cpu;
	uint8_t fill[]; /* byte i is sequence + i */
};

struct rig {
	bool has_words; /* its failures come with a cause */
	/* Plugging makes a device that has done nothing yet. */
	void (*plug)(void);
	void (*unplug)(void);
	void (*set)(const char *channel, const char *knob, uint64_t value);
	uint64_t (*get)(const char *channel, const char *knob);
	void (*emit)(const char *channel, uint64_t count, size_t size);
};

/* mock.c */
extern const struct rig embedded_rig, served_rig;
struct wavetap_feed *mock_feed(const char *channel);

/* kernel-rig.c */
extern const struct rig kernel_rig;
void unload_mock_module(void);

/* Its consumer counts what is out of place, and asserts nothing, so any thread may run it. */
struct tally {
	struct wavetap_reader *reader;
	uint64_t delivered, lost, bytes;
	uint64_t skipped; /* sequence numbers that are missing and were not told as lost */
	uint64_t faults;  /* bad bytes, repeats, or records before their declaration */
	unsigned int begun, ended;
	size_t definitions_size;
	uint64_t last_time;
	char error[256];
	int result; /* for the consumer to return */
	struct tally_channel {
		bool is_declared, has_records;
		uint64_t next;
	} channels[64];
};

/* tally.c. @options may be NULL. */
void tally_open(struct tally *tally, const struct wavetap_reader_options *options);
/* Fails the test if there were faults. */
void tally_close(struct tally *tally);
bool tally_is_readable(const struct tally *tally, int timeout_ms);
/* Waits until there is work, and returns what wavetap_read() gives. */
int tally_read(struct tally *tally);
/* The same, until it fails. */
int tally_read_to_the_end(struct tally *tally);

#define PATIENCE_MS 60000

#define assert_eventually(condition)                                 \
	for (int waited_ = 0; !(condition); waited_++, usleep(1000)) \
	assert_true(waited_ < PATIENCE_MS)

/* contract.c: what every provider must do, as cmocka tests that count their failures. */
int run_contract(const struct rig *chosen);
/* The tests that only a user-space provider can be put to. */
int run_feed_contract(const struct rig *chosen);

/* A test's set-up and tear-down, for the rig that is set here. */
extern const struct rig *rig;
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

#endif
