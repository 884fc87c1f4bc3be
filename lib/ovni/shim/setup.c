// SPDX-License-Identifier: MIT
/* Versions, and the beginning and end of a process and its threads. */
#include <stdlib.h>
#include <stdio.h>
#include <unistd.h>

#include "ovni/shim/shim.h"

#define MAJOR	      1
#define MINOR	      14
#define VERSION	      "1.14.0"
#define MODEL_VERSION "1.1.0"
#define COMMIT	      "wavetap-" WAVETAP_VERSION

enum process_state { PROCESS_NEW, PROCESS_READY, PROCESS_GONE };

static struct {
	pid_t owner; /* who called init; a forked child may call it again */
	enum process_state state;
	int app, pid;
	char loom[512];
} process;

static bool process_is_ready(void)
{
	/* Pairs with the store in ovni_proc_init(). */
	return __atomic_load_n(&process.state, __ATOMIC_ACQUIRE) == PROCESS_READY;
}

#define expect_process() \
	wt_expect(process_is_ready(), "called before ovni_proc_init() or after ovni_proc_fini()")

static bool parse_version(const char *text, int64_t numbers[3])
{
	return text && wt_ovni_parse_numbers(text, numbers, 3);
}

void ovni_version_check_str(const char *version)
{
	int64_t wanted[3];

	if (!parse_version(version, wanted) || wanted[0] != MAJOR || wanted[1] > MINOR)
		wt_misuse("the program wants version %s, but this is " VERSION, version ?: "NULL");
}

void ovni_version_get(const char **version, const char **commit)
{
	if (version)
		*version = VERSION;
	if (commit)
		*commit = COMMIT;
}

static void describe_process(void (*set)(const char *key, struct wt_attribute *value))
{
	set("ovni.loom", wt_attribute_text(process.loom));
	set("ovni.pid", wt_attribute_number(process.pid));
	set("ovni.app_id", wt_attribute_number(process.app));
}

static void publish_for_process(const char *key, struct wt_attribute *value)
{
	char *json = value ? wt_attribute_print(value) : NULL;

	if (json)
		wt_shim_publish(0, key, json);
	free(json);
	wt_attribute_free(value);
}

static void set_for_thread(const char *key, struct wt_attribute *value)
{
	wt_shim_set_quietly(key, value);
}

void ovni_proc_init(int app, const char *loom, int pid)
{
	pid_t self = getpid();

	if (!wt_expect(__atomic_exchange_n(&process.owner, self, __ATOMIC_RELAXED) != self,
		       "the process has called it before"))
		return;
	if (!wt_expect(loom, "the loom is NULL"))
		loom = "unknown";
	if (strlen(loom) >= sizeof(process.loom))
		wt_misuse("the loom's name is too long, and is cut");

	snprintf(process.loom, sizeof(process.loom), "%s", loom);
	process.app = app;
	process.pid = pid;
	describe_process(publish_for_process);
	/* Pairs with the load in process_is_ready(). */
	__atomic_store_n(&process.state, PROCESS_READY, __ATOMIC_RELEASE);
}

void ovni_proc_fini(void)
{
	if (expect_process())
		__atomic_store_n(&process.state, PROCESS_GONE, __ATOMIC_RELAXED);
}

/* Like ovni_add_cpu(), this needed no thread before ovni 1.11. */
void ovni_proc_set_rank(int rank, int nranks)
{
	char text[64];

	(void)expect_process();
	if (!wt_expect(rank >= 0 && rank < nranks, "%d is no rank of %d", rank, nranks))
		return;
	snprintf(text, sizeof(text), "{\"rank\":%d,\"nranks\":%d}", rank, nranks);
	wt_shim_publish(0, "ovni", text);
	snprintf(text, sizeof(text), "%d", rank);
	wt_shim_set_property("rank", text);
}

void ovni_add_cpu(int index, int phyid)
{
	char text[64];

	(void)expect_process();
	if (!wt_expect(index >= 0 && phyid >= 0, "index %d or phyid %d is negative", index, phyid))
		return;
	snprintf(text, sizeof(text), "[{\"index\":%d,\"phyid\":%d}]", index, phyid);
	wt_shim_publish(0, "ovni.loom_cpus", text);
}

void ovni_thread_init(pid_t tid)
{
	struct wt_shim_thread *thread = &wt_shim_thread;

	if (thread->kernel_tid == gettid()) {
		if (thread->state == WT_SHIM_READY)
			return; /* as in libovni, for runtimes that share a thread */
		wt_misuse("the thread has already called ovni_thread_free()");
	}
	wt_attribute_free(thread->attributes);
	thread->attributes = NULL;
	thread->kernel_tid = gettid();
	thread->emitter = wt_shim_channel(0);
	thread->state = WT_SHIM_READY;

	set_for_thread("version", wt_attribute_number(3));
	set_for_thread("ovni.lib.version", wt_attribute_text(VERSION));
	set_for_thread("ovni.lib.commit", wt_attribute_text(COMMIT));
	set_for_thread("ovni.part", wt_attribute_text("thread"));
	set_for_thread("ovni.require.ovni", wt_attribute_text(MODEL_VERSION));
	if (expect_process())
		describe_process(set_for_thread);
	if (wt_expect(tid, "the tid is 0"))
		wt_shim_set("ovni.tid", wt_attribute_number(tid));
}

int ovni_thread_isready(void)
{
	return wt_shim_thread.state == WT_SHIM_READY;
}

void ovni_thread_require(const char *model, const char *version)
{
	int64_t numbers[3];
	char key[128];

	wt_expect_ready();
	if (wt_expect(model && strlen(model) > 1 && !strpbrk(model, " .") &&
			      snprintf(key, sizeof(key), "ovni.require.%s", model) <
				      (int)sizeof(key),
		      "bad model name \"%s\"", model ?: "NULL") &&
	    wt_expect(parse_version(version, numbers), "bad version \"%s\"", version ?: "NULL"))
		wt_shim_set(key, wt_attribute_text(version));
}

void ovni_thread_free(void)
{
	struct wt_shim_thread *thread = &wt_shim_thread;

	wt_expect_ready();
	wt_attribute_free(thread->attributes);
	thread->attributes = NULL;
	thread->emitter = NULL;
	if (thread->state == WT_SHIM_READY)
		thread->state = WT_SHIM_FREED;
}
