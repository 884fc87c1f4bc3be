// SPDX-License-Identifier: MIT
/* Each thread's rings, and the way of an event into them. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emit/private.h"
#include "ring/producer.h"

/* How often a waiting thread checks that the recorder lives, and a ringless one tries again. */
#define RETRY_NS (100 * NS_PER_MS)

/* The producer's page, the reader's, and the first of the data. */
#define FIRST_PAGES 3

struct thread_ring {
	struct wt_producer producer; /* all zeros has no room, which leads to the slow path */
	size_t memory_size;
	enum wavetap_clock clock;
	uint64_t stall_begin, stall_end; /* a wait that the ring has not been told of */
	bool is_dropping;		 /* the last wait was in vain */
	int64_t retry_at;
};

/* All zeros again in a forked child, which so gets rings of its own. */
struct thread {
	struct thread_ring rings[WAVETAP_EMITTERS_MAX];
	unsigned int exit_round;
};

static struct thread no_thread;
static WT_FAST_TLS struct thread *self = &no_thread;
WT_FAST_TLS unsigned int wt_busy;
static pthread_key_t exit_key;

static WT_INLINE uint64_t read_clock(enum wavetap_clock clock)
{
	return likely(clock == WAVETAP_CLOCK_COUNTER) ? wt_counter() : (uint64_t)wt_monotonic_ns();
}

static void wake_recorder(void)
{
	wt_session_tell(&(struct wt_message){ .kind = WT_MESSAGE_WAKE });
}

static void wait_for_room(struct thread_ring *ring)
{
	struct wt_producer *producer = &ring->producer;
	uint32_t *wakeups = &wt_producer_reader(producer)->wakeups;
	int64_t patience = wt_session_patience();

	ring->stall_begin = ring->stall_begin ?: read_clock(ring->clock);
	__atomic_store_n(&producer->ring->waiting, 1, __ATOMIC_RELAXED);
	wake_recorder();
	for (;;) {
		uint32_t seen = __atomic_load_n(wakeups, __ATOMIC_ACQUIRE);
		struct timespec nap = { .tv_nsec = MIN(MAX(patience, NS_PER_MS), RETRY_NS) };
		int64_t start = wt_monotonic_ns();

		/* Pairs with the fence in wake_thread(): we see the room, or it sees us waiting. */
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		ring->is_dropping = !wt_producer_free_blocks(producer);
		if (!ring->is_dropping || patience <= 0 || !wt_is_live())
			break;
		syscall(SYS_futex, wakeups, FUTEX_WAIT, seen, &nap);
		if (!wt_producer_free_blocks(producer) && !wt_session_charge_wait(&patience, start))
			wake_recorder(); /* which also tells if it is gone */
	}
	__atomic_store_n(&producer->ring->waiting, 0, __ATOMIC_RELAXED);
	ring->stall_end = read_clock(ring->clock);
}

/* One call instead of a fault per page. The first block stays lazy, for threads that say little. */
static void populate_next_block(const struct wt_producer *producer)
{
	const struct wavetap_ring *shared = producer->ring;
	uint64_t number = producer->next_number;

	if (number && number < shared->block_count)
		madvise((uint8_t *)shared + shared->data_offset + number * shared->block_size,
			shared->block_size, MADV_POPULATE_WRITE);
}

static void before_block(struct wt_producer *producer)
{
	struct thread_ring *ring = container_of(producer, struct thread_ring, producer);
	uint32_t free_blocks = wt_producer_free_blocks(producer);

	if (!free_blocks) {
		if (!ring->is_dropping)
			wait_for_room(ring);
		return;
	}
	ring->is_dropping = false;
	if (free_blocks == producer->ring->block_count / 4 * 3)
		wake_recorder();
	populate_next_block(producer);
}

/* With the lock, or thousands of new threads would each hold descriptors of the program's. */
static int create_ring(struct thread_ring *ring, struct wavetap_emitter *emitter)
{
	struct wt_message message = { .kind = WT_MESSAGE_RING, .tid = gettid() };
	size_t size = wt_session.ring_size;
	struct wt_producer producer;
	void *memory = NULL;
	int fd, err;

	while (size > WT_RING_SIZE_MIN && wt_ring_memory_size(size) > wt_shared_size_max())
		size /= 2;
	ring->memory_size = wt_ring_memory_size(size);
	err = wt_emitter_introduce(emitter, &message);
	if (err)
		return err;
	fd = wt_map_shared(ring->memory_size, &memory);
	if (fd < 0)
		return fd;
	madvise(memory, ring->memory_size, MADV_DONTFORK);
	/* The first event's page faults would come after its time, and so lengthen its state. */
	madvise(memory, FIRST_PAGES * (size_t)getpagesize(), MADV_POPULATE_WRITE);
	wt_producer_init(&producer, memory, size, WAVETAP_MODE_DROP, emitter->clock);
	prctl(PR_GET_NAME, message.thread);
	err = wt_session_hand_over(&message, fd);
	close(fd);
	if (err) {
		munmap(memory, ring->memory_size);
		return err;
	}
	ring->producer = producer;
	ring->producer.before_block = before_block;
	ring->clock = emitter->clock;
	return 0;
}

