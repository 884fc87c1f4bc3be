// SPDX-License-Identifier: MIT
/*
 * make-hang TRACE WAVES: the trace of a hang that never happened, with what otherwise takes the
 * modules and a GPU: fences, switches of two CPUs, the samples of the input WAVES, and evidence.
 */
#include <err.h>
#include <errno.h>

#include <wavetap/base.h>
#include <wavetap/host.h>
#include <wavetap/wave_status.h>

#include "hang/records.h"
#include "input/reading.h"
#include "trace/writer.h"

static struct wt_trace *writer;
static uint64_t origin;

static void check(int err)
{
	if (err)
		errx(1, "%s", wavetap_error());
}

static const struct wavetap_record *make(uint64_t time, uint32_t type, const void *data,
					 size_t size)
{
	static struct wt_buffer buffer;
	const struct wavetap_record header = { time, type, (uint32_t)size };

	buffer.count = 0;
	check(wt_buffer_append(&buffer, &header, sizeof(header)));
	check(wt_buffer_append(&buffer, data, size));
	check(wt_buffer_append(&buffer, &(uint64_t){ 0 }, -size % 8));
	return (const void *)buffer.items;
}

static void add(struct wt_out_stream *stream, int ms, uint32_t type, const void *data, size_t size)
{
	const struct wavetap_record *record = make(origin + ms * NS_PER_MS, type, data, size);

	check(wt_trace_append(stream, 0, record,
			      (const void *)((const char *)record + WAVETAP_RECORD_SPACE(size))));
}

static struct wt_out_channel *add_channel(const char *device, const char *name, const char *format,
					  const struct wavetap_declaration *declarations,
					  size_t count)
{
	const struct wt_out_channel_desc desc = { name, format, device };
	struct wt_out_channel *channel = wt_trace_add_channel(writer, &desc);

	for (size_t i = 0; i < count; i++)
		wt_trace_define(channel,
				make(0, WAVETAP_DEFINE_RECORD, &declarations[i],
				     sizeof(*declarations)),
				WAVETAP_RECORD_SPACE(sizeof(*declarations)));
	return channel;
}

static void end(struct wt_out_channel *channel, struct wt_out_stream *stream)
{
	wt_trace_end_stream(stream, WT_AT_LAST_RECORD);
	wt_trace_end_channel(channel);
}

#define FENCE(member, kind) WAVETAP_FIELD(struct wavetap_fence, member, kind)
#define NAME(member)	    WAVETAP_FIELD(struct wavetap_named_fence, member, TEXT)

static void write_fences(void)
{
	static const struct wavetap_declaration declarations[] = {
		{ WAVETAP_FENCE_INIT, WAVETAP_ROLE_BEGIN, "init", "job of {comm}",
		  "{driver}/{timeline}", "{id}",
		  .fields = { FENCE(id, HEX), FENCE(comm, TEXT), NAME(driver), NAME(timeline) } },
		{ WAVETAP_FENCE_EMIT, WAVETAP_ROLE_INSTANT, "emit",
		  .fields = { FENCE(seqno, UINT), FENCE(context, BYTES) } },
		{ WAVETAP_FENCE_ENABLE_SIGNAL, WAVETAP_ROLE_NONE, "enable" },
		{ WAVETAP_FENCE_SIGNALED, WAVETAP_ROLE_END, "signaled", .key = "{id}",
		  .fields = { FENCE(id, HEX), FENCE(error, INT) } },
		{ WAVETAP_FENCE_DESTROY, WAVETAP_ROLE_ABANDON, "destroy", .key = "{id}",
		  .fields = { FENCE(id, HEX) } },
	};
	static const struct {
		int ms, type, id, error;
	} events[] = {
		{ 0, WAVETAP_FENCE_INIT, 1 },
		{ 1, WAVETAP_FENCE_EMIT, 1 },
		{ 2, WAVETAP_FENCE_INIT, 2 },
		{ 3, WAVETAP_FENCE_ENABLE_SIGNAL, 2 },
		{ 5, WAVETAP_FENCE_SIGNALED, 1 },
		{ 6, WAVETAP_FENCE_INIT, 3 },
		{ 7, WAVETAP_FENCE_DESTROY, 3 },
		/* Further from the one before than a record's word can say. */
		{ 10005, WAVETAP_FENCE_SIGNALED, 2, -ECANCELED },
	};
	struct wt_out_channel *channel = add_channel("host", "fence", WAVETAP_FORMAT_DECLARED,
						     declarations, ARRAY_SIZE(declarations));
	struct wt_out_stream *stream = wt_trace_add_stream(channel, 0, -1, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		const struct wavetap_named_fence fence = {
			{ events[i].id, 7, events[i].id, events[i].error, .comm = "game" },
			"amdgpu",
			"gfx_0.0.0",
		};

		add(stream, events[i].ms, events[i].type, &fence, sizeof(fence));
	}
	end(channel, stream);
}

