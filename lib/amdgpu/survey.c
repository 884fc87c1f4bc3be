// SPDX-License-Identifier: MIT
#include "amdgpu/survey.h"

#include <wavetap/base.h>

#include "util/error.h"

/* A loop that waits for something is no longer than this. */
#define CONFINED_BYTES 256

/* Those that differ between a wave and the next one in its slot, as far as any do. */
static const uint8_t identity[] = { WT_HW_ID, WT_HW_ID2, WT_GPR_ALLOC, WT_LDS_ALLOC };

/* The wave that a slot last held. */
struct history {
	uint32_t sample;
	struct wt_wave wave;
};

static bool is_same_wave(const struct wt_wave *a, const struct wt_wave *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(identity); i++)
		if (a->values[identity[i]] != b->values[identity[i]])
			return false;
	return !a->is_torn && !b->is_torn;
}

static void continue_runs(struct wt_wave *wave, const struct wt_wave *before)
{
	uint64_t lowest = MIN(wave->pc, before->lowest_pc);
	uint64_t highest = MAX(wave->pc, before->highest_pc);

	if (wave->pc == before->pc && wave->exec == before->exec &&
	    wave->values[WT_M0] == before->values[WT_M0])
		wave->still = (struct wt_run){ before->still.samples + 1, before->still.since };
	if (highest - lowest >= CONFINED_BYTES)
		return;
	wave->confined = (struct wt_run){ before->confined.samples + 1, before->confined.since };
	wave->lowest_pc = lowest;
	wave->highest_pc = highest;
}

static int follow(struct wt_survey *survey, struct wt_wave *wave)
{
	struct history *history = wt_map_get(&survey->histories, &wave->slot, sizeof(wave->slot));

	wave->still = wave->confined = (struct wt_run){ 1, survey->last_time };
	wave->lowest_pc = wave->highest_pc = wave->pc;
	if (!history) {
		history = malloc(sizeof(*history));
		if (!history ||
		    wt_map_put(&survey->histories, &wave->slot, sizeof(wave->slot), history)) {
			free(history);
			return wt_no_memory();
		}
	} else if (history->sample + 1 == survey->samples && is_same_wave(wave, &history->wave)) {
		continue_runs(wave, &history->wave);
	}
	*history = (struct history){ survey->samples, *wave };
	return 0;
}

static int add_wave(struct wt_survey *survey, struct wt_wave *wave, size_t sample_size)
{
	if (!survey->last_count++) {
		survey->waves.count = survey->gprs.count = 0;
		survey->shown = survey->last;
		survey->shown_number = survey->samples;
		survey->shown_time = survey->last_time;
		/* So that it does not move while waves point into it. */
		if (wt_array_reserve(&survey->gprs, sample_size))
			return -ENOMEM;
	}
	wave->gprs.at = wave->gprs.end = survey->gprs.items + survey->gprs.count;
	return follow(survey, wave) ?: wt_array_add(&survey->waves, *wave);
}

static int add_gprs(struct wt_survey *survey, const struct wt_entry *entry)
{
	struct wt_wave *wave = &survey->waves.items[survey->waves.count - 1];
	size_t size = sizeof(entry->head) + 4ul * entry->head.count;

	wave->gprs.end += size;
	return wt_buffer_append(&survey->gprs, entry->words - sizeof(entry->head), size);
}

static int add_entries(struct wt_survey *survey, struct wt_entries entries)
{
	size_t size = (size_t)(entries.end - entries.at);
	enum wt_finding finding = WT_FOUND_NOTHING;
	struct wt_entry entry;
	struct wt_wave wave;
	int err = 0;

	while (!err && wt_next_entry(&entries, &entry)) {
		if (wt_entry_is_slot(&entry)) {
			finding = wt_wave_decode(&survey->gfx, &entry, &wave);
			survey->junk += finding == WT_FOUND_JUNK;
			if (finding == WT_FOUND_NO_POWER)
				survey->last.flags |= WAVETAP_WAVES_UNPOWERED;
			if (finding == WT_FOUND_WAVE)
				err = add_wave(survey, &wave, size);
		} else if (finding == WT_FOUND_WAVE && (entry.head.kind == WAVETAP_WAVE_SGPRS ||
							entry.head.kind == WAVETAP_WAVE_VGPRS)) {
			err = add_gprs(survey, &entry);
		}
	}
	return err;
}

