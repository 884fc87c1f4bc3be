// SPDX-License-Identifier: MIT
/* Matches sends with receives: for one envelope, the n-th of each belong together. */
#include "mpi/decoder.h"
#include "timeline/objects.h"
#include "util/error.h"

/* Beyond these, what is empty is freed: a program may use each tag only once. */
#define QUEUES_KEPT 256
#define HALVES_KEPT 4

static uint32_t length_of(const struct wt_mpi_line *line)
{
	return line->tail - line->head;
}

static struct wt_mpi_half *half_at(const struct wt_mpi_line *line, uint32_t index)
{
	return &line->items[(line->head + index) & (line->capacity - 1)];
}

/* Long lines come and go with each chunk that a rank is ahead, and the heap would shrink and grow. */
static WT_COLD void give_up_room(struct wt_mpi_decoder *decoder, struct wt_mpi_line *line)
{
	if (line->capacity > HALVES_KEPT) {
		struct wt_mpi_line *spare =
			&decoder->spare_lines[decoder->next_spare_line++ % WT_MPI_SPARE_LINES];

		free(spare->items);
		*spare = *line;
	} else {
		free(line->items);
	}
	line->items = NULL;
	line->capacity = 0;
}

static struct wt_mpi_half *take_room(struct wt_mpi_decoder *decoder, uint32_t capacity)
{
	for (size_t i = 0; capacity > HALVES_KEPT && i < WT_MPI_SPARE_LINES; i++) {
		struct wt_mpi_line spare = decoder->spare_lines[i];

		if (spare.capacity == capacity) {
			decoder->spare_lines[i] = (struct wt_mpi_line){ 0 };
			return spare.items;
		}
	}
	return malloc(capacity * sizeof(struct wt_mpi_half));
}

static __attribute__((noinline)) int grow(struct wt_mpi_decoder *decoder, struct wt_mpi_line *line)
{
	struct wt_mpi_line grown = *line;

	grown.capacity = MAX(4 * line->capacity, 1);
	grown.items = grown.capacity > line->capacity ? take_room(decoder, grown.capacity) : NULL;
	if (!grown.items)
		return wt_no_memory();
	for (uint32_t i = 0; i < length_of(line); i++)
		*half_at(&grown, i) = *half_at(line, i);
	give_up_room(decoder, line);
	*line = grown;
	return 0;
}

/* The new half is the caller's to fill. NULL: no memory. */
static WT_INLINE struct wt_mpi_half *append(struct wt_mpi_decoder *decoder,
					    struct wt_mpi_line *line)
{
	if (unlikely(length_of(line) == line->capacity) && grow(decoder, line))
		return NULL;
	return &line->items[line->tail++ & (line->capacity - 1)];
}

/* Those before it move up, so no half is ever found before the place that its ticket names. */
static WT_INLINE void take_out(const struct wt_mpi_queue *queue, struct wt_mpi_line *line,
			       uint32_t index)
{
	for (; index; index--)
		*half_at(line, index) = *half_at(line, index - 1);
	if (++line->head == line->tail && line->capacity > HALVES_KEPT)
		give_up_room(queue->receiver->decoder, line);
}

/* Its index, or the line's length if it has been matched. */
static uint32_t find_send(const struct wt_mpi_line *sends, uint32_t ticket)
{
	uint32_t index = (uint32_t)MAX((int32_t)(ticket - sends->head), 0);

	for (; index < length_of(sends); index++) {
		int32_t ahead = (int32_t)(half_at(sends, index)->ticket - ticket);

		if (ahead >= 0)
			return ahead ? length_of(sends) : index;
	}
	return length_of(sends);
}

void wt_mpi_queue_free(void *context)
{
	struct wt_mpi_queue *queue = context;

	free(queue->sends.items);
	free(queue->receives.items);
	free(queue);
}

static struct wt_mpi_traffic *get_traffic(struct wt_mpi_job *job, int32_t from, int32_t to)
{
	const int32_t key[] = { from, to };
	struct wt_mpi_traffic *traffic = wt_map_get(&job->traffic, key, sizeof(key));

	if (traffic)
		return traffic;
	traffic = malloc(sizeof(*traffic));
	if (!traffic || wt_map_put(&job->traffic, key, sizeof(key), traffic)) {
		free(traffic);
		return NULL;
	}
	*traffic = (struct wt_mpi_traffic){ from, to, .waited_until = INT64_MIN };
	return traffic;
}

