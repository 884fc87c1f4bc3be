/* SPDX-License-Identifier: MIT */
/*
 * Waking a reader by its watermark (wavetap_nudge() in kmod/wake.c), with no help from the
 * timer. It never sleeps on two watermarks of records; one of them may have come while it read.
 * Each wake-up makes a record, as a task switch does, and yet they end if it does not read.
 *
 * holds:
 * fails: NO_MEMORY_OF_WAKING
 * fails: NO_WAKING_AFTER_THE_FIRST
 */
#define EVENTS	  6
#define WATERMARK (1 + is_high)

bool is_high;
byte head, tail, wake_at, woken_for;
byte echoes; /* records that wake-ups have yet to make */
byte wakes;  /* since the reader last read */
bool is_nudged, is_queued, is_woken;

inline write()
{
	head++;
	if
	:: head >= wake_at ->
		due = tail + WATERMARK;
#if defined(NO_MEMORY_OF_WAKING)
		must_wake = head >= due;
#elif defined(NO_WAKING_AFTER_THE_FIRST)
		must_wake = head >= due && !woken_for;
#else
		must_wake = head >= due && due != woken_for;
#endif
		wake_at = (head < due -> due : head + WATERMARK);
		if
		:: must_wake -> atomic { woken_for = due; is_nudged = true }
		:: else
		fi
	:: else
	fi
}

active proctype writer()
{
	byte due;
	bool must_wake;

	if
	:: is_high = true
	:: skip
	fi;
end:	do
	:: head < EVENTS -> write()
	:: head < EVENTS + 3 && echoes -> echoes--; write()
	od
}

active proctype irq_work()
{
end:	do
	:: atomic { is_nudged -> is_nudged = false };
		if
		:: atomic { head - tail >= WATERMARK -> is_woken = is_queued; echoes++; wakes++ };
			/* Three may have been on their way: running, queued, and in the writer. */
			assert(wakes <= 4)
		:: else
		fi
	od
}

active proctype reader()
{
	byte seen;

	do
	:: is_queued = true;
		if
		:: head - tail >= WATERMARK
		:: else ->
end:			is_woken
		fi;
		atomic { is_queued = false; is_woken = false };
		seen = head;
		atomic { wakes = (seen == tail -> wakes : 0); tail = seen; seen = 0 }
	od
}

init {
	timeout -> assert(head - tail < 2 * WATERMARK)
}