/* The one with the most slots and the widest ids, in which the waves of the others fit. */
static uint32_t roomiest(uint32_t candidates)
{
	return candidates & WT_GFX101 ? WT_GFX101 : WT_BIT(31 - __builtin_clz(candidates));
}

static int settle_generation(struct wt_survey *survey, uint32_t candidates, bool has_slots)
{
	int generation;

	candidates &= survey->candidates ?: WT_GFX_ANY;
	if (survey->gfx.is && candidates == survey->candidates)
		return 0;
	generation = wt_gfx_choose(candidates, survey->wanted, survey->subject);
	survey->is_gfx_certain = generation > 0;
	if (generation < 0 && survey->needs_no_fields && candidates)
		generation = (int)roomiest(candidates);
	if (generation < 0)
		return has_slots ? generation : 0;
	survey->candidates = candidates;
	wt_gfx_init(&survey->gfx, (uint32_t)generation);
	return 0;
}

int wt_survey_add(struct wt_survey *survey, int64_t time, const void *data, size_t size)
{
	struct wt_entries entries, ahead;
	struct wavetap_wave_sample header;
	bool has_slots = false;
	struct wt_entry entry;
	uint32_t candidates;
	int err;

	if (size < sizeof(header))
		return wt_fail(-EBADMSG, "a wave sample has only %zu bytes", size);
	memcpy(&header, data, sizeof(header));
	candidates = wt_gfx_of_chip(&header.chip);
	entries = (struct wt_entries){ (const uint8_t *)data + sizeof(header),
				       (const uint8_t *)data + size };
	for (ahead = entries; wt_next_entry(&ahead, &entry);) {
		if (wt_entry_is_slot(&entry)) {
			candidates &= wt_entry_generations(&entry);
			has_slots = true;
		}
	}
	if (ahead.at != ahead.end)
		return wt_fail(-EBADMSG, "an entry overruns its wave sample");
	err = settle_generation(survey, candidates, has_slots);
	if (err)
		return err;
	if (!survey->samples++)
		survey->first_time = time;
	survey->last = header;
	survey->last_time = time;
	survey->last_count = 0;
	err = add_entries(survey, entries);
	survey->unpowered_samples += !!(survey->last.flags & WAVETAP_WAVES_UNPOWERED);
	return err;
}

int64_t wt_survey_confined_ns(const struct wt_survey *survey)
{
	int64_t since[WT_VMIDS], earliest = survey->last_time;
	uint32_t seen = 0;

	if (!survey->last_count)
		return 0;
	wt_array_for_each(wave, &survey->waves) {
		if (!(seen & WT_BIT(wave->vmid)) || wave->confined.since > since[wave->vmid])
			since[wave->vmid] = wave->confined.since;
		seen |= WT_BIT(wave->vmid);
	}
	wt_for_each_bit(vmid, seen)
		earliest = MIN(earliest, since[vmid]);
	return survey->last_time - earliest;
}

static void free_survey(struct wt_survey *survey)
{
	if (!survey)
		return;
	wt_map_clear(&survey->histories, free);
	wt_array_free(&survey->waves);
	wt_array_free(&survey->gprs);
	free(survey->host);
	free(survey->device);
	free(survey);
}

struct wt_survey *wt_surveys_add(struct wt_surveys *surveys, const char *host, const char *device)
{
	struct wt_survey *survey = calloc(1, sizeof(*survey));

	if (survey) {
		survey->host = strdup(host ?: "");
		survey->subject = survey->device = wavetap_escape(device);
	}
	if (survey && survey->host && survey->device && !wt_array_add(surveys, survey))
		return survey;
	free_survey(survey);
	return NULL;
}

static struct wt_survey **find_gpu(struct wt_survey **items, size_t count,
				   const struct wt_survey *like)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(items[i]->device, like->device) && !strcmp(items[i]->host, like->host))
			return &items[i];
	return NULL;
}

void wt_surveys_keep_latest(struct wt_surveys *surveys)
{
	size_t kept = 0;

	wt_array_for_each(at, surveys) {
		struct wt_survey *survey = *at, **rival = find_gpu(surveys->items, kept, survey);

		if (!survey->samples || (rival && (*rival)->last_time > survey->last_time)) {
			free_survey(survey);
		} else if (rival) {
			free_survey(*rival);
			*rival = survey;
		} else {
			surveys->items[kept++] = survey;
		}
	}
	surveys->count = kept;
}

void wt_surveys_free(struct wt_surveys *surveys)
{
	wt_array_for_each(survey, surveys)
		free_survey(*survey);
	wt_array_free(surveys);
}
