// SPDX-License-Identifier: MIT
/*
 * Turns a capture into named kernels, and prints the seconds that it took, elapsed
 * and of CPU time, and how many there were.
 *
 *   ascend-loop FOLDER                       with the library, from the files
 *   ascend-loop MSPTI STARS TRACKS NAMES     with MSPTI on the stand-ins, from memory
 */
#include <dlfcn.h>
#include <err.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <wavetap/wavetap.h>

#include "../mocks/cann.h"

#define CHUNK	    (64 << 10)
#define LEAD_TRACKS 1024
#define BUFFER_SIZE (2 << 20)

static uint64_t named;
static int64_t elapsed_ns, cpu_ns;

/* The first call starts the clocks, and the second stops them. */
static void toggle_clocks(void)
{
	elapsed_ns = now_ns(CLOCK_MONOTONIC) - elapsed_ns;
	cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
}

static int count(const struct wavetap_ascend_activity *activity, void *context)
{
	named += activity->name[0] == 'K' && activity->name[1] == 'e';
	return 0;
}

static void run_wavetap(const char *folder)
{
	struct wavetap_input *input;

	toggle_clocks();
	if (wavetap_input_open(folder, &input) || wavetap_ascend_read(input, count, NULL))
		errx(1, "%s", wavetap_error());
	wavetap_input_close(input);
	toggle_clocks();
}

static void *find(void *library, const char *name)
{
	void *function = library ? dlsym(library, name) : NULL;

	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

static uint8_t *load(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY);
	uint8_t *bytes;

	if (fd < 0)
		err(1, "%s", path);
	*size = lseek(fd, 0, SEEK_END);
	bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (bytes == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	return bytes;
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = malloc(BUFFER_SIZE);
	*size = BUFFER_SIZE;
	*most_records = 0;
}

struct mspti_kernel {
	uint32_t kind;
	uint64_t start, end;
	uint32_t device, stream;
	uint64_t correlation;
	const char *type, *name;
} __attribute__((packed, aligned(8)));

static void take_buffer(uint8_t *buffer, size_t size, size_t used)
{
	const struct mspti_kernel *kernels = (const struct mspti_kernel *)buffer;

	for (size_t i = 0; i < used / sizeof(*kernels); i++)
		count(&(struct wavetap_ascend_activity){ .name = kernels[i].name }, NULL);
	free(buffer);
}

static void define_names(void *cann, const char *path)
{
	__typeof__(stand_in_type) *define_type = find(cann, "stand_in_type");
	__typeof__(stand_in_hash) *hash = find(cann, "stand_in_hash");
	FILE *names = fopen(path, "r");
	char name[256];

	define_type(5000, 0, "KERNEL_AICORE");
	while (names && fscanf(names, "%*[0-9]:%255s\n", name) == 1)
		hash(name);
	if (names)
		fclose(names);
}

/* MSPTI's channel reader is called in place of its threads, so that the driver costs nothing. */
static void run_mspti(char **paths)
{
	void *cann = dlopen("libprofapi.so", RTLD_NOW), *mspti = dlopen(paths[0], RTLD_NOW);
	__typeof__(stand_in_report) *report = find(cann, "stand_in_report");
	__typeof__(stand_in_device_state) *open_device = find(cann, "stand_in_device_state");
	int (*use_buffers)(void *, void *) = find(mspti, "msptiActivityRegisterCallbacks");
	int (*subscribe)(void **, void *, void *) = find(mspti, "msptiSubscribe");
	int (*enable)(int) = find(mspti, "msptiActivityEnable");
	int (*flush)(uint32_t) = find(mspti, "msptiActivityFlushAll");
	size_t (*decode)(uint8_t *, size_t, uint32_t) =
		find(mspti, "_ZN5Mspti6Ascend7Channel13ChannelReader13TransStarsLogEPcmj");
	size_t stars_size, tracks_size, fed = 0;
	uint8_t *stars = load(paths[1], &stars_size), *tracks = load(paths[2], &tracks_size);

	if (subscribe(&(void *){ NULL }, NULL, NULL) || use_buffers(lend_buffer, take_buffer) ||
	    enable(2))
		errx(1, "MSPTI does not start");
	open_device(0);
	define_names(cann, paths[3]);
	toggle_clocks();
	for (size_t at = 0; at < stars_size; at += CHUNK) {
		for (; fed < MIN(tracks_size, (at + CHUNK) / 2 + LEAD_TRACKS * 64); fed += 64)
			report(true, 5000, 802, fed, tracks + fed, 64);
		decode(stars + at, MIN(CHUNK, stars_size - at), 0);
	}
	flush(1);
	toggle_clocks();
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 5)
		errx(2, "usage: ascend-loop FOLDER | MSPTI STARS TRACKS NAMES");
	if (argc == 2)
		run_wavetap(argv[1]);
	else
		run_mspti(argv + 1);
	printf("%.4f %.4f %ju\n", (double)elapsed_ns / 1e9, (double)cpu_ns / 1e9, (uintmax_t)named);
	return 0;
}
