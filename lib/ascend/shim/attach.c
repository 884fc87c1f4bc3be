// SPDX-License-Identifier: MIT
/*
 * Registers with CANN when the process starts, since it repeats no name, and
 * switches a device's log on when the workload opens it.
 */
#include <errno.h>

#include "ascend/cann.h"
#include "ascend/shim/shim.h"

#define DEVICES_MAX 64
#define MSTX_SLOT   2
#define START	    1

#define KERNEL_SWITCHES	       0x4000800
#define COMMUNICATION_SWITCHES 0x4000821

#define fail(...) (wt_cann_note(__VA_ARGS__), wt_cann_give_up())

struct command {
	uint64_t switches, more_switches;
	uint32_t device_count, devices[DEVICES_MAX];
	uint32_t model, action, cache;
	char text[5132];
};

_Static_assert(sizeof(struct command) == 5424, "CANN takes no other size");

struct device_state {
	uint32_t chip, device;
	uint8_t is_open;
};

bool wt_cann_is_attached;

static int32_t (*send_command)(struct command *command, uint32_t size);
/* Which process has switched each device on: a forked child must do so for itself. */
static pid_t switched_by[DEVICES_MAX];

static void switch_on(const struct wt_cann_session *session, uint32_t device)
{
	struct command command = {
		.switches = (session->wants_kernel ? KERNEL_SWITCHES : 0) |
			    (session->wants_communication ? COMMUNICATION_SWITCHES : 0),
		.device_count = 1,
		.devices = { device },
		.model = UINT32_MAX,
		.action = START,
	};
	int32_t result = command.switches ? send_command(&command, sizeof(command)) : 0;

	session->define(session->channels[WT_CANN_HCCL_TASKS], WT_NPU_DEFINE_OPENED, &device,
			sizeof(device));
	if (result)
		fail("NPU %u: profiling failed: CANN refused to switch the task log on, with "
		     "error %d; it needs libprofimpl.so for that",
		     device, result);
}

/* The id is the driver's, however ASCEND_RT_VISIBLE_DEVICES renumbers it for the workload. */
static int32_t take_device_state(const struct device_state *state, uint32_t size)
{
	const struct wt_cann_session *session = wt_cann_session();
	pid_t pid = getpid();

	if (!session || size <= offsetof(struct device_state, is_open) ||
	    state->device >= DEVICES_MAX)
		return 0;
	if (!state->is_open)
		__atomic_store_n(&switched_by[state->device], 0, __ATOMIC_RELAXED);
	else if (__atomic_exchange_n(&switched_by[state->device], pid, __ATOMIC_RELAXED) != pid)
		switch_on(session, state->device);
	return 0;
}

static int8_t counts_ticks(void)
{
	return false;
}

/* Names first, and the device's state last, as CANN may call that at once. */
static const struct {
	int32_t type;
	void *function;
} callbacks[] = {
	{ 11, wt_cann_take_type }, { 12, wt_cann_take_name },	{ 13, counts_ticks },
	{ 9, wt_cann_take_api },   { 4, wt_cann_take_compact }, { 16, take_device_state },
};

/* CANN has room for one profiler's callbacks, so ours would take another's records. */
static const char *other_profiler(void)
{
	const char *mode = secure_getenv("PROFILING_MODE") ?: "";

	if (dlopen("libmspti.so", RTLD_LAZY | RTLD_NOLOAD))
		return "MSPTI (libmspti.so is loaded)";
	if (secure_getenv("PROFILER_SAMPLECONFIG"))
		return "msprof (PROFILER_SAMPLECONFIG is set)";
	if (!strcmp(mode, "true") || !strcmp(mode, "dynamic"))
		return "CANN's own (PROFILING_MODE is set)";
	return NULL;
}

static void attach_mstx(void *library)
{
	void (*add)(int (*init)(wt_mstx_getter *), int slot) =
		dlsym(library, "ProfRegisterMstxFunc");
	void (*enable)(int slot) = dlsym(library, "ProfEnableMstxFunc");
	Dl_info info;

	if (!add || !enable)
		return;
	add(wt_cann_init_mstx, MSTX_SLOT);
	enable(MSTX_SLOT);
	if (dladdr(add, &info))
		setenv("MSTX_INJECTION_PATH", info.dli_fname, false);
}

static void attach_to(void *library)
{
	int32_t (*add)(int32_t type, void *function, uint32_t size) =
		dlsym(library, "MsprofRegisterProfileCallback");
	const char *other = other_profiler();

	send_command = dlsym(library, "profSetProfCommand");
	if (other) {
		fail("refusing to profile inside the workload beside another profiler, %s: "
		     "kernels get no names, and markers and HCCL calls are left out",
		     other);
		return;
	}
	if (!add || !send_command) {
		fail("profiling failed: this CANN's libprofapi.so takes no callbacks");
		return;
	}
	wt_cann_is_attached = true;
	attach_mstx(library);
	for (size_t i = 0; i < ARRAY_SIZE(callbacks); i++)
		if (add(callbacks[i].type, callbacks[i].function, sizeof(void *)))
			fail("profiling may fail: CANN refused the callback of type %d",
			     callbacks[i].type);
}

__attribute__((constructor)) static void attach(void)
{
	int saved_errno = errno;
	void *library = wt_cann_open("libprofapi.so");

	if (library)
		attach_to(library);
	dlerror(); /* the program must not find ours */
	errno = saved_errno;
}
