/* SPDX-License-Identifier: MIT */
/*
 * What the MPI shim writes; docs/mpi.md says what it means.
 *
 * A call is a PUSH with what is known beforehand, the marks that it causes, and
 * a POP with its outcome. Each declares only the members that it uses, and a
 * record ends after the last member that is known.
 */
#ifndef WT_MPI_RECORDS_H
#define WT_MPI_RECORDS_H

#include <stdint.h>

#define WT_MPI_CHANNEL "mpi"
#define WT_MPI_FORMAT  "declared-mpi"
#define WT_MPI_KIND    "mpi"

/* Peers are ranks in MPI_COMM_WORLD, or one of these. WT_MPI_ANY is also a tag. */
enum { WT_MPI_ANY = -1, WT_MPI_NOBODY = -2, WT_MPI_UNKNOWN = -3 };

/* The ids of communicators, windows and files are equal on all of their ranks. 0 is unknown. */
#define WT_MPI_WORLD 1

/* The PUSH of a call on a communicator, window or file. */
struct wt_mpi_target {
	uint32_t comm;
	int32_t peer;
	union {
		struct {
			int32_t tag;
			int32_t source, source_tag; /* where a call both sends and receives */
		};
		struct {
			uint32_t sequence; /* collective calls on it before this one */
			uint32_t ranks;
		};
	};
};

#define WT_MPI_AWAITED_MAX 32

/* The PUSH of a call on requests. */
struct wt_mpi_awaited {
	uint32_t count;			       /* as given, null requests included */
	uint32_t requests[WT_MPI_AWAITED_MAX]; /* the first outstanding ones */
};

/* A POP. That of a call which is no poll starts at @bytes. */
struct wt_mpi_outcome {
	uint64_t calls;
	uint64_t bytes;
	int32_t peer, tag; /* of the message that was received or probed */
	uint32_t request;  /* unique in the process; 0 if it was complete at once */
	uint32_t created;
	uint64_t received; /* where @bytes is what the call sent */
};

enum wt_mpi_mark { WT_MPI_STARTED, WT_MPI_COMPLETED, WT_MPI_FAILED, WT_MPI_MARKS };

/* A persistent request is outstanding again. */
struct wt_mpi_started {
	uint32_t request;
	uint32_t comm;
	int32_t peer, tag;
	uint64_t bytes;
	uint32_t receives;
	uint32_t reserved;
};

enum wt_mpi_ending {
	WT_MPI_DONE,
	WT_MPI_CANCELLED,
	WT_MPI_FREED,  /* by MPI_Request_free(); it may still go on */
	WT_MPI_UNSEEN, /* in a call that failed or was not traced */
};

struct wt_mpi_completed {
	uint32_t request;
	uint32_t ending;
	int32_t peer, tag; /* from here on, only for a receive that is done */
	uint64_t bytes;
};

/* The enclosing call returns this code. */
struct wt_mpi_failed {
	int32_t error;
};

#endif
