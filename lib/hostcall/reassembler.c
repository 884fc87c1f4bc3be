// SPDX-License-Identifier: MIT
/* A slot in, a reply out. The device may change a slot at any time, so each word is read once. */
#include "hostcall/reassembler.h"

#include <inttypes.h>

#include <wavetap/base.h>

#include "util/error.h"

#define FLAGS_AND_COUNT ((UINT64_C(1) << WAVETAP_SLOT_ID_SHIFT) - 1)
#define NOT_HANDLED	UINT64_MAX

struct wavetap_reassembler {
	struct wt_table table;
	WT_ARRAY(struct wavetap_service) services;
	uint64_t slots, messages, errors;
	bool has_given_up; /* on a message, for the sake of the present slot */
};

static void give_way(struct wt_table *table, struct wt_partial *partial)
{
	container_of(table, struct wavetap_reassembler, table)->has_given_up = true;
}

int wavetap_reassembler_open(const struct wavetap_reassembler_options *options,
			     struct wavetap_reassembler **result)
{
	struct wavetap_reassembler *reassembler = calloc(1, sizeof(*reassembler));
	int err = reassembler ? wt_table_init(&reassembler->table, options, give_way) :
				wt_no_memory();

	if (err)
		free(reassembler);
	else
		*result = reassembler;
	return err;
}

void wavetap_reassembler_close(struct wavetap_reassembler *reassembler)
{
	if (!reassembler)
		return;
	wt_table_clear(&reassembler->table);
	wt_array_free(&reassembler->services);
	free(reassembler);
}

static WT_INLINE struct wavetap_service *find_service(const struct wavetap_reassembler *reassembler,
						      uint32_t id)
{
	for (size_t i = 0; i < reassembler->services.count; i++)
		if (likely(reassembler->services.items[i].id == id))
			return &reassembler->services.items[i];
	return NULL;
}

int wavetap_reassembler_register(struct wavetap_reassembler *reassembler,
				 const struct wavetap_service *service)
{
	struct wavetap_service *old = find_service(reassembler, service->id);

	if (!service->handler)
		return wt_fail(-EINVAL, "service %" PRIu32 " needs a handler", service->id);
	if (!old)
		return wt_array_add(&reassembler->services, *service);
	if (old->has_messages != service->has_messages)
		return wt_fail(-EINVAL, "service %" PRIu32 " cannot change its framing",
			       service->id);
	*old = *service;
	return 0;
}

void wavetap_reassembler_count(const struct wavetap_reassembler *reassembler,
			       struct wavetap_reassembler_counts *counts)
{
	*counts = (struct wavetap_reassembler_counts){
		.slots = reassembler->slots,
		.messages = reassembler->messages,
		.errors = reassembler->errors,
		.open = reassembler->table.open,
		.bytes = reassembler->table.bytes,
	};
}

struct wt_partial *wt_reassembler_find(const struct wavetap_reassembler *reassembler,
				       uint32_t service, uint32_t sender, uint64_t descriptor)
{
	struct wt_partial *partial =
		wt_table_find(&reassembler->table, WAVETAP_SLOT_ID(descriptor));

	return partial && partial->service == service && partial->sender == sender ? partial : NULL;
}

int wt_check_descriptor(uint64_t descriptor)
{
	if (!(descriptor & WAVETAP_SLOT_RESERVED))
		return 0;
	return wt_fail(-EPROTO, "the descriptor 0x%" PRIx64 " has reserved bits set", descriptor);
}

static WT_COLD int count_error(struct wavetap_reassembler *reassembler, uint32_t sender, int err)
{
	reassembler->errors++;
	reassembler->has_given_up = false;
	return wt_fail(err ?: -ENOBUFS, "packet %" PRIu64 ", sender %" PRIu32 ": %s",
		       reassembler->slots - 1, sender, wavetap_error());
}

static WT_COLD int explain_id(const struct wavetap_reassembler *reassembler, uint64_t id)
{
	const struct wt_partial *partial = wt_table_find(&reassembler->table, id);

	if (!partial)
		return wt_fail(-ESTALE, "no open message has the id 0x%" PRIx64, id);
	return wt_fail(-EPERM,
		       "the id 0x%" PRIx64 " belongs to sender %" PRIu32 " and service %" PRIu32,
		       id, partial->sender, partial->service);
}

/* @failure is word 0 of the reply if the handler fails. */
static WT_INLINE int handle(const struct wavetap_service *service,
			    const struct wavetap_hostcall *call, uint64_t *words, uint64_t failure)
{
	uint64_t reply[2] = { 0 };
	int err = service->handler(call, reply, service->context);

	words[0] = err < 0 ? failure : reply[0];
	words[1] = err < 0 ? 0 : reply[1];
	return MIN(err, 0);
}

