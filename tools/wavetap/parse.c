// SPDX-License-Identifier: MIT
/* The values of options. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

struct unit {
	const char *suffix;
	uint64_t scale;
};

static const struct unit no_units[] = { { "", 1 }, { NULL, 0 } };

static const struct unit size_units[] = {
	{ "", 1 },	  { "K", 1 << 10 }, { "k", 1 << 10 },
	{ "M", 1 << 20 }, { "G", 1 << 30 }, { NULL, 0 },
};

static const struct unit time_units[] = {
	{ "ns", 1 },	    { "us", 1000 },	  { "ms", 1000000 },	  { "s", 1000000000 },
	{ "", 1000000000 }, { "m", 60000000000 }, { "h", 3600000000000 }, { NULL, 0 },
};

/* A long double holds every 64-bit integer exactly. */
static bool parse_scaled(const char *text, const struct unit *unit, uint64_t min, uint64_t max,
			 uint64_t *value)
{
	char *suffix;
	long double number = strtold(text, &suffix);

	if (!isdigit((unsigned char)text[text[0] == '.']))
		return false;
	while (unit->suffix && strcmp(suffix, unit->suffix) != 0)
		unit++;
	number *= unit->scale;
	if (!unit->suffix || number < min || number > max)
		return false;
	*value = (uint64_t)(number + 0.5L);
	return true;
}

uint64_t parse_count(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t value;

	if (strchr(text, '.') || !parse_scaled(text, no_units, min, max, &value))
		usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    option, min, max, text);
	return value;
}

uint64_t parse_size(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t value;

	if (!parse_scaled(text, size_units, min, max, &value))
		usage_error("%s takes a size from %" PRIu64 "K to %" PRIu64 "M, not '%s'", option,
			    min >> 10, max >> 20, text);
	return value;
}

int64_t parse_duration(const char *option, const char *text)
{
	uint64_t value;

	if (!parse_scaled(text, time_units, 0, INT64_MAX / 2, &value))
		usage_error("%s takes a time such as 10s, 250ms or 1.5m, not '%s'", option, text);
	return (int64_t)value;
}
