# shellcheck shell=bash
# SPDX-License-Identifier: MIT
#
# Inputs that have many of one thing. `make_input KIND/SHAPE COUNT` leaves one in `trace`.
# shellcheck disable=SC2016 # The dollars are awk's.

# shellcheck source=tests/ovni.sh
. "$(dirname "${BASH_SOURCE[0]}")/ovni.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"
PATH=$BUILD/tests/generators:$BUILD/tests/bench:$PATH

# Each with the count of its usual size.
# shellcheck disable=SC2034
SHAPES_AND_COUNTS='
	app/calls 100000  app/names 10000  app/long-names 300  app/counters 10000  app/deep 6000
	app/unfinished 6000  app/wrong-pops 6000  app/threads 1000  app/processes 1000
	app/files 500  app/gaps 3000  app/properties 10000
	device/jobs 50000  device/overlaps 5000  device/unended 5000  device/queues 5000
	device/devices 500  device/switches 1000
	mpi/iterations 1000  mpi/ranks 200  mpi/requests 5000  mpi/tags 5000  mpi/wildcards 5000
	mpi/senders 200  mpi/communicators 5000
	ovni/calls 5000  ovni/tasks 2000  ovni/threads 200  ovni/processes 200  ovni/looms 200
	ovni/deep 6000  ovni/task-types 5000  ovni/paused-tasks 5000  ovni/mark-values 10000
	ovni/mark-labels 5000  ovni/late-events 10000  ovni/broken-rules 10000
	ovni/cpus 2000  ovni/sparse-tasks 5000  ovni/migrations 2000
	msprof/kernels 30000  msprof/names 5000  msprof/streams 3000  msprof/unended 5000
	msprof/never-run 5000  msprof/slices 500  msprof/host-threads 2000
	msprof/communications 3000  msprof/subtasks 5000
	umr/samples 300  umr/waves 1000
	packets/messages 50000  packets/lanes 20000  packets/unfinished 20000
	packets/errors 20000  packets/one-message 20000
	dropin/tasks 10000  recorded/msprof-kernels 30000  recorded/umr-samples 300
	recorded/packets-messages 50000
	program/events 500000  program/labels 20000  program/threads 300  program/live-threads 300
	program/forks 100  program/live-forks 100'

make_input() {
	rm -rf trace
	"make_${1%/*}" "${1#*/}" "$2"
}

# repeat COUNT STATEMENTS: runs them in awk with i from 0, and n as the count.
repeat() {
	awk -v n="$1" "BEGIN { for (i = 0; i < n; i++) { $2 } }"
}

make_app() {
	make-shape trace "$@"
}

make_device() {
	make-shape trace "$@"
}

make_mpi() {
	case $1 in
	iterations) make-job trace 8 "$2" ;;
	ranks) make-job trace $(($2 + 1)) 2 ;;
	*) make-shape trace "$@" ;;
	esac
}

# Not yet a trace, but a script to be recorded.
make_program() {
	case $1 in
	events) echo emitting pairs:"$2" ;;
	labels) echo emitting labels:"$2" ;;
	threads | forks) echo emit-load "$1" "$2" 1 5 ;;
	live-*) echo emit-load "${1#live-}" "$2" "$2" 5 ;;
	esac >trace
}

# What the other kinds of input become when they are played and recorded.
make_recorded() {
	make_input "${1/-//}" "$2"
	mv trace original
	library-read record original trace >/dev/null
	rm -r original
}

with_clocks() {
	awk '{ $1 = $1 " " 1000 + 10 * NR } 1'
}

# ovni_thread [JQ_FILTER] <EVENTS
ovni_thread() {
	{ echo OHx 0 && cat && echo OHe; } | with_clocks | thread node 10 11 "$@"
}

# ovni_crowd COUNT LOOM PID: a short thread each; the last two are awk's expressions of i.
ovni_crowd() {
	local folder json
	events 'OHx -1' TLi TLI OHe | thread node 10 11
	mv trace/loom.node/proc.10/thread.11/stream.* .
	json=$(jq -c '.ovni += {loom: "%s", pid: "%d", tid: "%d"}' stream.json | sed 's/"%d"/%d/g')
	rm -r trace
	repeat "$1" "print $2, $3, 100000 + i" >crowd
	awk '{ print "trace/loom." $1 "/proc." $2 "/thread." $3 }' crowd | tee folders | xargs mkdir -p
	sed 's|$|/stream.obs|' folders | xargs -n 500 sh -c 'tee "$@" <stream.obs' - >/dev/null
	paste folders crowd | while read -r folder loom pid tid; do
		# shellcheck disable=SC2059
		printf "$json" "$loom" "$pid" "$tid" >"$folder/stream.json"
	done
}

make_dropin() {
	{
		printf '%s\n' 'OHx 0' 'VYc 1 "main'
		repeat "$2" 't = i + 1; print "VTc", t, "1\nVTx", t, "0\nTLi\nTLI\nVTe", t, 0'
		echo OHe
	} | with_clocks | wavetap record -o trace -- ovni-calls play 2>/dev/null
}

cpus_filter() {
	echo ".ovni.loom_cpus = [range($1) | {index: ., phyid: .}]"
}

