#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A system-wide `make install`, the manual's commands that need root or a device, and
# `make uninstall`. Each step builds on those before it.
# shellcheck source=tests/system/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/manual.sh
. "$ROOT/tests/manual.sh"

release=$(uname -r)

# All is built, so this only links the command.
run_make() {
	make -C "$ROOT" O="${BUILD#"$ROOT"/}" "$@"
}

test_make_install_serves_the_gpu_that_is_there() {
	find /usr /etc ! -type d | sort >/run/files
	modprobe drm
	insmod "$MOCKS/mock_amdgpu.ko"
	run_make install
	wait_until has_rights /dev/wavetap/amdgpu0/waves '660 wavetap'
	expect_equal "$(modinfo -n wavetap)" "/lib/modules/$release/updates/wavetap/wavetap.ko"
	add_users
	expect_status 0 as member wavetap doctor
	expect_working_install /usr/local
}

# packages.sh compiles it.
test_the_example_driver_finds_what_was_installed() {
	local modules=/lib/modules/$release
	make -s -C /usr/local/share/doc/wavetap/examples/edu MAKE=echo >arguments
	expect_text arguments "INCLUDE=/usr/local/include .*SYMBOLS=$modules/updates/wavetap/Module.symvers"
	install -D -t "$modules/extra" "$BUILD/edu/$release/edu.ko"
	depmod
	plug_edu
}

test_a_recording_picks_up_an_npu_and_outlives_it() {
	share_folder
	mkfifo end
	as member wavetap record -o npu.wavetap -- sh -c 'touch started; cat end' &
	wait_until test -e started
	echo 'device 0 5 50; begin 1 0 1000; end 1 0 2000' | "$PROGRAMS/msprof-folder" prof
	install_npu_driver
	echo 5000002000 >/run/npus/counter
	for _ in 1 2; do
		plug_npu
		wait_until has_readers npu0:stars 1
		wait_until grep -qs '^start 0 50' /run/npus/calls
		cat prof/device_0/data/stars_soc.data.0.slice_0 >>/run/npus/npu0.50
		unplug mock_davinci npu0
		expect_text /run/npus/calls '^stop 0 50'
		rm /run/npus/calls
	done
	rm /run/npus/counter
	: >end
	wait $!
	expect_status 0 wavetap report --json npu.wavetap
	expect_json out '[.kernels[] | [.count, .total_ns]] == [[2, 40000]]'
}

# stand_in NAME COMMAND: a program that the manual names.
stand_in() {
	printf '#!/bin/sh\n%s\n' "$2" >"/usr/local/bin/$1"
	chmod 755 "/usr/local/bin/$1"
}

prepare_the_machine() {
	share_folder
	echo 'member ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/member
	ln -s "$BUILD" build
	stand_in glxgears "exec $PROGRAMS/vgem-fences 1 500"
	stand_in PROGRAM glxgears
	stand_in vllm "exec $PROGRAMS/ascend-server 1 kernel=Gemm all-reduce"
	ln -s /usr/local/bin/glxgears program
	export ASCEND_HOME_PATH=$BUILD/tests/cann STAND_IN=/run/npus
	"$PROGRAMS/packets" out 0 $'residual 7\n' >residual.pkts
	wave 9 0 0 2 0 1 0x7000 GPR_ALLOC=0x1000000 >/sys/kernel/debug/mock_amdgpu_slots
	[ -e /dev/davinci0 ] || plug_npu
	modprobe vgem
	udevadm settle
	wavetap record -o job.wavetap -k fence -- glxgears
}

# evidence LINE: what must be in its output, or in the report on the trace that it wrote.
evidence() {
	case ${1%%#*} in
	*'waves -f umr'*) echo '7000' ;;
	*'wavetap waves'* | *'-k waves'*) echo '0x0*7000' ;;
	*'--paused'*) echo 'paused' ;;
	*'-k kernel'*) echo '^Gemm ' ;;
	*'-k edu'*) echo '^DMA to host ' ;;
	*'-k fence'*' -- '* | *'-k replay'*) echo '^fence vgem/unbound ' ;;
	*'-k fence'*) echo '^Records: [1-9]' ;;
	*'wavetap export'*) echo 'DMA to host' ;;
	*'wavetap report'*) echo '^Verdict: requested' ;;
	*'--on-hang'*) echo 'armed' ;;
	*'wavetap serve'*) echo 'serving' ;;
	*'wavetap setup'*) echo 'are loaded' ;;
	*'wavetap printf'*) echo '^residual 7' ;;
	*'wavetap top'*) echo '0x7000' ;;
	*'doctor --json'*) echo '^status 0' ;;
	*'wavetap doctor'*) echo '^ok +module' ;;
	*) fail "what does this show? $1" ;;
	esac
}

