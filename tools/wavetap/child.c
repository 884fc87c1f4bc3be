// SPDX-License-Identifier: MIT
#include "child.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

/* As a shell reports them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND  127
#define STATUS_SIGNALLED  128

static int spawn(struct child *child, const char *const *command, char *const *environment,
		 const sigset_t *mask)
{
	posix_spawnattr_t attributes;
	int err;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	err = posix_spawnp(&child->pid, command[0], NULL, &attributes, (char *const *)command,
			   environment);
	posix_spawnattr_destroy(&attributes);
	return err;
}

/* For a script with no "#!" line, which a shell or env would run as well. The caller frees it. */
static const char **through_shell(const char *const *command)
{
	static const char *const shell[] = { "/bin/sh", "-c", "exec \"$0\" \"$@\"" };
	const char **words;
	size_t count = 0;

	while (command[count])
		count++;
	words = calloc(ARRAY_SIZE(shell) + count + 1, sizeof(*words));
	if (words)
		memcpy(mempcpy(words, shell, sizeof(shell)), command, count * sizeof(*words));
	return words;
}

int start_child(struct child *child, const char *const *command, char *const *environment,
		const sigset_t *mask)
{
	int err = spawn(child, command, environment, mask);

	if (err == ENOEXEC) {
		const char **words = through_shell(command);

		err = words ? spawn(child, words, environment, mask) : ENOMEM;
		free(words);
	}
	if (!err)
		return STATUS_DONE;
	say("cannot run %s: %s", command[0], strerror(err));
	return err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

void pass_signal_on(const struct child *child, const struct signalfd_siginfo *info)
{
	/* A terminal sends its keys' signals to the whole foreground group. */
	bool is_from_key = info->ssi_code == SI_KERNEL &&
			   (info->ssi_signo == SIGINT || info->ssi_signo == SIGQUIT);

	if (!is_from_key || getpgid(child->pid) != getpgrp())
		kill(child->pid, (int)info->ssi_signo);
}

bool reap_child(struct child *child)
{
	int status;

	if (!child->pid || waitpid(child->pid, &status, WNOHANG) <= 0)
		return false;
	child->pid = 0;
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->status = child->signal ? STATUS_SIGNALLED + child->signal : WEXITSTATUS(status);
	return true;
}
