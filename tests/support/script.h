/* SPDX-License-Identifier: MIT */
/*
 * An input that is written as text, a string for each stream:
 *
 *   "10 push a; 20 pop a; 30 lost 5; 40 count 7; 50 end"
 *
 * Stream i is thread 11 + i of rank i, or of rank 0 with `one_process`. The
 * steps are those of the tables in script.c. Without "end", a stream ends at
 * its last step.
 */
#ifndef TESTS_SCRIPT_H
#define TESTS_SCRIPT_H

#include "input/reading.h"
#include "support/test.h"
#include "util/error.h"
#include "util/json.h"

enum script_order { SCRIPT_MERGED, SCRIPT_INDEPENDENT, SCRIPT_AHEAD };

struct script {
	const char *const *streams; /* up to a NULL */
	size_t batch;		    /* the most records in one; 0: no limit */
	enum script_order order;
	bool one_process;
	bool host_each;	     /* each stream has its own host, and all have one pid */
	const char *verdict; /* which the format adds to a report */

	/* Counted while it is read */
	size_t open_streams, most_open_streams;
};

#define STREAMS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SCRIPT(...)  (&(struct script){ STREAMS(__VA_ARGS__) })

/* An empty folder to work in, for cmocka_run_group_tests(). */
int enter_scratch(void **state);
int leave_scratch(void **state);

struct wavetap_input *script_open(struct script *script);

/* Each reads the script once. The caller frees what they return. */
struct json_object *script_report(struct script *script, unsigned int flags);
char *script_dump(struct script *script, unsigned int flags);
void script_export(struct script *script, const char *name, const char *path, int64_t from,
		   int64_t to);

char *read_text(const char *path);
/* @pointer is a JSON pointer, such as "/states/0/name". */
const char *json_at(struct json_object *object, const char *pointer);

#endif