static struct wt_mpi_queue *find_queue(struct wt_mpi_rank *receiver,
				       const struct wt_mpi_envelope *envelope)
{
	struct wt_mpi_queue *queue = wt_map_get(&receiver->inbox, envelope, sizeof(*envelope));

	if (likely(queue))
		return queue;
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return NULL;
	queue->traffic = get_traffic(receiver->job, envelope->peer, receiver->number);
	queue->reverse = get_traffic(receiver->job, receiver->number, envelope->peer);
	if (!queue->traffic || !queue->reverse ||
	    wt_map_put(&receiver->inbox, envelope, sizeof(*envelope), queue)) {
		free(queue);
		return NULL;
	}
	queue->envelope = *envelope;
	queue->sender = receiver->job->ranks[envelope->peer];
	queue->receiver = receiver;
	return queue;
}

static struct wt_mpi_queue **recent_place(struct wt_mpi_rank *receiver,
					  const struct wt_mpi_envelope *envelope)
{
	return &receiver->recent[((uint32_t)envelope->peer + 5 * (uint32_t)envelope->tag) %
				 WT_MPI_NEARBY];
}

static WT_INLINE struct wt_mpi_queue *get_queue(struct wt_mpi_rank *receiver,
						const struct wt_mpi_envelope *envelope)
{
	struct wt_mpi_queue **recent = recent_place(receiver, envelope);
	const struct wt_mpi_envelope *known = *recent ? &(*recent)->envelope : NULL;

	if (!known || known->peer != envelope->peer || known->tag != envelope->tag ||
	    known->comm != envelope->comm)
		*recent = find_queue(receiver, envelope);
	return *recent;
}

static void put_queue(struct wt_mpi_queue *queue)
{
	struct wt_map *inbox = &queue->receiver->inbox;

	if (inbox->count <= QUEUES_KEPT || queue->open_sends || length_of(&queue->sends) ||
	    length_of(&queue->receives))
		return;
	*recent_place(queue->receiver, &queue->envelope) = NULL;
	wt_mpi_queue_free(wt_map_take(inbox, &queue->envelope, sizeof(queue->envelope)));
}

/* How long @half has waited for the other one, which was @posted then. */
static uint64_t charge(struct wt_mpi_traffic *traffic, const struct wt_mpi_half *half,
		       int64_t posted)
{
	int64_t until = MIN(posted, half->wait_until);
	uint64_t ns = wt_elapsed(MAX(half->wait_from, traffic->waited_until), until);

	if (ns)
		traffic->waited_until = until;
	return ns;
}

static void account(struct wt_mpi_queue *queue, const struct wt_mpi_half *send,
		    const struct wt_mpi_half *receive)
{
	struct wt_mpi_decoder *decoder = queue->receiver->decoder;

	decoder->matched++;
	if (unlikely(receive->wait_until < send->posted) && !receive->is_unseen) {
		decoder->early++;
		decoder->earliest_ns =
			MAX(decoder->earliest_ns, wt_elapsed(receive->wait_until, send->posted));
	}
	if (queue->sender == queue->receiver)
		return;
	queue->sender->delay_in_messages += charge(queue->traffic, receive, send->posted);
	queue->receiver->delay_in_messages += charge(queue->reverse, send, receive->posted);
}

static void begin_arrow(struct wt_mpi_half *half, struct wt_lane *lane, int64_t time)
{
	struct wt_arrow arrow;

	wt_arrow_start(lane, time, &arrow);
	half->arrow = arrow.id;
	half->track = arrow.from;
}

/* From the half that has waited to the one that is being drawn. */
static void end_arrow(const struct wt_mpi_queue *queue, const struct wt_mpi_half *send,
		      const struct wt_mpi_half *receive, struct wt_lane *lane)
{
	bool is_reversed = !send->track;
	const struct wt_mpi_half *first = is_reversed ? receive : send;
	const struct wt_arrow arrow = {
		.id = first->arrow,
		.from = first->track,
		.time = is_reversed ? receive->wait_until : send->posted,
		.bytes = receive->bytes,
		.tag = queue->envelope.tag,
		.is_reversed = is_reversed,
	};

	/* If both have waited, behind another pair, it is too late for an arrow. */
	if (!receive->is_unseen && !(send->track && receive->track))
		wt_arrow_end(lane, is_reversed ? send->posted : receive->wait_until, &arrow);
}

