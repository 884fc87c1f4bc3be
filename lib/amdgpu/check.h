/* SPDX-License-Identifier: MIT */
#ifndef WT_AMDGPU_CHECK_H
#define WT_AMDGPU_CHECK_H

/*
 * Whether this process could read the wave channel of @device, or of every GPU
 * for NULL. Gives how many there are, or fails with the remedy. It touches no
 * register, and needs wavetap_init().
 */
int wt_check_waves(const char *device);

#endif
