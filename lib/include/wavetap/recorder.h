/* SPDX-License-Identifier: MIT */
#ifndef WAVETAP_RECORDER_H
#define WAVETAP_RECORDER_H
#endif
