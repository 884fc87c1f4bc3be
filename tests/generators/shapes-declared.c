// SPDX-License-Identifier: MIT
/* Shapes of programs' own events, and of devices that declare their records. */
#include <stdio.h>
#include <stdlib.h>

#include "shape.h"

#define USUAL_LABELS 64
#define CPUS	     64

enum { JOB_BEGIN = 1, JOB_END, SWITCH };

struct job {
	uint32_t id, queue, kernel;
};

/* The labels from 1 to @count, padded in front to @width. */
static void begin_process(uint32_t count, int width)
{
	struct {
		uint32_t number;
		char text[WAVETAP_LABEL_SIZE_MAX + 1];
	} label;

	begin_channel("app", WAVETAP_FORMAT_DECLARED, NULL);
	for (label.number = 1; label.number <= count; label.number++) {
		int size = snprintf(label.text, sizeof(label.text), "n%0*u", width, label.number);

		define(WAVETAP_DEFINE_LABEL, &label, sizeof(label.number) + (size_t)size);
	}
	begin_thread();
}

static void event(uint32_t label, uint32_t kind)
{
	add(WAVETAP_EVENT_TYPE(label, kind), &(int64_t){ random() },
	    kind == WAVETAP_COUNTER ? sizeof(int64_t) : 0);
}

static void call(uint32_t label)
{
	event(label, WAVETAP_PUSH);
	event(label, WAVETAP_POP);
}

/* Programs */

static void make_calls(uint32_t count)
{
	begin_process(USUAL_LABELS, 0);
	for (uint32_t i = 0; i < count; i++) {
		if (i && i % (count / 4 + 1) == 0)
			begin_thread();
		call(1 + (uint32_t)random() % USUAL_LABELS);
	}
}

static void call_each(uint32_t count, int width)
{
	begin_process(count, width);
	for (uint32_t i = 0; i < 2 * count; i++)
		call(1 + i % count);
}

static void make_names(uint32_t count)
{
	call_each(count, 0);
}

static void make_long_names(uint32_t count)
{
	call_each(count, WAVETAP_LABEL_SIZE_MAX - 1);
}

static void make_counters(uint32_t count)
{
	begin_process(count, 0);
	for (uint32_t i = 0; i < 2 * count; i++)
		event(1 + i % count, WAVETAP_COUNTER);
}

static void make_unfinished(uint32_t count)
{
	begin_process(USUAL_LABELS, 0);
	for (uint32_t i = 0; i < count; i++)
		event(1 + i % USUAL_LABELS, WAVETAP_PUSH);
}

static void make_deep(uint32_t count)
{
	make_unfinished(count);
	for (uint32_t i = count; i--;)
		event(1 + i % USUAL_LABELS, WAVETAP_POP);
}

/* Each could be the pop of a state further out, and none is. */
static void make_wrong_pops(uint32_t count)
{
	make_unfinished(count);
	for (uint32_t i = 0; i < count; i++)
		event(USUAL_LABELS + 1, WAVETAP_POP);
}

/* Each has a counter and a name of its own. */
static void make_threads(uint32_t count)
{
	begin_process(count, 0);
	for (uint32_t i = 1; i <= count; i++) {
		call(1);
		call(i);
		event(i, WAVETAP_COUNTER);
		begin_thread();
	}
}

static void make_processes(uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		begin_process(8, 0);
		call(1 + i % 8);
	}
}

static void make_files(uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (i)
			begin_file();
		make_processes(1);
	}
}

static void make_gaps(uint32_t count)
{
	begin_process(2, 0);
	for (uint32_t i = 0; i < count; i++) {
		event(1, WAVETAP_PUSH);
		call(2);
		lose();
	}
}

static void make_properties(uint32_t count)
{
	char text[32];

	begin_process(1, 0);
	for (uint32_t i = 0; i < count; i++) {
		snprintf(text, sizeof(text), "key%u", i);
		set(text, i);
		call(1);
	}
}

/* Devices */

