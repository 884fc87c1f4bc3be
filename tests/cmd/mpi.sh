#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The MPI shim. Each function named with_mpi_* is a test for Open MPI and one for MPICH.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/mpi.sh
. "$ROOT/tests/mpi.sh"

FOREIGN_MPI=$BUILD/tests/mocks/foreign-mpi.so

# record STATUS COMMAND...: leaves the files `out`, `err`, `trace` and `report.json`.
record() {
	local status=$1
	shift
	expect_status "$status" wavetap record --force -o trace -- "$@"
	wavetap report --json trace >report.json
	expect_json report.json '.lost == 0'
}

# record_ranks PROGRAM [ARGUMENT...]: on two ranks.
record_ranks() {
	record 0 "mpirun.$MPI" -n 2 "${RANK_ENV[@]}" "$PROGRAMS/$1" "${@:2}"
}

# record_alone STATUS PROGRAM [ARGUMENT...]: with no launcher.
record_alone() {
	OMPI_MCA_ess_singleton_isolated=1 record "$1" "${RANK_ENV[@]}" "${@:2}"
}

counts_reported() {
	jq -r '.states[] | "\(.name) \(.count)"' report.json | sort
}

counts_printed() {
	awk '/^MPI_/ { print $1, $2 }' out | sort
}

expect_printed_counts_in_report() {
	expect_text out '^MPI_'
	expect_equal "$(comm -13 <(counts_reported) <(counts_printed))" ""
}

# Each rank's records, without times. Ids that are hashes become a, b, ... in order of appearance.
records() {
	wavetap dump --json trace | jq -r '
		.records | map(.rank = (.track | capture("rank (?<n>[0-9]+)").n)) | sort_by(.rank)[] |
		[.rank, .name, (.fields | to_entries[] | "\(.key)=\(.value)")] | join(" ")' |
		awk '{
			for (i = 3; i <= NF; i++) {
				split($i, field, "=")
				if (field[1] !~ /^(comm|win|file|created)$/ || field[2] <= 1)
					continue
				if (!(field[2] in id))
					id[field[2]] = sprintf("%c", 97 + ids++)
				$i = field[1] "=" id[field[2]]
			}
			print
		}'
}

# expect_records CASE: error codes are each MPI's own.
expect_records() {
	records | sed 's/ error=[1-9][0-9]*$//' | diff -u "$FIXTURES/mpi/$1" -
}

run_case() {
	record_ranks mpi-cases "$1"
	expect_records "$1"
}

with_mpi_solver_counts_equal_its_own() {
	record_ranks mpi-solver 24
	expect_text out 'centre 0\.073'
	expect_equal "$(counts_reported)" "$(counts_printed)"
	expect_json report.json '[.ranks[].rank] == [0, 1] and .unfinished == []'
}

