/* SPDX-License-Identifier: MIT */
/* What the files of the decoder of declared records share. */
#ifndef WT_DECLARED_PRIVATE_H
#define WT_DECLARED_PRIVATE_H

#include "declared/form.h"
#include "util/array.h"
#include "util/map.h"

struct wt_declared {
	struct wt_timeline *timeline;
	struct wt_map forms; /* by their bytes: every rank of a job declares the same */
	WT_ARRAY(struct wt_declared_channel *) channels;
	WT_ARRAY(struct wt_declared_stream *) streams;
};

/* What to do with one type of record in one channel. */
struct wt_rule {
	const struct wt_form *form;
	uint32_t role;
	const char *title;	/* NULL if each record has its own */
	struct wt_layer *layer; /* once a record has needed it, and the title is fixed */
	struct wt_state *state; /* likewise */
	bool is_plain;		/* it has that state, and goes on the stream's own stack */
	char name[];		/* for `dump` */
};

struct wt_declared_channel {
	struct wt_declared *decoder;
	struct wt_channel *channel;
	void *wrapper; /* for a format that builds on this one */

	/* The channel itself, or its twin. Only there are the next four in use. */
	struct wt_declared_channel *definer;
	struct wt_map labels;		   /* their texts, by number */
	struct wt_map forms;		   /* by type */
	struct wt_map rules;		   /* by type */
	WT_ARRAY(struct wt_rule *) nearby; /* the same for small types, without hashing */
	bool joins_streams;		   /* a record may end what another stream began */
	bool has_spans;

	size_t open_streams;
	struct wt_map spans;  /* open ones, by key */
	struct wt_map stacks; /* lanes on tracks that templates chose */
};

struct wt_declared_stream {
	void *wrapper;
	struct wt_lane *stack; /* once a record has needed it */
	size_t overflow;       /* pushes that the stack had no room for */
	bool may_lack_pushes;
	struct wt_lane *running; /* of a CPU */
	struct wt_track *thread; /* that it runs */
};

/* decoder.c */

extern const struct wt_format wt_declared_format;

int wt_declared_add_channel(struct wt_declared *decoder, struct wt_channel *channel);

/* rules.c */

int wt_declared_define(struct wt_channel *channel, uint32_t type, const void *data, size_t size);
struct wt_rule *wt_declared_find_rule(struct wt_declared_channel *channel, uint32_t type);
void wt_declared_free_rules(struct wt_declared_channel *channel);

/* NULL: no memory. */
static inline struct wt_rule *wt_declared_rule(struct wt_declared_channel *channel, uint32_t type)
{
	struct wt_declared_channel *definer = channel->definer;
	struct wt_rule *rule = type < definer->nearby.count ? definer->nearby.items[type] : NULL;

	return likely(rule) ? rule : wt_declared_find_rule(definer, type);
}

static inline struct wt_details wt_declared_details(const struct wt_rule *rule,
						    const struct wt_record *record)
{
	return (struct wt_details){ rule->form->declaration.fields, rule->form->field_count,
				    record->data, record->size };
}

/* draw.c */

int wt_declared_decode(struct wt_stream *stream, const struct wt_record *records, size_t count);
void wt_declared_gap(struct wt_stream *stream, int64_t time, const struct wt_break *gap);
void wt_declared_end_stream(struct wt_stream *stream, int64_t time);

#endif