static void begin_device(const char *name)
{
	struct wavetap_declaration declaration = {
		JOB_BEGIN,
		WAVETAP_ROLE_BEGIN,
		"begin",
		"kernel {kernel}",
		"queue {queue}",
		"{id}",
		{ WAVETAP_FIELD(struct job, id, UINT), WAVETAP_FIELD(struct job, queue, UINT),
		  WAVETAP_FIELD(struct job, kernel, UINT) },
	};

	begin_channel("jobs", WAVETAP_FORMAT_DECLARED, name);
	define(WAVETAP_DEFINE_RECORD, &declaration, sizeof(declaration));
	declaration.type = JOB_END;
	declaration.role = WAVETAP_ROLE_END;
	strcpy(declaration.name, "end");
	define(WAVETAP_DEFINE_RECORD, &declaration, sizeof(declaration));
	begin_stream(0, -1);
}

/* Each ends once @window more have begun, or at the end if @all_end. */
static void add_jobs(uint32_t count, uint32_t queues, uint32_t kernels, uint32_t window,
		     bool all_end)
{
	for (uint32_t i = 0; i < count + (all_end ? window : 0); i++) {
		uint32_t old = i - window;

		if (i < count)
			add(JOB_BEGIN, &(struct job){ i, i % queues, i % kernels },
			    sizeof(struct job));
		if (i >= window)
			add(JOB_END, &(struct job){ old, old % queues }, sizeof(struct job));
	}
}

static void make_jobs(uint32_t count)
{
	begin_device("gpu");
	add_jobs(count, 4, USUAL_LABELS, 8, true);
}

static void make_overlaps(uint32_t count)
{
	begin_device("gpu");
	add_jobs(2 * count, 1, USUAL_LABELS, count, true);
}

static void make_unended(uint32_t count)
{
	begin_device("gpu");
	add_jobs(count, 1, USUAL_LABELS, count, false);
}

static void make_queues(uint32_t count)
{
	begin_device("gpu");
	add_jobs(count, count, count, 1, true);
}

static void make_devices(uint32_t count)
{
	char name[32];

	for (uint32_t i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "gpu%u", i);
		begin_device(name);
		add_jobs(2, 1, 1, 1, true);
	}
}

/* Threads of a program, and the CPUs that run each a few times. */
static void make_switches(uint32_t count)
{
	static const struct wavetap_declaration declaration = {
		SWITCH, WAVETAP_ROLE_SWITCH, "switch",
		.fields = { { "tid", 0, sizeof(int32_t), WAVETAP_FIELD_INT } }
	};
	int32_t first;

	begin_process(1, 0);
	first = last_id;
	for (uint32_t i = 0; i < count; i++) {
		event(1, WAVETAP_PUSH);
		present += UINT64_C(64) * count;
		event(1, WAVETAP_POP);
		begin_thread();
	}
	begin_channel("sched", WAVETAP_FORMAT_DECLARED, "host");
	define(WAVETAP_DEFINE_RECORD, &declaration, sizeof(declaration));
	for (uint32_t cpu = 0; cpu < MIN(CPUS, count); cpu++) {
		begin_stream(0, (int32_t)cpu);
		for (uint32_t round = 0; round < 4; round++)
			for (uint32_t i = cpu; i < count; i += CPUS)
				add(SWITCH, &(int32_t){ first + (int32_t)i }, sizeof(int32_t));
	}
}

const struct shape declared_shapes[] = {
	{ "calls", make_calls },
	{ "names", make_names },
	{ "long-names", make_long_names },
	{ "counters", make_counters },
	{ "unfinished", make_unfinished },
	{ "deep", make_deep },
	{ "wrong-pops", make_wrong_pops },
	{ "threads", make_threads },
	{ "processes", make_processes },
	{ "files", make_files },
	{ "gaps", make_gaps },
	{ "properties", make_properties },
	{ "jobs", make_jobs },
	{ "overlaps", make_overlaps },
	{ "unended", make_unended },
	{ "queues", make_queues },
	{ "devices", make_devices },
	{ "switches", make_switches },
	{ NULL },
};
