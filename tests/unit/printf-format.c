// SPDX-License-Identifier: MIT
/* The text of printf messages: against glibc, and for every kind of bad one. */
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "hostcall/format.h"
#include "support/hostcall.h"
#include "support/test.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define CASES 1000000

static struct wt_buffer text;
static struct message message;

/* From a copy of the exact size, so that AddressSanitizer sees any read beyond it. */
static int format_with(int (*format)(struct wt_buffer *, const uint64_t *, size_t), size_t count)
{
	uint64_t *copy = malloc(count * sizeof(*copy) + !count);
	int err;

	assert_non_null(copy);
	text.count = 0;
	err = format(&text, memcpy(copy, message.words, count * sizeof(*copy)), count);
	free(copy);
	return err;
}

static uint64_t random_word(uint64_t *seed)
{
	uint64_t word = random_below(seed, UINT64_C(1) << 32) << 32;

	return word | random_below(seed, UINT64_C(1) << 32);
}

static uint64_t random_integer(uint64_t *seed)
{
	uint64_t word = random_word(seed), shift = random_below(seed, 64);

	switch (random_below(seed, 5)) {
	case 0:
		return word % 3 - 1;
	case 1:
		return (UINT64_C(1) << shift) - word % 2;
	case 2:
		return -(word >> shift);
	default:
		return word >> shift;
	}
}

static double random_real(uint64_t *seed)
{
	static const double special[] = { 0, INFINITY, NAN, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 1, 0.5 };
	uint64_t word = random_word(seed), kind = random_below(seed, 8);
	double ten = pow(10, (double)random_below(seed, 40) - 20), value;

	memcpy(&value, &word, sizeof(value));
	if (kind == 0)
		value = special[word % ARRAY_SIZE(special)];
	else if (kind == 1) /* ties */
		value = ldexp((double)(word % 100000), -(int)random_below(seed, 14));
	else if (kind == 2) /* about to gain a digit */
		value = ten * (1 - 5 * pow(10, -(double)random_below(seed, 19)));
	else if (kind == 3) /* nines and a half, exactly */
		value = pow(10, (double)(word % 16)) - 0.5;
	else if (kind == 4) /* denormal */
		value = DBL_TRUE_MIN * (double)(word >> (12 + random_below(seed, 52)));
	else if (kind < 7)
		value = ten * (double)(word % 1000000) / 1000;
	return word >> 40 & 1 ? -value : value;
}

struct specifier {
	char format[48];
	int stars[2];
	size_t star_count;
	const char *length;
	char letter;
};

static char *add_number(uint64_t *seed, struct specifier *spec, char *at)
{
	int value = (int)random_below(seed, random_below(seed, 200) ? 24 : 1200);

	if (random_below(seed, 4))
		return at + sprintf(at, "%d", value);
	spec->stars[spec->star_count++] = random_below(seed, 3) ? value : -value;
	return stpcpy(at, "*");
}

static void random_specifier(uint64_t *seed, struct specifier *spec)
{
	static const char *const lengths[] = {
		"", "", "hh", "h", "l", "ll", "j", "z", "t", "q", "L"
	};
	static const char letters[] = "diouxXfFeEgGaAcsp", flags[] = "-+ #0-+ #0'I";
	char *at = stpcpy(spec->format, "<%");

	spec->star_count = 0;
	spec->letter = letters[random_below(seed, strlen(letters))];
	for (size_t count = random_below(seed, 4); count--;)
		*at++ = flags[random_below(seed, strlen(flags))];
	if (random_below(seed, 2))
		at = add_number(seed, spec, at);
	if (random_below(seed, 3)) {
		*at++ = '.';
		at = random_below(seed, 10) ? add_number(seed, spec, at) : at;
	}
	if (strchr("diouxX", spec->letter))
		spec->length = lengths[random_below(seed, ARRAY_SIZE(lengths))];
	else
		spec->length = spec->letter != 's' && !random_below(seed, 4) ? "l" : "";
	sprintf(at, "%s%c|%%d>", spec->length, spec->letter);
}

/* The 42 shows that the right words were used up. */
#define ASK_GLIBC(out, spec, value)                                                             \
	((spec).star_count == 0 ? sprintf(out, (spec).format, value, 42) :                      \
	 (spec).star_count == 1 ? sprintf(out, (spec).format, (spec).stars[0], value, 42) :     \
				  sprintf(out, (spec).format, (spec).stars[0], (spec).stars[1], \
					  value, 42))

