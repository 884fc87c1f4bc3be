/* SPDX-License-Identifier: MIT */
/* What the subcommands share. */
#ifndef WAVETAP_COMMAND_H
#define WAVETAP_COMMAND_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

#include <wavetap/wavetap.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

enum status { STATUS_DONE, STATUS_FAILED, STATUS_USAGE, STATUS_DAMAGED };

struct command {
	const char *name;
	const char *summary; /* a line for `wavetap --help` */
	const char *help;    /* usage, options and examples */
	int (*run)(int argc, char **argv);
};

/* Prints "wavetap: ..." on standard error, with control characters escaped. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says wavetap_error(), and returns STATUS_FAILED. */
int library_failure(void);

/* Says what is wrong with the command line, and exits with STATUS_USAGE. */
_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * getopt_long(), with a short option for each of @options whose value is a
 * letter. It handles --help and wrong options by exiting. With @in_order, the
 * options end at the first argument that is none.
 */
int next_option(int argc, char **argv, const struct option *options, bool in_order);

/* These exit with a message that names @option if @text is not what it should be. */
uint64_t parse_count(const char *option, const char *text, uint64_t min, uint64_t max);
/* Bytes, with an optional K, M or G. */
uint64_t parse_size(const char *option, const char *text, uint64_t min, uint64_t max);
/* A number with ns, us, ms, s, m or h, seconds without; in nanoseconds. */
int64_t parse_duration(const char *option, const char *text);

#endif
