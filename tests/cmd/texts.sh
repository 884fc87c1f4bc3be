#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Inputs that are text, or hold some, as other systems save them and in any locale.
# shellcheck source=tests/ovni.sh
. "$(dirname "$0")/../ovni.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

INPUTS=(log printed trace prof)

# Each has a number with a fraction, or a comment, on which its result depends.
make_inputs() {
	{ wave 11 0 0 1 2 3 0x7000 && echo '; xcc 1' && wave 11 1 0 2 0 0 0x7100; } >log
	wavetap waves -f umr log >printed
	printf '%s\n' "OHx 9000000000000 0" "OHe 9000000000100" | thread far 20 21 .
	printf '%s\n' "OHx 1000 0" "OHe 1100" | thread near 10 11 .
	printf '%s\n' "rank hostname offset_median offset_mean offset_std" "0 near 0 0.0 0.0" \
		"1 far -8999999998950.9 1.5 2.5" >trace/clock-offsets.txt
	printf '%s\n' 'device 0 7 47.999001' 'load 5 1 2 50' | msprof-folder prof >/dev/null
}

# results FOLDER
results() {
	local input
	for input in "${INPUTS[@]}"; do
		wavetap export -f csv -o - "$1/$input"
	done
	wavetap waves --json "$1/log"
	wavetap waves --json "$1/printed"
}

test_line_ends_marks_blank_lines_and_spaces_in_paths() {
	local change copy='my traces/run 1'
	make_inputs
	results . >clean
	expect_text clean '"xcc": 1'
	expect_text clean ',Running,1050,100,'
	for change in 's/\n/\r\n/g' 's/\n/\r/g' 's/^/\xef\xbb\xbf/' 's/^\|\n/&\n \t\n/g' 's/\n$//'; do
		mkdir -p "$copy"
		cp -r "${INPUTS[@]}" "$copy"
		(cd "$copy" && sed -zi "$change" log printed trace/*.txt trace/*/*/*/*.json \
			prof/*/{*.log*,info*,start*})
		results "$copy" | cmp - clean || fail "with $change"
	done
}

test_a_locale_with_a_decimal_comma() {
	local input
	printf '%s\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' >source
	localedef -c -i source ./comma 2>/dev/null || [ -e comma/LC_NUMERIC ] || skip "localedef fails"
	make_inputs
	for input in "${INPUTS[@]}"; do
		LC_ALL=C in-locale "$input" >plain
		# glibc's newlocale() leaks its copy of LOCPATH.
		expect_status 0 env LOCPATH="$PWD" LC_ALL=comma LSAN_OPTIONS=detect_leaks=0 in-locale "$input"
		expect_equal "$(cat err)" 0,5
		diff plain out
	done
}

run_tests "$@"
