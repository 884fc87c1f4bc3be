// SPDX-License-Identifier: MIT
/* Plays one channel of an input into a feed, on a thread that lasts from start to stop. */
#include "channel/replay.h"

#include <wavetap/base.h>

#include "channel/tap.h"
#include "input/reading.h"
#include "util/clock.h"
#include "util/error.h"

#define ROUND_NS     (2 * NS_PER_S) /* how long a round is open for more channels */
#define NAP_MIN_NS   (NS_PER_MS / 4)
#define NAP_MAX_NS   (32 * NS_PER_MS)
#define PATIENCE_NS  NS_PER_S
#define ROOM_TRUSTED (256u << 10) /* no more, since a reader with a smaller ring may come */

/* Publishes, and then sleeps unless @deadline is past. Fails with -ECANCELED after a stop. */
static int pause_until(struct wt_player *player, int64_t deadline)
{
	struct wavetap_replay *replay = player->replay;
	int err = wavetap_feed_publish(player->feed);

	pthread_mutex_lock(&replay->lock);
	while (!player->is_stopping && deadline > wt_monotonic_ns())
		wt_cond_wait_until(&player->stopping, &replay->lock, deadline);
	if (player->is_stopping)
		err = -ECANCELED;
	pthread_mutex_unlock(&replay->lock);
	player->now = wt_monotonic_ns();
	return err;
}

static int keep_pace(struct wt_player *player, int64_t time)
{
	if (player->replay->options.fast || time <= player->now)
		return 0;
	player->now = wt_monotonic_ns();
	return time <= player->now ? 0 : pause_until(player, MAX(time, player->now + NAP_MIN_NS));
}

/*
 * A record always fits an empty ring, so it waits for as long as it takes. A
 * larger message may never fit, and goes once the readers have stopped gaining.
 */
static int make_room(struct wt_player *player, uint32_t size)
{
	/* At worst, a block holds one record and is half empty. */
	uint64_t needed = WAVETAP_RECORD_SPACE(size) * 9 / 4, room = 0, before;
	int64_t nap = 0, gained = 0;
	int err;

	while (player->room < needed) {
		before = room;
		err = pause_until(player, nap ? player->now + nap : 0);
		err = err ?: wavetap_feed_room(player->feed, &room);
		if (err)
			return err;
		if (room != before || !nap)
			gained = player->now;
		player->room = MIN(room, MAX(needed, ROOM_TRUSTED));
		if (size > WAVETAP_RECORD_MAX && player->now - gained > PATIENCE_NS)
			player->room = needed;
		nap = MIN(MAX(2 * nap, NAP_MIN_NS), NAP_MAX_NS);
	}
	player->room -= needed;
	return 0;
}

static int play_records(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	struct wt_player *player = stream->output;
	int err = 0;

	wt_tape_unlock(&player->head);
	for (const struct wt_record *record = records; !err && record < records + count; record++) {
		int64_t time = record->time + player->shift;

		err = keep_pace(player, time) ?: make_room(player, record->size);
		if (!err)
			err = wavetap_feed_add(player->feed, (uint64_t)time, record->type,
					       record->data, record->size);
	}
	wt_tape_lock(&player->head);
	return err;
}

static int play_event(struct wt_stream *stream, enum wt_batch_kind kind,
		      const struct wt_record *record)
{
	struct wt_player *player = stream->output;
	struct wt_break what;

	if (kind != WT_BATCH_BREAK)
		return 0;
	memcpy(&what, record->data, sizeof(what));
	player->room = 0; /* a gap closes the rings' open blocks */
	return wavetap_feed_lose(player->feed, what.lost);
}

/* The troubles of the provider that was recorded are not ours. */
static bool is_library_property(const struct wt_definition *definition)
{
	return definition->type == WAVETAP_DEFINE_PROPERTY &&
	       wt_list_has(WT_PROPERTY_ERROR "," WT_PROPERTY_REFUSAL, definition->data,
			   strcspn(definition->data, "="));
}

static int define_all(struct wt_player *player, const struct wt_input_channel *channel)
{
	int err = 0;

	if (player->has_defined)
		return 0;
	wt_array_for_each(definition, &channel->definitions)
		if (!err && !is_library_property(definition))
			err = wavetap_feed_define(player->feed, definition->type, definition->data,
						  definition->size);
	player->has_defined = !err;
	return err;
}

static int play_input(struct wt_player *player, struct wavetap_input *input)
{
	static const int no_error;
	struct wt_consumer consumer = { play_records, play_event, NULL, &no_error };
	struct wt_input_channel *channel;
	size_t first = 0, count;
	int err;

	if (player->channel >= input->channels.count)
		return wt_fail(-ESTALE, "%s has changed since the replay began", input->path);
	channel = input->channels.items[player->channel];
	if (player->stream != WT_ALL_STREAMS) {
		first = MIN(player->stream, channel->streams.count);
		count = first < channel->streams.count;
	} else {
		count = channel->streams.count;
	}
	for (size_t i = first; i < first + count; i++)
		channel->streams.items[i]->output = player;
	err = define_all(player, channel);
	if (err || !count)
		return err;
	return wt_input_merge_some(input, channel->streams.items + first, count, &consumer);
}

static void *play(void *argument)
{
	struct wt_player *player = argument;
	struct wt_tape_head *head = &player->head;
	int err;

	wt_tape_lock(head);
	err = wt_tape_load(head, player->replay->path) ?: play_input(player, head->tape->input);
	wt_tape_unlock(head);
	if (err != -ECANCELED)
		wavetap_feed_end(player->feed, err ? wavetap_error() : head->damage);
	wt_tape_put(head->tape);
	return NULL;
}

static struct wt_player *player_of(const struct wavetap_call *call)
{
	return &((struct wt_replay_device *)call->context)->players[call->channel];
}

/* With the replay's lock. */
static int join_round(struct wt_player *player)
{
	struct wavetap_replay *replay = player->replay;

	if (player->round == replay->round || player->now - replay->round_start > ROUND_NS) {
		struct wt_tape *tape = wt_tape_new();

		if (!tape)
			return wt_no_memory();
		wt_tape_put(replay->tape);
		replay->tape = tape;
		replay->round++;
		replay->round_start = player->now;
	}
	player->round = replay->round;
	player->shift = replay->round_start - replay->origin;
	player->head = (struct wt_tape_head){ wt_tape_get(replay->tape) };
	player->is_stopping = false;
	return 0;
}

static int start(struct wavetap_call *call)
{
	struct wt_player *player = player_of(call);
	int err;

	player->feed = call->feed;
	player->now = wt_monotonic_ns();
	player->room = 0;
	pthread_mutex_lock(&player->replay->lock);
	err = join_round(player);
	pthread_mutex_unlock(&player->replay->lock);
	if (err)
		return err;
	wt_cond_init(&player->stopping);
	err = pthread_create(&player->thread, NULL, play, player);
	if (!err)
		return 0;
	pthread_cond_destroy(&player->stopping);
	wt_tape_put(player->head.tape);
	return wt_fail(-err, "cannot make a thread: %s", strerror(err));
}

static int stop(struct wavetap_call *call)
{
	struct wt_player *player = player_of(call);

	pthread_mutex_lock(&player->replay->lock);
	player->is_stopping = true;
	pthread_cond_broadcast(&player->stopping);
	pthread_mutex_unlock(&player->replay->lock);
	pthread_join(player->thread, NULL);
	pthread_cond_destroy(&player->stopping);
	return 0;
}

const struct wavetap_provider_ops wt_player_ops = { .start = start, .stop = stop };
