/* SPDX-License-Identifier: MIT */
/* The tracepoints of the LTTng-UST peer. LTTng reads this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER peer

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/peer-emit-lttng.h"

#if !defined(PEER_EMIT_LTTNG_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PEER_EMIT_LTTNG_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(peer, push, LTTNG_UST_TP_ARGS(uint32_t, label),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint32_t, label, label)))
LTTNG_UST_TRACEPOINT_EVENT(peer, pop, LTTNG_UST_TP_ARGS(uint32_t, label),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint32_t, label, label)))

#endif

#include <lttng/tracepoint-event.h>
