/* SPDX-License-Identifier: MIT */
/* The report's tables. */
#ifndef WT_TABLES_H
#define WT_TABLES_H

#include "input/reading.h"
#include "report/tally.h"
#include "util/json.h"

/* The most rows that any table of a brief report has. */
#define WT_BRIEF_ROWS 20

struct wt_report {
	struct wavetap_input *input;
	struct wt_tally tally;
	bool is_brief; /* has fewer columns */
	bool is_cut;   /* has fewer rows */
};

int wt_report_add_tables(struct wt_report *report, struct json_object *object);

/* Ends a table that was cut with a line that says so. */
int wt_report_add_cut(struct json_object *list, uint64_t rows_left_out);

#endif
