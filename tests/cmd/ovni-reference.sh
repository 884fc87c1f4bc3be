#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Traces that the real libovni wrote, against what the real ovniemu makes of them.
# shellcheck source=tests/ovni.sh
. "$(dirname "$0")/../ovni.sh"

declare -A CAUSES=(
	[bad-2021-tampi-events]='offset [0-9]+: TS\[: .*TAMPI model of 2021'
	[bad-clock-backwards]='offset [0-9]+: the clock goes backwards'
	[bad-cpu-index]='offset [0-9]+: OAs: .* no CPU with index'
	[bad-crashed]='no ovni.finished'
	[bad-event-while-paused]='offset [0-9]+: T..: .*state is Paused'
	[bad-magic]='offset 0: wrong magic'
	[bad-mark-undefined]='offset [0-9]+: OM.: mark type .* not defined'
	[bad-not-dead]='offset [0-9]+: thread .* not dead'
	[bad-oversubscribed]='offset [0-9]+: ...: oversubscribed'
	[bad-pop-empty]='offset [0-9]+: ...: pops from an empty stack'
	[bad-pop-mismatch]='offset [0-9]+: ...: pop mismatch'
	[bad-push-same]='offset [0-9]+: .* on top of itself'
	[bad-remote-same-cpu]='offset [0-9]+: OAr: .* already has'
	[bad-sonar-unfinished]='no ovni.finished'
	[bad-stack-overflow]='offset [0-9]+: ...: stack overflow'
	[bad-truncated]='offset [0-9]+: truncated'
	[bad-unknown-event]='offset [0-9]+: TZz: unknown event'
	[upstream-nanos6-nested-tasks-bad]='6Tx: .* already running'
	[upstream-nosv-attach-old]='nosv in version 1.0.0'
	[upstream-nosv-bad-double-execute]='VTx: .* cannot nest over task'
	[upstream-nosv-bad-nest-from-parallel]='VTx: .* cannot nest over a body of the parallel'
	[upstream-nosv-bad-nest-same-task]='VTx: .* must be resumed'
	[upstream-nosv-bad-pause-parallel]='VTp: .* parallel .* may not pause'
	[upstream-nosv-events-from-outside-cpu]='between KCO and KCI'
	[upstream-nosv-require-missing]='no stream requires the model nosv'
	[upstream-ovni-clockgate]='over one hour apart'
	[upstream-ovni-duplicated-cpu-index]='duplicate CPU index'
	[upstream-ovni-empty-stream]='no ovni.finished'
	[upstream-ovni-no-cpus]='lists no CPU'
)

test_accepted_traces_match_ovniemu() {
	local case pairs=()
	need_reference data/ovni
	for case in "$REFERENCE"/data/ovni/*/; do
		[ ! -e "$case/expected/REJECTED" ] || continue
		expect_status 0 wavetap export "$case/trace" -f paraver -o "$(basename "$case")"
		pairs+=("$case/expected" "$(basename "$case")")
	done
	expect_equal $((${#pairs[@]} / 2)) 67
	# In one interpreter, which takes longer to start than to compare.
	python3 - "$REFERENCE/tools/prv-diff" "${pairs[@]}" <<-'END'
		import runpy, sys
		tool, *folders = sys.argv[1:]
		for pair in zip(folders[::2], folders[1::2]):
		    print(pair[1], flush=True)
		    sys.argv = [tool, *pair]
		    runpy.run_path(tool, run_name="__main__")
	END
}

test_rejected_traces_name_their_cause() {
	local marker name count=0
	need_reference data/ovni
	for marker in "$REFERENCE"/data/ovni/*/expected/REJECTED; do
		name=$(basename "${marker%/expected/*}")
		to_paraver "$([ "$name" = upstream-ovni-empty-stream ] && echo 1 || echo 3)" \
			"$REFERENCE/data/ovni/$name/trace"
		expect_text err "stream\.(obs|json): .*${CAUSES[$name]}"
		((++count))
	done
	expect_equal $count 29
}

# Each state that the events enter and leave is in the report.
test_good_events_are_kept() {
	local name trace
	need_reference data/ovni
	for name in bad-crashed bad-sonar-unfinished bad-truncated bad-not-dead bad-magic; do
		trace=$REFERENCE/data/ovni/$name/trace
		expect_status 3 wavetap report --json "$trace"
		wavetap dump "$trace" >dumped 2>err || true
		expect_json out ".records == $(grep -c ' ovni  [A-Z]' dumped) and .records >= 3"
		expect_json out "[.states[] | select(.layer | test(\"MPI\")) | .count] | add // 0 |
			. >= $(grep -c leave= dumped || true)"
	done
	expect_status 3 wavetap report --json "$REFERENCE/data/ovni/bad-sonar-unfinished/trace"
	expect_state MPI_Init 2
	expect_json out '.records == 2 * (2976 - 8 - 16) / 12'
}

run_tests "$@"
