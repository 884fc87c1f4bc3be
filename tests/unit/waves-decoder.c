// SPDX-License-Identifier: MIT
/* The tables' own consistency, and the decoder on mangled texts and samples. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <wavetap/waves.h>

#include "amdgpu/verdict.h"
#include "support/test.h"

static const char text[] =
	"; sample 1\nGCACONFIG = { 0500000001000000000000000200000001000000 }\n"
	"SQ@0x80000 = { 0x11 } ; gfx930.mmSQ_IND_DATA\n"
	"WAVESTATUS@0x0 = { 0x1, 0x10000, 0x40, 0x1, 0xf, 0x0, 0x300000, 0x0, 0x0, 0x0, 0x0, 0x0,"
	" 0x1, 0x0, 0x0, 0x1c0}\nSGPR@0x1000000000000000 = { 0x1, 0x2, 0x3, 0x4}\n; xcc 1\n"
	"se0.sh0.cu0.simd0.wave1\nMain Registers:\n\033[32mixSQ_WAVE_STATUS\033[0m: 00012000 |"
	" ixSQ_WAVE_PC_LO: 00000040 | ixSQ_WAVE_PC_HI: 00000001 | ixSQ_WAVE_EXEC_LO: 0000000f |"
	" ixSQ_WAVE_EXEC_HI: 00000000 | ixSQ_WAVE_HW_ID: 00300001 |\n"
	"SE SH CU SIMD WAVE# WAVE_STATUS PC_HI PC_LO EXEC_HI EXEC_LO HW_ID\n"
	"0 0 1 0 0 00010000 00000001 00000040 00000000 00000001 00300100\nNo active waves!\n";

static void fields_do_not_overlap_and_fill_each_record(void **state)
{
	static const int words[] = { 20, 16, 17, 16, 24 };
	struct wt_gfx gfx;

	wt_for_each_bit(generation, WT_GFX_ANY) {
		uint32_t seen[WT_REGISTERS] = { 0 };

		wt_gfx_init(&gfx, WT_BIT(generation));
		assert_int_equal(1 + __builtin_popcount(gfx.registers), words[gfx.is->type]);
		for (size_t i = 0; i < gfx.field_count; i++) {
			struct wt_bits bits = gfx.fields[i]->bits;

			assert_false(seen[bits.reg] & bits.mask << bits.shift);
			seen[bits.reg] |= bits.mask << bits.shift;
		}
		for (size_t reg = 0; reg < WT_REGISTERS; reg++)
			assert_int_equal(!seen[reg], !(wt_registers[reg].generations & gfx.bit));
		assert_int_equal(wt_gfx_choose(WT_GFX_ANY, gfx.is->name, ""), gfx.bit);
	}
}

static void a_revision_tells_the_generation(void **state)
{
	static const struct {
		uint16_t family, revision, generations;
	} chips[] = {
		{ 141, 0x32, WT_GFX9 },	  { 141, 0x3c, WT_GFX942 },  { 141, 0x46, WT_GFX943 },
		{ 143, 0x14, WT_GFX101 }, { 143, 0x28, WT_GFX103 },  { 143, 0x46, WT_GFX103 },
		{ 143, 0x82, WT_GFX101 }, { 143, 0xff, WT_GFX_ANY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		const struct wavetap_wave_chip chip = { .family = chips[i].family,
							.external_revision = chips[i].revision };

		assert_int_equal(wt_gfx_of_chip(&chip), chips[i].generations);
	}
}

/* Gives what wavetap_waves() does, or 1 if the text is not even taken. */
static int show(const char *bytes, size_t size, uint32_t layout)
{
	const struct wavetap_waves_options options = { sizeof(options), layout };
	int file = memfd_create("text", 0), out = open("/dev/null", O_WRONLY), result = 1;
	struct wavetap_input *input;
	char path[32];

	assert_int_equal(write(file, bytes, size), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (!wavetap_input_open(path, &input)) {
		result = wavetap_waves(input, &options, out);
		wavetap_input_close(input);
	}
	close(file);
	close(out);
	return result;
}

static void mangled_text_is_read_or_refused(void **state)
{
	uint64_t seed = 4;

	assert_ok(show(text, strlen(text), WAVETAP_WAVES_JSON));
	for (uint32_t round = 0; round < 3000; round++) {
		size_t size = round < strlen(text) ? round : strlen(text);
		char copy[sizeof(text)];
		int result;

		memcpy(copy, text, sizeof(text));
		for (uint64_t i = round < strlen(text) ? 0 : 1 + random_below(&seed, 8); i; i--)
			copy[random_below(&seed, size)] = text[random_below(&seed, sizeof(text))];
		result = show(copy, size, round % (WAVETAP_WAVES_UMR_LOG + 1));
		assert_true(result >= 0 || result == -EDOM || result == -EBADMSG ||
			    result == -ENODATA);
	}
}

static void a_mangled_sample_is_judged_or_refused(void **state)
{
	const struct {
		struct wavetap_wave_sample header;
		struct wavetap_wave_entry record;
		uint32_t words[16];
		struct wavetap_wave_entry gprs;
		uint32_t values[4];
	} whole = { { { 11, 0, 0, 1, 1, 1, 2 } },
		    { WAVETAP_WAVE_RECORD, .count = 16 },
		    { 3, 0x10000, 0x40, 1 },
		    { WAVETAP_WAVE_SGPRS, .count = 4 } };
	uint64_t seed = 5, waves = 0;

	for (int round = 0; round < 2000; round++) {
		struct wt_surveys surveys = { 0 };
		struct wt_survey *survey = wt_surveys_add(&surveys, NULL, "gpu");
		struct wt_judgement judgement;

		assert_non_null(survey);
		for (int i = 0; i < 3; i++) {
			uint8_t bytes[sizeof(whole)];
			int result;

			memcpy(bytes, &whole, sizeof(whole));
			bytes[random_below(&seed, sizeof(bytes))] =
				(uint8_t)random_below(&seed, 256);
			result = wt_survey_add(survey, i, bytes,
					       sizeof(bytes) - !random_below(&seed, 8));
			assert_true(!result || result == -EDOM || result == -EBADMSG);
		}
		assert_ok(wt_judge(survey, &judgement));
		assert_int_equal(judgement.groups.count, survey->waves.count);
		waves += survey->waves.count;
		wt_judgement_free(&judgement);
		wt_surveys_free(&surveys);
	}
	assert_true(waves > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_do_not_overlap_and_fill_each_record),
		cmocka_unit_test(a_revision_tells_the_generation),
		cmocka_unit_test(mangled_text_is_read_or_refused),
		cmocka_unit_test(a_mangled_sample_is_judged_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