#define SWITCH(member, kind) WAVETAP_FIELD(struct wavetap_switch, member, kind)

static void write_switches(void)
{
	static const struct wavetap_declaration declaration = {
		WAVETAP_SCHED_SWITCH, WAVETAP_ROLE_SWITCH, "switch", "{comm}",
		.fields = { SWITCH(pid, UINT), SWITCH(tid, UINT), SWITCH(comm, TEXT) }
	};
	static const struct wavetap_switch game = { 40, 41, .comm = "game" }, idle = { 0 };
	struct wt_out_channel *channel =
		add_channel("host", "sched", WAVETAP_FORMAT_DECLARED, &declaration, 1);

	for (int cpu = 0; cpu < 2; cpu++) {
		struct wt_out_stream *stream = wt_trace_add_stream(channel, 0, cpu, NULL);

		add(stream, 4 * cpu, WAVETAP_SCHED_SWITCH, &game, sizeof(game));
		add(stream, 4 * cpu + 3, WAVETAP_SCHED_SWITCH, &idle, sizeof(idle));
		wt_trace_end_stream(stream, WT_AT_LAST_RECORD);
	}
	wt_trace_end_channel(channel);
}

static void write_waves(const char *path)
{
	struct wt_out_channel *channel =
		add_channel("amdgpu0", WAVETAP_KIND_WAVES, WAVETAP_FORMAT_WAVES, NULL, 0);
	struct wt_out_stream *stream = wt_trace_add_stream(channel, 0, -1, NULL);
	struct wavetap_input *input;
	struct wt_stream *from;

	check(wavetap_input_open(path, &input));
	from = input->streams.items[0];
	for (int ms = 5010; check(from->refill(from)), from->batch == WT_BATCH_RECORDS; ms += 50)
		add(stream, ms, from->next->type, from->next->data, from->next->size);
	wavetap_input_close(input);
	end(channel, stream);
}

static void write_evidence(void)
{
	static const char *const texts[] = {
		[WT_HANG_KERNEL_LOG] = "[15.000000] amdgpu: ring gfx_0.0.0 timeout",
		[WT_HANG_VERSION] = "kernel: 6.1.0",
		[WT_HANG_CORE_DUMP] = "**** AMDGPU Device Coredump ****\n",
		[WT_HANG_NOTE] = "this hang is made up",
	};
	struct wt_incident incident = {
		.flags = WT_INCIDENT_HAS_LOG | WT_INCIDENT_TIMEOUT_KNOWN,
		.stalled_ns = 5 * NS_PER_S,
		.timeout_ns = 10 * NS_PER_S,
		.context = 7,
		.seqno = 2,
		.queued = 1,
		.pid = 40,
		.tid = 41,
		.process = "game",
		.thread = "render",
		.driver = "amdgpu",
		.timeline = "gfx_0.0.0",
	};
	struct wt_out_channel *channel = add_channel("catcher", "hangs", WT_FORMAT_HANG, NULL, 0);
	struct wt_out_stream *stream = wt_trace_add_stream(channel, 0, -1, NULL);

	add(stream, 5005, WT_HANG_FIRED, &incident, sizeof(incident));
	add(stream, 5500, WT_HANG_GOES_ON, &incident, sizeof(incident));
	for (uint32_t type = WT_HANG_KERNEL_LOG; type < ARRAY_SIZE(texts); type++)
		add(stream, 10004, type, texts[type], strlen(texts[type]));
	incident.end = WT_JOB_SIGNALED;
	incident.error = -ECANCELED;
	incident.flags |= WT_INCIDENT_LOGGED_TIMEOUT;
	incident.stalled_ns = incident.timeout_ns;
	add(stream, 10006, WT_HANG_ENDED, &incident, sizeof(incident));
	end(channel, stream);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	check(wt_trace_open(&(struct wt_trace_options){ .path = argv[1] }, &writer));
	origin = (uint64_t)wt_trace_now(writer).monotonic;
	write_fences();
	write_switches();
	write_waves(argv[2]);
	write_evidence();
	check(wt_trace_finish(writer));
	wt_trace_free(writer);
	return 0;
}
