/* SPDX-License-Identifier: MIT */
/* From the host's hashes and type numbers to their texts, with one cache miss a lookup. */
#ifndef WT_ASCEND_DICTIONARY_H
#define WT_ASCEND_DICTIONARY_H

#include "util/util.h"

struct wt_npu_word {
	uint64_t key;
	char *text;		  /* NULL in a free slot */
	struct wt_npu_name *name; /* the user's; starts as NULL */
};

/* All zeros is an empty one. */
struct wt_npu_dictionary {
	struct wt_npu_word *slots;
	size_t count, mask;
};

/* @data is a uint64_t key, and then its text. The first text of a key stays. */
int wt_npu_define_word(struct wt_npu_dictionary *dictionary, const void *data, size_t size);
void wt_npu_dictionary_free(struct wt_npu_dictionary *dictionary);

static WT_INLINE struct wt_npu_word *wt_npu_slot_of(const struct wt_npu_dictionary *dictionary,
						    uint64_t key)
{
	size_t at = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
	struct wt_npu_word *word;

	do
		word = &dictionary->slots[at++ & dictionary->mask];
	while (word->key != key && word->text);
	return word;
}

/* Gives NULL, or a word that is valid until the next definition. */
static WT_INLINE struct wt_npu_word *wt_npu_look_up(const struct wt_npu_dictionary *dictionary,
						    uint64_t key)
{
	struct wt_npu_word *word = dictionary->count ? wt_npu_slot_of(dictionary, key) : NULL;

	return word && word->text ? word : NULL;
}

#endif
