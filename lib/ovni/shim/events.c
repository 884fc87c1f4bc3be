// SPDX-License-Identifier: MIT
/* Building events, and emitting them. */
#include <inttypes.h>

#include "ovni/shim/clock.h"

#define CLOCK_MAX (UINT64_C(1) << 61)

#define expect_event(event) wt_expect(event, "the event is NULL")

WT_SHIM_TLS struct wt_shim_thread wt_shim_thread;

/* The first channel in which @clock does not go back. Failing that, the last gets a new ring. */
static size_t pick_channel(struct wt_shim_thread *thread, uint64_t clock)
{
	size_t index = 0;

	while (index + 1 < WT_SHIM_CHANNELS && clock < thread->newest[index] &&
	       wt_shim_channel(index + 1))
		index++;
	if (index && clock < thread->newest[index]) {
		wt_shim_restart(wt_shim_channel(index));
		thread->newest[index] = 0;
	}
	return index;
}

/* An event whose clock cannot be right keeps its place, at the time of the one before. */
static __attribute__((noinline)) void emit_with_care(const char *function, uint64_t clock,
						     uint32_t code, const void *data, size_t size)
{
	struct wt_shim_thread *thread = &wt_shim_thread;
	size_t index = thread->in_region ? pick_channel(thread, clock) : 0;
	struct wavetap_emitter *channel = wt_shim_channel(index);
	char letters[4];

	if (!channel)
		return;
	wt_ovni_letters(code, letters);
	if (thread->state == WT_SHIM_NEW)
		wt_misuse_in(function, "%s: the thread has not called ovni_thread_init()", letters);
	if (thread->state == WT_SHIM_FREED)
		wt_misuse_in(function, "%s: the thread has already called ovni_thread_free()",
			     letters);

	if (clock > CLOCK_MAX)
		wt_misuse_in(function, "%s: the clock %" PRIu64 " is out of range", letters, clock);
	else if (clock >= thread->newest[index])
		thread->newest[index] = clock;
	else
		wt_misuse_in(function,
			     "%s: the clock goes backwards by %" PRIu64
			     " ns, outside any unsorted region",
			     letters, thread->newest[index] - clock);

	if (code == WT_OVNI_CODE('O', 'U', '[') || code == WT_OVNI_CODE('O', 'U', ']'))
		thread->in_region = code == WT_OVNI_CODE('O', 'U', '[');
	wt_shim_write(channel, thread->newest[index], code, data, size);
}

static WT_INLINE void emit(const char *function, uint64_t clock, uint32_t code, const void *data,
			   size_t size)
{
	struct wt_shim_thread *thread = &wt_shim_thread;

	if (unlikely(!thread->emitter || clock < thread->newest[0] || clock > CLOCK_MAX ||
		     wt_ovni_is_region_marker(code))) {
		emit_with_care(function, clock, code, data, size);
		return;
	}
	thread->newest[0] = clock;
	wt_shim_write(thread->emitter, clock, code, data, size);
}

void ovni_ev_set_mcv(struct wt_ovni_event *event, const char *code)
{
	uint32_t word;

	if (!expect_event(event) || !wt_expect(code, "the code is NULL"))
		return;
	/* One store, which ovni_ev_emit() can load again without waiting. */
	word = event->flags | (uint32_t)wt_load16(code) << 8 | (uint32_t)(uint8_t)code[2] << 24;
	memcpy(event, &word, sizeof(word));
}

void ovni_ev_set_clock(struct wt_ovni_event *event, uint64_t clock)
{
	if (expect_event(event))
		event->clock = clock;
}

uint64_t ovni_ev_get_clock(const struct wt_ovni_event *event)
{
	return expect_event(event) ? event->clock : 0;
}

int ovni_payload_size(const struct wt_ovni_event *event)
{
	if (!expect_event(event))
		return 0;
	if (event->flags & WT_OVNI_JUMBO)
		return (int)(sizeof(uint32_t) + wt_load32(event->payload));
	return (int)wt_ovni_payload_size(event->flags);
}

int ovni_ev_size(const struct wt_ovni_event *event)
{
	return (int)(WT_OVNI_HEADER_SIZE + (unsigned int)ovni_payload_size(event));
}

void ovni_payload_add(struct wt_ovni_event *event, const uint8_t *data, int size)
{
	size_t used;

	if (!expect_event(event) || !wt_expect(data, "the data is NULL") ||
	    !wt_expect(!(event->flags & WT_OVNI_JUMBO), "the event is a jumbo") ||
	    !wt_expect(size >= 2, "a size of %d is too small", size))
		return;
	used = wt_ovni_payload_size(event->flags);
	if (!wt_expect(used + (size_t)size <= sizeof(event->payload),
		       "no room for %d more bytes after %zu", size, used))
		return;
	memcpy(event->payload + used, data, (size_t)size);
	event->flags = (uint8_t)((event->flags & ~WT_OVNI_SIZE_MASK) | (used + (size_t)size - 1));
}

void ovni_ev_emit(struct wt_ovni_event *event)
{
	size_t size;

	if (!expect_event(event))
		return;
	size = wt_ovni_payload_size(event->flags);
	if (!wt_expect(!(event->flags & WT_OVNI_JUMBO), "the event is a jumbo"))
		size = 0;
	emit(__func__, event->clock, wt_ovni_code(event), event->payload, size);
}

void ovni_ev_jumbo_emit(struct wt_ovni_event *event, const uint8_t *data, uint32_t size)
{
	if (!expect_event(event))
		return;
	if (ovni_payload_size(event))
		wt_misuse("the event already has a payload");
	if (!wt_expect(data || !size, "the data is NULL") ||
	    !wt_expect(size < WT_OVNI_EVENT_SIZE_MAX - WT_OVNI_JUMBO_HEADER_SIZE,
		       "%" PRIu32 " bytes are too many, and left out", size))
		size = 0;

	event->flags = WT_OVNI_JUMBO | (sizeof(size) - 1);
	memcpy(event->payload, &size, sizeof(size));
	emit(__func__, event->clock, wt_ovni_code(event), data, size);
}

/* Each event is safe once it is emitted, so there is nothing to flush, and no OF[ or OF]. */
void ovni_flush(void)
{
	wt_expect_ready();
}

static WT_INLINE void emit_mark(const char *function, char verb, int32_t type, int64_t value)
{
	const struct wt_ovni_mark_payload payload = { value, type };

	if (unlikely(!value))
		wt_misuse_in(function, "a value of mark type %d is 0", type);
	emit(function, wt_shim_now(), WT_OVNI_CODE('O', 'M', verb), &payload, sizeof(payload));
}

void ovni_mark_push(int32_t type, int64_t value)
{
	emit_mark(__func__, '[', type, value);
}

void ovni_mark_pop(int32_t type, int64_t value)
{
	emit_mark(__func__, ']', type, value);
}

void ovni_mark_set(int32_t type, int64_t value)
{
	emit_mark(__func__, '=', type, value);
}
