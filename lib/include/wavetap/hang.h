/* SPDX-License-Identifier: MIT */
/* The hang catcher: a flight recording that saves itself, with evidence, when a GPU job stalls. */
#ifndef WAVETAP_HANG_H
#define WAVETAP_HANG_H

#include <wavetap/recorder.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wavetap_catcher_options {
	size_t size;
	/* How long a job may make no progress; by default a quarter of its driver's timeout. */
	int64_t threshold_ns;
	uint32_t keep;	 /* files, by default 10; then one of its own earlier ones gives way */
	bool poll_waves; /* sample the waves all the time, and fire if a VMID's stop moving */
	bool no_waves;	 /* never read the waves */
	/* Is told, in a line, when the catcher arms, fires, saves or cannot save. */
	void (*tell)(const char *news, void *context);
	void *context;
};

struct wavetap_catcher;

/*
 * Opens a flight recorder and arms a catcher on it. The recorder's path is for
 * the catcher's files, as no other trace is written, and its device and rate
 * are those of the waves. Fails, with the remedy, if there are no fences to
 * watch or a GPU's waves could not be read. No GPU register is touched.
 */
int wavetap_catcher_open(const struct wavetap_catcher_options *options,
			 const struct wavetap_recorder_options *recording,
			 struct wavetap_catcher **result, struct wavetap_recorder **recorder);

/* Call it after each wavetap_recorder_work(). A file that cannot be saved is no failure. */
int wavetap_catcher_work(struct wavetap_catcher *catcher);

/* Fires now. Fails with -EBUSY while the catcher is at work on something else. */
int wavetap_catcher_fire(struct wavetap_catcher *catcher);

/* Saves what it is at work on, and frees the catcher. Call it before finishing the recorder. */
void wavetap_catcher_close(struct wavetap_catcher *catcher);

#ifdef __cplusplus
}
#endif

#endif
