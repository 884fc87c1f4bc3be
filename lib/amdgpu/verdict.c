// SPDX-License-Identifier: MIT
#include "amdgpu/verdict.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/error.h"
#include "util/json.h"

/* A wave is still once this many samples agree, or all there are. Loops fool fewer. */
#define STILL_SAMPLES 5

const char *const wt_verdict_names[] = {
	[WT_TRAPPED] = "trapped",
	[WT_HALTED] = "halted",
	[WT_WAITING_ON_MEMORY] = "waiting on memory",
	[WT_NOT_MOVING] = "not moving",
	[WT_AT_BARRIER] = "at a barrier",
	[WT_MOVING] = "moving",
	[WT_UNKNOWN] = "unknown",
	[WT_TORN] = "torn",
};

/* One bit of a field, which a generation may lack. */
struct flag {
	uint8_t reg;
	char field[20];
	uint8_t bit;
};

#define ARITHMETIC(text, bit, name)                                         \
	{ text, { WT_TRAPSTS, "EXCP", bit }, { WT_MODE, "EXCP_EN", bit } }, \
	{                                                                   \
		text, { WT_EXCP_FLAG_USER, name },                          \
		{                                                           \
			WT_TRAP_CTRL, name                                  \
		}                                                           \
	}

/* Those with an enable bit stay set in healthy waves, and count only if they are enabled. */
static const struct {
	char text[24];
	struct flag raised, enabled;
} exceptions[] = {
	{ "memory violation", { WT_TRAPSTS, "EXCP", 8 } },
	{ "memory violation", { WT_EXCP_FLAG_PRIV, "MEMVIOL" } },
	{ "illegal instruction", { WT_TRAPSTS, "ILLEGAL_INST" } },
	{ "illegal instruction", { WT_EXCP_FLAG_PRIV, "ILLEGAL_INST" } },
	{ "page fault (XNACK)", { WT_TRAPSTS, "XNACK_ERROR" } },
	{ "page fault (XNACK)", { WT_EXCP_FLAG_PRIV, "XNACK_ERROR" } },
	{ "page fault (UTC)", { WT_TRAPSTS, "UTC_ERROR" } },
	{ "ECC error", { WT_STATUS, "ECC_ERR" } },
	{ "poisoned data", { WT_STATE_PRIV, "POISON_ERR" } },
	ARITHMETIC("invalid operation", 0, "ALU_INVALID"),
	ARITHMETIC("input denormal", 1, "ALU_INPUT_DENORM"),
	ARITHMETIC("float divide by 0", 2, "ALU_FLOAT_DIV0"),
	ARITHMETIC("overflow", 3, "ALU_OVERFLOW"),
	ARITHMETIC("underflow", 4, "ALU_UNDERFLOW"),
	ARITHMETIC("inexact result", 5, "ALU_INEXACT"),
	ARITHMETIC("integer divide by 0", 6, "ALU_INT_DIV0"),
	{ "address watch 0", { WT_TRAPSTS, "EXCP", 7 } },
	{ "address watch 1", { WT_TRAPSTS, "EXCP_HI", 0 } },
	{ "address watch 2", { WT_TRAPSTS, "EXCP_HI", 1 } },
	{ "address watch 3", { WT_TRAPSTS, "EXCP_HI", 2 } },
	{ "address watch 0", { WT_EXCP_FLAG_PRIV, "ADDR_WATCH", 0 } },
	{ "address watch 1", { WT_EXCP_FLAG_PRIV, "ADDR_WATCH", 1 } },
	{ "address watch 2", { WT_EXCP_FLAG_PRIV, "ADDR_WATCH", 2 } },
	{ "address watch 3", { WT_EXCP_FLAG_PRIV, "ADDR_WATCH", 3 } },
	{ "fatal halt", { WT_STATUS, "FATAL_HALT" } },
	{ "STATUS.TRAP is set", { WT_STATUS, "TRAP" } },
};

#define COUNTER_PARTS 3

/* Of accesses in flight. The fields are the counter's bits, lowest first. */
static const struct {
	char name[12];
	uint8_t reg;
	char fields[COUNTER_PARTS][16];
} counters[] = {
	{ "vmcnt", WT_IB_STS, { "VM_CNT", "VM_CNT_HI" } },
	{ "lgkmcnt", WT_IB_STS, { "LGKM_CNT", "LGKM_CNT_BIT4", "LGKM_CNT_BIT5" } },
	{ "vscnt", WT_IB_STS, { "VS_CNT" } },
	{ "loadcnt", WT_IB_STS, { "LOAD_CNT" } },
	{ "storecnt", WT_IB_STS, { "STORE_CNT" } },
	{ "samplecnt", WT_IB_STS, { "SAMPLE_CNT" } },
	{ "bvhcnt", WT_IB_STS, { "BVH_CNT" } },
	{ "dscnt", WT_IB_STS, { "DS_CNT" } },
	{ "kmcnt", WT_IB_STS2, { "KM_CNT" } },
};

