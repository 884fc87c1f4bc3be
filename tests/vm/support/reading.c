// SPDX-License-Identifier: MIT
/* The stress test's readers. */
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "vm/support/actors.h"

struct node {
	const char *path;
	bool is_opaque;
	bool is_numbered; /* every gap in its records' numbers must be told as loss, in place */
};

static const struct node nodes[] = {
	{ NODES "mock0/load", .is_numbered = true },
	{ NODES "mock1/load", .is_numbered = true },
	{ NODES "user/0", .is_numbered = true },
	{ NODES "mock0/percpu" },
	{ NODES "mock1/percpu" },
	{ NODES "mock0/sampled" },
	{ NODES "user/1", .is_opaque = true },
	{ NODES "host/sched", .is_opaque = true },
	{ NODES "host/fence", .is_opaque = true },
};

struct visit {
	struct client client;
	uint64_t starts; /* each may begin at any number */
};

static void read_some(struct visit *visit)
{
	events_of(visit->client.fd, (int)below(30));
	drain(&visit->client);
}

static void fall_behind(struct visit *visit)
{
	nap(100);
}

static void flush(struct visit *visit)
{
	uint64_t heads[CPUS];
	struct wavetap_flush request = { .timeout_ms = 1 + below(100), .heads = (uintptr_t)heads };

	if (risk_call(visit->client.fd, WAVETAP_IOC_FLUSH, &request))
		return;
	drain(&visit->client);
	for (uint32_t i = 0; i < visit->client.start.ring_count; i++)
		assert_true(visit->client.rings[i].position >= heads[i]);
}

/* The reference goes whatever the result, so afterwards the rings stand still. */
static void stop_and_audit(struct client *client)
{
	uint64_t offered = 0;

	call(client->fd, WAVETAP_IOC_STOP, &(struct wavetap_stop){ .timeout_ms = 1 + below(100) });
	drain(client);
	for (uint32_t i = 0; i < client->start.ring_count; i++) {
		const struct wavetap_ring *ring = client->rings[i].ring;

		offered += ring->records + ring->lost + ring->refused;
	}
	assert_int_equal(client->records + client->lost, offered);
	COUNT(audits, 1);
}

static void restart(struct visit *visit)
{
	struct wavetap_start start = { .rate_hz = below(1200), .timeout_ms = 1 + below(100) };

	stop_and_audit(&visit->client);
	risk_call(visit->client.fd, WAVETAP_IOC_START, &start);
	visit->starts++;
}

static void map_badly(struct visit *visit)
{
	size_t page = getpagesize(), pages = CPUS * visit->client.start.ring_stride / page + 2;
	size_t size = (1 + below(below(2) ? 2 : pages)) * page;
	uint64_t offset = below(8) ? below(pages) * page : page << below(51);
	int protection = below(2) ? PROT_READ : PROT_READ | PROT_WRITE;
	char *memory;

	invite_fault();
	memory = mmap(NULL, size, protection, below(8) ? MAP_SHARED : MAP_PRIVATE, visit->client.fd,
		      (off_t)offset);
	end_faults();
	if (memory == MAP_FAILED)
		return;
	if (protection & PROT_WRITE || !mprotect(memory, size, PROT_WRITE)) {
		assert_int_equal(offset % visit->client.start.ring_stride,
				 visit->client.rings[0].ring->reader_offset);
		assert_int_equal(size, page);
	}
	assert_ptr_equal(mremap(memory, size, size + page, MREMAP_MAYMOVE), MAP_FAILED);
	munmap(memory, size);
}

static void ask_badly(struct visit *visit)
{
	call_badly(visit->client.fd, below(4) ? WAVETAP_IOC_DEFINITIONS : WAVETAP_IOC_DESCRIBE);
}

/* The child shares the file and the mappings, and is killed at any point. */
static void share_with_a_child(struct visit *visit)
{
	pid_t child = fork();

	if (!child) {
		call(visit->client.fd, WAVETAP_IOC_FLUSH, &(struct wavetap_flush){ 0 });
		_exit(0);
	}
	nap(20);
	assert_true(child > 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

/* After this its own rings promise nothing. Those of other readers still do. */
static void misbehave(struct client *client)
{
	static const unsigned long commands[] = { WAVETAP_IOC_START, WAVETAP_IOC_STOP,
						  WAVETAP_IOC_FLUSH };

	for (uint32_t turns = below(16); turns; turns--) {
		struct wt_ring_reader *ring = &client->rings[below(client->start.ring_count)];
		uint64_t noise = random_below(&actor_seed, UINT64_MAX) >> below(64);

		ring->shared->tail = below(2) ? ring->ring->head + noise : -noise;
		ring->shared->missed = noise;
		events_of(client->fd, (int)below(10));
		call_badly(client->fd, PICK(commands));
	}
}

static bool begin(struct client *client, const struct node *node)
{
	*client = (struct client){
		.is_opaque = node->is_opaque,
		.start = { .mode = below(2),
			   .clock = below(2),
			   .ring_size = 1 + below(128 << 10),
			   .watermark = below(1u << below(16)),
			   .latency_ms = below(20),
			   .rate_hz = below(1200),
			   .timeout_ms = 1 + below(500) },
	};
	invite_fault();
	client->fd = open(node->path, O_RDWR);
	end_faults();
	if (client->fd < 0)
		return false;
	if (risk_call(client->fd, WAVETAP_IOC_START, &client->start)) {
		close(client->fd);
		return false;
	}
	map_rings(client);
	COUNT(starts, 1);
	return true;
}

void act_as_reader(void)
{
	static void (*const steps[])(struct visit *) = {
		read_some, read_some, read_some, fall_behind,	     flush,
		restart,   map_badly, ask_badly, share_with_a_child,
	};
	const struct node *node = &PICK(nodes);
	struct visit visit = { .starts = 1 };

	if (!begin(&visit.client, node)) {
		nap(10);
		return;
	}
	for (uint32_t turns = below(16); turns; turns--)
		PICK(steps)(&visit);
	if (below(2))
		stop_and_audit(&visit.client);
	if (node->is_numbered)
		assert_in_range(visit.client.skipped, 0, visit.starts);
	COUNT(delivered, visit.client.records);
	COUNT(lost, visit.client.lost);
	if (!below(4))
		misbehave(&visit.client);
	leave(&visit.client);
}
