/* SPDX-License-Identifier: MIT */
#ifndef WT_HOSTCALL_REASSEMBLER_H
#define WT_HOSTCALL_REASSEMBLER_H

#include "hostcall/table.h"

/* The open message that a slot with this descriptor would continue, or NULL. */
struct wt_partial *wt_reassembler_find(const struct wavetap_reassembler *reassembler,
				       uint32_t service, uint32_t sender, uint64_t descriptor);

/* Fails, with the cause, if the descriptor has reserved bits set. */
int wt_check_descriptor(uint64_t descriptor);

#endif
