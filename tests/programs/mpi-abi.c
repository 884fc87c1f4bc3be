// SPDX-License-Identifier: MIT
/*
 * mpi-abi NAME: checks the shim's description of the ABI with this name against
 * the real mpi.h, and prints the table of calls for a check of the signatures.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#include "mpi/calls.h"
#include "mpi/shim/abi.h"

static int failures;

#define SAME(a, b) same((wt_word)(a), (wt_word)(b), #a " and " #b)

static void same(wt_word a, wt_word b, const char *what)
{
	if (a == b)
		return;
	fprintf(stderr, "%s differ: %#lx, %#lx\n", what, a, b);
	failures++;
}

static wt_word handle(const struct wt_mpi_abi *abi, enum wt_mpi_handle which)
{
	const struct wt_mpi_constant *constant = &abi->handles[which];

	return constant->symbol ? (wt_word)dlsym(RTLD_DEFAULT, constant->symbol) : constant->value;
}

static void check_constants(const struct wt_mpi_abi *abi)
{
	SAME(abi->handle_size, sizeof(MPI_Comm));
	SAME(abi->handle_size, sizeof(MPI_Win));
	SAME(abi->handle_size, sizeof(MPI_Group));
	SAME(abi->handle_size, sizeof(MPI_Request));
	SAME(abi->handle_size, sizeof(MPI_Message));
	SAME(abi->handle_size, sizeof(MPI_Datatype));
	SAME(sizeof(wt_word), sizeof(MPI_File));
	SAME(sizeof(int64_t), sizeof(MPI_Count));
	SAME(handle(abi, HANDLE_WORLD), MPI_COMM_WORLD);
	SAME(handle(abi, HANDLE_SELF), MPI_COMM_SELF);
	SAME(handle(abi, HANDLE_COMM_NULL), MPI_COMM_NULL);
	SAME(handle(abi, HANDLE_REQUEST_NULL), MPI_REQUEST_NULL);
	SAME(handle(abi, HANDLE_BYTE), MPI_BYTE);
	SAME(handle(abi, HANDLE_INFO_NULL), MPI_INFO_NULL);
	SAME(handle(abi, HANDLE_ERRORS_RETURN), MPI_ERRORS_RETURN);
	SAME(abi->in_place, MPI_IN_PLACE);
	SAME(abi->status_ignore, MPI_STATUS_IGNORE);
	SAME(abi->status_ignore, MPI_STATUSES_IGNORE);
	SAME(abi->any_source, MPI_ANY_SOURCE);
	SAME(abi->proc_null, MPI_PROC_NULL);
	SAME(abi->root, MPI_ROOT);
	SAME(abi->cart, MPI_CART);
	SAME(abi->graph, MPI_GRAPH);
	SAME(abi->dist_graph, MPI_DIST_GRAPH);
	SAME(abi->status_size, sizeof(MPI_Status));
	SAME(abi->status_size <= ABI_STATUS_MAX, true);
	SAME(ABI_ANY_TAG, MPI_ANY_TAG);
	SAME(ABI_THREAD_MULTIPLE, MPI_THREAD_MULTIPLE);
}

static void check_status(const struct wt_mpi_abi *abi, int cancelled)
{
	MPI_Status real = { .MPI_SOURCE = 5, .MPI_TAG = 6, .MPI_ERROR = 7 };
	struct wt_mpi_status status;

	MPI_Status_set_elements_x(&real, MPI_BYTE, 0x387654321);
	MPI_Status_set_cancelled(&real, cancelled);
	status = abi->read_status((const char *)&real);
	SAME(status.source, 5);
	SAME(status.tag, 6);
	SAME(status.bytes, 0x387654321);
	SAME(status.cancelled, cancelled);
}

static void check_shared_request(const struct wt_mpi_abi *abi)
{
	MPI_Request done, pending;

	MPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &done);
	MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &pending);
	SAME((wt_word)done & abi->request_done_mask, handle(abi, HANDLE_REQUEST_DONE));
	SAME(((wt_word)pending & abi->request_done_mask) == handle(abi, HANDLE_REQUEST_DONE),
	     false);
	MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF);
	MPI_Wait(&done, MPI_STATUS_IGNORE);
	MPI_Wait(&pending, MPI_STATUS_IGNORE);
}

#define ROW(name, kind, signature) "MPI_" #name " " signature "\n"

int main(int argc, char **argv)
{
	int checked = 0;

	MPI_Init(&argc, &argv);
	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(wt_mpi_abis); i++) {
		const struct wt_mpi_abi *abi = &wt_mpi_abis[i];
		bool is_ours = !strcmp(abi->name, argv[1]);

		SAME(dlsym(RTLD_DEFAULT, abi->marker) != NULL, is_ours);
		if (!is_ours)
			continue;
		check_constants(abi);
		check_status(abi, 0);
		check_status(abi, 1);
		check_shared_request(abi);
		checked++;
	}
	fputs(WT_MPI_CALLS(ROW), stdout);
	MPI_Finalize();
	return failures || !checked;
}
