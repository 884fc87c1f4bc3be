// SPDX-License-Identifier: MIT
/* mstx's marks and ranges: the text goes to the recorder, and an id through the device. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "ascend/shim/shim.h"
#include "util/clock.h"
#include "util/map.h"

#define TEXT_MAX  1024 /* longer text is cut */
#define GROUP_MAX 256

/* The open ranges by id, each with its stream; and the domains' names, which are their handles. */
static struct wt_map ranges, domains;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char on_host; /* in the place of a stream */

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

uint64_t wt_cann_new_id(void)
{
	static uint64_t count;

	return (uint64_t)getpid() << 40 | __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
}

void wt_cann_write_mark(struct wt_mark *mark, const char *text, const char *group)
{
	const struct wt_cann_session *session = wt_cann_session();
	char record[sizeof(*mark) + TEXT_MAX + GROUP_MAX + 1], *at;

	mark->thread = (uint32_t)gettid();
	at = mempcpy(record, mark, sizeof(*mark));
	at = mempcpy(at, text, strnlen(text, TEXT_MAX));
	*at++ = '\0';
	at = mempcpy(at, group, strnlen(group, GROUP_MAX));
	session->write(session->channels[WT_CANN_TASKS], wt_monotonic_ns(), WT_NPU_MARK, record,
		       at - record);
}

bool wt_cann_send_marker(uint64_t id, enum wt_marker_flag flag, void *stream)
{
	static void *cache;
	static bool has_failed;
	int (*trace)(void *data, int32_t size, void *stream) =
		wt_cann_function(&cache, "libascendcl.so", "aclrtProfTrace");
	struct {
		uint64_t id, flag;
		uint16_t tag;
	} WT_PACKED data = { id, flag, WT_TAG_MARKER };
	int result = trace ? trace(&data, sizeof(data), stream) : -1;

	if (result && !__atomic_exchange_n(&has_failed, true, __ATOMIC_RELAXED))
		wt_cann_note(
			"a marker could not be sent to the device (%s): mstx's are shown on the "
			"host, and HCCL calls are left out",
			trace ? "aclrtProfTrace failed" : "CANN has no aclrtProfTrace");
	return !result;
}

static bool is_wanted(void)
{
	const struct wt_cann_session *session = wt_cann_session();

	return session && session->wants_marker;
}

/* Gives the stream that it went to. */
static void *put_mark(uint64_t id, enum wt_marker_flag flag, const char *domain, const char *text,
		      void *stream)
{
	struct wt_mark mark = { id, .flag = flag, .place = WT_MARK_ON_DEVICE,
				.data_type = WT_NO_DATA_TYPE };

	if (stream) {
		wt_cann_write_mark(&mark, text, domain ?: "");
		if (wt_cann_send_marker(id, flag, stream))
			return stream;
	}
	mark.place = WT_MARK_ON_HOST;
	wt_cann_write_mark(&mark, text, domain ?: "");
	return &on_host;
}

static void domain_mark(const char *domain, const char *text, void *stream)
{
	if (text && is_wanted())
		put_mark(wt_cann_new_id(), WT_MARKER_INSTANT, domain, text, stream);
}

static uint64_t domain_start(const char *domain, const char *text, void *stream)
{
	uint64_t id = wt_cann_new_id();

	if (!text || !is_wanted())
		return id;
	stream = put_mark(id, WT_MARKER_START, domain, text, stream);
	take_lock();
	wt_map_put(&ranges, &id, sizeof(id), stream);
	drop_lock();
	return id;
}

static void domain_end(const char *domain, uint64_t id)
{
	void *stream;

	take_lock();
	stream = wt_map_take(&ranges, &id, sizeof(id));
	drop_lock();
	if (stream == &on_host)
		put_mark(id, WT_MARKER_END, NULL, "", NULL);
	else if (stream)
		wt_cann_send_marker(id, WT_MARKER_END, stream);
}

static void plain_mark(const char *text, void *stream)
{
	domain_mark(NULL, text, stream);
}

static uint64_t plain_start(const char *text, void *stream)
{
	return domain_start(NULL, text, stream);
}

static void plain_end(uint64_t id)
{
	domain_end(NULL, id);
}

static const char *create_domain(const char *name)
{
	char *domain;

	if (!name)
		return NULL;
	take_lock();
	domain = wt_map_get(&domains, name, strlen(name));
	if (!domain) {
		domain = strdup(name);
		if (domain && wt_map_put(&domains, name, strlen(name), domain)) {
			free(domain);
			domain = NULL;
		}
	}
	drop_lock();
	return domain;
}

/* Others may hold the same handle, so it stays. */
static void destroy_domain(const char *domain)
{
}

static void guard_forks(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

int wt_cann_init_mstx(wt_mstx_getter *get_table)
{
	static void *const modules[][6] = {
		[1] = { NULL, plain_mark, plain_start, plain_end },
		[2] = { NULL, create_domain, destroy_domain, domain_mark, domain_start,
			domain_end },
	};
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, guard_forks);
	for (size_t module = 1; module < ARRAY_SIZE(modules); module++) {
		unsigned int size = 0;
		void ***table = NULL;

		if (get_table((int)module, &table, &size) || !table)
			continue;
		for (size_t i = 0; i < MIN(size, ARRAY_SIZE(modules[0])); i++)
			if (table[i] && modules[module][i])
				*table[i] = modules[module][i];
	}
	return 0;
}