/* After a gap the counts are off, and only times can tell which halves have lost their others. */
static bool drop_orphan(struct wt_mpi_queue *queue)
{
	const struct wt_mpi_half *send = half_at(&queue->sends, 0);
	const struct wt_mpi_half *receive = half_at(&queue->receives, 0);
	struct wt_mpi_decoder *decoder = queue->receiver->decoder;
	int64_t seen_since = queue->receiver->seen_since;

	if (likely(seen_since == INT64_MIN && queue->sender->seen_since == INT64_MIN))
		return false;
	if (send->posted < seen_since && receive->wait_until >= seen_since) {
		take_out(queue, &queue->sends, 0);
		decoder->unmatched_sends++;
		return true;
	}
	if (wt_elapsed(receive->wait_until, send->posted) <= (uint64_t)decoder->clock_error)
		return false;
	take_out(queue, &queue->receives, 0);
	decoder->unmatched_receives++;
	return true;
}

/* An earlier wildcard may have taken one of these messages, or another's. Sizes can tell. */
static uint32_t choose_send(const struct wt_mpi_line *sends, const struct wt_mpi_half *receive)
{
	uint32_t end = MIN(receive->earlier + receive->doubtful + 1u, length_of(sends));

	for (uint32_t i = receive->earlier; receive->doubtful && i < end; i++)
		if (half_at(sends, i)->bytes == receive->bytes || half_at(sends, i)->is_open)
			return i;
	return receive->earlier;
}

/* An arrow cannot wait for its send to complete, but the sums can. */
static bool is_patient(const struct wt_mpi_rank *rank)
{
	return rank->decoder->purpose == FOLLOW_FOR_SUMS;
}

static void match(struct wt_mpi_queue *queue, bool can_wait, struct wt_lane *lane)
{
	while (length_of(&queue->receives) && length_of(&queue->sends)) {
		const struct wt_mpi_half *receive = half_at(&queue->receives, 0);
		uint32_t index;

		if (drop_orphan(queue))
			continue;
		index = choose_send(&queue->sends, receive);
		if (index >= length_of(&queue->sends) ||
		    (can_wait && half_at(&queue->sends, index)->is_open))
			return;
		if (!queue->receiver->decoder->skips_sums)
			account(queue, half_at(&queue->sends, index), receive);
		if (lane)
			end_arrow(queue, half_at(&queue->sends, index), receive, lane);
		take_out(queue, &queue->sends, index);
		take_out(queue, &queue->receives, 0);
	}
}

static bool is_in_job(const struct wt_mpi_job *job, int32_t peer)
{
	return peer >= 0 && peer < job->size;
}

/* The rank at the other end has no trace. */
static int count_alone(struct wt_mpi_job *job, int32_t from, int32_t to, uint64_t bytes)
{
	struct wt_mpi_traffic *traffic = get_traffic(job, from, to);

	if (!traffic)
		return wt_no_memory();
	traffic->messages++;
	traffic->bytes += bytes;
	return 0;
}

int wt_mpi_send_begin(struct wt_mpi_rank *rank, struct wt_mpi_operation *send, struct wt_lane *lane)
{
	const struct wt_mpi_envelope envelope = { rank->number, send->to.tag, send->to.comm };
	struct wt_mpi_rank *receiver = wt_mpi_rank_of(rank->job, send->to.peer);
	struct wt_mpi_queue *queue;
	struct wt_mpi_half *half;

	send->is_open = is_in_job(rank->job, send->to.peer);
	if (!receiver)
		return 0;
	queue = get_queue(receiver, &envelope);
	half = queue ? append(rank->decoder, &queue->sends) : NULL;
	if (!half)
		return wt_no_memory();
	send->ticket = queue->sends.tail - 1;
	*half = (struct wt_mpi_half){ .posted = send->posted,
				      .ticket = send->ticket,
				      .is_open = true };
	send->queue = queue;
	queue->open_sends++;
	if (is_patient(rank))
		return 0;
	match(queue, false, lane);
	if (lane && find_send(&queue->sends, send->ticket) < length_of(&queue->sends))
		begin_arrow(half_at(&queue->sends, length_of(&queue->sends) - 1), lane,
			    send->posted);
	return 0;
}

