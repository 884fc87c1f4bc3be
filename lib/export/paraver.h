/* SPDX-License-Identifier: MIT */
/* A Paraver export is two traces: one with a row for each CPU, and one for all other tracks. */
#ifndef WT_PARAVER_H
#define WT_PARAVER_H

#include "export/export.h"

enum wt_paraver_side { WT_PARAVER_THREAD, WT_PARAVER_CPU, WT_PARAVER_SIDES };

/* A layer's output_id has this bit once that trace holds one of its values. */
#define WT_PARAVER_USED(side) (1u << (side))

/* The .pcf file, which names types and values. */
void wt_paraver_write_labels(struct wt_writer *writer, const struct wt_timeline *timeline,
			     enum wt_paraver_side side);
/* A .cfg file in the folder cfg for each layer that is used. */
int wt_paraver_write_views(struct wt_export *export, enum wt_paraver_side side, const char *name);

#endif
