// SPDX-License-Identifier: MIT
/* libascend_hal.so: reads come in random pieces, and a stop frees what was not read. */
#include <pthread.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "cann.h"

enum { BAD_DEVICE = 2, BAD_VALUE = 3, WRONG_STATE = 30, UNSUPPORTED = 0xfffe, STOPPED = -4 };

struct start {
	uint32_t type, period, is_real_time;
	const uint32_t *config;
	uint32_t config_size;
};

int drvGetDevNum(uint32_t *count);
int drvGetDevIDs(uint32_t *ids, uint32_t capacity);
int halGetAPIVersion(int32_t *version);
int halGetDeviceInfo(uint32_t npu, int32_t module, int32_t item, int64_t *value);
int prof_drv_get_channels(uint32_t npu, uint8_t *list);
int prof_drv_start(uint32_t npu, uint32_t number, const struct start *start);
int prof_stop(uint32_t npu, uint32_t number);
int prof_channel_read(uint32_t npu, uint32_t number, char *out, uint32_t capacity);
int prof_channel_poll(uint32_t (*out)[2], int capacity, int seconds);
int halProfDataFlush(uint32_t npu, uint32_t number, uint32_t *pending);

static const uint32_t numbers[] = { 44, 50 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned int seed = 1;

static struct channel {
	bool is_running, is_stopping;
	int fd;
	off_t read, flushed, announced;
} channels[NPUS_MAX][2];

static struct channel *lock_channel(uint32_t npu, uint32_t number)
{
	pthread_mutex_lock(&lock);
	return &channels[npu % NPUS_MAX][number == 50];
}

static int unlock(int result)
{
	pthread_mutex_unlock(&lock);
	return result;
}

static off_t logged(const struct channel *channel)
{
	struct stat status;

	return fstat(channel->fd, &status) ? 0 : status.st_size;
}

/* What has reached the ring. The device keeps its last bytes until a flush. */
static off_t arrived(const struct channel *channel)
{
	return MAX(logged(channel) - knob("hold"), MAX(channel->flushed, channel->read));
}

int drvGetDevNum(uint32_t *count)
{
	for (*count = 0; chip_of(*count) >= 0;)
		++*count;
	return 0;
}

int drvGetDevIDs(uint32_t *ids, uint32_t capacity)
{
	for (uint32_t i = 0; i < capacity && chip_of(i) >= 0; i++)
		ids[i] = i;
	return 0;
}

int halGetAPIVersion(int32_t *version)
{
	*version = 0x071905;
	return 0;
}

int halGetDeviceInfo(uint32_t npu, int32_t module, int32_t item, int64_t *value)
{
	int64_t chip = chip_of(npu);

	if (chip < 0)
		return BAD_DEVICE;
	if (!module && item == 1)
		*value = 0x10000 | chip << 8 | 1;
	else if (!module && item == 13)
		*value = knob("counter") ?: (int64_t)counter_now(chip);
	else if (!module && item == 25 && !knob("no-frequency"))
		*value = khz_of(chip);
	else
		return UNSUPPORTED;
	return 0;
}

int prof_drv_get_channels(uint32_t npu, uint8_t *list)
{
	static const uint32_t all[] = { 43, 44, 50, 143 };
	uint32_t count = 0;

	if (chip_of(npu) < 0)
		return BAD_DEVICE;
	memset(list, 0, 6408);
	for (size_t i = 0; i < 4; i++)
		if (all[i] != knob("missing-channel"))
			put(list, 8 + 40 * count++ + 36, 4, all[i]);
	put(list, 4, 4, number_in("channel-count", 0, count));
	return 0;
}

static bool is_right(const struct start *start, uint32_t number, int64_t chip)
{
	static const uint32_t firmware[9] = { [0] = 20, [6] = 1, [8] = 1 };
	static const uint32_t stars[11] = { [0] = 1, [6] = 1 };
	size_t size = number == 50 ? sizeof(stars) : sizeof(firmware);

	return !start->type && start->is_real_time == 1 && start->period == (chip == 15 ? 0 : 20) &&
	       start->config_size == size &&
	       !memcmp(start->config, number == 50 ? stars : firmware, size);
}

int prof_drv_start(uint32_t npu, uint32_t number, const struct start *start)
{
	struct flock owner = { .l_type = F_WRLCK };
	int fd;

	usleep(knob("slow-start-us"));
	if (chip_of(npu) < 0)
		return BAD_DEVICE;
	if ((number != 44 && number != 50) || number == knob("missing-channel"))
		return UNSUPPORTED;
	if (!is_right(start, number, chip_of(npu)))
		return BAD_VALUE;
	if (knob("fail-start") && number_in("fail-start", 1, number) == number)
		return (int)knob("fail-start");
	fd = open_file(O_RDWR | O_CREAT, "npu%u.%u", npu, number);
	if (fcntl(fd, F_OFD_SETLK, &owner)) {
		close(fd);
		log_call("refused start %u %u\n", npu, number);
		return WRONG_STATE;
	}
	*lock_channel(npu, number) = (struct channel){ .is_running = true, .fd = fd };
	log_call("start %u %u\n", npu, number);
	return unlock(0);
}

int prof_stop(uint32_t npu, uint32_t number)
{
	struct channel *channel = lock_channel(npu, number);
	int tail;

	if (!channel->is_running) {
		log_call("refused stop %u %u\n", npu, number);
		return unlock(WRONG_STATE);
	}
	if (knob("fail-stop"))
		return unlock((int)knob("fail-stop"));
	tail = open_file(O_RDONLY, "npu%u.%u.tail", npu, number);
	if (tail >= 0) {
		lseek(channel->fd, 0, SEEK_END);
		sendfile(channel->fd, tail, NULL, INT_MAX / 2);
		close(tail);
	}
	channel->flushed = logged(channel);
	channel->is_stopping = true;
	/* Counted in turns and not in seconds, so that a loaded machine changes nothing. */
	for (int turn = 0; turn < 3000 && channel->read < channel->flushed && !knob("fail-read");
	     turn++) {
		unlock(0);
		usleep(1000);
		lock_channel(npu, number);
	}
	log_call("stop %u %u\n", npu, number);
	if (ftruncate(channel->fd, 0) || close(channel->fd))
		abort();
	channel->is_running = false;
	return unlock(0);
}

int prof_channel_read(uint32_t npu, uint32_t number, char *out, uint32_t capacity)
{
	struct channel *channel;
	off_t size;

	usleep(knob("slow-read-us"));
	channel = lock_channel(npu, number);
	if (!channel->is_running || knob("fail-read"))
		return unlock(channel->is_running ? -1 : STOPPED);
	size = 1 + rand_r(&seed) % (knob("piece") ?: 200);
	size = MIN(MIN(size, capacity), arrived(channel) - channel->read);
	size = pread(channel->fd, out, size, channel->read);
	channel->read += size;
	return unlock((int)size);
}

/* Says nothing of a channel that is being stopped. */
static int poll_once(uint32_t (*out)[2], int capacity)
{
	int count = STOPPED;

	for (uint32_t i = 0; i < 2 * NPUS_MAX; i++) {
		struct channel *channel = lock_channel(i / 2, numbers[i % 2]);

		if (channel->is_running)
			count = MAX(count, 0);
		if (channel->is_running && !channel->is_stopping && count < capacity &&
		    logged(channel) > channel->announced) {
			channel->announced = logged(channel);
			out[count][0] = i / 2;
			out[count++][1] = numbers[i % 2];
		}
		unlock(0);
	}
	return count;
}

int prof_channel_poll(uint32_t (*out)[2], int capacity, int seconds)
{
	int count = capacity < 1 || capacity > 160 ? -1 : 0;

	for (int turns = 200 * (seconds < 1 || seconds > 5 ? 5 : seconds); !count && turns--;) {
		count = poll_once(out, capacity);
		usleep(count ? 0 : 5000);
	}
	return count;
}

int halProfDataFlush(uint32_t npu, uint32_t number, uint32_t *pending)
{
	struct channel *channel = lock_channel(npu, number);

	if (!channel->is_running || knob("fail-flush"))
		return unlock(channel->is_running ? (int)knob("fail-flush") : STOPPED);
	channel->flushed = logged(channel);
	*pending = channel->flushed - channel->read;
	return unlock(0);
}
