#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Runs the wavetap commands of the manual and of --help, on made-up inputs. Those that need root or
# a device only have their options checked here.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/manual.sh
. "$ROOT/tests/manual.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

make_programs() {
	mkdir bin
	printf '#!/bin/sh\nexec emitting push:main pairs:9 pop:main\n' | tee program solver >bin/vllm
	printf '#!/bin/sh\nexec emitting push:main await:finished\n' >server
	# shellcheck disable=SC2016 # for the script
	printf '%s\n' '#!/bin/sh' 'while [ "${1#[-0-9]}" != "$1" ]; do shift; done' \
		'PMI_RANK=0 PMI_SIZE=1 exec "$@"' | tee bin/mpirun >bin/srun
	chmod +x program solver server bin/*
	ln -s "$BUILD" build
	PATH=$PWD/bin:$PATH
}

# make_input PATH: of the kind that its name suggests.
make_input() {
	case $1 in
	-* | *=*) ;;
	*.wavetap) command wavetap record -o "$1" -- emitting push:main sleep:5 pop:main ;;
	*.pkts) packets out 0 'hello' >"$1" ;;
	*.txt) wave 10.3 0 0 1 2 3 0x7000 >"$1" ;;
	ovni/) ovni-generate ovni calls 2 10 ;;
	PROF_* | profiles/)
		echo 'device 0 5 50; begin 1 0 1; end 1 0 3' | msprof-folder "${1/%\//\/PROF_1}"
		;;
	esac
}

# check_options LINE: of its last wavetap command.
check_options() {
	local words
	read -ra words <<<"$(sed -E 's/ -- .*//; s/ *[#|].*//; s/ &$//; s/.*(^|[ /])wavetap //' <<<"$1")"
	command wavetap "${words[@]}" --help >/dev/null
}

less() {
	cat
}

grep() {
	command grep "$@" || true
}

# ask_recorder REQUEST: of the page's own recorder, since other tests run theirs meanwhile.
ask_recorder() {
	wait_until command wavetap "$1" "$recorder"
}

wavetap() {
	local word before=
	case "$*" in
	pause | resume | snapshot)
		ask_recorder "$1"
		return
		;;
	record*'./server') exec wavetap "$@" ;;
	esac
	for word; do
		if [ "$before" = -o ]; then rm -rf "$word"; elif [ ! -e "$word" ]; then make_input "$word" >&2; fi
		before=$word
	done
	command wavetap "$@"
}

# try_lines <LINES: counts them in $count.
try_lines() {
	local line
	while read -r line; do
		echo "$line"
		if needs_device "$line"; then
			check_options "$line"
		else
			eval "$line" </dev/null >printed
			[[ $line != *'&' ]] || recorder=$!
		fi
		((++count))
	done
}

test_the_commands_of_every_page_work() {
	local page count=0
	make_programs
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		try_lines < <(commands_of "$page")
	done
	touch finished
	wait
	((count >= 30)) || fail "only $count commands were found"
}

sleep() {
	command sleep 0.01
}

test_the_examples_of_every_help_work() {
	local name count=0
	make_programs
	for name in $(subcommands); do
		# pause, resume and snapshot need a recording to steer.
		[ "$name" != pause ] || try_lines <<<'wavetap record --flight -o steered.wavetap -- ./server &'
		try_lines < <(examples_of "$name" | sed -E 's|(\./server) +#.*|\1 \&|; s/(--(from|to) [0-9.]+)s/\1ms/g')
	done
	touch finished
	wait
	((count >= 25)) || fail "only $count examples were found"
}

test_every_link_leads_somewhere() {
	local page target
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md "$ROOT"/docs/benchmarks/*.md; do
		while read -r target; do
			[ -e "$(dirname "$page")/$target" ] || fail "$page links to $target"
		done < <(grep -oE '\]\([^)#:]+[)#]' "$page" | sed 's/^](//; s/.$//')
	done
}

run_tests "$@"
