// SPDX-License-Identifier: MIT
#include "reading.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define FIRST_PROGRESS_MS 500
#define NEXT_PROGRESS_MS  200
#define CLEAR_LINE	  "\r\033[K"

static volatile sig_atomic_t interruption;
static int64_t progress_due_ms = INT64_MAX;
static bool has_progress_line;

const char *input_argument(int argc, char **argv)
{
	if (optind == argc)
		usage_error("which trace? Name a file or a folder");
	if (optind + 1 < argc)
		usage_error("one trace at a time, not also '%s'; a folder of traces counts as one",
			    argv[optind + 1]);
	return argv[optind];
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int show_progress(const struct wavetap_input *input, void *context)
{
	if (now_ms() >= progress_due_ms) {
		fprintf(stderr, CLEAR_LINE "wavetap: %.1f million records read",
			(double)wavetap_input_records(input) / 1e6);
		progress_due_ms = now_ms() + NEXT_PROGRESS_MS;
		has_progress_line = true;
	}
	return interruption ? -EINTR : 0;
}

/* Chunks come and go all the time, and a large job's small objects all go at the end. */
static void tune_heap(void)
{
	mallopt(M_MMAP_THRESHOLD, 2 << 20);
	mallopt(M_TRIM_THRESHOLD, 32 << 20);
	mallopt(M_MXFAST, 0);
}

struct wavetap_input *open_input(const char *path, bool shows_progress)
{
	struct wavetap_input *input;

	tune_heap();
	/* A limit on file size gives a message, and not a silent death. */
	signal(SIGXFSZ, SIG_IGN);
	if (shows_progress && isatty(STDERR_FILENO))
		progress_due_ms = now_ms() + FIRST_PROGRESS_MS;
	if (wavetap_input_open(path, &input)) {
		library_failure();
		return NULL;
	}
	wavetap_input_set_progress(input, show_progress, NULL);
	return input;
}

static void note_interruption(int number)
{
	interruption = number;
}

void defer_interrupts(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	/* A second signal is not deferred. */
	const struct sigaction action = { .sa_handler = note_interruption,
					  .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

void explain_if_empty(const struct wavetap_input *input)
{
	const char *note;

	if (wavetap_input_records(input))
		return;
	say("the trace holds no records");
	for (size_t i = 0; (note = wavetap_input_note(input, i)); i++)
		say("%s", note);
}

int finish_reading(struct wavetap_input *input, int err)
{
	int status = wavetap_input_is_damaged(input) ? STATUS_DAMAGED : STATUS_DONE;
	const char *problem;

	if (has_progress_line)
		fputs(CLEAR_LINE, stderr);
	for (size_t i = 0; (problem = wavetap_input_problem(input, i)); i++)
		say("%s", problem);
	if (err)
		status = library_failure();
	wavetap_input_close(input);
	if (err && interruption)
		raise(interruption);
	return status;
}
