/* SPDX-License-Identifier: MIT */
/*
 * A ring's producer (kmod/ring.c, lib/ring/producer.c) and reader (lib/ring/reader.c).
 * The reader gets only right records, each loss at its place, and in the end all of both.
 *
 * The producer's stores reach memory in any order, unless a barrier is between them. The
 * reader's accesses happen in order, so a missing barrier there is shown as the other order.
 * Positions count records, and a record holds its own number, from 1.
 *
 * holds: DROP
 * holds: FLIGHT
 * fails: DROP NO_RELEASE_OF_HEAD
 * fails: DROP NO_RELEASE_OF_LOST
 * fails: DROP NO_ACQUIRE_OF_LOST
 * fails: DROP NO_RELEASE_OF_TAIL
 * fails: FLIGHT NO_BARRIER_AFTER_NUMBER
 * fails: FLIGHT NO_BARRIER_AFTER_COPY
 */
#define BLOCKS	  2
#define PER_BLOCK 2
#define OFFERED	  8

#define HEAD	       0
#define LOST	       1
#define SLOT(at)       ((at) / PER_BLOCK % BLOCKS)
#define NUMBER(at)     (2 + SLOT(at))
#define BLOCK_LOST(at) (2 + BLOCKS + SLOT(at))
#define DATA(at)       (2 + 2 * BLOCKS + (at) % (BLOCKS * PER_BLOCK))
#define CELLS	       (2 + 2 * BLOCKS + BLOCKS * PER_BLOCK)

byte memory[CELLS], buffered[CELLS], tail;
short in_flight; /* a bit for each buffered store */
bool has_ended;

#define IS_BUFFERED(cell) (in_flight & 1 << (cell))
#define LAND(cell)							\
	d_step { IS_BUFFERED(cell) -> memory[cell] = buffered[cell];	\
		 buffered[cell] = 0; in_flight = in_flight & ~(1 << (cell)) }

inline store(cell, value)
{
	d_step { !IS_BUFFERED(cell) -> buffered[cell] = value; in_flight = in_flight | 1 << (cell) }
}

inline barrier()
{
	in_flight == 0
}

active proctype store_buffer()
{
end:	do
	:: LAND(0) :: LAND(1) :: LAND(2) :: LAND(3) :: LAND(4)
	:: LAND(5) :: LAND(6) :: LAND(7) :: LAND(8) :: LAND(9)
	od
}

#ifdef DROP
#define IS_FULL (head % PER_BLOCK == 0 && head / PER_BLOCK - tail / PER_BLOCK >= BLOCKS)
#else
#define IS_FULL false
#endif

active proctype producer()
{
	byte record, head, lost;

	for (record : 1 .. OFFERED) {
		if
		:: IS_FULL ->
			lost++;
#ifndef NO_RELEASE_OF_LOST
			barrier();
#endif
			store(LOST, lost)
		:: else ->
			if
			:: head % PER_BLOCK == 0 ->
				store(NUMBER(head), head / PER_BLOCK);
#ifndef NO_BARRIER_AFTER_NUMBER
				barrier();
#endif
				store(BLOCK_LOST(head), lost)
			:: else
			fi;
			store(DATA(head), record);
			head++;
#ifndef NO_RELEASE_OF_HEAD
			barrier();
#endif
			store(HEAD, head)
		fi
	}
	barrier();
	has_ended = true
}

inline notice(count)
{
	if
	:: d_step { count > lost_seen -> told = told + count - lost_seen; lost_seen = count }
	:: else
	fi
}

inline read_record()
{
#ifdef DROP
	if
	:: position % PER_BLOCK == 0 -> notice(memory[BLOCK_LOST(position)])
	:: else
	fi;
#ifdef NO_RELEASE_OF_TAIL
	tail = position + 1;
#endif
	assert(memory[DATA(position)] == told + 1);
	tail = position + 1;
#else
#ifdef NO_BARRIER_AFTER_COPY
	number = memory[NUMBER(position)];
	copy = memory[DATA(position)];
#else
	copy = memory[DATA(position)];
	number = memory[NUMBER(position)];
#endif
	/* A copy whose block has another number is thrown away, and counts as lost. */
	assert(number != position / PER_BLOCK || copy == told + 1);
#endif
	d_step { told++; position++; copy = 0; number = 0 }
}

active proctype reader()
{
	byte position, head, lost, lost_seen, copy, number;
	byte told; /* records delivered or reported lost */
	bool is_last;

	do
	:: is_last -> break
	:: else ->
		is_last = has_ended;
#ifdef NO_ACQUIRE_OF_LOST
		head = memory[HEAD];
		lost = memory[LOST];
#else
		lost = memory[LOST];
		head = memory[HEAD];
#endif
		do
		:: position < head -> read_record()
		:: else -> break
		od;
		notice(lost)
	od;
	assert(told == OFFERED)
}