make_ovni() {
	case $1 in
	calls) ovni-generate trace calls 4 "$2" >/dev/null ;;
	tasks) ovni-generate trace tasks 4 "$2" >/dev/null ;;
	threads) ovni-generate trace tasks "$2" 2 >/dev/null ;;
	processes) ovni_crowd "$2" '"node"' '100000 + i' ;;
	looms) ovni_crowd "$2" '"node" i' 10 ;;
	deep) { repeat "$2" 'print "OM[", i + 1 "L 7"' && repeat "$2" 'print "OM]", n - i "L 7"'; } | ovni_thread ;;
	task-types)
		repeat "$2" 't = i + 1; print "VYc", t, "\"type" t "\nVTc", t, t "\nVTx", t, "0\nVTe", t, 0' |
			ovni_thread
		;;
	paused-tasks)
		{
			echo 'VYc 1 "main'
			repeat "$2" 't = i + 1; print "VTc", t, "1\nVTx", t, "0\nVTp", t, 0'
			repeat "$2" 'print "VTr", n - i, "0\nVTe", n - i, 0'
		} | ovni_thread
		;;
	mark-values) repeat "$2" 'print "OM[", i + 1 "L 7\nOM]", i + 1 "L 7"' | ovni_thread ;;
	mark-labels)
		repeat "$2" 'print "OM[", i + 1 "L 7\nOM]", i + 1 "L 7"' |
			ovni_thread ".ovni.mark[\"7\"].labels = ([range(1; $2 + 1) | {key: tostring, value: \"phase \\(.)\"}] | from_entries)"
		;;
	late-events)
		{
			echo OHx 1000 0
			repeat "$2" 'print "TLi", 2000 + 100 * i "\nTLI", 2090 + 100 * i'
			repeat "$2" 't = 3000 + 100 * n + i; at = 2010 + 100 * (n - 1 - i)
				print "OU[", t "\nKCO", at "\nKCI", at + 10 "\nOU]", t'
			echo OHe $((4000 + 101 * $2))
		} | thread node 10 11
		;;
	cpus) printf '%s\n' TLi TLI | ovni_thread "$(cpus_filter "$2")" ;;
	migrations) repeat "$2" 'print "TLi\nOAs", i + 1 "\nTLI"' | ovni_thread "$(cpus_filter $(($2 + 1)))" ;;
	sparse-tasks)
		{
			echo 'VYc 1 "main'
			repeat "$2" 't = 1 + 20011 * i; print "VTc", t, "1\nVTx", t, "0\nVTe", t, 0'
		} | ovni_thread
		;;
	broken-rules) repeat "$2" 'print "TLi\nMW]\nVTe", i + 1, 0' | ovni_thread ;;
	esac
}

msprof_script() {
	local task='s = int(i / 60000); t = i % 60000; at = 100 * i + 10'
	echo device 0 5 50
	case $1 in
	kernels) echo load "$2" 4 64 50 1 ;;
	names) repeat "$2" "$task"'; print "track", s, t, at, "0 K" i "; begin", s, t, at + 10 "; end", s, t, at + 50' ;;
	streams) repeat "$2" 'at = 100 * i + 10; print "track", i, 0, at, "0 K; begin", i, 0, at + 10 "; end", i, 0, at + 50' ;;
	unended) repeat "$2" 'at = 100 * i + 10; print "track", i, 0, at, "0 K; begin", i, 0, at + 10' ;;
	never-run) repeat "$2" "$task"'; print "track", s, t, at, "0 K"' && echo 'begin 9 0 5; end 9 0 9' ;;
	slices) echo "slice 128; load $2 4 64 50" ;;
	host-threads)
		repeat "$2" "$task"'; print "thread", 100 + i "; track", s, t, at, "0; launch", at - 1, at + 1, "Op"
			print "begin", s, t, at + 10 "; end", s, t, at + 50'
		;;
	communications)
		repeat "$2" "$task"'; print "hccl", at, at + 1 "; track", s, t, at, "5; info", at - 1, "3 100 RING g" i
			print "launch", at - 1, at + 2, "hcom_allReduce; begin", s, t, at + 10 "; end", s, t, at + 50'
		;;
	subtasks)
		echo 'track 1 0 1 52 Mixed; begin 1 0 5'
		repeat "$2" 'print "part-begin 1 0", 10 + i, i, 0'
		repeat "$2" 'print "part-end 1 0", 10 + n + i, i, 0'
		echo end 1 0 $((20 + 2 * $2))
		;;
	esac
}

make_msprof() {
	msprof_script "$@" | msprof-folder trace >/dev/null
}

# umr_waves COUNT: on gfx11, each at a PC of its own.
umr_waves() {
	for ((slot = 0; slot < $1; slot++)); do
		wave 11 $((slot >> 11)) $((slot >> 10 & 1)) $((slot >> 7 & 7)) $((slot >> 5 & 3)) \
			$((slot & 31)) $((0x7f0000001000 + slot * 8))
	done
}

make_umr() {
	case $1 in
	samples) umr_waves 32 >sample && copies "$2" sample ;;
	waves) umr_waves "$2" ;;
	esac >trace
}

# copies COUNT FILE: overwrites FILE.
copies() {
	local size=$(($1 * $(stat -c %s "$2")))
	while (($(stat -c %s "$2") < size)); do
		cat "$2" "$2" >doubled
		mv doubled "$2"
	done
	head -c "$size" "$2"
}

make_packets() {
	case $1 in
	messages) packets out 0 $'thread %d value %f\n' 7 f:0.25 >slots && copies "$2" slots ;;
	lanes) packets lanes "$2" ;;
	unfinished) packets lanes "$2" >slots && head -c $((2 * 72 * $2)) slots ;;
	errors) packets out 0 '%n' 1 >slots && copies "$2" slots ;;
	one-message)
		packets out 0 '%s' s:x >message
		packets slot 2 0 $((7 << 5)) 0x6161616161616161{,,,,,,} >slots
		head -c 144 message && copies "$2" slots && tail -c 72 message
		;;
	esac >trace
}
