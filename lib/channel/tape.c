// SPDX-License-Identifier: MIT
#include "channel/tape.h"

struct wt_tape *wt_tape_new(void)
{
	struct wt_tape *tape = malloc(sizeof(*tape));

	if (tape)
		*tape = (struct wt_tape){ 1, PTHREAD_MUTEX_INITIALIZER };
	return tape;
}

struct wt_tape *wt_tape_get(struct wt_tape *tape)
{
	__atomic_add_fetch(&tape->references, 1, __ATOMIC_RELAXED);
	return tape;
}

void wt_tape_put(struct wt_tape *tape)
{
	/* Pairs with itself in the other users. */
	if (!tape || __atomic_sub_fetch(&tape->references, 1, __ATOMIC_ACQ_REL))
		return;
	wavetap_input_close(tape->input);
	free(tape);
}

static uint64_t count_damage(const struct wavetap_input *input)
{
	return input ? input->damage.kept.count + input->damage.dropped : 0;
}

static void take_damage(struct wt_tape_head *head, uint64_t index)
{
	const struct wt_messages *damage = &head->tape->input->damage;

	if (!head->damage)
		head->damage = index < damage->kept.count ? damage->kept.items[index] :
							    "the input is damaged";
}

void wt_tape_lock(struct wt_tape_head *head)
{
	pthread_mutex_lock(&head->tape->lock);
	head->damage_count = count_damage(head->tape->input);
}

void wt_tape_unlock(struct wt_tape_head *head)
{
	if (count_damage(head->tape->input) > head->damage_count)
		take_damage(head, head->damage_count);
	pthread_mutex_unlock(&head->tape->lock);
}

int wt_tape_load(struct wt_tape_head *head, const char *path)
{
	struct wt_tape *tape = head->tape;

	if (!tape->input) {
		int err = wavetap_input_open(path, &tape->input);

		if (err)
			return err;
		tape->opened_damaged = wavetap_input_is_damaged(tape->input);
	}
	if (tape->opened_damaged)
		take_damage(head, 0);
	return 0;
}
