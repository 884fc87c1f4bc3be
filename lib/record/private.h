/* SPDX-License-Identifier: MIT */
/* What the recorder's files share. */
#ifndef WT_RECORD_PRIVATE_H
#define WT_RECORD_PRIVATE_H

#include <wavetap/wavetap.h>

#include "emit/protocol.h"
#include "trace/writer.h"
#include "util/array.h"
#include "util/map.h"

/* listener.c: the socket */

struct wt_listener {
	int fd, epoll;
	WT_ARRAY(int) waiting; /* connections whose message has not come yet, oldest first */
};

struct wt_arrival {
	struct wt_message message;
	struct ucred sender;
	int connection;
	int fd; /* or -1; closed afterwards */
};

typedef void wt_arrival_handler(void *context, const struct wt_arrival *arrival);

int wt_listener_open(struct wt_listener *listener, const struct wt_session *session, int epoll);
/* Handles messages that have come, in the order that they were sent. Gives how many. */
int wt_listener_serve(struct wt_listener *listener, wt_arrival_handler *handle, void *context);
void wt_listener_close(struct wt_listener *listener);

/* job.c: one recorder among those of a job */

struct wt_job {
	const char *folder; /* NULL outside a job */
	char name[40];	    /* of this recorder's file there */
	int claim;
	bool leaves_devices; /* to another recorder on this host */
};

bool wt_is_launcher(const char *command);
/* Finds out whether a launcher has started this process, and then makes the folder. */
int wt_job_join(struct wt_job *job, const struct wavetap_recorder_options *options);
void wt_job_leave(struct wt_job *job);

/* census.c: the ranks that have reported here */

struct wt_census {
	WT_ARRAY(bool) is_seen;
	size_t size; /* of their job */
	char program[sizeof((struct wt_channel_page){ 0 }.process)];
};

/* Looks at one of a channel's properties. */
void wt_census_take(struct wt_census *census, const char *program, const char *property,
		    size_t size);
/* Leaves a note if ranks were missed. */
void wt_census_tell(const struct wt_census *census, struct wt_trace *writer,
		    const char *const *command);

/* programs.c: the rings of traced programs */

struct wt_programs {
	struct wt_trace *writer;
	struct wt_map by_pid;
	WT_ARRAY(struct wt_process *) processes;
	struct wt_census census;
};

/* Takes a channel or a ring. One that cannot be taken becomes a note. */
void wt_programs_accept(struct wt_programs *programs, const struct wt_arrival *arrival);
/* True if a ring is filling so fast that it should be drained again at once. */
bool wt_programs_drain(struct wt_programs *programs);
/* Finds the processes that have ended. Their last messages may still wait in the socket. */
void wt_programs_mark_ended(struct wt_programs *programs);
/* Drains and lets go of those, or with @all of every one. */
void wt_programs_reap(struct wt_programs *programs, bool all);

/* devices.c: device channels */

struct wt_followed_device {
	char name[WAVETAP_NAME_SIZE];
	bool has_given;
};

/* Sees each batch as it is recorded, with times in CLOCK_MONOTONIC. All zeros is none. */
struct wt_watcher {
	wavetap_consumer *see;
	void *context;
};

struct wt_devices {
	struct wt_trace *writer;
	struct wt_watcher watcher;
	struct wavetap_reader *reader;
	char *device;
	WT_ARRAY(char *) kinds; /* those that have channels; NULL is the default set */
	size_t enabled;		/* how many of them are */
	WT_ARRAY(struct wt_device_channel *) channels;
	WT_ARRAY(struct wt_followed_device) followed; /* those that a shim has to switch on */
	size_t channels_seen;
	bool are_gone;
	bool are_elsewhere; /* another recorder of the job has them */
};

/* Starts the channels. */
int wt_devices_open(struct wt_devices *devices, const struct wavetap_recorder_options *options);
int wt_devices_read(struct wt_devices *devices);
int wt_devices_start(struct wt_devices *devices);
/* Keeps the tail. A failure of these two becomes a note. */
void wt_devices_stop(struct wt_devices *devices);
void wt_devices_flush(struct wt_devices *devices);
/* Notes the devices that a program was to switch on, and that gave nothing. */
void wt_devices_tell_of_silence(const struct wt_devices *devices);
void wt_devices_close(struct wt_devices *devices);

/* environment.c: what a traced program is started with */

struct wt_environment {
	char **items; /* ends with NULL */
	size_t count, capacity;
};

/* Whether a program, with the shims, can have events of this kind without a device. */
bool wt_is_program_kind(const char *kind);
int wt_environment_make(struct wt_environment *environment, const struct wt_session *session,
			const char *kinds, const char *job_folder);
void wt_environment_free(struct wt_environment *environment);

/* recorder.c: for a trigger, which watches the devices and adds channels of its own */

int wt_recorder_open(const struct wavetap_recorder_options *options, struct wt_watcher watcher,
		     struct wavetap_recorder **result);
void wt_recorder_stop_watching(struct wavetap_recorder *recorder);
struct wt_trace *wt_recorder_writer(const struct wavetap_recorder *recorder);
/* Hands the writer all that has been produced so far. */
void wt_recorder_flush(struct wavetap_recorder *recorder);

#endif
