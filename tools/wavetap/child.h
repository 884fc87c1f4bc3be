/* SPDX-License-Identifier: MIT */
/* A command that is run as a shell would run it. */
#ifndef WAVETAP_CHILD_H
#define WAVETAP_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

struct child {
	pid_t pid;  /* 0 if there is none, or no longer */
	int status; /* as a shell reports it */
	int signal; /* that it died of, or 0 */
};

/* It starts with the signals in @mask blocked. If it cannot, this says why and gives the status. */
int start_child(struct child *child, const char *const *command, char *const *environment,
		const sigset_t *mask);

/* Sends it a signal that this process has got, unless it has got that too. */
void pass_signal_on(const struct child *child, const struct signalfd_siginfo *info);

/* True if it has just ended. */
bool reap_child(struct child *child);

#endif
