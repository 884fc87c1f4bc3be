# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# What the scripts that run under systemd share, however they install wavetap.

# They change the system, so outside the guest they boot one.
[ -e /run/vm/command ] || exec "$(dirname "$0")/run" "$(realpath "$0")" "$@"

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/installed.sh
. "$ROOT/tests/installed.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

MOCKS=$BUILD/kmod/$(uname -r)
export PROGRAMS=$BUILD/tests/programs
EDU=/dev/wavetap/edu-00.10/events

as() {
	setpriv --reuid="$1" --regid="$1" --init-groups "${@:2}"
}

monitor() {
	echo "$*" >&"$monitor"
}

# has_rights NODE 'MODE GROUP'
has_rights() {
	[ "$(stat -c '%a %G' "$1" 2>/dev/null)" = "$2" ]
}

# has_readers DEVICE:CHANNEL COUNT
has_readers() {
	grep -qsx "$2" "/sys/class/wavetap/$1/readers"
}

# is UNIT STATE
is() {
	[ "$(systemctl is-active "$1")" = "$2" ]
}

add_users() {
	useradd -G wavetap,video member
	useradd stranger
}

plug_edu() {
	monitor device_add edu,id=edu,addr=0x10
	wait_until has_rights $EDU '660 wavetap'
}

transfer() {
	echo "$1" >/sys/bus/pci/devices/0000:00:10.0/transfer
}

# In a folder in which the users may write.
share_folder() {
	chmod 777 . ..
}

plug_gpu() {
	modprobe drm
	insmod "$MOCKS/mock_amdgpu.ko"
	wait_until has_rights /dev/wavetap/amdgpu0/waves '660 wavetap'
}

# The stand-in driver is where the real one would be, and keeps its NPU in /run/npus.
install_npu_driver() {
	install -D -t /usr/local/Ascend/driver/lib64/driver "$BUILD/tests/cann/lib64/libascend_hal.so"
	mkdir /run/npus /run/systemd/system/wavetap-serve@npu0.service.d
	echo 5 >/run/npus/chips
	printf '[Service]\nEnvironment=STAND_IN=/run/npus\nReadWritePaths=/run/npus\nUMask=0\n' \
		>/run/systemd/system/wavetap-serve@npu0.service.d/stand-in.conf
	systemctl daemon-reload
}

plug_npu() {
	[ -d /run/npus ] || install_npu_driver
	insmod "$MOCKS/mock_davinci.ko"
	wait_until has_rights /dev/wavetap/npu0/stars '660 wavetap'
}

# unplug MOCK DEVICE
unplug() {
	wait_until rmmod "$1"
	wait_until is "wavetap-serve@$2" inactive
	test ! -e "/dev/wavetap/$2"
}

# expect_no_trace_of_wavetap FOLDER...
expect_no_trace_of_wavetap() {
	expect_equal "$(find "$@" -name 'linux-headers-*' -prune -o -name '*wavetap*' -print)" ''
	expect_equal "$(grep -lx wavetap /proc/[0-9]*/comm)" ''
	expect_equal "$(systemctl list-units --no-legend 'wavetap-*.service')" ''
}

# run_steps [TEST]...: by default all, in the script's order.
run_steps() {
	local steps=("$@")
	(($#)) || mapfile -t steps < <(grep -o '^test_[a-z_]*' "$0")
	exec {monitor}<>/dev/ttyS1
	stty raw -echo <&$monitor
	# Until now the port echoed the monitor's greeting back to it. This ends that line.
	monitor ""
	run_tests "${steps[@]}" || { journalctl -n 60 -u 'wavetap-*' | sed 's/^/# /' && false; }
}
