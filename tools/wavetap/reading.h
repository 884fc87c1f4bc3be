/* SPDX-License-Identifier: MIT */
/* What the subcommands that read an INPUT share. */
#ifndef WAVETAP_READING_H
#define WAVETAP_READING_H

#include "command.h"

/* The one argument after the options. Exits if there is none, or more. */
const char *input_argument(int argc, char **argv);

/* Gives NULL after saying why. With @shows_progress, long work is shown on a terminal. */
struct wavetap_input *open_input(const char *path, bool shows_progress);

/* Makes Ctrl-C end the reading with a failure, and only then, in finish_reading(), the program. */
void defer_interrupts(void);

/* If @input has no records, says so with its notes. */
void explain_if_empty(const struct wavetap_input *input);

/* Says the problems of @input and the cause of @err, closes it, and gives the exit status. */
int finish_reading(struct wavetap_input *input, int err);

#endif
