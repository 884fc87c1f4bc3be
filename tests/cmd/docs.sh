#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Runs the wavetap commands in the manual's code blocks, on made-up inputs. Those that need root or
# a device, which the tests in the guest cover, only have their options checked.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# commands PAGE: its lines that call wavetap, from sh blocks and from prompts in other blocks.
commands() {
	awk '/^```/ { inside = !inside; is_script = $0 == "```sh"; next }
	     inside && (sub(/^\$ /, "") || is_script) && /(^|[ =])wavetap [a-z]/' "$1"
}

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
	ovni/) ovni-generate ovni calls 2 10 ;;
	PROF_* | profiles/)
		echo 'device 0 5 50; begin 1 0 1; end 1 0 3' | msprof-folder "${1/%\//\/PROF_1}"
		;;
	esac
}

check_options() {
	local words=()
	while (($#)) && [ "$1" != -- ]; do
		words+=("$1")
		shift
	done
	command wavetap "${words[@]}" --help >/dev/null
}

sudo() {
	[ "$1" != wavetap ] || check_options "${@:2}"
}

less() {
	cat
}

grep() {
	command grep "$@" || true
}

# ask_recorder REQUEST: of the page's own recorder, since other tests run theirs meanwhile.
ask_recorder() {
	wait_until command wavetap "$1" "$!"
}

wavetap() {
	local word before=
	case "$*" in
	'record -k '[fkw]* | 'record --paused -k kernel'* | waves | 'printf -d'* | top | doctor)
		check_options "$@"
		return
		;;
	pause | resume | snapshot)
		ask_recorder "$1"
		return
		;;
	record*'./server') exec wavetap "$@" ;;
	esac
	for word; do
		if [ "$before" = -o ]; then rm -rf "$word"; elif [ ! -e "$word" ]; then make_input "$word"; fi
		before=$word
	done
	command wavetap "$@"
}

test_the_commands_of_every_page_work() {
	local page line count=0
	make_programs
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		while read -r line; do
			echo "$page: $line"
			eval "$line" </dev/null >printed
			((++count))
		done < <(commands "$page")
	done
	touch finished
	wait
	((count >= 30)) || fail "only $count commands were found"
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
