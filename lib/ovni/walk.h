/* SPDX-License-Identifier: MIT */
/* Finds the streams in a folder, in any of ovni's layouts. */
#ifndef WT_OVNI_WALK_H
#define WT_OVNI_WALK_H

#include <fts.h>
#include <limits.h>

#include "input/input.h"
#include "ovni/format.h"
#include "util/map.h"

struct wt_ovni_walk {
	FTS *fts;
	struct wavetap_input *input; /* or NULL; is told of what cannot be looked into */
	struct wt_map seen;	     /* folders, by their device and inode */
};

/* False, with errno set, if it cannot start. */
bool wt_ovni_walk_open(struct wt_ovni_walk *walk, const char *path, struct wavetap_input *input);
/* The path of a file of the next stream, valid until the next call; or NULL. */
const char *wt_ovni_walk_next(struct wt_ovni_walk *walk, enum wt_ovni_layout *layout);
void wt_ovni_walk_close(struct wt_ovni_walk *walk);

/* Whether @name is @prefix, a number, and @suffix. */
bool wt_ovni_parse_name(const char *name, const char *prefix, const char *suffix, int32_t *number);
/* The path of the file @name in the folder that holds @path. */
bool wt_ovni_sibling(char out[PATH_MAX], const char *path, const char *name);
bool wt_ovni_has_sibling(const char *path, const char *name);

#endif
