/* SPDX-License-Identifier: MIT */
/*
 * The MPI calls that the shim traces: X(name, kind, signature).
 *
 * A signature has a letter for each argument, and '.' for one that is only
 * passed on. Wrappers, declarations and records all follow from this table.
 */
#ifndef WT_MPI_CALLS_H
#define WT_MPI_CALLS_H

#define WT_MPI_ARGS_MAX 13

enum wt_mpi_letter {
	ARG_COMM = 'c',
	ARG_WIN = 'w',
	ARG_FILE = 'f',
	ARG_COMM_AT = 'C', /* these three point to one that is made or freed */
	ARG_WIN_AT = 'W',
	ARG_FILE_AT = 'F',

	ARG_PEER = 'p', /* destination, source, root or target */
	ARG_TAG = 'g',
	ARG_SOURCE = 'P', /* the receiving half of a call that also sends */
	ARG_SOURCE_TAG = 'G',

	ARG_COUNT = 'n',
	ARG_COUNTS = 'N',
	ARG_TYPE = 't',
	ARG_TYPES = 'T',
	ARG_BUFFER = 'b', /* if it is MPI_IN_PLACE, the next three hold instead */
	ARG_OTHER_COUNT = 'm',
	ARG_OTHER_COUNTS = 'M',
	ARG_OTHER_TYPE = 'u',

	ARG_NEW_REQUEST = 'r',
	ARG_NEW_PERSISTENT = 'R',
	ARG_REQUESTS = 'q',
	ARG_REQUEST_COUNT = 'k',
	ARG_NEW_MESSAGE = 'E',
	ARG_MESSAGE = 'e',

	ARG_FLAG = 'l', /* points to 0 after a poll that found nothing */
	ARG_INDEX = 'i',
	ARG_INDICES = 'I',
	ARG_INDEX_COUNT = 'o', /* in a poll, ARG_FLAG is this too */
	ARG_STATUS = 's',
	ARG_STATUSES = 'S',
};

enum wt_mpi_kind {
	KIND_PLAIN,
	KIND_INIT,
	KIND_FINALIZE,
	KIND_SEND,
	KIND_RECEIVE, /* or probe */
	KIND_SENDRECV,
	KIND_START,
	KIND_WAIT, /* or test */
	KIND_ABANDON,
	KIND_SUBSET, /* makes a communicator; only its members call */

	KIND_COLLECTIVE, /* and so are all that follow */
	KIND_ALL_TO_ALL, /* has a block for each rank */
	KIND_NEIGHBORS,	 /* has a block for each source in the topology */
	KIND_CREATE,
	KIND_DUPLICATE, /* makes something with the communicator's own members */
	KIND_FREE,
};

/* clang-format off */