static struct thread_ring *get_ring(struct wavetap_emitter *emitter)
{
	struct thread_ring *ring;

	if (self == &no_thread) {
		struct thread *thread = wt_map_unforked(sizeof(*thread));

		if (!thread)
			return NULL;
		self = thread;
		pthread_setspecific(exit_key, thread);
	}
	ring = &self->rings[emitter->index];
	if (!ring->producer.ring && wt_monotonic_ns() >= ring->retry_at && !wt_is_vfork_child()) {
		wt_lock();
		if (create_ring(ring, emitter))
			ring->retry_at = wt_monotonic_ns() + RETRY_NS;
		wt_unlock();
	}
	return ring->producer.ring ? ring : NULL;
}

static void tell_of_stall(struct thread_ring *ring)
{
	uint64_t begin = ring->stall_begin, end = ring->stall_end;

	if (!begin || !wt_producer_has_room(&ring->producer, sizeof(end)))
		return;
	ring->stall_begin = 0;
	wt_producer_put(&ring->producer, begin, WAVETAP_TYPE_STALL, &end, sizeof(end));
}

/* With no @time, the clock is read once there is a ring, so that making one is in no state. */
static WT_COLD void write_slowly(struct wavetap_emitter *emitter, const uint64_t *time,
				 uint32_t type, const void *data, size_t size)
{
	int saved_errno = errno, cancel_state;
	struct thread_ring *ring = NULL;

	if (!wt_is_live())
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (wt_busy == 1 && type < WAVETAP_TYPE_RESERVED)
		ring = get_ring(emitter);
	if (ring) {
		wt_producer_write(&ring->producer, time ? *time : read_clock(ring->clock), type,
				  data, size);
		tell_of_stall(ring);
	} else {
		wt_emitter_lose(emitter);
	}
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

/* A signal handler that interrupts this finds wt_busy above 1, and only counts its event. */
static WT_INLINE bool can_write_at_once(const struct thread_ring *ring, uint32_t type, size_t size)
{
	return likely(wt_busy == 1) && likely(type < WAVETAP_TYPE_RESERVED) &&
	       likely(size <= WAVETAP_RECORD_MAX) &&
	       likely(wt_producer_has_room(&ring->producer, size));
}

/* Apart, so that the common case calls nothing and needs no stack frame. */
static __attribute__((noinline)) void emit_otherwise(uint32_t type, int64_t value, size_t size)
{
	struct thread_ring *ring = &self->rings[0];

	if (can_write_at_once(ring, type, size))
		wt_producer_put(&ring->producer, read_clock(ring->clock), type, &value, size);
	else
		write_slowly(&wt_emitters[0], NULL, type, &value, size);
	wt_leave();
}

static WT_INLINE void emit(uint32_t type, int64_t value, size_t size)
{
	struct thread_ring *ring;

	wt_enter();
	ring = &self->rings[0];
	if (!can_write_at_once(ring, type, size) ||
	    unlikely(ring->clock != WAVETAP_CLOCK_COUNTER)) {
		emit_otherwise(type, value, size);
		return;
	}
	wt_producer_put(&ring->producer, wt_counter(), type, &value, size);
	wt_leave();
}

void wavetap_emit_event(uint32_t type)
{
	emit(type, 0, 0);
}

void wavetap_emit_value(uint32_t type, int64_t value)
{
	emit(type, value, sizeof(value));
}

uint64_t wavetap_emitter_now(const struct wavetap_emitter *emitter)
{
	return emitter ? read_clock(emitter->clock) : 0;
}

void wavetap_emitter_write(struct wavetap_emitter *emitter, uint64_t time, uint32_t type,
			   const void *data, size_t size)
{
	struct thread_ring *ring;

	if (!emitter)
		return;
	wt_enter();
	ring = &self->rings[emitter->index];
	if (can_write_at_once(ring, type, size))
		wt_producer_put(&ring->producer, time, type, data, size);
	else
		write_slowly(emitter, &(uint64_t){ time }, type, data, size);
	wt_leave();
}

static void end_ring(struct thread_ring *ring)
{
	if (!ring->producer.ring)
		return;
	wt_producer_end(&ring->producer);
	munmap(ring->producer.ring, ring->memory_size);
	*ring = (struct thread_ring){ 0 };
}

void wavetap_emitter_restart(struct wavetap_emitter *emitter)
{
	wt_enter();
	if (emitter && wt_busy == 1)
		end_ring(&self->rings[emitter->index]);
	wt_leave();
}

static void end_thread(void *value)
{
	struct thread *thread = value;

	/* Other destructors may still emit. Sanitizers end the thread in the very last round. */
	if (++thread->exit_round < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
		pthread_setspecific(exit_key, thread);
		return;
	}
	wt_enter();
	self = &no_thread;
	for (size_t i = 0; i < WAVETAP_EMITTERS_MAX; i++)
		end_ring(&thread->rings[i]);
	munmap(thread, sizeof(*thread));
	wt_leave();
}

int wt_threads_init(void)
{
	return -pthread_key_create(&exit_key, end_thread);
}
