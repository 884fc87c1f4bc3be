// SPDX-License-Identifier: MIT
/* The command line of wavetap record. */
#include "record-options.h"

#include <stdio.h>
#include <string.h>

const char record_help[] =
	"Usage: wavetap record [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	"\n"
	"Records until COMMAND ends, or until Ctrl-C, and exits with COMMAND's status.\n"
	"Started by mpirun or srun, it writes a file for each rank into the folder PATH.\n"
	"\n"
	"  -o, --output PATH       the trace file, or a folder for it (default: a new name here)\n"
	"      --force             replace the file if it exists\n"
	"      --stage DIR         write to this local folder, and move the trace at the end\n"
	"  -k, --kinds KIND,...    what to record (default: the program's own events and every\n"
	"                          job timeline within reach, but not waves or sched)\n"
	"  -d, --device DEVICE     only this device's channels\n"
	"      --paused            record nothing until `wavetap resume`\n"
	"      --duration TIME     stop recording after this long unpaused; COMMAND runs on\n"
	"      --flight            keep only the latest records, in memory, and write them at the\n"
	"                          end, on SIGUSR1 or on `wavetap snapshot`\n"
	"      --flight-size SIZE  the same, with this much memory (default: 64M)\n"
	"      --ring-size SIZE    of each ring (default: 4M for a thread)\n"
	"      --wait TIME         how long a thread waits for a blocked recorder (default: 2s)\n"
	"      --rate HZ           of sampled channels\n"
	"      --monotonic         use CLOCK_MONOTONIC instead of the CPU's counter\n"
	"      --json              at the end, print the path and the totals\n"
	"\n"
	"The hang catcher is a flight recording that writes a file only when a GPU job stalls, or\n"
	"on SIGUSR1. Each has the history, the job, its process, the waves and the kernel log.\n"
	"      --on-hang           arm it; -d and --rate are then those of the waves\n"
	"      --hang-after TIME   without progress (default: a quarter of the driver's timeout)\n"
	"      --poll-waves        also fire when waves stop moving, for ROCm, which has no fences\n"
	"      --no-waves          never read the waves\n"
	"      --keep COUNT        of files; then an earlier one gives way (default: 10)\n"
	"\n"
	"Examples:\n"
	"  wavetap record -- mpirun -n 2 ./solver\n"
	"  srun wavetap record -o run --stage /tmp -- ./solver   # on many hosts\n"
	"  sudo wavetap record -k fence,sched --duration 10s -o frames.wavetap\n"
	"  sudo wavetap record --flight --on-hang -o /var/log/wavetap/ &\n"
	"  wavetap record --paused --duration 30s -- ./server    # later: wavetap resume\n";

enum {
	FORCE = 256,
	STAGE,
	PAUSED,
	DURATION,
	FLIGHT,
	FLIGHT_SIZE,
	RING_SIZE,
	WAIT,
	RATE,
	MONOTONIC,
	JSON,
	ON_HANG,
	HANG_AFTER,
	POLL_WAVES,
	NO_WAVES,
	KEEP,
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "kinds", required_argument, NULL, 'k' },
	{ "device", required_argument, NULL, 'd' },
	{ "force", no_argument, NULL, FORCE },
	{ "stage", required_argument, NULL, STAGE },
	{ "paused", no_argument, NULL, PAUSED },
	{ "duration", required_argument, NULL, DURATION },
	{ "flight", no_argument, NULL, FLIGHT },
	{ "flight-size", required_argument, NULL, FLIGHT_SIZE },
	{ "ring-size", required_argument, NULL, RING_SIZE },
	{ "wait", required_argument, NULL, WAIT },
	{ "rate", required_argument, NULL, RATE },
	{ "monotonic", no_argument, NULL, MONOTONIC },
	{ "json", no_argument, NULL, JSON },
	{ "on-hang", no_argument, NULL, ON_HANG },
	{ "hang-after", required_argument, NULL, HANG_AFTER },
	{ "poll-waves", no_argument, NULL, POLL_WAVES },
	{ "no-waves", no_argument, NULL, NO_WAVES },
	{ "keep", required_argument, NULL, KEEP },
	{ NULL, 0, NULL, 0 },
};