/* Those two tables, for one generation. */
struct judge {
	const struct wt_survey *survey;
	const struct wt_gfx *gfx;
	struct wt_bits raised[ARRAY_SIZE(exceptions)], enabled[ARRAY_SIZE(exceptions)];
	struct wt_bits counters[ARRAY_SIZE(counters)][COUNTER_PARTS];
	uint32_t still_samples;
};

/* How many of a group's waves show each sign. */
struct signs {
	uint32_t count, trapped, halted, at_barrier, waiting, still, looping;
	uint64_t exceptions;			/* a bit for each row */
	uint32_t highest[ARRAY_SIZE(counters)]; /* of each counter */
	struct wt_run shortest;			/* of the still ones */
	uint64_t lowest_pc, highest_pc;		/* of the looping ones */
};

_Static_assert(ARRAY_SIZE(exceptions) <= 64, "a bit for each");

struct text {
	char bytes[768];
	size_t size;
};

static WT_PRINTF(2, 3) void add(struct text *text, const char *format, ...)
{
	size_t room = sizeof(text->bytes) - text->size;
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(text->bytes + text->size, room, format, args);
	va_end(args);
	text->size += MIN((size_t)MAX(length, 0), room - 1);
}

static struct wt_bits find_flag(const struct wt_gfx *gfx, const struct flag *flag)
{
	struct wt_bits bits = wt_gfx_find(gfx, flag->reg, flag->field);

	return (struct wt_bits){ bits.reg, bits.shift + flag->bit, bits.mask >> flag->bit & 1 };
}

static void prepare(struct judge *judge, const struct wt_survey *survey)
{
	const struct wt_gfx *gfx = &survey->gfx;

	judge->survey = survey;
	judge->gfx = gfx;
	judge->still_samples = MAX(2, MIN(survey->shown_number, STILL_SAMPLES));
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++) {
		judge->raised[i] = find_flag(gfx, &exceptions[i].raised);
		judge->enabled[i] = find_flag(gfx, &exceptions[i].enabled);
	}
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		for (size_t part = 0; part < COUNTER_PARTS; part++)
			judge->counters[i][part] =
				wt_gfx_find(gfx, counters[i].reg, counters[i].fields[part]);
}

static uint64_t exceptions_of(const struct judge *judge, const struct wt_wave *wave)
{
	bool is_in_trap = wt_wave_role(judge->gfx, wave, WT_ROLE_TRAP);
	bool has_mode = wave->present & WT_BIT(WT_MODE);
	uint64_t set = 0;

	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (wt_wave_bits(wave, judge->raised[i]) &&
		    (!judge->enabled[i].mask ||
		     (has_mode ? wt_wave_bits(wave, judge->enabled[i]) : is_in_trap)))
			set |= UINT64_C(1) << i;
	return set;
}

static bool note_counters(const struct judge *judge, const struct wt_wave *wave,
			  struct signs *signs)
{
	bool is_waiting = false;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		uint32_t value = 0, unit = 1;

		for (size_t part = 0; part < COUNTER_PARTS; part++) {
			value += unit * wt_wave_bits(wave, judge->counters[i][part]);
			unit *= judge->counters[i][part].mask + 1;
		}
		signs->highest[i] = MAX(signs->highest[i], value);
		is_waiting |= value != 0;
	}
	return is_waiting;
}

static void note_signs(const struct judge *judge, const struct wt_wave *wave, struct signs *signs)
{
	uint64_t raised = exceptions_of(judge, wave);

	signs->count++;
	signs->exceptions |= raised;
	signs->trapped += raised != 0;
	/* The scan's own halt says nothing about the wave. */
	if (!(judge->survey->shown.flags & WAVETAP_WAVES_HALTED))
		signs->halted += wt_wave_is_halted(judge->gfx, wave);
	signs->at_barrier += wt_wave_role(judge->gfx, wave, WT_ROLE_BARRIER);
	signs->waiting += note_counters(judge, wave, signs);
	if (wave->still.samples >= judge->still_samples) {
		if (!signs->still++ || wave->still.samples < signs->shortest.samples)
			signs->shortest = wave->still;
	} else if (wave->confined.samples >= judge->still_samples) {
		signs->lowest_pc = MIN(signs->lowest_pc, wave->lowest_pc);
		signs->highest_pc = MAX(signs->highest_pc, wave->highest_pc);
		signs->looping++;
	}
}

