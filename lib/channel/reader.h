/* SPDX-License-Identifier: MIT */
#ifndef WT_CHANNEL_READER_H
#define WT_CHANNEL_READER_H

/* Tells the readers of this process that an embedded device has appeared. */
void wt_readers_notify(void);

#endif
