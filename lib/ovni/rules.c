// SPDX-License-Identifier: MIT
/* Turning the models' tables into rules to look codes up in, and into layers and lanes. */
#include <stdio.h>

#include "ovni/decoder.h"

static struct wt_ovni_rule *add_rule(struct wt_ovni_rules *rules, enum wt_ovni_model_id model,
				     char category, char verb, enum wt_ovni_effect effect)
{
	uint32_t code = WT_OVNI_CODE(wt_ovni_models[model].letter, category, verb);
	struct wt_ovni_rule *rule = &rules->slots[wt_ovni_rule_slot(rules, code)];

	*rule = (struct wt_ovni_rule){ .code = code, .effect = effect, .model = model };
	wt_ovni_letters(code, rule->letters);
	return rule;
}

static void add_value_rules(struct wt_ovni_rules *rules, enum wt_ovni_layer_id id)
{
	const struct wt_ovni_layer *layer = &wt_ovni_layers[id];
	enum wt_ovni_effect enter = layer->desc.kind == WT_LAYER_STACK ? WT_OVNI_PUSH : WT_OVNI_SET;

	for (const struct wt_ovni_value *value = layer->values; value && value->label; value++) {
		for (size_t i = 1; i < strlen(value->letters); i++) {
			struct wt_ovni_rule *rule = add_rule(rules, layer->model, value->letters[0],
							     value->letters[i],
							     i == 1 ? enter : WT_OVNI_POP);

			rule->layer = id;
			rule->value = value;
		}
	}
}

void wt_ovni_rules_init(struct wt_ovni_rules *rules, bool of_2021)
{
	for (enum wt_ovni_model_id id = 0; id < WT_OVNI_MODELS; id++) {
		const struct wt_ovni_model *model = &wt_ovni_models[id];

		if (model->era == (of_2021 ? WT_OVNI_AFTER_2021 : WT_OVNI_IN_2021))
			continue;
		for (const struct wt_ovni_action *at = model->actions; at && at->name; at++)
			add_rule(rules, id, at->letters[0], at->letters[1], WT_OVNI_ACT)->action =
				at;
		for (enum wt_ovni_layer_id layer = 0; layer < WT_OVNI_LAYERS; layer++)
			if (wt_ovni_layers[layer].model == id)
				add_value_rules(rules, layer);
	}
}

const struct wt_ovni_rule *wt_ovni_find_rule(const struct wt_ovni_rules *rules, uint32_t code)
{
	const struct wt_ovni_rule *rule = wt_ovni_rule(rules, code);

	if (!rule->effect)
		rule = wt_ovni_rule(rules, code & ~WT_OVNI_VALUE_MASK);
	return rule->effect ? rule : NULL;
}

struct wt_layer *wt_ovni_add_layer(struct wt_ovni_decoder *decoder, struct wt_layer_desc desc)
{
	static const char *const whose[] = {
		[WT_SHOW_ALWAYS] = "",
		[WT_SHOW_ACTIVE] = " of the ACTIVE thread",
		[WT_SHOW_RUNNING] = " of the RUNNING thread",
	};
	char title[80], cpu_title[80];

	if (!desc.title) {
		snprintf(title, sizeof(title), "%s%s", desc.name, whose[desc.visibility]);
		snprintf(cpu_title, sizeof(cpu_title), "%s%s", desc.name, whose[WT_SHOW_RUNNING]);
		desc.title = title;
		desc.cpu_title = cpu_title;
	}
	return wt_timeline_layer(decoder->timeline, &desc);
}

static int add_model_layer(struct wt_ovni_decoder *decoder, enum wt_ovni_layer_id id)
{
	const struct wt_ovni_value *value = wt_ovni_layers[id].values;

	decoder->layers[id] = wt_ovni_add_layer(decoder, wt_ovni_layers[id].desc);
	if (!decoder->layers[id])
		return wt_no_memory();
	for (; value && value->label; value++)
		if (!wt_layer_state_at(decoder->layers[id], value->value, value->label))
			return wt_no_memory();
	return 0;
}

/* The states exist by now, so that finding them cannot fail. */
static void bind_states(struct wt_ovni_decoder *decoder, struct wt_ovni_rules *rules,
			enum wt_ovni_model_id model)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules->slots); i++) {
		struct wt_ovni_rule *rule = &rules->slots[i];

		if (rule->model == model && rule->layer)
			rule->state = wt_layer_state_at(decoder->layers[rule->layer],
							rule->value->value, rule->value->label);
	}
}

int wt_ovni_add_lanes(struct wt_ovni_thread *thread)
{
	struct wt_ovni_decoder *decoder = thread->decoder;

	for (enum wt_ovni_layer_id id = 0; id < WT_OVNI_LAYERS; id++) {
		if (!decoder->layers[id] || thread->lanes[id])
			continue;
		thread->lanes[id] = wt_track_lane(thread->track, decoder->layers[id]);
		if (!thread->lanes[id])
			return wt_no_memory();
	}
	wt_ovni_update_accepts(thread);
	return 0;
}

int wt_ovni_turn_on(struct wt_ovni_decoder *decoder, enum wt_ovni_model_id model)
{
	int err = 0;

	if (!decoder->timeline || (decoder->models & 1u << model))
		return 0;
	for (enum wt_ovni_layer_id id = 0; id < WT_OVNI_LAYERS && !err; id++)
		if (wt_ovni_layers[id].model == model)
			err = add_model_layer(decoder, id);
	if (err)
		return err;

	bind_states(decoder, &decoder->rules, model);
	bind_states(decoder, &decoder->rules_2021, model);
	decoder->models |= 1u << model;
	for (size_t i = 0; i < decoder->threads.count && !err; i++)
		err = wt_ovni_add_lanes(decoder->threads.items[i]);
	return err;
}