static void add_kinds(struct record_request *request, const char *kinds)
{
	size_t used = strlen(request->kinds), room = sizeof(request->kinds) - used;

	if (!kinds[strspn(kinds, ",")])
		usage_error("-k needs a kind, such as app, mpi, fence or sched");
	if ((size_t)snprintf(request->kinds + used, room, "%s%s", used ? "," : "", kinds) >= room)
		usage_error("the list of kinds is too long");
	request->options.kinds = request->kinds;
}

static const char *parse_path(const char *text)
{
	if (!text[0] || !strcmp(text, "-"))
		usage_error(
			"-o takes a file, a folder or a FIFO; standard output is the command's");
	return text;
}

static int64_t parse_positive_duration(const char *option, const char *text)
{
	int64_t ns = parse_duration(option, text);

	if (!ns)
		usage_error("%s must be more than 0", option);
	return ns;
}

static uint32_t parse_milliseconds(const char *option, const char *text)
{
	int64_t ms = (parse_positive_duration(option, text) + 999999) / 1000000;

	return ms < UINT32_MAX ? (uint32_t)ms : UINT32_MAX;
}

static void tell(const char *news, void *context)
{
	say("%s", news);
}

static void parse_catcher_option(struct record_request *request, int option)
{
	struct wavetap_catcher_options *catching = &request->catching;

	catching->size = sizeof(*catching);
	catching->tell = tell;
	request->on_hang |= option == ON_HANG;
	catching->poll_waves |= option == POLL_WAVES;
	catching->no_waves |= option == NO_WAVES;
	if (option == HANG_AFTER)
		catching->threshold_ns = parse_positive_duration("--hang-after", optarg);
	if (option == KEEP)
		catching->keep = (uint32_t)parse_count("--keep", optarg, 1, 1000000);
}

static void check_catcher_options(const struct record_request *request)
{
	if (request->catching.size && !request->on_hang)
		usage_error("--hang-after, --poll-waves, --no-waves and --keep go with --on-hang");
	if (request->catching.poll_waves && request->catching.no_waves)
		usage_error("--poll-waves and --no-waves exclude each other");
	if (request->on_hang && (request->options.paused || request->as_json))
		usage_error("--on-hang goes with neither --paused nor --json");
}

void parse_record_request(struct record_request *request, int argc, char **argv)
{
	struct wavetap_recorder_options *wanted = &request->options;

	for (int option; (option = next_option(argc, argv, options, true)) != -1;) {
		switch (option) {
		case 'o':
			wanted->path = parse_path(optarg);
			break;
		case 'k':
			add_kinds(request, optarg);
			break;
		case 'd':
			wanted->device = optarg;
			break;
		case FORCE:
			wanted->force = true;
			break;
		case STAGE:
			wanted->stage = optarg;
			break;
		case PAUSED:
			wanted->paused = true;
			break;
		case DURATION:
			wanted->duration_ns = parse_positive_duration("--duration", optarg);
			break;
		case FLIGHT:
			wanted->flight_size = wanted->flight_size ?: WAVETAP_FLIGHT_SIZE_DEFAULT;
			break;
		case FLIGHT_SIZE:
			wanted->flight_size =
				parse_size("--flight-size", optarg, 64 << 10, UINT64_C(1) << 40);
			break;
		case RING_SIZE:
			wanted->ring_size =
				(uint32_t)parse_size("--ring-size", optarg, 16 << 10, 1 << 30);
			break;
		case WAIT:
			wanted->wait_ms = parse_milliseconds("--wait", optarg);
			break;
		case RATE:
			wanted->rate_hz = (uint32_t)parse_count("--rate", optarg, 1, 1000000);
			break;
		case MONOTONIC:
			wanted->monotonic = true;
			break;
		case JSON:
			request->as_json = true;
			break;
		default:
			parse_catcher_option(request, option);
		}
	}
	check_catcher_options(request);
	if (optind < argc)
		wanted->command = (const char *const *)argv + optind;
}
