/* SPDX-License-Identifier: MIT */
#ifndef WAVETAP_RECORD_OPTIONS_H
#define WAVETAP_RECORD_OPTIONS_H

#include "command.h"

struct record_request {
	struct wavetap_recorder_options options;
	char kinds[1024];
	bool as_json, on_hang;
	struct wavetap_catcher_options catching;
};

extern const char record_help[];

/* Adds to @request, and exits if the command line is wrong. */
void parse_record_request(struct record_request *request, int argc, char **argv);

#endif
