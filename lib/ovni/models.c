// SPDX-License-Identifier: MIT
#include "ovni/models.h"

#include "ovni/decoder.h"

#define IDLE_PROGRESSING 100
#define IDLE_RESTING	 101

/* clang-format off */
#define LAYER(model_id, number_, name_, kind_, visibility_, ...)                             \
	.model = WT_OVNI_##model_id,                                                         \
	.desc = { .number = (number_), .name = (name_), .kind = WT_LAYER_##kind_,            \
		  .visibility = WT_SHOW_##visibility_, __VA_ARGS__ }

#define HIDDEN	    .flags = WT_LAYER_HIDDEN
#define BACKDROP    .flags = WT_LAYER_BACKDROP
#define THREAD_ONLY(flag) .flags = WT_LAYER_NO_CPU_VIEW | WT_LAYER_##flag

const struct wt_ovni_layer wt_ovni_layers[WT_OVNI_LAYERS] = {
	[WT_OVNI_NO_LAYER] = { .model = WT_OVNI_MODELS },

	[WT_OVNI_STATE] = {
		LAYER(CORE, 4, "Thread state", SINGLE, ALWAYS, THREAD_ONLY(BACKDROP),
		      .title = "Thread: thread state"),
		wt_ovni_state_values },
	[WT_OVNI_TID] = {
		LAYER(CORE, 2, "Thread: TID", SINGLE, ACTIVE, THREAD_ONLY(HIDDEN)) },
	[WT_OVNI_AFFINITY] = {
		LAYER(CORE, 6, "Thread: CPU affinity", SINGLE, ALWAYS, THREAD_ONLY(HIDDEN)) },
	[WT_OVNI_FLUSH] = {
		LAYER(CORE, 7, "Flushing ovni buffer", SINGLE, ALWAYS), wt_ovni_flush_values },
	[WT_OVNI_SWITCH] = {
		LAYER(KERNEL, 45, "Kernel context switch", STACK, ALWAYS, BACKDROP),
		wt_ovni_switch_values },

	[WT_OVNI_TAMPI_SUBSYSTEM] = {
		LAYER(TAMPI, 20, "TAMPI subsystem", STACK, ACTIVE), wt_ovni_tampi_values },
	[WT_OVNI_MPI_FUNCTION] = {
		LAYER(MPI, 25, "MPI function", STACK, RUNNING), wt_ovni_mpi_values },
	[WT_OVNI_NODES_SUBSYSTEM] = {
		LAYER(NODES, 30, "NODES subsystem", STACK, ACTIVE), wt_ovni_nodes_values },

	[WT_OVNI_NOSV_TASK] = { LAYER(NOSV, 10, "nOS-V task ID", SINGLE, RUNNING, HIDDEN) },
	[WT_OVNI_NOSV_TYPE] = { LAYER(NOSV, 11, "nOS-V task type", SINGLE, RUNNING) },
	[WT_OVNI_NOSV_APP] = { LAYER(NOSV, 12, "nOS-V task AppID", SINGLE, RUNNING, HIDDEN) },
	[WT_OVNI_NOSV_SUBSYSTEM] = {
		LAYER(NOSV, 13, "nOS-V subsystem", STACK, ACTIVE), wt_ovni_nosv_values,
		.may_repeat = true },
	[WT_OVNI_NOSV_RANK] = { LAYER(NOSV, 14, "nOS-V task MPI rank", SINGLE, RUNNING, HIDDEN) },
	[WT_OVNI_NOSV_BODY] = { LAYER(NOSV, 15, "nOS-V task body ID", SINGLE, RUNNING, HIDDEN) },
	[WT_OVNI_NOSV_IDLE] = {
		LAYER(NOSV, 16, "nOS-V idle state", SINGLE, RUNNING, BACKDROP,
		      .cpu_idle = IDLE_RESTING),
		wt_ovni_idle_values, .initial = IDLE_PROGRESSING },

	[WT_OVNI_NANOS6_TASK] = { LAYER(NANOS6, 35, "Nanos6 task ID", SINGLE, RUNNING, HIDDEN) },
	[WT_OVNI_NANOS6_TYPE] = { LAYER(NANOS6, 36, "Nanos6 task type", SINGLE, RUNNING) },
	[WT_OVNI_NANOS6_SUBSYSTEM] = {
		LAYER(NANOS6, 37, "Nanos6 subsystem", STACK, ACTIVE), wt_ovni_nanos6_values },
	[WT_OVNI_NANOS6_RANK] = {
		LAYER(NANOS6, 38, "Nanos6 task MPI rank", SINGLE, RUNNING, HIDDEN) },
	[WT_OVNI_NANOS6_THREAD] = {
		LAYER(NANOS6, 39, "Nanos6 thread type", STACK, ALWAYS, BACKDROP),
		wt_ovni_nanos6_thread_values },
	[WT_OVNI_NANOS6_IDLE] = {
		LAYER(NANOS6, 40, "Nanos6 idle state", SINGLE, RUNNING, BACKDROP,
		      .cpu_idle = IDLE_RESTING),
		wt_ovni_idle_values, .initial = IDLE_PROGRESSING },

	[WT_OVNI_OPENMP_SUBSYSTEM] = {
		LAYER(OPENMP, 50, "OpenMP subsystem", STACK, ACTIVE), wt_ovni_openmp_values,
		.may_repeat = true },
	[WT_OVNI_OPENMP_LABEL] = {
		LAYER(OPENMP, 51, "OpenMP label", STACK, ACTIVE), .may_repeat = true },
	[WT_OVNI_OPENMP_TASK] = {
		LAYER(OPENMP, 52, "OpenMP task ID", STACK, ACTIVE, HIDDEN), .may_repeat = true },

	[WT_OVNI_TAMPI_2021_MODE] = {
		LAYER(TAMPI_2021, 20, "TAMPI mode", STACK, RUNNING), wt_ovni_tampi_2021_values,
		.may_repeat = true },
	[WT_OVNI_OPENMP_2021_MODE] = {
		LAYER(OPENMP_2021, 50, "OpenMP mode", STACK, RUNNING), wt_ovni_openmp_2021_values,
		.may_repeat = true },
};

#define FIELD(name, offset, size, kind) { name, offset, size, WAVETAP_FIELD_##kind }
#define FIELDS(name, ...) static const struct wavetap_field name[] = { __VA_ARGS__, {} }

FIELDS(execute, FIELD("cpu", 0, 4, INT), FIELD("creator", 4, 4, INT), FIELD("tag", 8, 8, HEX));
FIELDS(create, FIELD("cpu", 0, 4, INT), FIELD("tag", 4, 8, HEX));
FIELDS(affinity, FIELD("cpu", 0, 4, INT), FIELD("tid", 4, 4, INT));
FIELDS(cpu_count, FIELD("cpus", 0, 4, INT));
FIELDS(mark, FIELD("type", 8, 4, INT), FIELD("value", 0, 8, INT));
FIELDS(new_type, FIELD("type", 0, 4, UINT), FIELD("label", 4, 0, TEXT));
FIELDS(new_task, FIELD("task", 0, 4, UINT), FIELD("type", 4, 4, UINT));
FIELDS(task, FIELD("task", 0, 4, UINT), FIELD("body", 4, 4, UINT));
FIELDS(type, FIELD("type", 0, 4, UINT));
FIELDS(bytes, FIELD("payload", 0, 0, BYTES));

#define SHARED true
#define OWN    false

static const struct wt_ovni_action core_actions[] = {
	{ "Hx", "thread starts", wt_ovni_change_state, 4, SHARED, execute },
	{ "He", "thread ends", wt_ovni_change_state, 0, SHARED },
	{ "Hp", "thread pauses", wt_ovni_change_state, 0, SHARED },
	{ "Hr", "thread resumes", wt_ovni_change_state, 0, SHARED },
	{ "Hc", "thread cools", wt_ovni_change_state, 0, SHARED },
	{ "Hw", "thread warms", wt_ovni_change_state, 0, SHARED },
	{ "HC", "thread created", .fields = create },
	{ "As", "moves to CPU", wt_ovni_move_self, 4, SHARED, affinity },
	{ "Ar", "moves other thread", wt_ovni_move_other, 8, SHARED, affinity },
	{ "B", "burst", .fields = bytes },
	{ "Cn", "CPU count", .fields = cpu_count },
	{ "F[", "flush begins", wt_ovni_flush },
	{ "F]", "flush ends", wt_ovni_flush },
	{ "U", "unsorted region" },
	{ "M[", "mark pushed", wt_ovni_mark, 12, OWN, mark },
	{ "M]", "mark popped", wt_ovni_mark, 12, OWN, mark },
	{ "M=", "mark set", wt_ovni_mark, 12, OWN, mark },
	{},
};

static const struct wt_ovni_action kernel_actions[] = {
	{ "CO", "leaves its CPU", wt_ovni_switch },
	{ "CI", "is back on its CPU", wt_ovni_switch },
	{},
};

/* What nOS-V and Nanos6 have in common. */
#define TASK_ACTIONS                                                        \
	{ "Yc", "type created", wt_ovni_create_type, 4, SHARED, new_type }, \
	{ "Tc", "task created", wt_ovni_create_task, 8, SHARED, new_task }, \
	{ "Tx", "task executes", wt_ovni_execute_task, 4, SHARED, task },   \
	{ "Te", "task ends", wt_ovni_change_task, 4, SHARED, task },        \
	{ "Tp", "task pauses", wt_ovni_change_task, 4, SHARED, task },      \
	{ "Tr", "task resumes", wt_ovni_change_task, 4, SHARED, task },     \
	{ "S@", "assigns a task to itself" },                               \
	{ "Sr", "receives a task" },                                        \
	{ "Ss", "sends a task" }

static const struct wt_ovni_action nosv_actions[] = {
	TASK_ACTIONS,
	{ "TC", "parallel task created", wt_ovni_create_task, 8, SHARED, new_task },
	{ "WC", "counters", wt_ovni_set_counters, 0, OWN, bytes },
	{ "Ha", "attached" },
	{ "HA", "detached" },
	{},
};

static const struct wt_ovni_action nanos6_actions[] = {
	TASK_ACTIONS,
	{ "TC", "task creation ends" },
	{ "W*", "wakes another thread" },
	{ "t[", "task body begins" },
	{ "t]", "task body ends" },
	{},
};

static const struct wt_ovni_action openmp_actions[] = {
	{ "Oc", "type created", wt_ovni_create_type, 4, SHARED, new_type },
	{ "Pc", "task created", wt_ovni_create_task, 8, SHARED, new_task },
	{ "Px", "task executes", wt_ovni_execute_task, 4, SHARED, task },
	{ "Pe", "task ends", wt_ovni_change_task, 4, SHARED, task },
	{ "Qx", "worksharing begins", wt_ovni_share_work, 4, SHARED, type },
	{ "Qe", "worksharing ends", wt_ovni_share_work, 4, SHARED, type },
	{ "Bs", "spin wait begins" },
	{ "BS", "spin wait ends" },
	{},
};

static const struct wt_ovni_task_rules nosv_tasks = {
	.has_bodies = true, .may_rerun = true,
	.type = WT_OVNI_NOSV_TYPE, .task = WT_OVNI_NOSV_TASK, .body = WT_OVNI_NOSV_BODY,
	.app = WT_OVNI_NOSV_APP, .rank = WT_OVNI_NOSV_RANK,
	.subsystem = WT_OVNI_NOSV_SUBSYSTEM, .in_body = 11,
};

static const struct wt_ovni_task_rules nanos6_tasks = {
	.may_nest = true,
	.type = WT_OVNI_NANOS6_TYPE, .task = WT_OVNI_NANOS6_TASK, .rank = WT_OVNI_NANOS6_RANK,
	.subsystem = WT_OVNI_NANOS6_SUBSYSTEM, .in_body = 1,
};

static const struct wt_ovni_task_rules openmp_tasks = {
	.may_rerun = true, .may_nest = true, .is_stacked = true,
	.type = WT_OVNI_OPENMP_LABEL, .task = WT_OVNI_OPENMP_TASK,
};

const struct wt_ovni_model wt_ovni_models[WT_OVNI_MODELS] = {
	[WT_OVNI_CORE] = {
		"ovni", 'O', 1, 1, WT_THREAD_OFF, .needs_cpu = true, .actions = core_actions },
	[WT_OVNI_KERNEL] = {
		"kernel", 'K', 1, 0, WT_THREAD_OFF, .actions = kernel_actions },
	[WT_OVNI_TAMPI] = {
		"tampi", 'T', 1, 0, WT_THREAD_RUNNING, .era = WT_OVNI_AFTER_2021,
		.library = "libtampi", .turn_on = "TAMPI_INSTRUMENT=ovni" },
	[WT_OVNI_MPI] = {
		"mpi", 'M', 1, 0, WT_THREAD_RUNNING, .era = WT_OVNI_AFTER_2021,
		.library = "libsonar", .turn_on = "SONAR_MPI_INSTRUMENT=ovni" },
	[WT_OVNI_NODES] = {
		"nodes", 'D', 1, 0, WT_THREAD_RUNNING,
		.library = "libnodes", .turn_on = "NODES_OVNI=1" },
	[WT_OVNI_NOSV] = {
		"nosv", 'V', 2, 7, WT_THREAD_ACTIVE, .needs_cpu = true,
		.actions = nosv_actions, .tasks = &nosv_tasks,
		.library = "libnosv",
		.turn_on = "NOSV_CONFIG_OVERRIDE=instrumentation.version=ovni" },
	[WT_OVNI_NANOS6] = {
		"nanos6", '6', 1, 1, WT_THREAD_ACTIVE,
		.actions = nanos6_actions, .tasks = &nanos6_tasks,
		.library = "libnanos6", .turn_on = "version.instrument = \"ovni\" in nanos6.toml" },
	[WT_OVNI_OPENMP] = {
		"openmp", 'P', 1, 2, WT_THREAD_RUNNING,
		.actions = openmp_actions, .tasks = &openmp_tasks,
		.library = "libomp", .turn_on = "OMP_OVNI=1" },
	[WT_OVNI_TAMPI_2021] = {
		"TAMPI of 2021", 'T', .needs = WT_THREAD_ACTIVE, .era = WT_OVNI_IN_2021 },
	[WT_OVNI_OPENMP_2021] = {
		"OpenMP of 2021", 'M', .needs = WT_THREAD_ACTIVE, .era = WT_OVNI_IN_2021 },
};
/* clang-format on */
