// SPDX-License-Identifier: MIT
/* Waves for programs. A wave has a hundred fields, so json-c writes only what comes before them. */
#include "amdgpu/show.h"
#include "amdgpu/verdict.h"
#include "util/error.h"
#include "util/json.h"

#define STYLE (JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE)

/* `, "STATUS.SCC": `, in room of a size that is quick to copy. */
struct key {
	char text[47];
	uint8_t size;
};

#define WAVE_ROOM (WT_GFX_FIELDS_MAX * (sizeof(struct key) + WT_NUMBER_ROOM) + WT_WRITER_SMALL)

static void put_text(struct wt_writer *out, const char *text, size_t size)
{
	char *at = wt_reserve(out, size);

	if (at)
		wt_commit(out, mempcpy(at, text, size));
}

static char *put_boolean(char *at, const char *key, bool value)
{
	return stpcpy(stpcpy(at, key), value ? "true" : "false");
}

static void show_gprs(struct wt_writer *out, const struct wt_wave *wave)
{
	struct wt_entries entries = wave->gprs;
	const char *separator = ", \"gprs\": [ ";
	struct wt_entry entry;

	if (entries.at == entries.end)
		return;
	for (; wt_next_entry(&entries, &entry); separator = ", ") {
		if (entry.head.kind == WAVETAP_WAVE_SGPRS)
			wt_writer_printf(out, "%s{ \"bank\": \"sgpr\"", separator);
		else
			wt_writer_printf(out, "%s{ \"bank\": \"vgpr\", \"lane\": %u", separator,
					 entry.head.lane);
		wt_writer_printf(out, ", \"first\": %u, \"values\": [", entry.head.first);
		for (size_t i = 0; i < entry.head.count; i++)
			wt_commit(out, wt_put_uint(stpcpy(wt_reserve(out, 2 * WT_NUMBER_ROOM),
							  i ? ", " : " "),
						   wt_entry_word(&entry, i)));
		wt_writer_printf(out, " ] }");
	}
	wt_writer_printf(out, " ]");
}

static void show_wave(struct wt_writer *out, const struct wt_gfx *gfx, const struct key *keys,
		      const struct wt_wave *wave)
{
	char *at = wt_reserve(out, WAVE_ROOM);

	if (!at)
		return;
	at = wt_put_label(wt_put_literal(at, ", \"wave\": \""), gfx, wave->slot);
	at = wt_put_uint(wt_put_literal(at, "\", \"xcc\": "), wave->slot.xcc);
	at = wt_put_hex(wt_put_literal(at, ", \"pc\": \""), wave->pc);
	at = wt_put_hex(wt_put_literal(at, "\", \"exec\": \""), wave->exec);
	at = wt_put_uint(wt_put_literal(at, "\", \"vmid\": "), wave->vmid);
	at = wt_put_uint(wt_put_literal(at, ", \"lanes\": "), wave->lanes);
	at = put_boolean(at, ", \"halted\": ", wt_wave_is_halted(gfx, wave));
	at = put_boolean(at, ", \"torn\": ", wave->is_torn);
	at = wt_put_uint(wt_put_literal(at, ", \"unchanged_samples\": "), wave->still.samples);
	at = wt_put_literal(at, ", \"fields\": {");
	for (size_t i = 0; i < gfx->field_count; i++) {
		struct wt_bits bits = gfx->fields[i]->bits;

		if (!(wave->present & WT_BIT(bits.reg)))
			continue;
		memcpy(at, &keys[i], sizeof(keys[i]));
		at = wt_put_uint(at + keys[i].size, wt_wave_bits(wave, bits));
	}
	wt_commit(out, wt_put_literal(at, " }"));
	show_gprs(out, wave);
	put_text(out, " }", 2);
}

/* The first has no comma. It is of STATUS, which every wave has. */
static void make_keys(const struct wt_gfx *gfx, struct key *keys)
{
	for (size_t i = 0; i < gfx->field_count; i++) {
		char *at = stpcpy(keys[i].text, i ? ", \"" : " \"");

		at = stpcpy(stpcpy(at, wt_registers[gfx->fields[i]->bits.reg].name), ".");
		at = stpcpy(stpcpy(at, gfx->fields[i]->name), "\": ");
		keys[i].size = (uint8_t)(at - keys[i].text);
	}
}

