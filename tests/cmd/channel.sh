#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# list and serve, as far as they go with no module. Modules are loaded only in the guest.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

need_no_module() {
	[ ! -e /sys/class/wavetap ] || skip "the module is loaded"
}

test_list_says_what_would_add_channels() {
	need_no_module
	expect_status 0 wavetap list
	expect_text out 'sudo wavetap setup'
	expect_status 0 wavetap list --json
	expect_json out '.channels | all(.via == "library")'
}

test_a_missing_kind_names_its_remedy() {
	need_no_module
	expect_status 1 wavetap record -k sched -- true
	expect_text err "no channel has the kind 'sched'.*sudo wavetap setup"
	expect_status 1 wavetap record -d nothing -- true
	expect_text err "no device 'nothing'.*wavetap list"
}

test_serve_refuses_what_it_cannot_do() {
	expect_status 2 wavetap serve trace.wavetap
	expect_status 2 wavetap serve --fast
	expect_status 1 wavetap serve -d nothing
	expect_text err "no device 'nothing'"
	expect_status 1 wavetap serve -s nothing=1
	expect_text err "no setting 'nothing'"
	expect_status 1 wavetap serve --replay missing.wavetap
	expect_text err 'cannot read missing.wavetap'
}

run_tests "$@"
