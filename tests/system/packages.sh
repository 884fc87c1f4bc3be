#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The packages' life, from installing to purging. Each step builds on those before it.
# shellcheck source=tests/system/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/system/cache.sh
. "$ROOT/tests/system/cache.sh"

test_the_packages_install() {
	dpkg -i "$BUILD"/deb/{lib*,wavetap_*}.deb
	expect_equal "$(getent group wavetap | cut -d: -f1,4)" wavetap:
	expect_equal "$(systemctl is-enabled wavetap-catch)" disabled
	expect_equal "$(systemctl list-units --no-legend 'wavetap-*')" ''
	add_users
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
	unplug mock_amdgpu amdgpu0
	wait_until rmmod wavetap_host wavetap
}

test_the_package_records_and_a_reader_builds() {
	expect_working_install /usr
}

test_the_example_driver_builds_and_loads_when_edu_is_plugged() {
	build_edu "$(uname -r)"
	make -C /root/edu modules_install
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
	plug_npu
	wait_until has_rights /dev/wavetap/host/fence '660 wavetap'
	has_rights /dev/wavetap/host/sched '600 root'
	test ! -e /run/npus/calls
	as member wavetap record -o npu.wavetap -d npu0 -k kernel -- true
	expect_text /run/npus/calls '^start 0 50'
	expect_status 0 as member wavetap doctor
	unplug mock_davinci npu0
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
	unplug mock_amdgpu amdgpu0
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

main_process() {
	systemctl show --value --property=MainPID "$1"
}

test_an_upgrade_restarts_what_runs() {
	local server catcher
	server=$(main_process wavetap-serve@amdgpu0) catcher=$(main_process wavetap-catch)
	dpkg -i "$BUILD"/deb/wavetap_*.deb
	is wavetap-serve@amdgpu0 active
	is wavetap-catch active
	test ! -e "/proc/$server"
	test ! -e "/proc/$catcher"
}

test_purging_leaves_nothing() {
	dpkg --purge wavetap wavetap-dkms libwavetap-dev libwavetap0 libwavetap-emit0
	expect_no_trace_of_wavetap /etc /usr /var /dev/ /sys/module
	expect_equal "$(dkms status; getent group wavetap)" ''
}

run_steps "$@"
