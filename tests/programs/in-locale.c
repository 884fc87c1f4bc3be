// SPDX-License-Identifier: MIT
/* in-locale INPUT: prints its CSV and then its report, as a program that takes the user's locale. */
#include <err.h>
#include <locale.h>
#include <stdlib.h>

#include <wavetap/wavetap.h>

static void check(int err)
{
	if (err)
		errx(1, "%s", wavetap_error());
}

int main(int argc, char **argv)
{
	struct wavetap_input *input;
	char *json;

	setlocale(LC_NUMERIC, "");
	fprintf(stderr, "%.1f\n", 0.5);
	check(wavetap_input_open(argv[1], &input));
	check(wavetap_export(input, "csv", "-", NULL));
	wavetap_input_close(input);
	check(wavetap_input_open(argv[1], &input));
	check(wavetap_report(input, 0, &json));
	wavetap_input_close(input);
	puts(json);
	free(json);
	return 0;
}
