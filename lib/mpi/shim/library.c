// SPDX-License-Identifier: MIT
/* Tells which ABI the MPI library has, and follows it into MPI_Init(). */
#include <dlfcn.h>

#include "mpi/shim/shim.h"

struct wt_mpi_library wt_mpi = { .lock = PTHREAD_MUTEX_INITIALIZER };

static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;
static void *adopted;

void *wt_mpi_open_object(const void *address)
{
	Dl_info info;

	if (!address || !dladdr(address, &info) || !info.dli_fname[0])
		return NULL;
	return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

/* A library that translates between ABIs may need one with a marker, so look at who defines it. */
static const struct wt_mpi_abi *recognise(void *library)
{
	for (size_t i = 0; i < ARRAY_SIZE(wt_mpi_abis); i++)
		if (wt_mpi_open_object(dlsym(library, wt_mpi_abis[i].marker)) == library)
			return &wt_mpi_abis[i];
	return NULL;
}

static wt_word resolve(void *library, const struct wt_mpi_constant *constant)
{
	if (!constant->symbol)
		return constant->value;
	/* If the program has a copy relocation for it, the library uses that copy too. */
	return (wt_word)(dlsym(RTLD_DEFAULT, constant->symbol) ?: dlsym(library, constant->symbol));
}

#define BIND(name) (pmpi->name = (__typeof__(pmpi->name))dlsym(library, "PMPI_" #name))

static bool bind_functions(void *library, struct wt_pmpi *pmpi)
{
	return BIND(Initialized) && BIND(Finalized) && BIND(Query_thread) && BIND(Type_size_x) &&
	       BIND(Comm_rank) && BIND(Comm_size) && BIND(Comm_test_inter) && BIND(Comm_group) &&
	       BIND(Comm_remote_group) && BIND(Group_size) && BIND(Group_translate_ranks) &&
	       BIND(Group_free) && BIND(Topo_test) && BIND(Cartdim_get) &&
	       BIND(Graph_neighbors_count) && BIND(Dist_graph_neighbors_count);
}

static bool bind_talk(void *library, struct wt_pmpi_talk *pmpi)
{
	return BIND(Publish_name) && BIND(Unpublish_name) && BIND(Lookup_name) &&
	       BIND(Comm_get_errhandler) && BIND(Comm_set_errhandler) && BIND(Errhandler_free) &&
	       BIND(Comm_get_parent) && BIND(Comm_dup) && BIND(Comm_free) &&
	       BIND(Comm_create_keyval) && BIND(Comm_set_attr) && BIND(Barrier) &&
	       BIND(Allgather) && BIND(Send) && BIND(Recv) && BIND(Iprobe);
}

static bool bind_library(void *library)
{
	const struct wt_mpi_abi *abi = recognise(library);

	if (!abi || !bind_functions(library, &wt_mpi.pmpi))
		return false;
	wt_mpi.can_talk = bind_talk(library, &wt_mpi.talk);
	wt_mpi.abi = *abi;
	wt_mpi.handle_mask = abi->handle_size == 4 ? UINT32_MAX : UINTPTR_MAX;
	for (int i = 0; i < HANDLE_COUNT; i++)
		wt_mpi.handles[i] = resolve(library, &abi->handles[i]);
	wt_mpi_set("abi", "%s", abi->name);
	return true;
}

bool wt_mpi_adopt(void *scope)
{
	void *library = wt_mpi_open_object(dlsym(scope, "PMPI_Init"));
	static bool noted;
	bool understood;

	pthread_mutex_lock(&setup_lock);
	if (!adopted && library && bind_library(library))
		adopted = library;
	understood = library && library == adopted;
	if (!understood && !noted) {
		wt_mpi_set("note",
			   "%s: its calls have names and times, but no peers, tags or bytes",
			   adopted ? "the process uses a second MPI library" :
				     "the MPI library has neither Open MPI's ABI nor MPICH's");
		noted = true;
	}
	pthread_mutex_unlock(&setup_lock);
	return understood;
}

bool wt_mpi_start(void)
{
	int initialised = 0, finalised = 0, level = 0;

	wt_mpi.pmpi.Initialized(&initialised);
	wt_mpi.pmpi.Finalized(&finalised);
	if (!initialised || finalised)
		return false;

	pthread_mutex_lock(&setup_lock);
	if (!wt_mpi.running) {
		wt_mpi.pmpi.Query_thread(&level);
		wt_mpi.threaded = level >= ABI_THREAD_MULTIPLE;
		wt_mpi_groups_start();
		wt_mpi_set("rank", "%d", wt_mpi_world.rank);
		wt_mpi_set("ranks", "%d", wt_mpi_world.ranks);
		wt_mpi_set("job", "%x", wt_mpi_job_id());
		/* Pairs with the acquire in wt_mpi_is_running(). */
		__atomic_store_n(&wt_mpi.running, true, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&setup_lock);
	return true;
}
