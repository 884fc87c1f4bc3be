// SPDX-License-Identifier: MIT
/* A recorder that a launcher has started, as one of many. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <xxhash.h>

#include "record/private.h"
#include "trace/format.h"
#include "util/error.h"

#define FOLDER_DEFAULT "wavetap-job"

/* Slurm's come late: an mpirun inside an allocation passes on those of its own daemons. */
static const struct {
	const char *rank, *size;
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
	{ "PMI_RANK", "PMI_SIZE" },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
	{ "PMIX_RANK", "PMIX_SIZE" },
};

bool wt_is_launcher(const char *command)
{
	const char *name = basename(command);

	return wt_list_has("mpirun,mpiexec,orterun,prterun,srun", name, strcspn(name, "."));
}

static long number_in(const char *variable)
{
	const char *text = getenv(variable) ?: "";
	char *end;
	long number = strtol(text, &end, 10);

	return end == text || *end || number > INT_MAX ? -1 : number;
}

static bool names_file(const char *path)
{
	struct stat status;

	if (!stat(path, &status))
		return !S_ISDIR(status.st_mode);
	return !strcmp(strrchr(path, '.') ?: "", WT_TRACE_SUFFIX);
}

/* -1 if there is no job. A batch script or an interactive shell looks like a job of one. */
static long find_rank(const struct wavetap_recorder_options *options)
{
	if (options->command && wt_is_launcher(options->command[0]))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		long rank = number_in(launchers[i].rank);
		bool is_alone = !rank && number_in(launchers[i].size) <= 1;

		if (rank >= 0)
			return is_alone && (!options->path || names_file(options->path)) ? -1 :
											   rank;
	}
	return -1;
}

/* Whoever binds the name first has the devices. The kernel frees it, however its holder ends. */
static int claim_devices(struct wt_job *job, const struct wavetap_recorder_options *options)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char folder[PATH_MAX], key[2 * PATH_MAX];
	struct utsname system = { 0 };

	uname(&system);
	snprintf(key, sizeof(key), "%s\n%s\n%s\n%s", system.nodename,
		 realpath(job->folder, folder) ?: job->folder, options->device ?: "",
		 options->kinds ?: "");
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "wavetap-devices/%u/%" PRIx64,
		 geteuid(), XXH3_64bits(key, strlen(key)));
	job->claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (job->claim >= 0 && !bind(job->claim, (struct sockaddr *)&address, sizeof(address)))
		return 0;
	job->leaves_devices = errno == EADDRINUSE;
	return job->leaves_devices ? 0 : wt_fail_errno("cannot claim the host's devices");
}

int wt_job_join(struct wt_job *job, const struct wavetap_recorder_options *options)
{
	const char *folder = options->path ?: FOLDER_DEFAULT;
	long rank = find_rank(options);
	struct stat status;

	if (rank < 0)
		return 0;
	if (mkdir(folder, 0777) && errno != EEXIST)
		return wt_fail_errno("cannot create the folder %s", folder);
	if (stat(folder, &status) || !S_ISDIR(status.st_mode))
		return wt_fail(-ENOTDIR,
			       "%s is no folder, and each rank of a job writes its own file",
			       folder);
	job->folder = folder;
	snprintf(job->name, sizeof(job->name), "rank-%ld" WT_TRACE_SUFFIX, rank);
	return claim_devices(job, options);
}

void wt_job_leave(struct wt_job *job)
{
	if (job->claim >= 0)
		close(job->claim);
}
