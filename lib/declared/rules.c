// SPDX-License-Identifier: MIT
/* From a channel's declarations and labels to a rule for each type of record. */
#include <stdio.h>

#include <wavetap/base.h>
#include <wavetap/emit.h>

#include "declared/private.h"
#include "util/error.h"

#define NEARBY_TYPES_MIN 2048

/* A label stands for four declarations. */
static const struct wt_form label_forms[] = {
	[WAVETAP_PUSH] = { .declaration = { .role = WAVETAP_ROLE_PUSH } },
	[WAVETAP_POP] = { .declaration = { .role = WAVETAP_ROLE_POP } },
	[WAVETAP_MARK] = { .declaration = { .role = WAVETAP_ROLE_INSTANT, .name = "mark" } },
	[WAVETAP_COUNTER] = {
		.declaration = {
			.role = WAVETAP_ROLE_COUNTER,
			.name = "counter",
			.fields = { { "value", 0, sizeof(int64_t), WAVETAP_FIELD_INT } },
		},
		.field_count = 1,
		.operand = &label_forms[WAVETAP_COUNTER].declaration.fields[0],
	},
};

static const struct wt_form undeclared_form = {
	.declaration = { .role = WAVETAP_ROLE_NONE,
			 .fields = { { "data", 0, 0, WAVETAP_FIELD_BYTES } } },
	.field_count = 1,
};

/* Gives -EBADMSG for a wrong declaration. */
static int get_form(struct wt_declared *decoder, const void *data, size_t size,
		    struct wt_form **form)
{
	int err;

	*form = wt_map_get(&decoder->forms, data, size);
	if (*form)
		return 0;
	*form = malloc(sizeof(**form));
	if (!*form)
		return wt_no_memory();
	err = wt_form_init(*form, data, size) ?: wt_map_put(&decoder->forms, data, size, *form);
	if (err)
		free(*form);
	return err;
}

static int declare(struct wt_declared_channel *channel, const void *data, size_t size)
{
	uint32_t type = wt_load32(data), role;
	struct wt_form *form;
	int err = get_form(channel->decoder, data, size, &form);

	if (err == -EBADMSG) {
		wt_input_warn(channel->channel->input,
			      "channel %s: the declaration of type %u is ignored: %s",
			      channel->channel->desc.name, type, wavetap_error());
		return 0;
	}
	if (err)
		return err;
	role = form->declaration.role;
	channel->joins_streams |= form->declaration.track[0] || role == WAVETAP_ROLE_BEGIN ||
				  role == WAVETAP_ROLE_SWITCH;
	channel->has_spans |= role == WAVETAP_ROLE_BEGIN;
	return wt_map_put(&channel->forms, &type, sizeof(type), form);
}

static int add_label(struct wt_declared_channel *channel, const char *data, size_t size)
{
	uint32_t label = wt_load32(data);
	char *text = strndup(data + sizeof(label), size - sizeof(label));

	free(wt_map_take(&channel->labels, &label, sizeof(label)));
	if (text && !wt_map_put(&channel->labels, &label, sizeof(label), text))
		return 0;
	free(text);
	return wt_no_memory();
}

int wt_declared_define(struct wt_channel *channel, uint32_t type, const void *data, size_t size)
{
	if (channel->twin || size < sizeof(uint32_t))
		return 0;
	if (type == WAVETAP_DEFINE_RECORD)
		return declare(channel->state, data, size);
	return type == WAVETAP_DEFINE_LABEL ? add_label(channel->state, data, size) : 0;
}

/* Its name is @name after the @verb, if there is one. */
static struct wt_rule *make_rule(const struct wt_form *form, const char *verb, const char *name)
{
	static const char *const nesting_verbs[WAVETAP_ROLE_NONE + 1] = {
		[WAVETAP_ROLE_PUSH] = "push",
		[WAVETAP_ROLE_POP] = "pop",
	};
	uint32_t role = form->declaration.role;
	struct wt_rule *rule;
	char *at;

	verb = nesting_verbs[role] ?: verb;
	rule = calloc(1, sizeof(*rule) + strlen(verb) + strlen(name) + sizeof(" "));
	if (!rule)
		return NULL;
	at = *verb ? stpcpy(stpcpy(rule->name, verb), " ") : rule->name;
	memcpy(at, name, strlen(name) + 1);
	rule->form = form;
	rule->role = role;
	if (!form->title.count)
		rule->title = form->title.text ?: at;
	return rule;
}

static struct wt_rule *make_label_rule(const struct wt_declared_channel *channel, uint32_t type)
{
	const struct wt_form *form = &label_forms[type & 3];
	uint32_t label = type >> 2;
	const char *text = wt_map_get(&channel->labels, &label, sizeof(label));
	char unknown[32];

	snprintf(unknown, sizeof(unknown), label ? "(label %u)" : "(no label)", label);
	return make_rule(form, form->declaration.name, text ?: unknown);
}

static struct wt_rule *make_rule_for(const struct wt_declared_channel *channel, uint32_t type)
{
	const struct wt_form *form = wt_map_get(&channel->forms, &type, sizeof(type));
	const struct wt_channel_desc *desc = &channel->channel->desc;
	char name[32];

	if (form)
		return make_rule(form, "", form->declaration.name);
	/* A device has labels when it replays a program. */
	if (channel->labels.count || (!desc->device && !channel->forms.count))
		return make_label_rule(channel, type);
	wt_input_warn(channel->channel->input,
		      "channel %s: records of type %u are not declared; only `dump` shows them",
		      desc->name, type);
	snprintf(name, sizeof(name), "(type %u)", type);
	return make_rule(&undeclared_form, "", name);
}

/* The table is only a short cut, so running out of memory for it is no failure. */
static void keep_nearby(struct wt_declared_channel *channel, uint32_t type, struct wt_rule *rule)
{
	if (type >= MAX(NEARBY_TYPES_MIN, WAVETAP_EVENT_TYPE(channel->labels.count + 1, 0)))
		return;
	while (channel->nearby.count <= type)
		if (wt_array_add(&channel->nearby, NULL))
			return;
	channel->nearby.items[type] = rule;
}

struct wt_rule *wt_declared_find_rule(struct wt_declared_channel *channel, uint32_t type)
{
	struct wt_rule *rule = wt_map_get(&channel->rules, &type, sizeof(type));

	if (rule)
		return rule;
	rule = make_rule_for(channel, type);
	if (!rule || wt_map_put(&channel->rules, &type, sizeof(type), rule)) {
		free(rule);
		return NULL;
	}
	keep_nearby(channel, type, rule);
	return rule;
}

void wt_declared_free_rules(struct wt_declared_channel *channel)
{
	wt_map_clear(&channel->labels, free);
	wt_array_free(&channel->nearby);
	wt_map_clear(&channel->forms, NULL);
	wt_map_clear(&channel->rules, free);
}
