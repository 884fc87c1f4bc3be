#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The packages' life, from installing to purging. Each step builds on those before it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/installed.sh
. "$ROOT/tests/installed.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

MOCKS=$BUILD/kmod/$(uname -r)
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

test_the_packages_install() {
	dpkg -i "$BUILD"/deb/{lib*,wavetap_*}.deb
	expect_equal "$(getent group wavetap | cut -d: -f1,4)" wavetap:
	expect_equal "$(systemctl is-enabled wavetap-catch)" disabled
	expect_equal "$(systemctl list-units --no-legend 'wavetap-*')" ''
	useradd -G wavetap member
	useradd stranger
}

test_dkms_builds_the_modules_for_a_server_that_gave_up() {
	local drop_in=/run/systemd/system/wavetap-serve@.service.d
	mkdir $drop_in
	printf '[Unit]\nStartLimitBurst=1\n' >$drop_in/impatient.conf
	systemctl daemon-reload
	modprobe drm
	insmod "$MOCKS/mock_amdgpu.ko"
	wait_until is wavetap-serve@amdgpu0 failed
	expect_status 1 wavetap doctor
	expect_text out '^problem +module'

	dpkg -i "$BUILD"/deb/wavetap-dkms_*.deb
	dkms status >out
	expect_text out "^wavetap/.*$(uname -r).*: installed$"
	wait_until has_rights /dev/wavetap/amdgpu0/waves '660 wavetap'
	expect_equal "$(modinfo -n wavetap)" "/lib/modules/$(uname -r)/updates/dkms/wavetap.ko"
	rm -r $drop_in
	systemctl daemon-reload
	wait_until rmmod mock_amdgpu
	wait_until rmmod wavetap_host wavetap
}

test_the_package_records_and_a_reader_builds() {
	expect_working_install /usr
}

test_the_example_driver_builds_and_loads_when_edu_is_plugged() {
	cp /usr/share/doc/wavetap/examples/edu/* .
	make
	make modules_install
	depmod
	plug_edu
	has_rights /dev/wavetap/control '600 root'
}

test_a_member_records_and_a_stranger_is_refused() {
	share_folder
	expect_status 1 as stranger wavetap record -o refused.wavetap -k edu
	expect_text err 'group|ermission'
	expect_status 1 as stranger wavetap doctor
	expect_text out 'usermod -aG wavetap'

	as member wavetap record -o edu.wavetap -k edu &
	wait_until has_readers edu-00.10:events 1
	transfer 64
	monitor device_del edu
	wait $!
	test ! -e $EDU
	expect_status 0 as member wavetap report --json edu.wavetap
	expect_json out '.records == 6 and .lost == 0'
	expect_equal "$(state out 'DMA to host' count)" 1
}

test_a_recording_picks_up_a_device_each_time_it_comes() {
	share_folder
	mkfifo end
	as member wavetap record -o edu.wavetap -- sh -c 'touch started; cat end' &
	wait_until test -e started
	for _ in 1 2; do
		plug_edu
		wait_until has_readers edu-00.10:events 1
		transfer 1
		monitor device_del edu
		wait_until test ! -e /sys/bus/pci/devices/0000:00:10.0
	done
	: >end
	wait $!
	expect_status 0 wavetap report --json edu.wavetap
	expect_equal "$(state out 'DMA to host' count)" 2
}

test_an_npu_is_served_while_it_is_there() {
	share_folder
	rmmod edu wavetap
	install -D -t /usr/local/Ascend/driver/lib64/driver "$BUILD/tests/cann/lib64/libascend_hal.so"
	mkdir /run/npus /run/systemd/system/wavetap-serve@npu0.service.d
	echo 5 >/run/npus/chips
	printf '[Service]\nEnvironment=STAND_IN=/run/npus\nReadWritePaths=/run/npus\n' \
		>/run/systemd/system/wavetap-serve@npu0.service.d/stand-in.conf
	systemctl daemon-reload

	insmod "$MOCKS/mock_davinci.ko"
	wait_until has_rights /dev/wavetap/npu0/stars '660 wavetap'
	wait_until has_rights /dev/wavetap/host/fence '660 wavetap'
	has_rights /dev/wavetap/host/sched '600 root'
	test ! -e /run/npus/calls
	as member wavetap record -o npu.wavetap -d npu0 -k kernel -- true
	expect_text /run/npus/calls '^start 0 50'
	expect_status 0 as member wavetap doctor

	rmmod mock_davinci
	wait_until is wavetap-serve@npu0 inactive
	test ! -e /dev/wavetap/npu0
	rm -r /run/systemd/system/wavetap-serve@npu0.service.d
}

plug_gpu() {
	modprobe drm
	insmod "$MOCKS/mock_amdgpu.ko"
	wait_until has_rights /dev/wavetap/amdgpu0/waves '660 wavetap'
}

test_a_gpu_is_served_while_it_is_there() {
	share_folder
	plug_gpu
	wave 9 0 0 1 2 3 0x7000 >/sys/kernel/debug/mock_amdgpu_slots
	expect_equal "$(</sys/module/mock_amdgpu/parameters/calls)" 0
	as member wavetap waves --json >out
	expect_json out '[.waves[].pc] == ["0x7000"]'
	expect_status 1 as stranger wavetap waves
	expect_status 0 as member wavetap doctor
	expect_text out 'waves can be read'
	systemd-analyze security --threshold=45 wavetap-serve@amdgpu0

	wait_until rmmod mock_amdgpu
	wait_until is wavetap-serve@amdgpu0 inactive
	test ! -e /dev/wavetap/amdgpu0
}

has_said() {
	journalctl -u wavetap-catch | grep "$1"
}

test_the_hang_catcher_runs_when_it_is_turned_on() {
	plug_gpu
	systemctl enable --now wavetap-catch
	wait_until has_said armed
	systemctl kill --kill-whom=main --signal=USR1 wavetap-catch
	wait_until has_said 'saved as'
	wavetap report /var/lib/wavetap/*.wavetap
}

test_purging_leaves_nothing() {
	dpkg --purge wavetap wavetap-dkms libwavetap-dev libwavetap0 libwavetap-emit0
	expect_equal "$(find /etc /usr /var /dev/ /sys/module -name 'linux-headers-*' -prune -o \
		-name '*wavetap*' -print)" ''
	expect_equal "$(dkms status; getent group wavetap; grep -l wavetap /proc/[0-9]*/comm)" ''
}

exec {monitor}<>/dev/ttyS1
stty raw -echo <&$monitor
# Until now the port echoed the monitor's greeting back to it. This ends that line.
monitor ""
mapfile -t steps < <(grep -o '^test_[a-z_]*' "$0")
run_tests "${steps[@]}" || { journalctl -n 60 -u 'wavetap-*' | sed 's/^/# /' && false; }