static int show_waves(struct wt_writer *out, const struct wt_survey *survey,
		      const char *const *chosen, size_t *count)
{
	static const char start[] = ",\n    { \"device\": ";
	struct json_object *device = json_object_new_string(survey->device);
	const char *name = device ? json_object_to_json_string_ext(device, STYLE) : NULL;
	struct key keys[WT_GFX_FIELDS_MAX] = { 0 };

	make_keys(&survey->gfx, keys);
	wt_array_for_each(wave, &survey->waves) {
		bool is_first = !*count;

		if (!name || !wt_wave_is_chosen(&survey->gfx, wave, chosen))
			continue;
		put_text(out, start + is_first, strlen(start) - is_first);
		put_text(out, name, strlen(name));
		show_wave(out, &survey->gfx, keys, wave);
		++*count;
	}
	json_object_put(device);
	return name ? 0 : wt_no_memory();
}

static int add_boolean(struct json_object *row, const char *key, bool value)
{
	return wt_json_add(row, key, json_object_new_boolean(value));
}

static int describe_device(const struct wt_survey *survey, const char *summary,
			   struct json_object *row)
{
	const struct {
		const char *key;
		int64_t value;
	} numbers[] = {
		{ "samples", survey->samples },
		{ "shown_sample", survey->shown_number },
		{ "wave_count", (int64_t)survey->waves.count },
		{ "slots", wt_gfx_capacity(&survey->gfx, &survey->last.chip) },
		{ "junk_records", (int64_t)survey->junk },
		{ "unpowered_samples", (int64_t)survey->unpowered_samples },
	};
	uint32_t flags = survey->shown.flags;
	int err = wt_json_add_text(row, "device", survey->device);

	err = err ?: wt_json_add_text(row, "gfx", survey->gfx.is ? survey->gfx.is->name : NULL);
	err = err ?: wt_json_add_text(row, "verdict", summary);
	for (size_t i = 0; !err && i < ARRAY_SIZE(numbers); i++)
		err = wt_json_add_int(row, numbers[i].key, numbers[i].value);
	if (!err && flags & WAVETAP_WAVES_HAS_LEVEL)
		err = wt_json_add_int(row, "wave_level", survey->shown.level);
	err = err ?: add_boolean(row, "gprs_cut", flags & WAVETAP_WAVES_GPRS_CUT);
	return err ?: add_boolean(row, "halted_for_scan", flags & WAVETAP_WAVES_HALTED);
}

static int describe(const struct wt_surveys *surveys, struct json_object *object)
{
	int err = wt_json_add_text(object, "verdict", NULL);
	struct json_object *devices = wt_json_add_list(object, "devices");
	struct json_object *groups = wt_json_add_list(object, "groups");

	for (size_t i = 0; !err && i < surveys->count; i++) {
		const struct wt_survey *survey = surveys->items[i];
		struct json_object *row = wt_json_add_object(devices, NULL);
		struct wt_judgement judgement;

		err = wt_judge(survey, &judgement);
		err = err ?: wt_add_verdict(survey, judgement.summary, surveys->count > 1, object);
		err = err ?: describe_device(survey, judgement.summary, row);
		err = err ?: wt_groups_to_json(survey, &judgement, groups);
		wt_judgement_free(&judgement);
	}
	return err;
}

int wt_show_json(struct wt_writer *out, const struct wt_surveys *surveys, const char *const *chosen)
{
	struct json_object *object = json_object_new_object();
	int err = describe(surveys, object);
	const char *text =
		err ? NULL :
		      json_object_to_json_string_ext(object, STYLE | JSON_C_TO_STRING_PRETTY);
	size_t count = 0;

	if (text) {
		put_text(out, text, strlen(text) - strlen("\n}"));
		wt_writer_printf(out, ",\n  \"waves\": [");
		wt_array_for_each(survey, surveys)
			err = err ?: show_waves(out, *survey, chosen, &count);
		wt_writer_printf(out, "\n  ]\n}\n");
	}
	json_object_put(object);
	return err ?: text ? 0 : wt_no_memory();
}
