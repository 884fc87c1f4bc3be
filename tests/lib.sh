# shellcheck shell=bash
# SPDX-License-Identifier: MIT
#
# What command tests share. A script sources this, defines functions named test_*, and ends with
# `run_tests "$@"`. Each runs under `set -e` in an empty folder of its own. Arguments pick tests.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export ROOT
export BUILD=${BUILD:-$ROOT/build}
export FIXTURES=$ROOT/tests/fixtures
export PATH=$BUILD/bin:$BUILD/tests/programs:$BUILD/examples:$PATH

SKIPPED=77

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit $SKIPPED
}

# need_reference PATH: skips the test unless the outside reference data has PATH.
need_reference() {
	[ -e "${REFERENCE:-/nonexistent}/$1" ] || skip "REFERENCE has no $1"
}

# Perfetto's own reader runs on node, and is installed with micromamba.
need_perfetto() {
	need_reference tools/perfetto-sql
	type node micromamba >/dev/null 2>&1 || skip "Perfetto's reader needs node and micromamba"
}

# expect_status STATUS COMMAND...: leaves the command's output in the files `out` and `err`.
expect_status() {
	local want=$1 got=0
	shift
	"$@" >out 2>err || got=$?
	[ "$got" = "$want" ] || fail "$*: status $got, expected $want: $(head -c 2000 err)"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
	[ "$1" = "$2" ] || fail "line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

# expect_text FILE PATTERN: an extended regular expression.
expect_text() {
	grep -aqE -- "$2" "$1" || fail "no '$2' in $1: $(head -c 2000 "$1")"
}

# expect_json FILE CONDITION: a jq expression that must be true.
expect_json() {
	[ "$(jq "$2" "$1")" = true ] || fail "not true in $1: $2: $(jq -c . "$1" | head -c 3000)"
}

# state REPORT NAME MEMBER: that member of the named state in the output of `report --json`.
state() {
	jq -r --arg name "$2" ".states[] | select(.name == \$name).$3" "$1"
}

# csv_columns FILE NAME...: those columns of a CSV file in which no cell has a comma.
csv_columns() {
	tr -d '"\r' <"$1" | awk -F, -v names="${*:2}" '
		NR == 1 { count = split(names, wanted, " "); for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ for (i = 1; i <= count; i++) printf "%s%s", $at[wanted[i]], i < count ? " " : "\n" }'
}

on_one_cpu() {
	taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" "$@"
}

as_nobody() {
	"$ROOT/tests/vm/as-nobody" "$@"
}

# wait_until COMMAND...: gives up after a minute.
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || fail "never true: $*"
		sleep 0.02
	done
}

run_one_test() (
	set -eE -o pipefail
	trap 'echo "line $LINENO: $BASH_COMMAND: status $?" >&2' ERR
	# A job may end between the listing and the kill.
	trap 'jobs -pr | xargs -r kill -KILL 2>/dev/null || true' EXIT
	cd "$2"
	"$1"
)

run_tests() {
	local names=("$@") name scratch number=0 failures=0
	(($#)) || mapfile -t names < <(compgen -A function test_)
	for name in "${names[@]}"; do
		scratch=$(mktemp -d)
		mkdir "$scratch/work"
		run_one_test "$name" "$scratch/work" >"$scratch/log" 2>&1
		case $? in
		0) echo "ok $((++number)) - $name" ;;
		"$SKIPPED") echo "ok $((++number)) - $name # SKIP $(tail -n 1 "$scratch/log")" ;;
		*)
			echo "not ok $((++number)) - $name"
			sed 's/^/# /' "$scratch/log"
			((++failures))
			;;
		esac
		rm -rf "$scratch"
	done
	echo "1..$number"
	((failures == 0))
}
