// SPDX-License-Identifier: MIT
/* Only the files named here are read. Others of a GPU's can block, or reset it. */
#include "hang/evidence.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <wavetap/base.h>
#include <wavetap/channel.h>

#include "util/clock.h"
#include "util/error.h"

#define LOG_RECORD_SIZE	 8192
#define LOG_LINES_BEFORE 200
#define LOG_LINES_MAX	 4000

#define DUMPS		"/sys/class/devcoredump/devcd*/data"
#define DUMP_PIECE_SIZE (64u << 10)
#define DUMP_SIZE_MAX	(32u << 20)

static const char *const version_files[] = {
	"/sys/class/drm/card[0-9]*/device/vendor",
	"/sys/class/drm/card[0-9]*/device/device",
	"/sys/class/drm/card[0-9]*/device/revision",
	"/sys/class/drm/card[0-9]*/device/vbios_version",
	"/sys/class/drm/card[0-9]*/device/fw_version/*",
	"/sys/module/amdgpu/version",
	"/sys/module/amdgpu/parameters/lockup_timeout",
	"/sys/module/amdgpu/parameters/gpu_recovery",
};

void wt_evidence_add(struct wt_evidence *evidence, enum wt_hang_type type, const void *data,
		     size_t size)
{
	struct wavetap_record *record;

	if (wt_array_reserve(&evidence->record, WAVETAP_RECORD_SPACE(size)))
		return;
	record = memset(evidence->record.items, 0, WAVETAP_RECORD_SPACE(size));
	*record = (struct wavetap_record){ (uint64_t)wt_trace_now(evidence->writer).monotonic, type,
					   (uint32_t)size };
	memcpy(record + 1, data, size);
	wt_trace_append(evidence->stream, 0, record, wavetap_record_next(record));
}

