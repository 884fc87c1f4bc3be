/* SPDX-License-Identifier: MIT */
/*
 * Starting and stopping (kmod/request.c), with readers that give up or die at any wait, a
 * provider that may fail, and its removal.
 *
 * Starts and stops alternate, one at a time, and none follows the removal. The provider runs
 * while it is held, and in the end only then. Nothing touches a reader that has been freed.
 *
 * holds:
 * fails: NO_LOCK
 * fails: NO_CHECK_OF_SERVING
 * fails: NO_WAIT_FOR_THE_WORKER
 * fails: NO_WAIT_FOR_WRITERS
 */
#define READERS 2
#define NOBODY	READERS

mtype = { START, STOP };

/* The node. */
bool is_locked, is_in_service = true, is_gone, is_running, is_pending, is_working;
byte serving = NOBODY;
/* The readers. A request of 0 is none. Requests are served in any order. */
mtype request[READERS];
bool has_failed[READERS], is_holding[READERS], is_attached[READERS], is_freed[READERS];
/* The provider. */
bool is_on, is_called;
byte writing = NOBODY; /* to whose ring */

#define IS_WANTED (is_holding[0] || is_holding[1])

inline lock()
{
#ifdef NO_LOCK
	skip
#else
	atomic { !is_locked -> is_locked = true }
#endif
}

inline unlock()
{
	is_locked = false
}

inline wake_worker()
{
	is_pending = is_pending || is_in_service
}

inline detach(who)
{
	is_attached[who] = false;
#ifndef NO_WAIT_FOR_WRITERS
	writing != who
#endif
}

inline call_provider(turn_on)
{
	unlock();
	atomic { assert(!is_called && !is_gone && is_on != turn_on); is_called = true };
	atomic {
		if
		:: is_on = turn_on
		:: is_on = false /* a failure */
		fi;
		is_called = false
	};
	lock();
	is_running = is_on
}

inline serve(who)
{
	serving = who;
	if
	:: request[who] == START ->
		is_attached[who] = true;
		if
		:: !is_running -> call_provider(true)
		:: else
		fi
	:: else
	fi;
#ifdef NO_CHECK_OF_SERVING
	serving = who;
#endif
	if
	:: serving == who ->
		assert(!is_freed[who]);
		is_holding[who] = request[who] == START && is_running;
		has_failed[who] = !is_holding[who];
		request[who] = 0
	:: else
	fi;
	serving = NOBODY
}

active proctype worker()
{
end:	do
	:: atomic { is_pending -> is_pending = false; is_working = true };
		lock();
		do
		:: if
			:: is_running && !IS_WANTED -> call_provider(false)
			:: else
			fi;
			if
			:: is_in_service && request[0] -> serve(0)
			:: is_in_service && request[1] -> serve(1)
			:: else -> break
			fi
		od;
		unlock();
		is_working = false
	od
}

inline ask(operation)
{
	has_failed[me] = true;
	if
	:: !is_gone ->
		request[me] = operation;
		wake_worker();
		unlock();
		/* The wait may end at any time. */
		lock();
		if
		:: request[me] && serving == me -> serving = NOBODY
		:: else
		fi;
		request[me] = 0
	:: else
	fi
}

proctype reader(byte me)
{
end:	do
	:: lock();
		if
		:: !is_holding[me] ->
			ask(START);
			if
			:: has_failed[me] -> detach(me)
			:: else
			fi
		:: else ->
			assert(is_on || !is_in_service);
			is_holding[me] = false;
			if
			:: IS_WANTED -> wake_worker()
			:: else -> ask(STOP)
			fi;
			detach(me)
		fi;
		unlock()
	:: lock();
		if
		:: is_holding[me] -> wake_worker()
		:: else
		fi;
		is_holding[me] = false;
		detach(me);
		unlock();
		is_freed[me] = true;
		break
	od
}

/* One reader's ring stands for all. */
active proctype writer()
{
end:	do
	:: atomic { is_attached[0] -> writing = 0 };
		atomic { assert(!is_freed[0]); writing = NOBODY }
	od
}

active proctype retire()
{
	if
	:: skip
	:: lock();
		is_in_service = false;
		unlock();
#ifndef NO_WAIT_FOR_THE_WORKER
		atomic { !is_working -> is_pending = false };
#endif
		lock();
		if
		:: is_running -> call_provider(false)
		:: else
		fi;
		atomic {
			is_gone = true;
			is_holding[0] = false; is_holding[1] = false;
			request[0] = 0; request[1] = 0
		};
		detach(0);
		detach(1);
		unlock()
	fi
}

init {
	atomic { run reader(0); run reader(1) };
	/* Whenever the node is at rest. */
end:	atomic { !is_locked && !is_pending && !is_working && (is_in_service || is_gone) ->
		 assert(is_on == IS_WANTED) }
}