/* With its twin, whose counts have 64 bits. */
#define LARGE(X, name, kind, signature) \
	X(name, kind, signature) \
	X(name##_c, kind, signature)

/* Blocking, non-blocking and persistent. */
#define FORMS(X, name, immediate, kind, signature) \
	LARGE(X, name, kind, signature) \
	LARGE(X, immediate, kind, signature "r") \
	LARGE(X, name##_init, kind, signature ".R")

/* Every way to read, or to write, a file. */
#define ACCESS(X, verb) \
	LARGE(X, File_##verb, PLAIN, "f...s") \
	LARGE(X, File_##verb##_at, PLAIN, "f....s") \
	LARGE(X, File_##verb##_shared, PLAIN, "f...s") \
	LARGE(X, File_##verb##_all, COLLECTIVE, "f...s") \
	LARGE(X, File_##verb##_at_all, COLLECTIVE, "f....s") \
	LARGE(X, File_##verb##_ordered, COLLECTIVE, "f...s") \
	LARGE(X, File_i##verb, PLAIN, "f.ntr") \
	LARGE(X, File_i##verb##_at, PLAIN, "f..ntr") \
	LARGE(X, File_i##verb##_shared, PLAIN, "f.ntr") \
	LARGE(X, File_i##verb##_all, COLLECTIVE, "f.ntr") \
	LARGE(X, File_i##verb##_at_all, COLLECTIVE, "f..ntr") \
	LARGE(X, File_##verb##_all_begin, COLLECTIVE, "f.nt") \
	LARGE(X, File_##verb##_at_all_begin, COLLECTIVE, "f..nt") \
	LARGE(X, File_##verb##_ordered_begin, COLLECTIVE, "f.nt") \
	X(File_##verb##_all_end, COLLECTIVE, "f..") \
	X(File_##verb##_at_all_end, COLLECTIVE, "f..") \
	X(File_##verb##_ordered_end, COLLECTIVE, "f..")

#define WT_MPI_CALLS(X) \
	/* Life cycle */ \
	X(Init, INIT, "..") \
	X(Init_thread, INIT, "....") \
	X(Finalize, FINALIZE, "") \
	X(Abort, PLAIN, "..") \
	/* Point to point */ \
	LARGE(X, Send, SEND, ".ntpgc") \
	LARGE(X, Bsend, SEND, ".ntpgc") \
	LARGE(X, Rsend, SEND, ".ntpgc") \
	LARGE(X, Ssend, SEND, ".ntpgc") \
	LARGE(X, Isend, SEND, ".ntpgcr") \
	LARGE(X, Ibsend, SEND, ".ntpgcr") \
	LARGE(X, Irsend, SEND, ".ntpgcr") \
	LARGE(X, Issend, SEND, ".ntpgcr") \
	LARGE(X, Send_init, SEND, ".ntpgcR") \
	LARGE(X, Bsend_init, SEND, ".ntpgcR") \
	LARGE(X, Rsend_init, SEND, ".ntpgcR") \
	LARGE(X, Ssend_init, SEND, ".ntpgcR") \
	LARGE(X, Recv, RECEIVE, "...pgcs") \
	LARGE(X, Irecv, RECEIVE, "...pgcr") \
	LARGE(X, Recv_init, RECEIVE, "...pgcR") \
	LARGE(X, Mrecv, RECEIVE, "...es") \
	LARGE(X, Imrecv, RECEIVE, "...er") \
	LARGE(X, Sendrecv, SENDRECV, ".ntpg...PGcs") \
	LARGE(X, Isendrecv, SENDRECV, ".ntpg...PGcr") \
	LARGE(X, Sendrecv_replace, SENDRECV, ".ntpgPGcs") \
	LARGE(X, Isendrecv_replace, SENDRECV, ".ntpgPGcr") \
	LARGE(X, Buffer_detach, PLAIN, "..") \
	X(Probe, RECEIVE, "pgcs") \
	X(Iprobe, RECEIVE, "pgcls") \
	X(Mprobe, RECEIVE, "pgcEs") \
	X(Improbe, RECEIVE, "pgclEs") \
	/* Requests */ \
	X(Start, START, "q") \
	X(Startall, START, "kq") \
	X(Wait, WAIT, "qs") \
	X(Waitall, WAIT, "kqS") \
	X(Waitany, WAIT, "kqis") \
	X(Waitsome, WAIT, "kqoIS") \
	X(Test, WAIT, "qls") \
	X(Testall, WAIT, "kqlS") \
	X(Testany, WAIT, "kqils") \
	X(Testsome, WAIT, "kqlIS") \
	X(Request_get_status, PLAIN, ".l.") \
	X(Cancel, PLAIN, "q") \
	X(Request_free, ABANDON, "q") \
	/* Collectives */ \
	X(Barrier, COLLECTIVE, "c") \
	X(Ibarrier, COLLECTIVE, "cr") \
	X(Barrier_init, COLLECTIVE, "c.R") \
	FORMS(X, Bcast, Ibcast, COLLECTIVE, ".ntpc") \
	FORMS(X, Reduce, Ireduce, COLLECTIVE, "..nt.pc") \
	FORMS(X, Allreduce, Iallreduce, COLLECTIVE, "..nt.c") \
	FORMS(X, Scan, Iscan, COLLECTIVE, "..nt.c") \
	FORMS(X, Exscan, Iexscan, COLLECTIVE, "..nt.c") \
	FORMS(X, Reduce_scatter, Ireduce_scatter, COLLECTIVE, "..Nt.c") \
	FORMS(X, Reduce_scatter_block, Ireduce_scatter_block, COLLECTIVE, "..nt.c") \
	FORMS(X, Gather, Igather, COLLECTIVE, "bnt.mupc") \
	FORMS(X, Gatherv, Igatherv, COLLECTIVE, "bnt.M.upc") \
	FORMS(X, Scatter, Iscatter, COLLECTIVE, ".mubntpc") \
	FORMS(X, Scatterv, Iscatterv, COLLECTIVE, ".M.ubntpc") \
	FORMS(X, Allgather, Iallgather, COLLECTIVE, "bnt.muc") \
	FORMS(X, Allgatherv, Iallgatherv, COLLECTIVE, "bnt.M.uc") \
	FORMS(X, Alltoall, Ialltoall, ALL_TO_ALL, "....ntc") \
	FORMS(X, Alltoallv, Ialltoallv, ALL_TO_ALL, ".....N.tc") \
	FORMS(X, Alltoallw, Ialltoallw, ALL_TO_ALL, ".....N.Tc") \
	FORMS(X, Neighbor_allgather, Ineighbor_allgather, NEIGHBORS, "....ntc") \
	FORMS(X, Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBORS, "....N.tc") \
	FORMS(X, Neighbor_alltoall, Ineighbor_alltoall, NEIGHBORS, "....ntc") \
	FORMS(X, Neighbor_alltoallv, Ineighbor_alltoallv, NEIGHBORS, ".....N.tc") \
	FORMS(X, Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBORS, ".....N.Tc") \
	/* Communicators */ \
	X(Comm_dup, DUPLICATE, "cC") \
	X(Comm_dup_with_info, DUPLICATE, "c.C") \
	X(Comm_idup, DUPLICATE, "cCr") \
	X(Comm_idup_with_info, DUPLICATE, "c.Cr") \
	X(Comm_create, CREATE, "c.C") \
	X(Comm_create_group, SUBSET, "c.gC") \
	X(Comm_split, CREATE, "c..C") \
	X(Comm_split_type, CREATE, "c...C") \
	X(Cart_create, CREATE, "c....C") \
	X(Cart_sub, CREATE, "c.C") \
	X(Graph_create, CREATE, "c....C") \
	X(Dist_graph_create, CREATE, "c.......C") \
	X(Dist_graph_create_adjacent, CREATE, "c........C") \
	X(Intercomm_create, CREATE, "c....C") \
	X(Intercomm_merge, CREATE, "c.C") \
	X(Comm_accept, CREATE, "...cC") \
	X(Comm_connect, CREATE, "...cC") \
	X(Comm_spawn, CREATE, ".....cC.") \
	X(Comm_spawn_multiple, CREATE, "......cC.") \
	X(Comm_free, FREE, "C") \
	X(Comm_disconnect, FREE, "C") \
	/* One-sided */ \
	LARGE(X, Win_create, DUPLICATE, "....cW") \
	LARGE(X, Win_allocate, DUPLICATE, "...c.W") \
	LARGE(X, Win_allocate_shared, DUPLICATE, "...c.W") \
	X(Win_create_dynamic, DUPLICATE, ".cW") \
	X(Win_free, FREE, "W") \
	LARGE(X, Put, PLAIN, ".ntp...w") \
	LARGE(X, Rput, PLAIN, ".ntp...wr") \
	LARGE(X, Get, PLAIN, ".ntp...w") \
	LARGE(X, Rget, PLAIN, ".ntp...wr") \
	LARGE(X, Accumulate, PLAIN, ".ntp....w") \
	LARGE(X, Raccumulate, PLAIN, ".ntp....wr") \
	LARGE(X, Get_accumulate, PLAIN, "....ntp....w") \
	LARGE(X, Rget_accumulate, PLAIN, "....ntp....wr") \
	X(Fetch_and_op, PLAIN, "..tp..w") \
	X(Compare_and_swap, PLAIN, "...tp.w") \
	X(Win_fence, COLLECTIVE, ".w") \
	X(Win_post, PLAIN, "..w") \
	X(Win_start, PLAIN, "..w") \
	X(Win_complete, PLAIN, "w") \
	X(Win_wait, PLAIN, "w") \
	X(Win_test, PLAIN, "wl") \
	X(Win_lock, PLAIN, ".p.w") \
	X(Win_unlock, PLAIN, "pw") \
	X(Win_lock_all, PLAIN, ".w") \
	X(Win_unlock_all, PLAIN, "w") \
	X(Win_flush, PLAIN, "pw") \
	X(Win_flush_local, PLAIN, "pw") \
	X(Win_flush_all, PLAIN, "w") \
	X(Win_flush_local_all, PLAIN, "w") \
	X(Win_sync, PLAIN, "w") \
	/* Files */ \
	X(File_open, DUPLICATE, "c...F") \
	X(File_close, FREE, "F") \
	X(File_delete, PLAIN, "..") \
	X(File_sync, COLLECTIVE, "f") \
	X(File_set_size, COLLECTIVE, "f.") \
	X(File_preallocate, COLLECTIVE, "f.") \
	X(File_set_view, COLLECTIVE, "f.....") \
	X(File_seek, PLAIN, "f..") \
	X(File_seek_shared, COLLECTIVE, "f..") \
	ACCESS(X, read) \
	ACCESS(X, write)

/* clang-format on */

#define WT_MPI_CALL_NUMBER(name, kind, signature) CALL_##name,
enum wt_mpi_call_number { WT_MPI_CALLS(WT_MPI_CALL_NUMBER) WT_MPI_CALL_COUNT };

#endif
