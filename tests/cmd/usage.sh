#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What every subcommand does alike.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/manual.sh
. "$ROOT/tests/manual.sh"

test_wrong_usage_exits_2() {
	expect_status 2 wavetap
	expect_status 2 wavetap $'no\e[1msuch'
	expect_text err "unknown command 'no\\\\x1b\[1msuch'"
	for command in $(subcommands); do
		expect_status 2 wavetap "$command" --no-such-option
		expect_text err 'unknown option --no-such-option'
	done
}

test_every_command_has_help() {
	for command in $(subcommands); do
		expect_status 0 wavetap "$command" --help
		expect_text out "^Usage: wavetap .*$command"
		expect_text out '^Examples?:'
	done
}

test_every_option_is_in_a_man_page() {
	[ -d "$BUILD/man" ] || skip "this build has no man pages"
	for command in $(subcommands); do
		tr -d '\\&' <"$BUILD/man/wavetap-$command.1" >page
		for option in $(wavetap "$command" --help | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p'); do
			expect_text page "^fB(-., )?$option"
		done
	done
}

# completions WORD...: what Tab offers for the last one.
completions() {
	COMP_WORDS=(wavetap "$@") COMP_CWORD=$#
	_wavetap wavetap
	echo "${COMPREPLY[*]}"
}

test_bash_completes_commands_options_and_kinds() {
	# shellcheck source=tools/completion/wavetap.bash
	. "$ROOT/tools/completion/wavetap.bash"
	expect_equal "$(completions rec)" record
	expect_equal "$(completions record --pa)" --paused
	expect_equal "$(completions record -k app,m)" app,mpi
	expect_equal "$(completions export -f p)" 'perfetto paraver'
	expect_equal "$(completions record -- ls --pa)" ''
}

test_failed_output_is_an_error() {
	expect_status 1 sh -c 'wavetap --help >/dev/full'
	expect_text err 'No space left'
}

run_tests "$@"
