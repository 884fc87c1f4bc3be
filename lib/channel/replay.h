/* SPDX-License-Identifier: MIT */
/* An input as live devices: replay.c lays them out, and player.c plays one channel. */
#ifndef WT_CHANNEL_REPLAY_H
#define WT_CHANNEL_REPLAY_H

#include "channel/provider.h"
#include "channel/tape.h"

#define WT_ALL_STREAMS SIZE_MAX

struct wt_player {
	struct wavetap_replay *replay;
	size_t channel, stream; /* indexes in the input, and in that channel */
	size_t definitions_size;
	bool has_defined;
	uint64_t round; /* the last that it played in */

	struct wavetap_feed *feed;
	pthread_t thread;
	struct wt_tape_head head;
	pthread_cond_t stopping;
	bool is_stopping; /* under the replay's lock */
	int64_t shift;	  /* from the input's times to the present */
	int64_t now;	  /* as last seen */
	uint64_t room;	  /* what may still be added without asking */
};

struct wt_replay_device {
	char name[WAVETAP_NAME_SIZE];
	struct wavetap_provider *provider;
	unsigned int last_number; /* of the devices that its channels have gone on to */
	size_t definitions_size;
	uint32_t count;
	struct wavetap_channel_desc descs[WAVETAP_CHANNELS_MAX];
	struct wt_player players[WAVETAP_CHANNELS_MAX];
};

struct wavetap_replay {
	struct wavetap_replay_options options;
	char *path;
	int64_t origin; /* the time of the input's first record */
	WT_ARRAY(struct wt_replay_device *) devices;

	pthread_mutex_t lock;
	/* Channels that are started together play in one round, and so keep in step. */
	uint64_t round;
	int64_t round_start;
	struct wt_tape *tape; /* of that round */
};

/* Their context is a struct wt_replay_device. */
extern const struct wavetap_provider_ops wt_player_ops;

#endif
