/* SPDX-License-Identifier: MIT */
/*
 * Waking a reader by latency (kmod/wake.c): whatever is written or lost, the reader does not
 * sleep for ever without having seen it, and the timer comes to rest.
 *
 * The writer has no barrier between its store and its load of wake_at, so the store may land
 * later. It does land within one period of the timer. The watermark has its own model.
 *
 * holds:
 * fails: NO_SECOND_PERIOD
 * fails: NO_NUDGE_ON_LOSS
 * fails: NO_LOOK_AFTER_POLL_WAIT
 */
#define EVENTS 4

byte written, head; /* records and losses: as the writer sees them, and in memory */
byte overdue, seen;
bool wake_at; /* false stands for 0 */
bool is_nudged, is_timer_set, is_queued, is_woken;

active proctype store_buffer()
{
end:	do
	:: d_step { head != written -> head = written }
	od
}

inline nudge_if_asked()
{
	if
	:: !wake_at ->
		atomic { head = written; was_set = wake_at; wake_at = true };
		is_nudged = is_nudged || !was_set
	:: else
	fi
}

active proctype writer()
{
	bool was_set;

end:	do
	:: written < EVENTS -> written++; nudge_if_asked()
#ifdef NO_NUDGE_ON_LOSS
	:: written < EVENTS -> written++
#endif
	:: break
	od
}

inline on_nudge()
{
	is_timer_set = true;
	if
	:: seen < overdue -> is_woken = is_queued
	:: else
	fi
}

active proctype irq_work()
{
end:	do
	:: atomic { is_nudged -> is_nudged = false }; on_nudge()
	od
}

active proctype on_latency()
{
	bool was_active;
	byte now;

end:	do
	:: atomic { is_timer_set && head == written -> is_timer_set = false };
		atomic { was_active = wake_at; wake_at = false };
		now = head;
#ifdef NO_SECOND_PERIOD
		was_active = false;
#endif
		was_active = was_active || now != overdue;
		overdue = now;
		if
		:: was_active -> on_nudge()
		:: else
		fi
	od
}

active proctype reader()
{
	do
	::
#ifndef NO_LOOK_AFTER_POLL_WAIT
		is_queued = true;
#endif
		if
		:: seen < overdue
		:: else ->
			is_queued = true;
end:			is_woken
		fi;
		atomic { is_queued = false; is_woken = false };
		seen = head
	od
}

init {
	timeout -> assert(seen == written)
}
