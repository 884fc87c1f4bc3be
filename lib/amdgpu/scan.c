// SPDX-License-Identifier: MIT
/* One sample: every slot of a GPU, by the route that its settings choose. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "amdgpu/gpu.h"
#include "util/error.h"

#define RECORD_WORDS_MAX 32
#define GPR_WORDS_MAX	 1024
/* With VCC and the trap handler's own, which hold the PC of a wave that has trapped. */
#define ALL_SGPRS 124

#define GPRWAVE_SET_STATE 0xc0242000

struct gprwave_state {
	uint32_t reads_gprs;
	uint32_t se, sh, cu, wave, simd, xcc;
	uint32_t lane, reads_vgprs;
};

struct scan {
	struct wt_gpu *gpu;
	struct wt_buffer *sample;
	struct wavetap_wave_sample header;
	bool uses_mmio;
};

/* Reads what @head describes through the driver's wave files. Gives the number of words. */
static int read_file(const struct wt_gpu *gpu, const struct wavetap_wave_entry *head,
		     uint32_t *words)
{
	struct wavetap_wave_slot at = wt_selectors(head->slot, wt_gfx_has_wgps(&gpu->gfx));
	bool is_record = head->kind == WAVETAP_WAVE_RECORD;
	size_t size = 4ul * head->count;
	ssize_t count = -1;

	if (at.xcc) {
		const struct gprwave_state state = {
			!is_record, at.se,	at.sh,
			at.unit,    at.wave,	at.simd,
			at.xcc,	    head->lane, head->kind == WAVETAP_WAVE_VGPRS,
		};

		if (!ioctl(gpu->gprwave_fd, GPRWAVE_SET_STATE, &state))
			count = pread(gpu->gprwave_fd, words, size, 0);
	} else if (is_record) {
		count = pread(gpu->wave_fd, words, size, (off_t)wt_wave_offset(at));
	} else {
		count = pread(gpu->gpr_fd, words, size, (off_t)wt_gpr_offset(at, head));
	}
	return count < 0 ? wt_errno() : (int)(count / 4);
}

static int add_gprs(struct scan *scan, struct wavetap_wave_entry head, uint32_t count,
		    uint8_t lanes)
{
	struct wt_gpu *gpu = scan->gpu;
	uint32_t words[GPR_WORDS_MAX];
	int err = 0;

	head.count = (uint16_t)MIN(count, GPR_WORDS_MAX);
	if (scan->sample->count + lanes * (sizeof(head) + 4ul * head.count) >
	    gpu->settings.sample_size_max) {
		scan->header.flags |= WAVETAP_WAVES_GPRS_CUT;
		return 0;
	}
	for (head.lane = 0; !err && head.lane < lanes; head.lane++) {
		if (scan->uses_mmio) {
			err = wt_mmio_read_gprs(&gpu->mmio, &head, words);
		} else {
			err = read_file(gpu, &head, words);
			err = err == head.count ? 0 : err < 0 ? err : -EIO;
		}
		err = err ?: wt_add_entry(scan->sample, &head, words);
	}
	return err;
}

static int add_wave_gprs(struct scan *scan, const struct wt_entry *record)
{
	const struct wt_gpu_settings *settings = &scan->gpu->settings;
	const struct wt_gfx *gfx = &scan->gpu->gfx;
	struct wavetap_wave_entry head = { WAVETAP_WAVE_SGPRS, .slot = record->head.slot };
	struct wt_wave wave;
	uint32_t count;
	int err = 0;

	if (wt_wave_decode(gfx, record, &wave) != WT_FOUND_WAVE || wave.is_torn ||
	    !wt_wave_is_chosen(gfx, &wave, settings->chosen))
		return 0;
	count = (wt_wave_role(gfx, &wave, WT_ROLE_SGPR_SIZE) + 1) * gfx->is->sgpr_unit;
	if (!count || wt_wave_role(gfx, &wave, WT_ROLE_TRAP))
		count = ALL_SGPRS;
	if (settings->sgprs)
		err = add_gprs(scan, head, count, 1);
	head.kind = WAVETAP_WAVE_VGPRS;
	count = (wt_wave_role(gfx, &wave, WT_ROLE_VGPR_SIZE) + 1) * gfx->is->vgpr_unit;
	return err || !settings->vgprs ? err : add_gprs(scan, head, count, wave.lanes);
}

static int scan_slot(struct scan *scan, struct wavetap_wave_slot slot)
{
	struct wt_gpu *gpu = scan->gpu;
	uint32_t words[RECORD_WORDS_MAX] = { 0 };
	struct wt_entry entry = {
		{ WAVETAP_WAVE_RECORD, .slot = slot, .count = RECORD_WORDS_MAX },
		(const uint8_t *)words,
	};
	int count = scan->uses_mmio ? wt_mmio_read_record(&gpu->mmio, slot, words) :
				      read_file(gpu, &entry.head, words);
	int err;

	if (count < 2)
		return count < 0 ? count : -ENODATA;
	if (words[1] == WT_NO_POWER)
		return -ENOLINK;
	if (wt_status_is_empty(words[1]))
		return 0;
	entry.head.count = (uint16_t)count;
	err = wt_add_entry(scan->sample, &entry.head, words);
	if (!err && (gpu->settings.sgprs || gpu->settings.vgprs))
		err = add_wave_gprs(scan, &entry);
	return err;
}

