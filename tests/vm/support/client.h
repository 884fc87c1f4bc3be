/* SPDX-License-Identifier: MIT */
/* A reader that uses the module's bare interface, and checks the mock's records. */
#ifndef TESTS_VM_CLIENT_H
#define TESTS_VM_CLIENT_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "kmod/mock.h"
#include "ring/reader.h"
#include "support/test.h"
#include "util/clock.h"

#define NODES	    "/dev/wavetap/"
#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define CPUS	    2
#define PATIENCE_MS 60000

struct client {
	int fd;
	struct wavetap_start start;
	struct wt_ring_reader rings[CPUS];
	bool is_opaque; /* its records are not the mock's, and are only counted */
	uint64_t records, lost, next, contexts, last_size;
	uint64_t skipped; /* jumps in the sequence that no loss explains */
};

/* Files in sysfs and debugfs. */
void put(const char *path, const char *text);
uint64_t get(const char *path);
void wait_for(const char *path, uint64_t value);

/* The file of a built module. */
int open_module(const char *name);
/* Quicker than modprobe, but blind to dependencies. Neither fails if there is nothing to do. */
void load_module(const char *name, const char *parameters);
void unload_module(const char *name);

/* These two give 0 or a positive errno. */
int call(int fd, unsigned long command, void *argument);
int try_start(struct client *client, const char *node, struct wavetap_start start);

#define TRY(client, node, ...) try_start(client, NODES node, (struct wavetap_start){ __VA_ARGS__ })
#define START(...)	       assert_int_equal(TRY(__VA_ARGS__), 0)

/* Registers a device on the control node @fd, with channels named "0" and on. Likewise. */
int try_register(int fd, const char *name, uint32_t channel_count);

void map_rings(struct client *client);
int events_of(int fd, int timeout_ms);
/* Gives the number of records read so far. */
uint64_t drain(struct client *client);
void leave(struct client *client);

#endif
