// SPDX-License-Identifier: MIT
#include "ascend/info.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <wavetap/base.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/json.h"

#define SIDE_FILE_MAX	(16 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct side {
	const char *folder, *suffix;
	char path[PATH_MAX]; /* of the file that was read last */
};

const char *wt_npu_text_start(const char *text)
{
	return text + (strncmp(text, BYTE_ORDER_MARK, 3) ? 0 : 3);
}

static char *read_text(struct side *side, const char *name)
{
	struct stat status;
	char *text;

	snprintf(side->path, sizeof(side->path), "%s/%s%s", side->folder, name, side->suffix);
	if (stat(side->path, &status)) {
		wt_set_error("cannot read %s: %m", side->path);
		return NULL;
	}
	if (!S_ISREG(status.st_mode) || status.st_size > SIDE_FILE_MAX) {
		wt_set_error("%s is not a file of up to %d bytes", side->path, SIDE_FILE_MAX);
		return NULL;
	}
	text = malloc(status.st_size + 1);
	if (text && wt_read_short_file(side->path, text, status.st_size + 1) >= 0)
		return text;
	wt_set_error("cannot read %s: %m", side->path);
	free(text);
	return NULL;
}

static struct json_object *read_json(struct side *side, const char *name)
{
	char *text = read_text(side, name);
	struct json_object *object = text ? json_tokener_parse(wt_npu_text_start(text)) : NULL;

	if (text && !object)
		wt_set_error("%s is not valid JSON", side->path);
	free(text);
	return object;
}

/* Numbers come as strings, or as themselves. */
static const char *member(const struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

static const char *member_of_first(const struct json_object *object, const char *key,
				   const char *inner)
{
	const struct json_object *list = json_object_object_get(object, key);

	if (!json_object_is_type(list, json_type_array))
		return "";
	return member(json_object_array_get_idx(list, 0), inner);
}

static bool parse_number(const struct side *side, const char *key, const char *text,
			 uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, 10);
	if (end == text)
		wt_set_error("%s has no number for %s", side->path, key);
	return end != text;
}

static bool json_number(const struct side *side, const struct json_object *object, const char *key,
			uint64_t *number)
{
	return parse_number(side, key, member(object, key), number);
}

/* @key ends with its colon, and starts no other. */
static bool log_number(const struct side *side, const char *log, const char *key, uint64_t *number)
{
	const char *line = strstr(log, key);

	return parse_number(side, key, line ? line + strlen(key) : "", number);
}

struct anchor {
	uint64_t host_raw, host_counter, delay; /* the device was read @delay after the host */
	uint64_t epoch_offset;
	uint64_t counter;
};

static bool read_host_anchor(struct side *side, struct anchor *anchor)
{
	char *log = read_text(side, "host_start.log");
	bool is_good = log && log_number(side, log, "clock_monotonic_raw:", &anchor->host_raw);
	struct json_object *start;
	uint64_t unix_us = 0, raw = 0;

	/* Older versions lack these two. */
	if (is_good) {
		log_number(side, log, "cntvct:", &anchor->host_counter);
		log_number(side, log, "cntvct_diff:", &anchor->delay);
	}
	free(log);
	start = is_good ? read_json(side, "start_info") : NULL;
	is_good = start && json_number(side, start, "collectionTimeBegin", &unix_us) &&
		  json_number(side, start, "clockMonotonicRaw", &raw);
	json_object_put(start);
	anchor->epoch_offset = unix_us * 1000 - raw;
	return is_good;
}

static bool read_device_anchor(struct side *side, struct anchor *anchor)
{
	char *log = read_text(side, "dev_start.log");
	bool is_good = log && log_number(side, log, "cntvct:", &anchor->counter);

	free(log);
	return is_good;
}

/* Takes what the host's and a device's folders both have, and gives the host counter's rate. */
static struct wt_npu_rate take_host(struct wt_npu_info *info, const struct json_object *json,
				    const struct anchor *anchor)
{
	const char *mhz = member_of_first(json, "CPU", "Frequency");
	struct wt_npu_rate rate = WT_NPU_RATE_NS;
	bool counts_ticks = wt_npu_rate_parse(mhz, &rate);

	snprintf(info->host, sizeof(info->host), "%s", member(json, "hostname"));
	snprintf(info->process, sizeof(info->process), "%s", member(json, "pid_name"));
	snprintf(info->host_mhz, sizeof(info->host_mhz), "%s", counts_ticks ? mhz : "1000");
	info->pid = (int32_t)strtol(member(json, "pid"), NULL, 10);
	info->host_clock =
		wt_npu_clock_at(rate, counts_ticks ? anchor->host_counter : anchor->host_raw,
				(int64_t)(anchor->host_raw + anchor->epoch_offset), 0, rate);
	return rate;
}

static int take_chip(struct wt_npu_info *info, const struct side *side,
		     const struct json_object *json, struct wt_npu_rate *rate)
{
	uint64_t chip;

	if (!json_number(side, json, "platform_version", &chip))
		return -EBADMSG;
	info->chip = wt_npu_chip(chip);
	if (!info->chip)
		return wt_fail(-EMEDIUMTYPE, "%s: %s", side->path, wavetap_error());
	snprintf(info->mhz, sizeof(info->mhz), "%s",
		 member_of_first(json, "DeviceInfo", "hwts_frequency"));
	info->is_assumed = !wt_npu_rate_parse(info->mhz, rate);
	if (info->is_assumed)
		snprintf(info->mhz, sizeof(info->mhz), "%u", info->chip->usual_khz / 1000);
	if (!wt_npu_rate_parse(info->mhz, rate))
		return wt_fail(-EBADMSG, "%s has no number for hwts_frequency", side->path);
	return 0;
}

int wt_npu_info_of_device(struct wt_npu_info *info, const char *folder, uint32_t id)
{
	char suffix[16];
	struct side side = { folder, suffix };
	struct wt_npu_rate rate, host_rate;
	struct anchor anchor = { 0 };
	struct json_object *json;
	int err;

	snprintf(suffix, sizeof(suffix), ".%u", id);
	json = read_json(&side, "info.json");
	err = json ? take_chip(info, &side, json, &rate) : -EBADMSG;
	if (!err) {
		if (!read_host_anchor(&side, &anchor) || !read_device_anchor(&side, &anchor)) {
			anchor = (struct anchor){ 0 };
			err = -ENODATA;
		}
		host_rate = take_host(info, json, &anchor);
		info->clock = wt_npu_clock_at(rate, anchor.counter, info->host_clock.time,
					      (int64_t)anchor.delay, host_rate);
	}
	json_object_put(json);
	return err;
}

int wt_npu_info_of_host(struct wt_npu_info *info, const char *folder)
{
	struct side side = { folder, "" };
	struct json_object *json = read_json(&side, "info.json");
	struct anchor anchor = { 0 };
	bool is_good = json && read_host_anchor(&side, &anchor);

	if (is_good)
		take_host(info, json, &anchor);
	json_object_put(json);
	return is_good ? 0 : -EBADMSG;
}