/* Waves come and go after the busy test, so its level never cuts the search short. */
static int scan_simds(struct scan *scan, struct wavetap_wave_slot slot, uint8_t simds)
{
	struct wt_gpu *gpu = scan->gpu;
	int err = 0;

	if (scan->uses_mmio) {
		int level = wt_mmio_select(&gpu->mmio, slot) ?: wt_mmio_wave_level(&gpu->mmio);

		if (level <= 0)
			return level;
		scan->header.level += (uint32_t)level;
	}
	for (uint8_t end = slot.simd + simds; !err && slot.simd < end; slot.simd++)
		for (slot.wave = 0; !err && slot.wave < gpu->gfx.is->slots; slot.wave++)
			err = scan_slot(scan, slot);
	return err;
}

static int scan_units(struct scan *scan)
{
	struct wt_gpu *gpu = scan->gpu;
	uint8_t simds = wt_gfx_has_wgps(&gpu->gfx) ? 1 : WT_SIMDS;
	int err = 0;

	for (uint32_t unit = 0; !err && unit < wt_gfx_unit_count(&gpu->gfx, &gpu->chip); unit++) {
		for (struct wavetap_wave_slot slot = wt_gfx_unit(&gpu->gfx, &gpu->chip, unit);
		     !err && slot.simd < WT_SIMDS; slot.simd += simds)
			err = scan_simds(scan, slot, simds);
		wt_mmio_deselect(&gpu->mmio);
	}
	return err;
}

/* Without the driver, only the registers themselves can say. */
static int test_power(struct wt_gpu *gpu)
{
	int level = wt_mmio_select(&gpu->mmio, (struct wavetap_wave_slot){ 0 });

	level = level ?: wt_mmio_wave_level(&gpu->mmio);
	wt_mmio_deselect(&gpu->mmio);
	return MIN(level, 0);
}

static int ensure_power(struct wt_gpu *gpu)
{
	int err;

	if (gpu->settings.no_kernel)
		return test_power(gpu);
	if (gpu->gfx.bit < WT_GFX9) /* which has no GFXOFF */
		return 0;
	err = gpu->gfxoff_fd < 0 ? -EPERM : wt_keeper_ask(gpu, WT_KEEPER_HOLD);
	if (!err || err == -ECHILD)
		return err;
	return wt_gpu_is_powered(gpu) ? 0 : -ENOLINK;
}

static int scan_held(struct scan *scan)
{
	struct wt_gpu *gpu = scan->gpu;
	int err = ensure_power(gpu), released;

	if (!err && gpu->settings.halt) {
		err = wt_keeper_ask(gpu, WT_KEEPER_HALT);
		scan->header.flags |= WAVETAP_WAVES_HALTED;
	}
	err = err ?: scan_units(scan);
	if (err == -ENOLINK) {
		scan->header.flags |= WAVETAP_WAVES_UNPOWERED;
		err = 0;
	}
	released = gpu->keeper.pid ? wt_keeper_ask(gpu, WT_KEEPER_RELEASE) : 0;
	/* A keeper that was killed has resumed nothing, and resuming twice does no harm. */
	if (released == -ECHILD && gpu->settings.halt)
		wt_mmio_set_halt(&gpu->halter, false);
	return err ?: released;
}

static int explain(const struct wt_gpu *gpu, int err)
{
	static const struct {
		int error;
		const char *text;
	} causes[] = {
		{ -EPERM,
		  "the driver refuses, as it does in an SR-IOV guest without debug access" },
		{ -ECHILD, "its keeper process was killed" },
		{ -ETIME, "the scan took so long that the waves were resumed; choose fewer waves" },
		{ -ERANGE, "a register lies beyond the PCI BAR; try --registers" },
		{ -ENODATA, "the driver gave an empty record" },
	};
	const char *text = strerror(-err);

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].error == err)
			text = causes[i].text;
	return wt_fail(err, "cannot read the waves of %s: %s", gpu->name, text);
}

int wt_gpu_scan(struct wt_gpu *gpu, struct wt_buffer *sample)
{
	const struct wt_gpu_settings *settings = &gpu->settings;
	struct scan scan = {
		gpu, sample, { gpu->chip }, settings->registers || settings->no_kernel
	};
	int err = 0;

	if (!gpu->keeper.pid && (gpu->gfxoff_fd >= 0 || settings->halt || settings->no_kernel))
		err = wt_keeper_start(gpu);
	sample->count = 0;
	err = err ?: wt_buffer_append(sample, &scan.header, sizeof(scan.header));
	if (err)
		return err;
	scan.header.flags = scan.uses_mmio ? WAVETAP_WAVES_HAS_LEVEL : 0;
	err = scan_held(&scan);
	memcpy(sample->items, &scan.header, sizeof(scan.header));
	return err ? explain(gpu, err) : 0;
}
