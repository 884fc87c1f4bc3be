// SPDX-License-Identifier: MIT
/*
 * Where a job's shims leave word for each other without a message. The launchers
 * of Open MPI and MPICH have a name service. Slurm has none, and there a word is
 * a hidden symbolic link in the job's folder.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "mpi/shim/shim.h"
#include "trace/alignment.h"

#define PORT_SIZE 2048 /* MPI_MAX_PORT_NAME, or more */
#define YES	  "yes"
#define NO	  "no"

struct name {
	char text[64];
};

static bool is_under_mpirun(void)
{
	return getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALRANKID");
}

static uint32_t mix_in(uint32_t id, const char *variable)
{
	const char *text = getenv(variable);

	return text ? XXH32(text, strlen(text), id) : id;
}

uint32_t wt_mpi_job_id(void)
{
	uint32_t id = mix_in(0, "PMIX_NAMESPACE");

	/* Under mpirun, Slurm's variables are those of its daemons, and differ between hosts. */
	if (is_under_mpirun())
		return id;
	return mix_in(id ?: mix_in(mix_in(0, "SLURM_JOB_ID"), "SLURM_STEP_ID"),
		      "SLURM_RESTART_COUNT");
}

/* Both kinds of board may outlive the job. */
static struct name name_of(int subject)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), ".wavetap.%x.%d", wt_mpi_job_id(), subject);
	return name;
}

static bool is_folder(void)
{
	return !is_under_mpirun() && wt_mpi_job_id();
}

/* Anew each time, which makes NFS forget the names that it has found missing. */
static int open_folder(void)
{
	return open(getenv(WT_FOLDER_VARIABLE) ?: "", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool close_folder(int folder, bool result)
{
	if (folder >= 0)
		close(folder);
	return result;
}

bool wt_mpi_board_post(int subject, bool value)
{
	const char *text = value ? YES : NO;
	struct name name = name_of(subject);
	int folder;

	if (!is_folder())
		return !wt_mpi.talk.Publish_name(name.text, wt_mpi.handles[HANDLE_INFO_NULL], text);
	folder = open_folder();
	return close_folder(folder, !symlinkat(text, folder, name.text));
}

bool wt_mpi_board_withdraw(int subject)
{
	struct name name = name_of(subject);
	int folder;

	if (!is_folder())
		return !wt_mpi.talk.Unpublish_name(name.text, wt_mpi.handles[HANDLE_INFO_NULL],
						   YES);
	folder = open_folder();
	return close_folder(folder, !unlinkat(folder, name.text, 0));
}

bool wt_mpi_board_read(int subject, bool *value)
{
	struct name name = name_of(subject);
	char text[PORT_SIZE] = "";
	bool is_there;

	if (is_folder()) {
		int folder = open_folder();

		is_there =
			close_folder(folder, readlinkat(folder, name.text, text, sizeof(YES)) > 0);
	} else {
		is_there =
			!wt_mpi.talk.Lookup_name(name.text, wt_mpi.handles[HANDLE_INFO_NULL], text);
	}
	*value = !strcmp(text, YES);
	return is_there;
}

/* A file system may answer from a cache, but only one of two can remove a name. */
bool wt_mpi_board_confirm(int subject)
{
	return !is_folder() || wt_mpi_board_withdraw(subject);
}
