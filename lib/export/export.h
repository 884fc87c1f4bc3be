/* SPDX-License-Identifier: MIT */
/* What the export formats share. */
#ifndef WT_EXPORT_H
#define WT_EXPORT_H

#include "export/files.h"
#include "input/reading.h"

/* A format's own struct starts with this. */
struct wt_export {
	struct wt_output output;
	const struct wavetap_input *input;
	struct wt_timeline *timeline;
	struct wt_files files;
	const char *path;
};

struct wt_exporter {
	const char *name;
	size_t size;	     /* of its struct, which starts as zeros */
	enum wt_order order; /* that it can take; the input says which it gets */
	/* Makes the files, and sets the output's functions. */
	int (*start)(struct wt_export *export);
	/* Optional, like the next. The timeline ended at @time. */
	int (*finish)(struct wt_export *export, int64_t time);
	void (*release)(struct wt_export *export);
};

extern const struct wt_exporter wt_csv_exporter, wt_paraver_exporter, wt_perfetto_exporter;

#endif
