// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "reading.h"

#define CHOSEN_MAX 256

static const char help[] =
	"Usage: wavetap waves [OPTION]... [INPUT]\n"
	"\n"
	"Says where the waves of an AMD GPU are, and whether they are stuck. Without INPUT it\n"
	"takes a few samples of each GPU, as root or through `wavetap serve`. INPUT is a trace,\n"
	"a umr test log, or umr's printed output, also in the middle of a bug report.\n"
	"\n"
	"  -w, --wave WAVE      show every field of these waves: a label, its beginning, vmid=N\n"
	"                       or pc=HEX; may be repeated\n"
	"  -f, --format FORMAT  summary (default), fields, json, umr (as umr prints, and Mesa\n"
	"                       parses) or umr-log (umr's test log, with every sample)\n"
	"      --json           the same as -f json\n"
	"  -a, --all            show every group of the summary\n"
	"      --gfx N          the generation, where it cannot be told: 6, 7, 8, 9, 9.4.2,\n"
	"                       9.4.3, 10.1, 10.3, 11 or 12, or a target such as gfx90a\n"
	"  -d, --device DEVICE  only this GPU: its name or, for root, its PCI address\n"
	"  -n, --samples COUNT  how many to take (default: 5), or to read from INPUT\n"
	"      --rate HZ        how fast to take them (default: 20)\n"
	"\n"
	"For root:\n"
	"      --halt           halt the waves during each sample, for a consistent picture\n"
	"      --sgprs          read the scalar registers too\n"
	"      --vgprs          read the vector registers too\n"
	"      --registers      go through amdgpu_regs2, and skip idle units\n"
	"      --no-kernel      go through the PCI BAR, for a driver that is wedged\n"
	"\n"
	"Examples:\n"
	"  sudo wavetap waves\n"
	"  sudo wavetap waves --halt --sgprs -w se0.sh0.cu2.simd0.wave1\n"
	"  wavetap waves --gfx 10.3 bug-report.txt\n";

enum { JSON = 256, GFX, RATE, HALT, SGPRS, VGPRS, REGISTERS, NO_KERNEL };

static const struct option options[] = {
	{ "wave", required_argument, NULL, 'w' },
	{ "format", required_argument, NULL, 'f' },
	{ "json", no_argument, NULL, JSON },
	{ "all", no_argument, NULL, 'a' },
	{ "gfx", required_argument, NULL, GFX },
	{ "device", required_argument, NULL, 'd' },
	{ "samples", required_argument, NULL, 'n' },
	{ "rate", required_argument, NULL, RATE },
	{ "halt", no_argument, NULL, HALT },
	{ "sgprs", no_argument, NULL, SGPRS },
	{ "vgprs", no_argument, NULL, VGPRS },
	{ "registers", no_argument, NULL, REGISTERS },
	{ "no-kernel", no_argument, NULL, NO_KERNEL },
	{ NULL, 0, NULL, 0 },
};

static uint32_t parse_layout(const char *name)
{
	static const char *const names[] = {
		[WAVETAP_WAVES_SUMMARY] = "summary", [WAVETAP_WAVES_FIELDS] = "fields",
		[WAVETAP_WAVES_JSON] = "json",	     [WAVETAP_WAVES_UMR] = "umr",
		[WAVETAP_WAVES_UMR_LOG] = "umr-log",
	};

	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return i;
	usage_error("the format is summary, fields, json, umr or umr-log, and not '%s'", name);
}

static void parse(int argc, char **argv, struct wavetap_waves_options *wanted, const char **chosen)
{
	size_t count = 0;

	for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
		if (option == 'w' && count == CHOSEN_MAX)
			usage_error("more than %d waves are chosen", CHOSEN_MAX);
		else if (option == 'w')
			chosen[count++] = optarg;
		else if (option == 'f' || option == JSON)
			wanted->layout = parse_layout(option == JSON ? "json" : optarg);
		else if (option == GFX)
			wanted->gfx = optarg;
		else if (option == 'd')
			wanted->device = optarg;
		else if (option == 'n')
			wanted->samples = (uint32_t)parse_count("--samples", optarg, 1, 1000000);
		else if (option == RATE)
			wanted->rate_hz = (uint32_t)parse_count("--rate", optarg, 1, 10000);
		wanted->all_groups |= option == 'a';
		wanted->halt |= option == HALT;
		wanted->sgprs |= option == SGPRS;
		wanted->vgprs |= option == VGPRS;
		wanted->registers |= option == REGISTERS;
		wanted->no_kernel |= option == NO_KERNEL;
	}
	if (wanted->layout == WAVETAP_WAVES_SUMMARY && (count || wanted->sgprs || wanted->vgprs))
		wanted->layout = WAVETAP_WAVES_FIELDS;
}

static int run(int argc, char **argv)
{
	const char *chosen[CHOSEN_MAX + 1] = { 0 };
	struct wavetap_waves_options wanted = { .size = sizeof(wanted), .chosen = chosen };
	struct wavetap_input *input = NULL;
	int err, status;

	parse(argc, argv, &wanted, chosen);
	if (optind < argc) {
		input = open_input(input_argument(argc, argv), true);
		if (!input)
			return STATUS_FAILED;
	}
	err = wavetap_waves(input, &wanted, STDOUT_FILENO);
	if (input)
		status = finish_reading(input, err);
	else
		status = err ? library_failure() : STATUS_DONE;
	return err == -EINVAL || err == -EDOM ? STATUS_USAGE : status;
}

const struct command waves_command = { "waves", "say where the waves of an AMD GPU are stuck", help,
				       run };
