// SPDX-License-Identifier: MIT
/* libprofapi.so: one profiler's callbacks, and its commands. It repeats no name. */
#include "cann.h"

typedef int mstx_getter(int module, void ****table, unsigned int *size);

int32_t MsprofRegisterProfileCallback(int32_t type, void *function, uint32_t size);
int32_t profSetProfCommand(const uint32_t *command, uint32_t size);
void ProfRegisterMstxFunc(int (*init)(mstx_getter *), int slot);
void ProfEnableMstxFunc(int slot);

static void *callbacks[17], *mstx[3][6];
static uint64_t switches[NPUS_MAX];
static bool is_mstx_enabled;

int32_t MsprofRegisterProfileCallback(int32_t type, void *function, uint32_t size)
{
	if (type < 0 || type > 16 || size != sizeof(function))
		return -1;
	callbacks[type] = function;
	return 0;
}

int32_t profSetProfCommand(const uint32_t *command, uint32_t size)
{
	if (size != 5424 || command[4] != 1 || command[69] != UINT32_MAX || knob("fail-command"))
		return -1;
	switches[command[5] % NPUS_MAX] = command[70] == 1 ? command[0] : 0;
	log_call("command %u %u %#x\n", command[70], command[5], command[0]);
	return 0;
}

static int get_table(int module, void ****table, unsigned int *size)
{
	static void **entries[3][6];

	if (module < 1 || module > 2)
		return -1;
	*size = module == 1 ? 4 : 6;
	for (unsigned int i = 1; i < *size; i++)
		entries[module][i] = &mstx[module][i];
	*table = entries[module];
	return 0;
}

void ProfRegisterMstxFunc(int (*init)(mstx_getter *), int slot)
{
	if (slot == 2)
		init(get_table);
}

void ProfEnableMstxFunc(int slot)
{
	is_mstx_enabled = slot == 2;
}

void *stand_in_mstx(int module, int index)
{
	return is_mstx_enabled ? mstx[module][index] : NULL;
}

uint64_t stand_in_switches(uint32_t npu)
{
	return switches[npu];
}

void stand_in_device_state(uint32_t npu)
{
	int32_t (*callback)(const uint32_t *, uint32_t) = callbacks[16];

	if (callback)
		callback((const uint32_t[]){ 0, npu, 1 }, 12);
}

uint64_t stand_in_hash(const char *text)
{
	uint64_t (*callback)(const char *, size_t) = callbacks[12];
	uint32_t high = 0, low = 0;
	char unended[256];

	snprintf(unended, sizeof(unended), "%s, which is no part of it", text);
	if (callback)
		callback(unended, strlen(text));
	for (; *text; text++) {
		high = high * 29 + *text;
		low = low * 131 + *text;
	}
	return (uint64_t)high << 32 | low;
}

void stand_in_type(uint16_t level, uint32_t type, const char *name)
{
	int32_t (*callback)(uint16_t, uint32_t, const char *, size_t) = callbacks[11];

	if (callback)
		callback(level, type, name, strlen(name));
}

void stand_in_report(bool is_aging, uint16_t level, uint32_t type, uint64_t time, uint8_t *record,
		     uint32_t size)
{
	int32_t (*compact)(uint32_t, const void *, uint32_t) = callbacks[4];
	int32_t (*api)(uint32_t, const void *) = callbacks[9];
	static __thread pid_t thread;

	thread = thread ?: gettid();
	put(record, 0, 2, 0x5a5a);
	put(record, 2, 2, level);
	put(record, 4, 4, type);
	put(record, 8, 4, (uint64_t)thread);
	put(record, 16, 8, time);
	if (size == 40 && api)
		api(is_aging, record);
	if (size == 64 && compact)
		compact(is_aging, record, size);
}
