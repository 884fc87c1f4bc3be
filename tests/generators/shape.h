/* SPDX-License-Identifier: MIT */
/* What make-shape's shapes are written with. Each begin_ ends the last of its kind. */
#ifndef TESTS_SHAPE_H
#define TESTS_SHAPE_H

#include <wavetap/emit.h>
#include <wavetap/uapi.h>

#include "util/util.h"

struct shape {
	const char *name; /* NULL ends a list */
	void (*make)(uint32_t count);
};

extern const struct shape declared_shapes[], mpi_shapes[];

extern uint64_t present;
extern int32_t last_id; /* of a file, a process or a thread */

void begin_file(void);
/* With no @device, it is that of a new process. */
void begin_channel(const char *name, const char *format, const char *device);
void define(uint32_t type, const void *data, size_t size);
void set(const char *key, uint32_t value);

/* All streams begin at one time, and so overlap. */
void begin_stream(int32_t tid, int32_t cpu);
void begin_thread(void);
/* A record, a little later than the last. */
void add(uint32_t type, const void *data, size_t size);
void lose(void);

#endif