/* A send has failed after it was matched. That receive must still take the next message. */
static WT_COLD void reopen_receive(struct wt_mpi_queue *queue)
{
	const struct wt_mpi_half half = { .wait_until = INT64_MAX, .is_unseen = true };
	struct wt_mpi_line *receives = &queue->receives;

	if (length_of(receives) == receives->capacity && grow(queue->receiver->decoder, receives)) {
		queue->receiver->decoder->error = -ENOMEM;
		return;
	}
	receives->head--;
	*half_at(receives, 0) = half;
}

void wt_mpi_send_end(struct wt_mpi_rank *rank, struct wt_mpi_operation *send, bool is_sent,
		     int64_t from, int64_t until)
{
	struct wt_mpi_queue *queue = send->queue;
	uint32_t index;

	if (!send->is_open)
		return;
	send->is_open = false;
	if (!queue) {
		if (is_sent && count_alone(rank->job, rank->number, send->to.peer, send->bytes))
			rank->decoder->error = -ENOMEM;
		rank->decoder->unmatched_sends += is_sent;
		return;
	}
	queue->open_sends--;
	queue->traffic->messages += is_sent;
	queue->traffic->bytes += is_sent ? send->bytes : 0;
	index = find_send(&queue->sends, send->ticket);
	if (index < length_of(&queue->sends)) {
		struct wt_mpi_half *half = half_at(&queue->sends, index);

		half->wait_from = from;
		half->wait_until = until;
		half->bytes = send->bytes;
		half->is_open = false;
		if (!is_sent)
			take_out(queue, &queue->sends, index);
	} else if (!is_sent && rank->decoder->purpose == FOLLOW_FOR_ARROWS) {
		reopen_receive(queue);
	}
	if (is_patient(rank))
		match(queue, true, NULL);
	put_queue(queue);
}

int wt_mpi_receive(struct wt_mpi_rank *rank, const struct wt_mpi_envelope *envelope,
		   struct wt_mpi_half *receive, struct wt_lane *lane)
{
	struct wt_mpi_queue *queue;
	struct wt_mpi_half *half;

	if (!is_in_job(rank->job, envelope->peer) || envelope->tag == WT_MPI_ANY)
		return 0;
	if (!rank->job->ranks[envelope->peer]) {
		rank->decoder->unmatched_receives++;
		return count_alone(rank->job, envelope->peer, rank->number, receive->bytes);
	}
	queue = get_queue(rank, envelope);
	half = queue ? append(rank->decoder, &queue->receives) : NULL;
	if (!half)
		return wt_no_memory();
	*half = *receive;
	match(queue, is_patient(rank), lane);
	/* Its sender is behind in the reading, or the hosts' clocks differ by more than it took. */
	if (lane && length_of(&queue->receives) && !receive->is_unseen)
		begin_arrow(half_at(&queue->receives, length_of(&queue->receives) - 1), lane,
			    receive->wait_until);
	put_queue(queue);
	return 0;
}

void wt_mpi_messages_finish(struct wt_mpi_rank *rank)
{
	size_t cursor = 0;

	for (struct wt_mpi_queue *queue; (queue = wt_map_next(&rank->inbox, &cursor));) {
		match(queue, false, NULL);
		rank->decoder->unmatched_sends += length_of(&queue->sends);
		rank->decoder->unmatched_receives += length_of(&queue->receives);
	}
}

bool wt_mpi_has_message(struct wt_mpi_rank *rank, const struct wt_mpi_envelope *pattern, bool takes)
{
	struct wt_mpi_queue *queue = wt_map_get(&rank->inbox, pattern, sizeof(*pattern));
	size_t cursor = 0;

	if (pattern->peer == WT_MPI_ANY || pattern->tag == WT_MPI_ANY)
		while ((queue = wt_map_next(&rank->inbox, &cursor)))
			if (wt_mpi_accepts(pattern, &queue->envelope) && length_of(&queue->sends))
				break;
	if (!queue || !length_of(&queue->sends))
		return false;
	if (takes)
		take_out(queue, &queue->sends, 0);
	return true;
}

bool wt_mpi_is_unreceived(const struct wt_mpi_operation *send)
{
	const struct wt_mpi_line *sends = send->queue ? &send->queue->sends : NULL;

	return send->is_open && (!sends || find_send(sends, send->ticket) < length_of(sends));
}
