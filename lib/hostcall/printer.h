/* SPDX-License-Identifier: MIT */
/* A printer as the viewer of observers. */
#ifndef WT_HOSTCALL_PRINTER_H
#define WT_HOSTCALL_PRINTER_H

#include "hostcall/observer.h"

int wt_printer_begin(struct wavetap_printer *printer);
/* An observer that @printer views. @desc names the channel. NULL: no memory. */
struct wt_observer *wt_printer_observe(struct wavetap_printer *printer,
				       struct wt_observer_desc desc,
				       struct wavetap_printf_counts *counts);
/* Flushes. @err is how the observing ended, and comes back unless it is 0. */
int wt_printer_end(struct wavetap_printer *printer, const struct wavetap_printf_counts *counts,
		   int err);

#endif
