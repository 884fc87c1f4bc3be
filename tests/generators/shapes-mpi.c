// SPDX-License-Identifier: MIT
/* Shapes of MPI jobs, with many messages under way at once. */
#include <stdio.h>

#include "mpi-events.h"
#include "shape.h"

#define BYTES	  8
#define SECOND_NS 1000000000

static void put_declaration(const struct wavetap_declaration *declaration)
{
	define(WAVETAP_DEFINE_RECORD, declaration, sizeof(*declaration));
}

static void begin_rank(uint32_t rank, uint32_t ranks)
{
	begin_channel(WT_MPI_CHANNEL, WT_MPI_FORMAT, NULL);
	DECLARE(Init);
	DECLARE(Irecv);
	DECLARE(Isend);
	DECLARE(Wait);
	DECLARE(Allreduce);
	declare(COMPLETED, WAVETAP_MARK, WAVETAP_ROLE_NONE, "mpi_completed");
	set("rank", rank);
	set("ranks", ranks);
	begin_thread();
	add(WAVETAP_EVENT_TYPE(CALL_Init, WAVETAP_PUSH), "", 0);
	add(WAVETAP_EVENT_TYPE(CALL_Init, WAVETAP_POP), "", 0);
	present += SECOND_NS;
}

static void post(uint32_t call, int32_t request, int32_t peer, int32_t tag)
{
	ADD(call, WAVETAP_PUSH, WT_MPI_WORLD, peer, tag);
	ADD(call, WAVETAP_POP, call == CALL_Isend ? BYTES : 0, 0, 0, 0, request);
}

/* @peer is negative for a send. */
static void wait_for(int32_t request, int32_t peer, int32_t tag)
{
	ADD(CALL_Wait, WAVETAP_PUSH, 1, request);
	if (peer < 0)
		ADD(COMPLETED, WAVETAP_MARK, request, WT_MPI_DONE);
	else
		ADD(COMPLETED, WAVETAP_MARK, request, WT_MPI_DONE, peer, tag, BYTES, 0);
	add(WAVETAP_EVENT_TYPE(CALL_Wait, WAVETAP_POP), "", 0);
}

/* Two ranks post all their halves, and then wait for them from the last to the first. */
static void exchange(int32_t count, int32_t tags, bool has_wildcards)
{
	begin_rank(0, 2);
	for (int32_t i = 0; i < count; i++)
		post(CALL_Isend, i + 1, 1, i % tags);
	present += SECOND_NS;
	for (int32_t i = count; i--;)
		wait_for(i + 1, -1, 0);
	begin_rank(1, 2);
	for (int32_t i = 0; i < count; i++)
		post(CALL_Irecv, i + 1, has_wildcards ? WT_MPI_ANY : 0,
		     has_wildcards ? WT_MPI_ANY : i % tags);
	present += SECOND_NS;
	for (int32_t i = count; i--;)
		wait_for(i + 1, 0, i % tags);
}

static void make_requests(uint32_t count)
{
	exchange((int32_t)count, 1, false);
}

static void make_tags(uint32_t count)
{
	exchange((int32_t)count, (int32_t)count, false);
}

static void make_wildcards(uint32_t count)
{
	exchange((int32_t)count, 4, true);
}

/* Every other rank sends to the first. */
static void make_senders(uint32_t count)
{
	for (uint32_t rank = 1; rank <= count; rank++) {
		begin_rank(rank, count + 1);
		post(CALL_Isend, 1, 0, 0);
		wait_for(1, -1, 0);
	}
	begin_rank(0, count + 1);
	present += SECOND_NS;
	for (int32_t rank = 1; rank <= (int32_t)count; rank++) {
		post(CALL_Irecv, rank, WT_MPI_ANY, 0);
		wait_for(rank, rank, 0);
	}
}

/* The second rank comes to each long after the first has left it. */
static void make_communicators(uint32_t count)
{
	for (uint32_t rank = 0; rank < 2; rank++) {
		begin_rank(rank, 2);
		present += (uint64_t)rank * SECOND_NS;
		for (int32_t i = 0; i < (int32_t)count; i++) {
			ADD(CALL_Allreduce, WAVETAP_PUSH, WT_MPI_WORLD + i, 0, 0, 2);
			ADD(CALL_Allreduce, WAVETAP_POP, BYTES, 0);
		}
	}
}

const struct shape mpi_shapes[] = {
	{ "requests", make_requests },		 { "tags", make_tags },
	{ "wildcards", make_wildcards },	 { "senders", make_senders },
	{ "communicators", make_communicators }, { NULL },
};
