/* SPDX-License-Identifier: MIT */
/* All that the shim needs from each mpi.h. tests/programs/mpi-abi.c compares it with the real one. */
#ifndef WT_MPI_ABI_H
#define WT_MPI_ABI_H

#include "util/util.h"

/* Any argument or handle. Whatever lies above an int's 32 bits is rubbish. */
typedef uintptr_t wt_word;

_Static_assert(sizeof(wt_word) == 8, "an MPI_Offset must fit in a word");

/* These are the same in every ABI below. */
#define ABI_ANY_TAG	    (-1)
#define ABI_THREAD_MULTIPLE 3
#define ABI_STATUS_MAX	    24 /* bytes */

/* The address of a symbol, or else a number. */
struct wt_mpi_constant {
	const char *symbol;
	wt_word value;
};

enum wt_mpi_handle {
	HANDLE_WORLD,
	HANDLE_SELF,
	HANDLE_COMM_NULL,
	HANDLE_REQUEST_NULL,
	HANDLE_REQUEST_DONE, /* shared by operations that were complete at once */
	HANDLE_BYTE,
	HANDLE_INFO_NULL,
	HANDLE_ERRORS_RETURN,
	HANDLE_COUNT,
};

struct wt_mpi_status {
	int source, tag;
	uint64_t bytes;
	bool cancelled;
};

struct wt_mpi_abi {
	const char *name;
	const char *marker; /* a symbol that only its libraries define */
	size_t handle_size; /* but a file is a pointer everywhere */
	struct wt_mpi_constant handles[HANDLE_COUNT];
	wt_word request_done_mask; /* the bits that tell HANDLE_REQUEST_DONE */
	wt_word in_place, status_ignore;
	int any_source, proc_null, root;
	int cart, graph, dist_graph;
	size_t status_size;
	struct wt_mpi_status (*read_status)(const char *status);
};

static inline struct wt_mpi_status wt_read_open_mpi_status(const char *status)
{
	return (struct wt_mpi_status){
		.source = (int)wt_load32(status),
		.tag = (int)wt_load32(status + 4),
		.cancelled = wt_load32(status + 12),
		.bytes = wt_load64(status + 16),
	};
}

static inline struct wt_mpi_status wt_read_mpich_status(const char *status)
{
	uint64_t high = wt_load32(status + 4);

	return (struct wt_mpi_status){
		.bytes = high >> 1 << 32 | wt_load32(status),
		.cancelled = high & 1,
		.source = (int)wt_load32(status + 8),
		.tag = (int)wt_load32(status + 12),
	};
}

static const struct wt_mpi_abi wt_mpi_abis[] = {
	{
		.name = "Open MPI",
		.marker = "ompi_mpi_comm_world",
		.handle_size = 8,
		.handles = {
			[HANDLE_WORLD] = { "ompi_mpi_comm_world" },
			[HANDLE_SELF] = { "ompi_mpi_comm_self" },
			[HANDLE_COMM_NULL] = { "ompi_mpi_comm_null" },
			[HANDLE_REQUEST_NULL] = { "ompi_request_null" },
			[HANDLE_REQUEST_DONE] = { "ompi_request_empty" },
			[HANDLE_BYTE] = { "ompi_mpi_byte" },
			[HANDLE_INFO_NULL] = { "ompi_mpi_info_null" },
			[HANDLE_ERRORS_RETURN] = { "ompi_mpi_errors_return" },
		},
		.request_done_mask = UINTPTR_MAX,
		.in_place = 1,
		.status_ignore = 0,
		.any_source = -1,
		.proc_null = -2,
		.root = -4,
		.cart = 1,
		.graph = 2,
		.dist_graph = 3,
		.status_size = 24,
		.read_status = wt_read_open_mpi_status,
	},
	{
		.name = "MPICH",
		.marker = "MPIR_Dup_fn",
		.handle_size = 4,
		.handles = {
			[HANDLE_WORLD] = { .value = 0x44000000 },
			[HANDLE_SELF] = { .value = 0x44000001 },
			[HANDLE_COMM_NULL] = { .value = 0x04000000 },
			[HANDLE_REQUEST_NULL] = { .value = 0x2c000000 },
			[HANDLE_REQUEST_DONE] = { .value = 0x6c000000 },
			[HANDLE_BYTE] = { .value = 0x4c00010d },
			[HANDLE_INFO_NULL] = { .value = 0x1c000000 },
			[HANDLE_ERRORS_RETURN] = { .value = 0x54000001 },
		},
		.request_done_mask = 0xfc000000,
		.in_place = UINTPTR_MAX,
		.status_ignore = 1,
		.any_source = -2,
		.proc_null = -1,
		.root = -3,
		.cart = 2,
		.graph = 1,
		.dist_graph = 3,
		.status_size = 20,
		.read_status = wt_read_mpich_status,
	},
};

#endif