static int take_call(const struct wavetap_service *service, uint32_t id, uint32_t sender,
		     uint64_t *words)
{
	uint64_t copy[WAVETAP_SLOT_WORDS];

	memcpy(copy, words, sizeof(copy));
	if (service)
		return handle(service,
			      &(struct wavetap_hostcall){ id, sender, copy, ARRAY_SIZE(copy) },
			      words, 0);
	words[0] = words[1] = 0;
	return wt_fail(-ENOSYS, "service %" PRIu32 " has no handler", id);
}

static WT_INLINE struct wt_partial *begin_message(struct wavetap_reassembler *reassembler,
						  uint32_t service, uint32_t sender,
						  uint64_t *words, uint64_t descriptor)
{
	struct wt_partial *partial =
		wt_table_open(&reassembler->table, service, sender, reassembler->slots - 1);

	words[0] = (descriptor & FLAGS_AND_COUNT & ~WAVETAP_SLOT_BEGIN) |
		   (likely(partial) ? partial->id : WT_NO_ID) << WAVETAP_SLOT_ID_SHIFT;
	return partial;
}

static WT_INLINE int end_message(struct wavetap_reassembler *reassembler,
				 struct wt_partial *partial, uint64_t *words)
{
	const struct wavetap_hostcall call = { partial->service, partial->sender, partial->words,
					       partial->count };
	int err = 0;

	if (likely(!partial->is_dropped)) {
		reassembler->messages++;
		err = handle(find_service(reassembler, call.service), &call, words, NOT_HANDLED);
	} else {
		words[0] = NOT_HANDLED;
	}
	wt_table_close(&reassembler->table, partial);
	return err;
}

static int take_part(struct wavetap_reassembler *reassembler, uint32_t service, uint32_t sender,
		     uint64_t *words, uint64_t descriptor)
{
	bool begins = descriptor & WAVETAP_SLOT_BEGIN, ends = descriptor & WAVETAP_SLOT_END;
	struct wt_partial *partial =
		begins ? begin_message(reassembler, service, sender, words, descriptor) :
			 wt_reassembler_find(reassembler, service, sender, descriptor);
	int err;

	if (!partial) {
		if (ends)
			words[0] = NOT_HANDLED;
		return begins ? -ENOMEM : explain_id(reassembler, WAVETAP_SLOT_ID(descriptor));
	}
	err = wt_table_append(&reassembler->table, partial, words + 1,
			      WAVETAP_SLOT_COUNT(descriptor));
	if (ends)
		err = end_message(reassembler, partial, words) ?: err;
	return err ?: wt_check_descriptor(descriptor);
}

static __attribute__((noinline)) int take_any_slot(struct wavetap_reassembler *reassembler,
						   uint32_t id, uint32_t sender, uint64_t *words,
						   uint64_t descriptor)
{
	const struct wavetap_service *service = find_service(reassembler, id);
	int err = service && service->has_messages ?
			  take_part(reassembler, id, sender, words, descriptor) :
			  take_call(service, id, sender, words);

	return err || reassembler->has_given_up ? count_error(reassembler, sender, err) : 0;
}

static __attribute__((noinline)) int take_end(struct wavetap_reassembler *reassembler,
					      struct wt_partial *partial, uint64_t *words)
{
	int err = end_message(reassembler, partial, words);

	return unlikely(err) ? count_error(reassembler, partial->sender, err) : 0;
}

/* Most slots are in order and find room, and then need no stack frame until their message ends. */
int wavetap_reassemble(struct wavetap_reassembler *reassembler, uint32_t service, uint32_t sender,
		       uint64_t words[WAVETAP_SLOT_WORDS])
{
	uint64_t descriptor = __atomic_load_n(words, __ATOMIC_RELAXED);
	uint64_t flags = descriptor & (WAVETAP_SLOT_BEGIN | WAVETAP_SLOT_RESERVED);
	struct wt_partial *partial;

	reassembler->slots++;
	if (!flags) {
		partial = wt_reassembler_find(reassembler, service, sender, descriptor);
		if (unlikely(!partial || !wt_partial_has_room(partial)))
			return take_any_slot(reassembler, service, sender, words, descriptor);
	} else {
		const struct wavetap_service *known = find_service(reassembler, service);

		if (unlikely(flags != WAVETAP_SLOT_BEGIN || !known || !known->has_messages ||
			     !wt_table_is_primed(&reassembler->table)))
			return take_any_slot(reassembler, service, sender, words, descriptor);
		partial = begin_message(reassembler, service, sender, words, descriptor);
	}
	wt_partial_put(partial, words + 1, WAVETAP_SLOT_COUNT(descriptor));
	return descriptor & WAVETAP_SLOT_END ? take_end(reassembler, partial, words) : 0;
}
