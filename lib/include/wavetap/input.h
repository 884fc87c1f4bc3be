/* SPDX-License-Identifier: MIT */
/* Reading traces: wavetap's own, and those of other tools. */
#ifndef WAVETAP_INPUT_H
#define WAVETAP_INPUT_H

#include <stdbool.h>
#include <stddef.h>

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

#ifdef __cplusplus
}
#endif

#endif