# start LINE: as a member types it, into the file `printed`.
start() {
	: >printed
	setsid setpriv --reuid=member --regid=member --init-groups bash -o pipefail -c "$1" \
		</dev/null >>printed 2>&1 &
}

# keep_running LINE PATTERN: until the end of the page.
keep_running() {
	start "exec $1"
	running+=($!)
	await_output "$2"
}

await_output() {
	(wait_until grep -qE "$1" printed) || fail "$(cat printed)"
}

# run_line LINE: ends what would go on until Ctrl-C.
run_line() {
	local words=${1%%#*}
	case $words in
	*'&' | *'wavetap serve'*)
		keep_running "${words%&}" "$(evidence "$1")"
		return
		;;
	*'wavetap top'*)
		start "exec $1"
		await_output "$(evidence "$1")"
		kill $!
		;;
	*'-k fence,sched'*' -- '* | *--duration*) start "$1" ;;
	*'-k fence,sched'*)
		start "exec $1"
		(wait_until has_readers host:sched 1) || fail "$(cat printed)"
		kill $!
		;;
	*) start "$1" ;;
	esac
	wait $! || fail "status $?: $(cat printed)"
	echo 'status 0' >>printed
}

prepare_for() {
	case $1 in
	*'wavetap report /var/log/'*)
		kill -USR1 "${running[-1]}"
		wait_until compgen -G '/var/log/wavetap/*.wavetap'
		mv /var/log/wavetap/*.wavetap "${1##* }"
		;;
	*'wavetap printf'*)
		keep_running 'sudo wavetap serve --replay residual.pkts' serving
		udevadm settle
		;;
	'sudo wavetap serve')
		unplug mock_davinci npu0
		systemctl stop wavetap-serve@amdgpu0
		;;
	'wavetap doctor')
		systemctl start wavetap-serve@amdgpu0
		wait_until has_rights /dev/wavetap/amdgpu0/waves '660 wavetap'
		;;
	esac
}

# try_lines <LINES: those of one page. Counts them in $count.
try_lines() {
	local line trace process running=()
	while read -r line; do
		needs_device "$line" || continue
		echo "$line"
		prepare_for "$line"
		run_line "${line/-d gpu0/-d replay-hostcall}"
		trace=$(sed -n 's/^wavetap: wrote .* records\? to \(.*\.wavetap\) .*/\1/p' printed)
		[ -z "$trace" ] || wavetap report "$trace" >>printed
		[[ $line != *.pftrace ]] || cat "${line##* }" >>printed
		expect_text printed "$(evidence "$line")"
		((++count))
	done
	for process in "${running[@]}"; do
		kill "$process"
		wait "$process"
	done
}

test_the_commands_of_every_page_work() {
	local page count=0
	prepare_the_machine
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		try_lines < <(commands_of "$page")
	done
	((count >= 15)) || fail "only $count commands were found"
}

test_the_examples_of_every_help_work() {
	local name count=0
	prepare_the_machine
	for name in $(subcommands); do
		try_lines < <(examples_of "$name")
	done
	((count >= 10)) || fail "only $count examples were found"
}

test_make_uninstall_leaves_the_group_alone() {
	rm -rf /usr/local/Ascend /usr/local/bin/{glxgears,PROGRAM,vllm} /etc/sudoers.d/member \
		/lib/modules/*/extra/edu.ko
	systemctl enable --now wavetap-catch
	run_make uninstall
	expect_no_trace_of_wavetap /usr /etc
	# useradd keeps copies, whose names end in a dash.
	expect_equal "$(find /usr /etc ! -type d ! -name '*-' | sort | comm -13 /run/files -)" ''
	expect_status 1 modinfo wavetap
	getent group wavetap
}

run_steps "$@"