static int add_value(uint64_t *seed, struct specifier spec, char *expected)
{
	static const char letters[] = "the quick brown fox \xc3\xa9\xff jumps over %s";
	uint64_t word = random_integer(seed);

	if (strchr("fFeEgGaA", spec.letter)) {
		double value = random_real(seed);

		add_real(&message, value);
		return ASK_GLIBC(expected, spec, value);
	}
	if (spec.letter == 's') {
		add_string(&message, letters + word % sizeof(letters));
		return ASK_GLIBC(expected, spec, letters + word % sizeof(letters));
	}
	if (spec.letter == 'c' && *spec.length)
		word = word % 127 + 1;
	add_word(&message, word);
	if (spec.letter == 'p' || (*spec.length && *spec.length != 'h'))
		return ASK_GLIBC(expected, spec, word);
	return ASK_GLIBC(expected, spec, (int)word);
}

static void test_agrees_with_glibc(void **state)
{
	uint64_t seed = strtoull(getenv("SEED") ?: "1", NULL, 0);
	static char expected[4096];
	struct specifier spec;

	for (size_t i = 0; i < CASES; i++) {
		uint64_t value;
		int size;

		random_specifier(&seed, &spec);
		start_message(&message, 0, spec.format);
		for (size_t star = 0; star < spec.star_count; star++)
			add_word(&message, (uint32_t)spec.stars[star]);
		size = add_value(&seed, spec, expected);
		value = message.words[message.count - 1];
		add_word(&message, 42);
		assert_ok(format_with(wt_format_message, message.count));
		if (text.count != (size_t)size || memcmp(text.items, expected, size) != 0)
			fail_msg("%s (%d, %d) of 0x%lx:\n%s, but glibc has\n%s", spec.format,
				 spec.stars[0], spec.stars[1], value, text.items, expected);
	}
}

static void make(const char *format, size_t count, const uint64_t *words)
{
	start_message(&message, 0, format);
	for (size_t i = 0; i < count; i++)
		add_word(&message, words[i]);
}

#define ONE_AND_A_HALF 0x3ff8000000000000

