#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Instructions to write a record in the kernel, beside its peers. With -icount shift=0 the guest's
# clock counts instructions.
set -euo pipefail

vm=$(dirname "$0")/../vm
if ! command -v qemu-system-x86_64 >/dev/null || ! "$vm/kernel" release "${KERNEL:-6.1}" >/dev/null; then
	echo "SKIP writing a kernel record: it needs what tools/bootstrap check installs"
	exit
fi

echo "Instructions to write a kernel record of 32 bytes, with its time"
VM_CPUS=1 VM_QEMU='-icount shift=0,sleep=off' VM_APPEND='clocksource=tsc' \
	"$vm/run" sh -c "modprobe wavetap_bench && '$BUILD/tests/bench/kernel-write'"