void wt_evidence_printf(struct wt_evidence *evidence, enum wt_hang_type type, const char *format,
			...)
{
	char text[WAVETAP_RECORD_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	wt_evidence_add(evidence, type, text, strlen(text));
}

static void add_versions(struct wt_evidence *evidence)
{
	struct utsname system;
	char value[256];

	wt_evidence_printf(evidence, WT_HANG_VERSION, "wavetap: %s", wavetap_version());
	if (!uname(&system))
		wt_evidence_printf(evidence, WT_HANG_VERSION, "kernel: %s %s %s", system.release,
				   system.version, system.machine);
	for (size_t i = 0; i < ARRAY_SIZE(version_files); i++) {
		glob_t found = { 0 };

		glob(version_files[i], 0, NULL, &found);
		for (size_t j = 0; j < found.gl_pathc; j++)
			if (!wt_read_short_file(found.gl_pathv[j], value, sizeof(value)) && *value)
				wt_evidence_printf(evidence, WT_HANG_VERSION, "%s: %s",
						   found.gl_pathv[j], value);
		globfree(&found);
	}
}

/* Reads "6,339,5140900,-;text" as "[5.140900] text". False if there is no more for now. */
static bool read_log(const struct wt_evidence *evidence, char *line, size_t size)
{
	char record[LOG_RECORD_SIZE];
	uint64_t us = 0;
	const char *text;
	ssize_t count;

	/* EPIPE says that the oldest lines have given way. */
	do
		count = read(evidence->log, record, sizeof(record) - 1);
	while (count < 0 && errno == EPIPE);
	if (count <= 0)
		return false;
	record[count] = '\0';
	sscanf(record, "%*u,%*u,%" SCNu64, &us);
	text = strchr(record, ';') ? strchr(record, ';') + 1 : record;
	snprintf(line, size, "[%" PRIu64 ".%06" PRIu64 "] %.*s", us / 1000000, us % 1000000,
		 (int)strcspn(text, "\n"), text);
	return true;
}

static void add_earlier_log(struct wt_evidence *evidence)
{
	char(*lines)[WAVETAP_RECORD_MAX] = calloc(LOG_LINES_BEFORE, sizeof(*lines));
	size_t count = 0;

	lseek(evidence->log, 0, SEEK_SET);
	while (lines && read_log(evidence, lines[count % LOG_LINES_BEFORE], sizeof(*lines)))
		count++;
	for (size_t i = count - MIN(count, LOG_LINES_BEFORE); i < count; i++)
		wt_evidence_printf(evidence, WT_HANG_KERNEL_LOG, "%s", lines[i % LOG_LINES_BEFORE]);
	free(lines);
}

void wt_evidence_follow_log(struct wt_evidence *evidence, struct wt_incident *incident)
{
	char line[WAVETAP_RECORD_MAX], timeout[64];

	snprintf(timeout, sizeof(timeout), "ring %s timeout", incident->timeline);
	/* A fault can flood the log, and the catcher has other work too. */
	for (size_t i = 0;
	     evidence->log >= 0 && i < LOG_LINES_MAX && read_log(evidence, line, sizeof(line));
	     i++) {
		uint32_t flags = (strstr(line, timeout) ? WT_INCIDENT_LOGGED_TIMEOUT : 0) |
				 (strstr(line, "GPU reset begin") ? WT_INCIDENT_LOGGED_RESET : 0);

		if (++evidence->log_lines <= LOG_LINES_MAX || flags & ~incident->flags)
			wt_evidence_printf(evidence, WT_HANG_KERNEL_LOG, "%s", line);
		incident->flags |= flags;
	}
}

/* The ids may be another's by now, or in another namespace, unless the thread's name agrees. */
static void name_process(struct wt_incident *incident)
{
	char path[64], name[32];

	if (incident->pid == incident->tid) {
		memcpy(incident->process, incident->thread, sizeof(incident->process));
		return;
	}
	snprintf(path, sizeof(path), "/proc/%u/task/%u/comm", incident->pid, incident->tid);
	if (wt_read_short_file(path, name, sizeof(name)) || strcmp(name, incident->thread) != 0)
		return;
	snprintf(path, sizeof(path), "/proc/%u/comm", incident->pid);
	if (!wt_read_short_file(path, name, sizeof(name)))
		snprintf(incident->process, sizeof(incident->process), "%.15s", name);
}

static void find_dumps(glob_t *dumps)
{
	globfree(dumps);
	*dumps = (glob_t){ 0 };
	glob(DUMPS, 0, NULL, dumps);
}

void wt_evidence_begin(struct wt_evidence *evidence, struct wt_incident *incident)
{
	name_process(incident);
	incident->flags |= evidence->log >= 0 ? WT_INCIDENT_HAS_LOG : 0;
	wt_evidence_add(evidence, WT_HANG_FIRED, incident, sizeof(*incident));
	add_versions(evidence);
	find_dumps(&evidence->old_dumps);
	evidence->log_lines = 0;
	if (evidence->log >= 0)
		add_earlier_log(evidence);
	else
		wt_evidence_printf(evidence, WT_HANG_NOTE, "the kernel log could not be read: %s",
				   strerror(-evidence->log));
}

/* Never written to, as that would delete it. */
static void add_dump(struct wt_evidence *evidence, const char *path)
{
	FILE *file = fopen(path, "re");
	char *piece = file ? malloc(DUMP_PIECE_SIZE) : NULL;
	size_t size, total = 0;

	while (piece && total < DUMP_SIZE_MAX && (size = fread(piece, 1, DUMP_PIECE_SIZE, file))) {
		wt_evidence_add(evidence, WT_HANG_CORE_DUMP, piece, size);
		total += size;
	}
	if (!piece || ferror(file))
		wt_evidence_printf(evidence, WT_HANG_NOTE, "%s could not be read: %m", path);
	else if (total >= DUMP_SIZE_MAX)
		wt_evidence_printf(evidence, WT_HANG_NOTE, "%s was cut at %zu bytes", path, total);
	free(piece);
	if (file)
		fclose(file);
}

static bool is_old_dump(const struct wt_evidence *evidence, const char *path)
{
	for (size_t i = 0; i < evidence->old_dumps.gl_pathc; i++)
		if (!strcmp(evidence->old_dumps.gl_pathv[i], path))
			return true;
	return false;
}

void wt_evidence_end(struct wt_evidence *evidence, const struct wt_incident *incident)
{
	glob_t dumps = { 0 };

	find_dumps(&dumps);
	for (size_t i = 0; i < dumps.gl_pathc; i++) {
		if (is_old_dump(evidence, dumps.gl_pathv[i]))
			wt_evidence_printf(evidence, WT_HANG_NOTE,
					   "%s is from before and is left out; while it exists, "
					   "its device makes no new one",
					   dumps.gl_pathv[i]);
		else
			add_dump(evidence, dumps.gl_pathv[i]);
	}
	globfree(&dumps);
	if (evidence->log_lines > LOG_LINES_MAX)
		wt_evidence_printf(evidence, WT_HANG_NOTE,
				   "%zu lines of the kernel log are left out",
				   evidence->log_lines - LOG_LINES_MAX);
	wt_evidence_add(evidence, WT_HANG_ENDED, incident, sizeof(*incident));
}

void wt_evidence_open(struct wt_evidence *evidence, struct wt_trace *writer)
{
	static const struct wt_out_channel_desc desc = {
		.name = "hangs",
		.format = WT_FORMAT_HANG,
		.device = "catcher",
		.clock = WAVETAP_CLOCK_MONOTONIC,
	};
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	*evidence = (struct wt_evidence){ writer, .log = log < 0 ? wt_errno() : log };
	evidence->channel = wt_trace_add_channel(writer, &desc);
	evidence->stream = wt_trace_add_stream(evidence->channel, 0, -1, NULL);
}

void wt_evidence_close(struct wt_evidence *evidence)
{
	if (!evidence->writer)
		return;
	wt_trace_end_stream(evidence->stream, WT_AT_LAST_RECORD);
	wt_trace_end_channel(evidence->channel);
	wt_array_free(&evidence->record);
	globfree(&evidence->old_dumps);
	if (evidence->log >= 0)
		close(evidence->log);
}
