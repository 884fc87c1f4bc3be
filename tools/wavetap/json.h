/* SPDX-License-Identifier: MIT */
#ifndef WAVETAP_JSON_H
#define WAVETAP_JSON_H

/* Prints @json, valid and with no space between its tokens, indented on standard output. */
void print_json(const char *json);

#endif