static enum wt_verdict decide(const struct judge *judge, const struct signs *signs)
{
	bool can_see_motion = judge->survey->shown_number > 1;

	if (signs->trapped)
		return WT_TRAPPED;
	if (signs->halted)
		return WT_HALTED;
	/* On a busy GPU, a few slots show the same hot instruction each time by chance. */
	if (can_see_motion && 2 * signs->still < signs->count)
		return WT_MOVING;
	if (signs->at_barrier && signs->at_barrier >= signs->waiting)
		return WT_AT_BARRIER;
	if (signs->waiting)
		return WT_WAITING_ON_MEMORY;
	return can_see_motion ? WT_NOT_MOVING : WT_UNKNOWN;
}

static void add_motion(const struct judge *judge, const struct signs *signs, struct text *text)
{
	const struct wt_survey *survey = judge->survey;
	uint32_t moved = signs->count - signs->still;

	if (survey->shown_number == 1)
		add(text, "one sample cannot show motion");
	if (signs->still)
		add(text, "%u unchanged in %u samples", signs->still, signs->shortest.samples);
	if (signs->still && !(survey->shown.flags & WAVETAP_WAVES_UNTIMED))
		add(text, " over %.2f s",
		    (double)(survey->shown_time - signs->shortest.since) / NS_PER_S);
	if (moved && survey->shown_number > 1)
		add(text, "%s%u moved or came within %u samples", signs->still ? ", " : "", moved,
		    judge->still_samples);
	if (signs->looping)
		add(text, ", %u only between 0x%" PRIx64 " and 0x%" PRIx64 ", as in a loop",
		    signs->looping, signs->lowest_pc, signs->highest_pc);
}

static void add_exceptions(const struct signs *signs, struct text *text)
{
	const char *separator = "";

	add(text, "%u with ", signs->trapped);
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++) {
		if (signs->exceptions >> i & 1) {
			add(text, "%s%s", separator, exceptions[i].text);
			separator = ", ";
		}
	}
	add(text, "; ");
}

static char *evidence_of(const struct judge *judge, const struct signs *signs)
{
	struct text text;

	text.size = 0;
	if (signs->trapped)
		add_exceptions(signs, &text);
	if (signs->halted)
		add(&text, "%u with HALT set; ", signs->halted);
	if (signs->at_barrier)
		add(&text, "%u with IN_BARRIER set; ", signs->at_barrier);
	if (signs->waiting) {
		add(&text, "%u with accesses in flight, up to", signs->waiting);
		for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
			if (signs->highest[i])
				add(&text, " %s %u", counters[i].name, signs->highest[i]);
		add(&text, "; ");
	}
	add_motion(judge, signs, &text);
	return strdup(text.bytes);
}

