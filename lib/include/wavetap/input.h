/* SPDX-License-Identifier: MIT */
/*
 * Reading traces: wavetap's own, and those of other tools.
 *
 * Damage does not make a call fail while anything can be saved: ask
 * wavetap_input_is_damaged() afterwards. With nothing usable, it gives -EBADMSG.
 */
#ifndef WAVETAP_INPUT_H
#define WAVETAP_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An input is read once: open it again for a second output. */
struct wavetap_input;

/* Recognises the file or folder at @path by its content. */
int wavetap_input_open(const char *path, struct wavetap_input **input);
void wavetap_input_close(struct wavetap_input *input);

/* Whether a part was damaged or cut short, so that an output holds only what could be saved. */
bool wavetap_input_is_damaged(const struct wavetap_input *input);

/* The problems met so far, each with its file and place; NULL after the last. */
const char *wavetap_input_problem(const struct wavetap_input *input, size_t index);
/* The same for what is no problem but good to know, such as why a trace is empty. */
const char *wavetap_input_note(const struct wavetap_input *input, size_t index);

/* How many records have been read so far, and how many are known to be lost. */
uint64_t wavetap_input_records(const struct wavetap_input *input);
uint64_t wavetap_input_lost(const struct wavetap_input *input);

/* @progress is called often while reading. A negative errno from it ends the reading. */
void wavetap_input_set_progress(struct wavetap_input *input,
				int (*progress)(const struct wavetap_input *input, void *context),
				void *context);

/* For people: long tables are cut, with a line that says so, and rare columns are left out. */
#define WAVETAP_REPORT_BRIEF (1u << 0)
/* With that flag: the same columns, but every row. */
#define WAVETAP_REPORT_ALL_ROWS (1u << 1)

/* Reads the input, and gives where the time went as a JSON object. The caller frees @json. */
int wavetap_report(struct wavetap_input *input, unsigned int flags, char **json);

#define WAVETAP_DUMP_JSON (1u << 0)

/* Writes every record to @fd in time order, a line for each. */
int wavetap_dump(struct wavetap_input *input, int fd, unsigned int flags);

/* Files that exist are replaced. */
#define WAVETAP_EXPORT_FORCE (1u << 0)

struct wavetap_export_options {
	size_t size; /* of this struct */
	uint32_t flags;
	/* The window, after the trace's start. What is open at its edges is cut there. */
	int64_t from_ns;
	int64_t to_ns; /* 0: the trace's end */
};

/*
 * Writes the timeline in the @format "perfetto", "csv" or "paraver", whose @path
 * is a folder. Files get their names only once all are whole, and a failure
 * leaves none. A @path of "-" is standard output. @options may be NULL.
 */
int wavetap_export(struct wavetap_input *input, const char *format, const char *path,
		   const struct wavetap_export_options *options);

#ifdef __cplusplus
}
#endif

#endif
