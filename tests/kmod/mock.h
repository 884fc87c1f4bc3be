/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The records of wavetap_mock.ko. */
#ifndef TESTS_KMOD_MOCK_H
#define TESTS_KMOD_MOCK_H

#include <linux/types.h>

#define MOCK_TICK 1

enum mock_context { MOCK_PROCESS, MOCK_SOFTIRQ, MOCK_HARDIRQ, MOCK_NMI };

struct mock_record {
	__u64 sequence; /* from 0 in each channel */
	__u32 context;	/* in which it was really written */
	__u32 cpu;
	__u8 fill[]; /* byte i is sequence + i */
};

#endif
