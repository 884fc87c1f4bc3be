/* SPDX-License-Identifier: MIT */
/* Recording device channels and traced programs into a trace file. */
#ifndef WAVETAP_RECORDER_H
#define WAVETAP_RECORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wavetap_recorder_options {
	size_t size;
	const char *path;   /* a file; or a folder, by default the current one, for a new name */
	const char *device; /* only this device's channels */
	const char *kinds;  /* joined by ','; by default all that are not on request */
	/* The program to be traced, if any. The caller starts it, in
	 * wavetap_recorder_environment(), and keeps these strings until the recorder is closed. */
	const char *const *command;
	int64_t duration_ns;  /* finish after this much time unpaused */
	uint64_t flight_size; /* keep only the newest this many bytes, and write them at the end */
	uint32_t ring_size;   /* bytes */
	uint32_t wait_ms;     /* how long a thread waits for a blocked recorder before it drops */
	uint32_t rate_hz;     /* of sampled channels */
	bool force;	      /* replace the file if it exists */
	bool paused;
	bool monotonic;	   /* CLOCK_MONOTONIC even where the CPU's counter would do */
	const char *stage; /* a folder in which the trace grows, to be moved at the end */
	/*
	 * Asked when the output is a pipe that is full, and then ten times a second.
	 * False makes the recording fail. It must not use the recorder. NULL waits for ever.
	 */
	bool (*keeps_waiting)(int64_t waited_ns, void *context);
	void *context;
};

#define WAVETAP_FLIGHT_SIZE_DEFAULT (64u << 20)

/* One thread at a time may use a recorder. */
struct wavetap_recorder;

/*
 * Creates the trace, and starts the channels unless paused. In a process that
 * mpirun or srun has started, the path is a folder that gets a file for each
 * rank, and only one of a host's recorders takes the device channels.
 */
int wavetap_recorder_open(const struct wavetap_recorder_options *options,
			  struct wavetap_recorder **result);

/* This process's environment, with what makes a program and its children report here. */
char *const *wavetap_recorder_environment(const struct wavetap_recorder *recorder);

/* Becomes readable when wavetap_recorder_work() is due. */
int wavetap_recorder_fd(const struct wavetap_recorder *recorder);

/*
 * Moves what has arrived to the trace, waiting only for the output. Returns 1
 * once the duration is over, or there is no program and every channel has gone.
 * After that, or a failure, the caller finishes the recording.
 */
int wavetap_recorder_work(struct wavetap_recorder *recorder);

enum wavetap_recorder_request {
	WAVETAP_RECORDER_PAUSE = 1, /* stops device channels; programs' open states are followed */
	WAVETAP_RECORDER_RESUME,
	WAVETAP_RECORDER_SNAPSHOT, /* a flight recording writes what it has to a new file */
	WAVETAP_RECORDER_SAVE,	   /* all that has come so far goes to the trace's final place */
};

/* On success, @answer has the path of the trace or the snapshot. */
int wavetap_recorder_control(struct wavetap_recorder *recorder,
			     enum wavetap_recorder_request request, char *answer, size_t size);

/*
 * The same for the recorder in process @pid, or with 0 for this user's only
 * one. It must belong to the caller's user, unless that is root.
 */
int wavetap_recorder_control_remote(int32_t pid, enum wavetap_recorder_request request,
				    char *answer, size_t size);

/*
 * Drains everything, and ends the trace; programs run on untraced. After a
 * failure, what was written before it can still be read.
 */
int wavetap_recorder_finish(struct wavetap_recorder *recorder);

const char *wavetap_recorder_path(const struct wavetap_recorder *recorder);

struct wavetap_recorder_totals {
	uint64_t records, lost, bytes;
};

struct wavetap_recorder_totals wavetap_recorder_totals(const struct wavetap_recorder *recorder);

/* What the user should know, such as why the trace is empty; NULL after the last. */
const char *wavetap_recorder_note(const struct wavetap_recorder *recorder, size_t index);

/* Frees the recorder. A trace that was never worked on nor finished is removed. */
void wavetap_recorder_close(struct wavetap_recorder *recorder);

#ifdef __cplusplus
}
#endif

#endif