static void test_device_rules(void **state)
{
	static const struct {
		const char *format, *text;
		size_t count;
		uint64_t words[3];
	} cases[] = {
		{ "", "" },
		{ "100%% sure", "100% sure" },
		{ "%d %ld", "-7 4294967289", 2, { 0xfffffff9, 0xfffffff9 } },
		{ "%Lf %llg", "1.500000 1.5", 2, { ONE_AND_A_HALF, ONE_AND_A_HALF } },
		{ "a%nb%5hhn%d", "ab3", 3, { 1, 2, 3 } },
		{ "[%s]", "[]", 1, { 0 } },
		{ "%20.1s|%d", "                   a|7", 2, { 0x636261, 7 } },
		{ "%.99999999999s", "abc", 1, { 0x636261 } },
		{ "%d and %d and more", "1 and ", 1, { 1 } },
		{ "%d", "1", 3, { 1, 2, 3 } },
		{ "a %*d b %% %d c", "a  b % ", 1, { 5 } },
		{ "a %*.*d b", "a  b", 2, { 5, 6 } },
		{ "dangling %", "dangling " },
		{ "dangling %-5", "dangling ", 1, { 1 } },
		{ "%d%\n", "100", 1, { 100 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		make(cases[i].format, cases[i].count, cases[i].words);
		assert_ok(format_with(wt_format_message, message.count));
		assert_string_equal((char *)text.items, cases[i].text);
		assert_int_equal(text.count, strlen(cases[i].text));
	}
}

static void test_ignores_the_rounding_mode(void **state)
{
	make("%.0f", 1, &(uint64_t){ ONE_AND_A_HALF });
	fesetround(FE_DOWNWARD);
	assert_ok(format_with(wt_format_message, message.count));
	fesetround(FE_TONEAREST);
	assert_string_equal((char *)text.items, "2");
}

static void test_bad_formats(void **state)
{
	static const struct {
		const char *format, *cause;
		int error;
		size_t count;
		uint64_t words[4];
	} cases[] = {
		{ "%2$d %1$d", "numbered, in \"%2$d %1$d\"", -EINVAL, 2, { 1, 2 } },
		{ "%S\n", "'S' is no conversion", -EINVAL, 1, { 1 } },
		{ "failed: %m", "'m' is no conversion", -EINVAL },
		{ "%y and %d", "'y' is no conversion", -EINVAL, 2, { 1, 2 } },
		{ "%v4d", "'v' is no conversion", -EINVAL, 1, { 1 } },
		{ "%! %d", "'!' is no conversion", -EINVAL, 1, { 1 } },
		{ "%*.**d", "'*'", -EINVAL, 4, { 1, 2, 3, 4 } },
		{ "%ls", "wide string", -EINVAL, 1, { 'a' } },
		{ "%lc", "wide character", -EILSEQ, 1, { 0x20ac } },
		{ "%200000000d", "width is above 1048576", -E2BIG, 1, { 1 } },
		{ "%99999999999999999999999s", "width", -E2BIG, 1, { 0 } },
		{ "%*d", "width", -E2BIG, 2, { 0x80000000, 1 } },
		{ "%.*f", "precision", -E2BIG, 2, { 0x7fffffff, 1 } },
		{ "ok %s", "string has no NUL", -EBADMSG, 1, { UINT64_MAX } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		make(cases[i].format, cases[i].count, cases[i].words);
		assert_fails(format_with(wt_format_message, message.count), cases[i].error,
			     cases[i].cause);
		assert_int_equal(text.count, 0);
	}
}

static void test_bad_messages(void **state)
{
	start_message(&message, 0, "longer than a word");
	assert_fails(format_with(wt_format_message, 0), -EBADMSG, "empty");
	assert_fails(format_with(wt_format_message, 1), -EBADMSG, "no format");
	assert_fails(format_with(wt_format_message, 3), -EBADMSG, "format has no NUL");
	message.words[0] = 2;
	assert_fails(format_with(wt_format_message, 4), -EBADMSG, "control word 0x2");
}

static void test_limit_of_text(void **state)
{
	const size_t fields = WAVETAP_PRINTF_TEXT_MAX / WAVETAP_PRINTF_WIDTH_MAX;
	char format[1024], *at = format;

	for (size_t i = 0; i < 2 * fields; i++)
		at += sprintf(at, "%%%dd", WAVETAP_PRINTF_WIDTH_MAX);
	start_message(&message, 0, format);
	for (size_t i = 0; i < 2 * fields; i++)
		add_word(&message, i);
	assert_ok(format_with(wt_format_message, message.count - fields));
	assert_int_equal(text.count, WAVETAP_PRINTF_TEXT_MAX);
	assert_fails(format_with(wt_format_message, message.count - fields + 1), -E2BIG, "longer");
	assert_fails(format_with(wt_format_message, message.count), -E2BIG, "longer");
}

static void test_starts_of_messages(void **state)
{
	static const char *const starts[] = {
		"",
		"",
		"lane %d ",
		"lane %d says %s!",
		"lane %d says %s!",
		"lane 7 says %s!",
		"lane 7 says somethin!",
		"lane 7 says something!",
	};

	start_message(&message, 0, "lane %d says %s!");
	add_word(&message, 7);
	add_string(&message, "something");
	for (size_t count = 0; count < ARRAY_SIZE(starts); count++) {
		assert_ok(format_with(wt_format_start, count));
		assert_string_equal((char *)text.items, starts[count]);
	}
}

/* Whatever the format, a start shows no less than the message, and a failure nothing. */
static void test_random_formats(void **state)
{
	static const char alphabet[] = "%%%%%**..-+#09hlLdxfgascpnm$ ";
	uint64_t seed = 2;
	char format[20];

	for (size_t i = 0; i < 100000; i++) {
		size_t size = random_below(&seed, sizeof(format)), count, start_size;

		for (format[size] = '\0'; size--;)
			format[size] = alphabet[random_below(&seed, strlen(alphabet))];
		start_message(&message, 0, format);
		for (size_t words = random_below(&seed, 6); words--;)
			add_word(&message, random_integer(&seed) & ~UINT64_C(0x1ff000));
		count = random_below(&seed, 2) ? message.count : random_below(&seed, message.count);
		assert_ok(format_with(wt_format_start, count));
		start_size = text.count;
		if (format_with(wt_format_message, count))
			assert_int_equal(text.count, 0);
		else
			assert_true(text.count <= start_size && !text.items[text.count]);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_agrees_with_glibc),
		cmocka_unit_test(test_device_rules),
		cmocka_unit_test(test_ignores_the_rounding_mode),
		cmocka_unit_test(test_bad_formats),
		cmocka_unit_test(test_bad_messages),
		cmocka_unit_test(test_limit_of_text),
		cmocka_unit_test(test_starts_of_messages),
		cmocka_unit_test(test_random_formats),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	wt_array_free(&text);
	return failures;
}
