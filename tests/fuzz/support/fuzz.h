/* SPDX-License-Identifier: MIT */
/* What the fuzz targets share. Each defines fuzz_one(), and aborts if it sees a fault. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include <wavetap/wavetap.h>

#include "input/input.h"
#include "util/array.h"

struct bytes {
	const uint8_t *data;
	size_t size;
};

/* Runs in a scratch folder. */
void fuzz_one(struct bytes input);
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : fault(__FILE__, __LINE__, #condition))
_Noreturn void fault(const char *file, int line, const char *condition);

/* parts.c: marks, and not lengths, divide an input, so that a part can grow and shrink. */

#define FILE_MARK "\n==> " /* then a path and a newline */
#define PART_MARK "\n--\n"

/* Takes what comes before the next @mark, and drops the mark. */
struct bytes take_part(struct bytes *input, const char *mark);
/* Fills @value, with zeros for what the input lacks. */
void take(struct bytes *input, void *value, size_t size);

/* The caller frees the data. */
struct bytes read_file(const char *path);
void write_file(const char *path, struct bytes content);
/* Replaces the folder @path with the files of @input, each made by @write. */
void write_folder(const char *path, struct bytes input,
		  void (*write)(const char *path, struct bytes content));
void remove_tree(const char *path);

/* outputs.c */

#define WITH_WAVES  (1u << 0)
#define WITH_PRINTF (1u << 1)
#define WITH_ASCEND (1u << 2)

/* The input's hash picks one output, so that all are reached. A replay takes every one. */
extern uint64_t fuzz_choice;
extern bool fuzz_every_output;

/* Reads @path with @source or, if that is NULL, with the one that recognises it. */
void read_input(const struct wt_source *source, const char *path, unsigned int with);
/* Strict JSON, in UTF-8. */
bool is_json(const char *text, size_t size);

#endif
