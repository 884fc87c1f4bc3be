// SPDX-License-Identifier: MIT
/* Picks the subcommand, and gives it its options and a voice. */
#include <ctype.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* X(name) stands for `const struct command name_command`. They are in the order of the help. */
/* clang-format off */
#define COMMANDS(X) \
	X(record) \
	X(pause) \
	X(resume) \
	X(snapshot) \
	X(report) \
	X(dump) \
	X(export) \
	X(waves) \
	X(printf) \
	X(top) \
	X(list) \
	X(serve) \
	X(setup) \
	X(doctor) \
	/* end */
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

COMMANDS(DECLARE)

static const struct command *const commands[] = { COMMANDS(ADDRESS) NULL };
static const struct command *current;

__attribute__((format(printf, 1, 0))) static void vsay(const char *format, va_list args)
{
	char *text = NULL, *safe = NULL;

	if (vasprintf(&text, format, args) >= 0) {
		safe = wavetap_escape(text);
		free(text);
	}
	fprintf(stderr, "wavetap: %s\n", safe ?: "out of memory");
	free(safe);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

int library_failure(void)
{
	say("%s", wavetap_error());
	return STATUS_FAILED;
}

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	fprintf(stderr, "Try 'wavetap %s%s--help'.\n", current ? current->name : "",
		current ? " " : "");
	exit(STATUS_USAGE);
}

static void list_short_options(char *letters, const struct option *options, bool in_order)
{
	letters = stpcpy(letters, in_order ? "+:" : ":");
	for (; options->name; options++) {
		if (options->val > 'z' || !isalpha(options->val))
			continue;
		*letters++ = (char)options->val;
		if (options->has_arg == required_argument)
			*letters++ = ':';
	}
	*letters = '\0';
}

int next_option(int argc, char **argv, const struct option *options, bool in_order)
{
	char letters[128];
	int option;

	list_short_options(letters, options, in_order);
	option = getopt_long(argc, argv, letters, options, NULL);
	if (option == ':')
		usage_error("%s needs a value", argv[optind - 1]);
	if (option != '?')
		return option;
	if (optopt == 'h' || !strcmp(argv[optind - 1], "--help")) {
		fputs(current->help, stdout);
		exit(STATUS_DONE);
	}
	if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
		usage_error("unknown option -%c", optopt);
	usage_error("unknown option %s", argv[optind - 1]);
}

static void print_help(FILE *out)
{
	fputs("Usage: wavetap COMMAND [OPTION]...\n\n"
	      "Shows what an accelerator, and the program that feeds it, are doing.\n\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\n'wavetap COMMAND --help' has its options and examples.\n"
	      "Exit status: 0 done, 1 failed, 2 wrong usage, 3 the input is damaged or cut short\n"
	      "and what could be saved was written.\n",
	      out);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_help(stdout);
		return STATUS_DONE;
	}
	if (!strcmp(argv[1], "--version")) {
		printf("wavetap %s\n", wavetap_version());
		return STATUS_DONE;
	}
	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp(argv[1], (*command)->name)) {
			current = *command;
			return current->run(argc - 1, argv + 1);
		}
	}
	usage_error("unknown command '%s'", argv[1]);
}

int main(int argc, char **argv)
{
	int status;

	/* For the width of characters in tables: our text is UTF-8, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	status = run(argc, argv);
	if (fflush(stdout) || ferror(stdout)) {
		say("cannot write to standard output: %m");
		return STATUS_FAILED;
	}
	return status;
}