# The types that a signature's letter may stand for, against the prototypes in mpi.h.
check_signatures() {
	echo '#include <mpi.h>' | "mpicc.$MPI" -E -P -x c - | tr '\n;' ' \n' | awk '
		BEGIN {
			split("c Comm w Win f File C Comm* W Win* F File* p int g int P int G int " \
			      "n COUNT m COUNT N COUNT* M COUNT* t Datatype u Datatype T Datatype* " \
			      "b void* r Request* R Request* q Request* k int e Message* E Message* " \
			      "l int* i int* I int* o int* s Status* S Status*", pairs)
			for (i = 1; i in pairs; i += 2)
				type_of[pairs[i]] = pairs[i + 1]
		}
		NR == FNR { signature[$1] = $2; next }
		match($0, /int MPI_[A-Za-z_]+ ?\([^)]*\)/) {
			split(substr($0, RSTART + 4, RLENGTH - 5), part, / ?\(/)
			name = part[1]
			if (!(name in signature))
				next
			count = part[2] == "void" ? 0 : split(part[2], parameters, ",")
			if (count != length(signature[name]))
				print name, "has", count, "parameters"
			for (i = 1; i <= count; i++) {
				want = type_of[substr(signature[name], i, 1)]
				sub(/COUNT/, name ~ /_c$/ ? "Count" : "int", want)
				got = parameters[i]
				star = got ~ /[*[]/ ? "*" : ""
				gsub(/const |MPI_|\*/, " ", got)
				split(got, words, " ")
				if (want != "" && want != words[1] star)
					print name, "parameter", i, "is no", want
			}
			checked++
		}
		END { print (checked >= 170 ? "checked" : "only " checked " prototypes") }' "$1" -
}

with_mpi_abi_and_signatures_match_mpi_h() {
	local -A abi=([openmpi]='Open MPI' [mpich]=MPICH)
	OMPI_MCA_ess_singleton_isolated=1 ASAN_OPTIONS=detect_leaks=0 \
		"$PROGRAMS/mpi-abi" "${abi[$MPI]}" >table
	expect_equal "$(check_signatures table)" checked
}

with_mpi_messages() { run_case messages; }
with_mpi_requests() { run_case requests; }
with_mpi_collectives() { run_case collectives; }
with_mpi_communicators() { run_case communicators; }
with_mpi_windows() { run_case windows; }
with_mpi_files() { run_case files; }
with_mpi_calls_from_callbacks_nest() { run_case callbacks; }

test_mpich_large_counts_and_persistent_collectives() {
	use_mpi mpich
	run_case large-counts
}

with_mpi_wrong_arguments_fail_as_they_do_untraced() {
	run_case errors
	ASAN_OPTIONS=detect_leaks=0 "mpirun.$MPI" -n 2 "$PROGRAMS/mpi-cases" errors >untraced
	expect_equal "$(wc -l <untraced)" 10
	diff untraced out
}

with_mpi_fortran_calls_count_once() {
	[ -e "$PROGRAMS/mpi-fortran-0" ] || skip "gfortran is not installed"
	for binding in 0 90 2008; do
		record_ranks "mpi-fortran-$binding"
		expect_records fortran
	done
}

# expect_interposer_saw_everything: and nothing that the shim asked for itself.
expect_interposer_saw_everything() {
	local reductions sends
	reductions=$(awk '$1 == "MPI_Allreduce" { print $2 }' out)
	sends=$(awk '$1 == "MPI_Isend" { print $2 }' out)
	expect_equal "$(grep -c "^interposer: $((reductions / 2)) reductions, $((sends / 2)) sends, 1 q" err)" 2
	expect_json report.json ".states[] | select(.name == \"MPI_Iallreduce\") | .count == $reductions"
	expect_json report.json '.unfinished == []'
}

with_mpi_interposer_in_a_library_is_not_skipped() {
	record_ranks mpi-solver-on-interposer 8
	expect_printed_counts_in_report
	expect_interposer_saw_everything
}

# It comes before the shim, which sees what it passes on.
with_mpi_interposer_in_the_program_finds_the_shim() {
	record_ranks mpi-solver-with-interposer 8
	sed -i.all /^MPI_Allreduce/d out
	expect_printed_counts_in_report
	mv out.all out
	expect_interposer_saw_everything
}

with_mpi_folded_polls_keep_their_count() {
	record_alone 0 "$PROGRAMS/mpi-load" polls
	expect_printed_counts_in_report
	expect_json report.json '.records < 60000 and .unfinished == []'
}

# The program works for 360 ms between its polls.
with_mpi_work_between_polls_is_not_mpi_time() {
	record_alone 0 "$PROGRAMS/mpi-load" compute
	expect_json report.json ".states[] | select(.name == \"MPI_Iprobe\") | .total_ns < $(<out) + 3e6"
}

is_killed_in_a_poll() {
	record_alone 137 "$PROGRAMS/mpi-load" killed
	expect_json report.json 'any(.states[]; .name == "MPI_Test")'
	[ "$(jq -c '[.unfinished[].name]' report.json)" = '["MPI_Test"]' ]
}

# A rank that was preempted just before has finished runs, but no open one.
with_mpi_rank_killed_while_polling_shows_there() {
	wait_until is_killed_in_a_poll
}

# Each receive completes once, with the tag that it asked for and as many bytes.
expect_receives_to_match() {
	wavetap dump --json trace >dump.json
	# shellcheck disable=SC2016
	expect_json dump.json '
		[.records | group_by(.track)[] | map(select(.name | endswith("MPI_Irecv")).fields) |
			range(0; length; 2) as $i | [.[$i + 1].request, 0, .[$i].tag, .[$i].tag]] as $posted |
		[.records[] | select(.name == "mpi_completed" and .fields.bytes != null).fields |
			[.request, .peer, .tag, .bytes]] as $completed |
		($posted | length) >= 1000 and ($posted | sort) == ($completed | sort)'
}

with_mpi_threads_share_the_tables() {
	record_alone 0 "$PROGRAMS/mpi-load" threads
	expect_printed_counts_in_report
	expect_receives_to_match
}

with_mpi_many_requests_in_one_call() {
	record_alone 0 "$PROGRAMS/mpi-load" many-requests
	expect_printed_counts_in_report
	expect_receives_to_match
}

with_mpi_loaded_privately_beside_another() {
	record_alone 0 without-mpi "$FOREIGN_MPI" "$PROGRAMS/mpi-lib-plugin"
	expect_json report.json '.states[] | select(.name == "MPI_Init") | .count == 2'
	records >lines
	expect_text lines 'pop MPI_Allreduce bytes=12$'
}

test_unknown_abi_gets_its_arguments_untouched() {
	record 0 without-mpi "$FOREIGN_MPI"
	expect_equal "$(counts_reported | xargs)" 'MPI_Init 1 MPI_Rget_accumulate 1 MPI_Wait 1 mpi_failed 1'
	expect_json report.json 'any(.notes[]; test("neither Open MPI"))'
}

test_program_without_mpi_finds_none() {
	record 0 sh -c 'grep -q libwavetap-mpi /proc/self/maps && without-mpi'
}

test_shim_outside_a_recording_only_forwards() {
	LD_PRELOAD=$BUILD/lib/wavetap/libwavetap-mpi.so without-mpi "$FOREIGN_MPI"
}

define_mpi_tests
run_tests "$@"
