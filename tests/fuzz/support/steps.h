/* SPDX-License-Identifier: MIT */
/* The inputs of the targets `records` and `emit`: parts that each start with one of these. */
#ifndef TESTS_FUZZ_STEPS_H
#define TESTS_FUZZ_STEPS_H

#include <stdint.h>

enum step {
	STEP_CHANNEL = 'C',    /* i32 pid; format, name, host, device and process, a line each */
	STEP_DEFINITION = 'D', /* u32 type, then the bytes */
	STEP_STREAM = 'S',     /* struct stream_step, then the thread's name */
	STEP_RECORD = 'R',     /* struct record_step, then the payload */
	STEP_CONTEXT = 'X',    /* likewise */
	STEP_BREAK = 'B', /* struct record_step: its type is the cause, and above that the loss */
	STEP_BREAK_END = 'E', /* struct record_step */

	STEP_SEND = 'M',  /* struct wt_message, then the start of the memory that it shares */
	STEP_WRITE = 'W', /* struct write_step, then the bytes */
	STEP_PAUSE = 'P',
	STEP_RESUME = 'G',
};

struct stream_step {
	int64_t start;
	int32_t tid, cpu;
	uint8_t starts_midway;
} __attribute__((packed));

struct record_step {
	uint32_t type;
	uint32_t delay; /* since the record before, shifted left by @scale */
	uint8_t scale;
} __attribute__((packed));

struct write_step {
	uint8_t memory; /* in the order that they were sent */
	uint16_t offset;
} __attribute__((packed));

#endif
