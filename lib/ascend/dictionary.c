// SPDX-License-Identifier: MIT
#include "ascend/dictionary.h"

#include <stdlib.h>

#include "util/error.h"

#define FIRST_SLOTS 256
/* A sparse table mispredicts less, which is worth its room only while that is small. */
#define SPARSE_SLOTS_MAX 32768

static int grow(struct wt_npu_dictionary *dictionary)
{
	struct wt_npu_dictionary grown = { .count = dictionary->count };

	grown.mask = MAX(2 * dictionary->mask + 1, FIRST_SLOTS - 1);
	grown.slots = calloc(grown.mask + 1, sizeof(*grown.slots));
	if (!grown.slots)
		return wt_no_memory();
	for (size_t i = 0; dictionary->slots && i <= dictionary->mask; i++)
		if (dictionary->slots[i].text)
			*wt_npu_slot_of(&grown, dictionary->slots[i].key) = dictionary->slots[i];
	free(dictionary->slots);
	*dictionary = grown;
	return 0;
}

int wt_npu_define_word(struct wt_npu_dictionary *dictionary, const void *data, size_t size)
{
	size_t sparseness = dictionary->mask < SPARSE_SLOTS_MAX ? 8 : 2;
	struct wt_npu_word word = { 0 };

	if (size <= sizeof(word.key) || wt_npu_look_up(dictionary, wt_load64(data)))
		return 0;
	if (dictionary->count * sparseness >= dictionary->mask && grow(dictionary))
		return -ENOMEM;
	word.key = wt_load64(data);
	word.text = strndup((const char *)data + sizeof(word.key), size - sizeof(word.key));
	if (!word.text)
		return wt_no_memory();
	*wt_npu_slot_of(dictionary, word.key) = word;
	dictionary->count++;
	return 0;
}

void wt_npu_dictionary_free(struct wt_npu_dictionary *dictionary)
{
	for (size_t i = 0; dictionary->slots && i <= dictionary->mask; i++)
		free(dictionary->slots[i].text);
	free(dictionary->slots);
}
