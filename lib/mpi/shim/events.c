// SPDX-License-Identifier: MIT
/* The channel, and the declarations of its records. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

#include "emit/load.h"
#include "mpi/shim/shim.h"

/* A call's label is its number. */
#define MARK_TYPE(mark) WAVETAP_EVENT_TYPE(WT_MPI_CALL_COUNT + (mark), WAVETAP_MARK)

/* Adds a field to the declaration @to. */
#define ADD(to, record, name, member, kind)                                                       \
	add_field(to, name, offsetof(struct record, member), sizeof((struct record){ 0 }.member), \
		  WAVETAP_FIELD_##kind)

struct wt_mpi_channel wt_mpi_channel;
WT_THREAD_LOCAL uint64_t wt_mpi_last_time;

static void add_field(struct wavetap_declaration *declaration, const char *name, size_t offset,
		      size_t size, enum wavetap_field_kind kind)
{
	struct wavetap_field *field = declaration->fields;

	while (field->kind)
		field++;
	*field = (struct wavetap_field){ .offset = offset, .size = size, .kind = kind };
	snprintf(field->name, sizeof(field->name), "%s", name);
}

/* Returns the size of a record that has every field. */
static size_t declare(struct wavetap_declaration *declaration, uint32_t type,
		      enum wavetap_role role, const char *name)
{
	size_t size = 0;

	declaration->type = type;
	declaration->role = role;
	snprintf(declaration->name, sizeof(declaration->name), "%s", name);
	wt_mpi_channel.declare(wt_mpi_channel.emitter, declaration);
	for (const struct wavetap_field *field = declaration->fields; field->kind; field++)
		size = MAX(size, (size_t)field->offset + field->size);
	return size;
}

static void declare_marks(void)
{
	struct wavetap_declaration started = { 0 }, completed = { 0 }, failed = { 0 };

	ADD(&started, wt_mpi_started, "request", request, UINT);
	ADD(&started, wt_mpi_started, "comm", comm, UINT);
	ADD(&started, wt_mpi_started, "peer", peer, INT);
	ADD(&started, wt_mpi_started, "tag", tag, INT);
	ADD(&started, wt_mpi_started, "bytes", bytes, UINT);
	ADD(&started, wt_mpi_started, "receives", receives, UINT);
	declare(&started, MARK_TYPE(WT_MPI_STARTED), WAVETAP_ROLE_NONE, "mpi_started");

	ADD(&completed, wt_mpi_completed, "request", request, UINT);
	ADD(&completed, wt_mpi_completed, "ending", ending, UINT);
	ADD(&completed, wt_mpi_completed, "peer", peer, INT);
	ADD(&completed, wt_mpi_completed, "tag", tag, INT);
	ADD(&completed, wt_mpi_completed, "bytes", bytes, UINT);
	declare(&completed, MARK_TYPE(WT_MPI_COMPLETED), WAVETAP_ROLE_NONE, "mpi_completed");

	ADD(&failed, wt_mpi_failed, "error", error, INT);
	declare(&failed, MARK_TYPE(WT_MPI_FAILED), WAVETAP_ROLE_INSTANT, "mpi_failed");
}

#define FIND(name) ((__typeof__(wavetap_emitter_##name) *)dlsym(library, "wavetap_emitter_" #name))

void wt_mpi_channel_open(void)
{
	struct wt_mpi_channel *channel = &wt_mpi_channel;
	void *library = wt_load_emit_library(&wt_mpi_channel);

	if (!library || !FIND(open))
		return;
	channel->now = FIND(now);
	channel->write = FIND(write);
	channel->declare = FIND(declare);
	channel->set = FIND(set);
	channel->emitter = FIND(open)(WT_MPI_CHANNEL, WT_MPI_FORMAT, WT_MPI_KIND, 0);
	declare_marks();
}

static bool has_any(const struct wt_mpi_call *call, const char *letters)
{
	return strpbrk(wt_mpi_rows[call->number].signature, letters);
}

static void add_awaited_fields(struct wavetap_declaration *push, const struct wt_mpi_call *call)
{
	if (!wt_has(call, ARG_REQUEST_COUNT)) {
		ADD(push, wt_mpi_awaited, "request", requests[0], UINT);
		return;
	}
	ADD(push, wt_mpi_awaited, "count", count, UINT);
	add_field(push, "requests", offsetof(struct wt_mpi_awaited, requests), 0,
		  WAVETAP_FIELD_BYTES);
}

static void add_target_fields(struct wavetap_declaration *push, const struct wt_mpi_call *call)
{
	if (has_any(call, "cCe"))
		ADD(push, wt_mpi_target, "comm", comm, UINT);
	else if (has_any(call, "wWfF"))
		ADD(push, wt_mpi_target, has_any(call, "wW") ? "win" : "file", comm, UINT);
	if (has_any(call, "pe"))
		ADD(push, wt_mpi_target, "peer", peer, INT);
	if (has_any(call, "ge"))
		ADD(push, wt_mpi_target, "tag", tag, INT);
	if (call->kind == KIND_SENDRECV) {
		ADD(push, wt_mpi_target, "source", source, INT);
		ADD(push, wt_mpi_target, "source_tag", source_tag, INT);
	}
	if (call->kind >= KIND_COLLECTIVE) {
		ADD(push, wt_mpi_target, "sequence", sequence, UINT);
		ADD(push, wt_mpi_target, "ranks", ranks, UINT);
	}
}

static void add_outcome_fields(struct wavetap_declaration *pop, const struct wt_mpi_call *call)
{
	bool has_status = wt_has(call, ARG_STATUS) && call->kind != KIND_WAIT;

	if (has_status || has_any(call, "tT"))
		ADD(pop, wt_mpi_outcome, "bytes", bytes, UINT);
	if (has_status && call->kind == KIND_RECEIVE) {
		ADD(pop, wt_mpi_outcome, "peer", peer, INT);
		ADD(pop, wt_mpi_outcome, "tag", tag, INT);
	}
	if (has_status && call->kind == KIND_SENDRECV) {
		ADD(pop, wt_mpi_outcome, "source", peer, INT);
		ADD(pop, wt_mpi_outcome, "source_tag", tag, INT);
		ADD(pop, wt_mpi_outcome, "received", received, UINT);
	}
	if (has_any(call, "rR"))
		ADD(pop, wt_mpi_outcome, "request", request, UINT);
	if (has_any(call, "CWF") && call->kind != KIND_FREE)
		ADD(pop, wt_mpi_outcome, "created", created, UINT);

	if (wt_has(call, ARG_FLAG))
		ADD(pop, wt_mpi_outcome, "calls", calls, UINT);
	else
		for (struct wavetap_field *field = pop->fields; field->kind; field++)
			field->offset -= offsetof(struct wt_mpi_outcome, bytes);
}

void wt_mpi_declare(struct wt_mpi_call *call)
{
	const char *name = wt_mpi_rows[call->number].name + strlen("P");
	struct wavetap_declaration push = { 0 }, pop = { 0 };

	if (wt_has(call, ARG_REQUESTS))
		add_awaited_fields(&push, call);
	else
		add_target_fields(&push, call);
	add_outcome_fields(&pop, call);
	call->target_size = declare(&push, WAVETAP_EVENT_TYPE(call->number, WAVETAP_PUSH),
				    WAVETAP_ROLE_PUSH, name);
	call->outcome_size = declare(&pop, WAVETAP_EVENT_TYPE(call->number, WAVETAP_POP),
				     WAVETAP_ROLE_POP, name);
}

void wt_mpi_set(const char *key, const char *format, ...)
{
	char value[256];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	wt_mpi_channel.set(wt_mpi_channel.emitter, key, value);
}

void wt_mpi_mark(uint64_t time, enum wt_mpi_mark mark, const void *data, size_t size)
{
	wt_mpi_write(time, MARK_TYPE(mark), data, size);
}