/* Torn waves are kept apart. */
static uint64_t group_key(const struct wt_wave *wave)
{
	return (uint64_t)wave->is_torn << 63 | (uint64_t)wave->vmid << 48 | wave->pc;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_waves(const void *left, const void *right)
{
	const struct wt_wave *a = *(const struct wt_wave *const *)left;
	const struct wt_wave *b = *(const struct wt_wave *const *)right;

	return COMPARE(group_key(a), group_key(b)) ?: COMPARE(a, b);
}

static int compare_groups(const void *left, const void *right)
{
	const struct wt_wave_group *a = left, *b = right;

	if (a->verdict != b->verdict)
		return COMPARE(a->verdict, b->verdict);
	return COMPARE(b->count, a->count) ?: compare_waves(&a->first, &b->first);
}

static int add_group(const struct judge *judge, const struct wt_wave *const *waves, size_t count,
		     struct wt_judgement *judgement)
{
	struct wt_wave_group group = { waves[0], (uint32_t)count, WT_TORN };
	struct signs signs = { .lowest_pc = UINT64_MAX };

	if (waves[0]->is_torn) {
		group.evidence = strdup("ended while being read; the later registers mean nothing");
	} else {
		for (size_t i = 0; i < count; i++)
			note_signs(judge, waves[i], &signs);
		group.verdict = decide(judge, &signs);
		group.evidence = evidence_of(judge, &signs);
	}
	if (group.evidence && !wt_array_add(&judgement->groups, group))
		return 0;
	free(group.evidence);
	return wt_no_memory();
}

static int make_groups(const struct wt_survey *survey, struct wt_judgement *judgement)
{
	size_t count = survey->waves.count;
	const struct wt_wave **sorted = calloc(count, sizeof(*sorted));
	struct judge judge;
	int err = 0;

	if (!sorted)
		return wt_no_memory();
	prepare(&judge, survey);
	for (size_t i = 0; i < count; i++)
		sorted[i] = &survey->waves.items[i];
	qsort(sorted, count, sizeof(*sorted), compare_waves);
	for (size_t first = 0, end = 1; !err && first < count; end++) {
		if (end < count && group_key(sorted[end]) == group_key(sorted[first]))
			continue;
		err = add_group(&judge, sorted + first, end - first, judgement);
		first = end;
	}
	free(sorted);
	if (!err)
		qsort(judgement->groups.items, judgement->groups.count,
		      sizeof(*judgement->groups.items), compare_groups);
	return err;
}

static void summarise_nothing(const struct wt_survey *survey, struct text *text)
{
	if (survey->unpowered_samples)
		add(text, "no waves to read: the graphics block was powered down (GFXOFF) or "
			  "did not answer");
	else
		add(text, "no waves: the GPU is either idle or stuck outside its shaders, since a "
			  "command-processor hang has no waves");
}

static void summarise_groups(const struct wt_survey *survey, const struct wt_judgement *judgement,
			     struct text *text)
{
	const struct wt_wave_group *worst = judgement->groups.items;
	uint32_t counts[WT_TORN + 1] = { 0 };
	const char *separator = " (";

	wt_array_for_each(group, &judgement->groups)
		counts[group->verdict]++;
	add(text, "%zu wave%s", survey->waves.count, survey->waves.count == 1 ? "" : "s");
	if (judgement->groups.count > 1) {
		add(text, " in %zu groups", judgement->groups.count);
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
			if (counts[i]) {
				add(text, "%s%u %s", separator, counts[i], wt_verdict_names[i]);
				separator = ", ";
			}
		}
		add(text, "), led by %u", worst->count);
	}
	add(text, " at PC 0x%" PRIx64 " in VMID %u: %s (%s)", worst->first->pc, worst->first->vmid,
	    wt_verdict_names[worst->verdict], worst->evidence);
	if (survey->shown_number < survey->samples)
		add(text, "; that was sample %u of %u, and the later ones have no waves",
		    survey->shown_number, survey->samples);
}

int wt_judge(const struct wt_survey *survey, struct wt_judgement *judgement)
{
	struct text text = { 0 };

	*judgement = (struct wt_judgement){ 0 };
	if (!survey->waves.count)
		summarise_nothing(survey, &text);
	else if (make_groups(survey, judgement))
		return -ENOMEM;
	else
		summarise_groups(survey, judgement, &text);
	if (survey->junk)
		add(&text, "; %" PRIu64 " junk record%s left out", survey->junk,
		    survey->junk == 1 ? " was" : "s were");
	judgement->summary = strdup(text.bytes);
	return judgement->summary ? 0 : wt_no_memory();
}

void wt_judgement_free(struct wt_judgement *judgement)
{
	wt_array_for_each(group, &judgement->groups)
		free(group->evidence);
	wt_array_free(&judgement->groups);
	free(judgement->summary);
}

int wt_add_verdict(const struct wt_survey *survey, const char *summary, bool names_device,
		   struct json_object *object)
{
	const char *before = wt_json_text(object, "verdict");
	char *text;
	int err;

	if (asprintf(&text, "%s%s%s%s%s", before ?: "", before ? ". " : "",
		     names_device ? survey->device : "", names_device ? " has " : "", summary) < 0)
		return wt_no_memory();
	err = wt_json_add_text(object, "verdict", text);
	free(text);
	return err;
}

int wt_groups_to_json(const struct wt_survey *survey, const struct wt_judgement *judgement,
		      struct json_object *list)
{
	int err = 0;

	wt_array_for_each(group, &judgement->groups) {
		struct json_object *row = wt_json_add_object(list, NULL);
		char pc[24];

		snprintf(pc, sizeof(pc), "0x%" PRIx64, group->first->pc);
		err = err ?: wt_json_add_text(row, "device", survey->device);
		err = err ?: wt_json_add_int(row, "count", group->count);
		err = err ?: wt_json_add_int(row, "vmid", group->first->vmid);
		err = err ?: wt_json_add_text(row, "pc", pc);
		err = err ?: wt_json_add_text(row, "verdict", wt_verdict_names[group->verdict]);
		err = err ?: wt_json_add_text(row, "evidence", group->evidence);
	}
	return err;
}
