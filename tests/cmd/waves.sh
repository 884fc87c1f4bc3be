#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# `wavetap waves` on files, and umr's texts as an input of the other commands.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

DATA=${REFERENCE:-}/data/waves

# json ARGUMENT...: leaves the result in `out`.
json() {
	expect_status 0 wavetap waves --json "$@"
}

# expect_verdict GFX VERDICT EVIDENCE [REGISTER=VALUE]...: of a wave that two samples show alike.
expect_verdict() {
	wave "$1" 0 0 1 0 0 0x1000 "${@:4}" >one
	cat one one >two
	json --gfx "$1" two
	expect_json out ".groups | length == 1 and .[0].verdict == \"$2\" and (.[0].evidence | test(\"$3\"))"
}

test_every_field_of_the_reference_waves() {
	local name total=0
	need_reference data/waves
	for name in gfx8-2018:8 gfx9-cezanne:9 gfx11-navi31: gfx12-navi48:; do
		local gfx=${name#*:}
		json ${gfx:+--gfx "$gfx"} "$DATA/${name%:*}.waves"
		expect_waves out "$DATA/${name%:*}.expected.tsv"
		total=$((total + $(jq '.waves | length' out)))
	done
	expect_equal $total 56
	json --gfx 9 "$DATA/gfx9-cezanne.umr.txt"
	expect_waves out "$DATA/gfx9-cezanne.expected.tsv"
	expect_json out '[.groups[] | [.pc, .count]] == [["0x8000002009dc", 39], ["0x800000200910", 3]]'
	expect_json out '[.waves[] | select(.halted)] | length == 21'
}

test_the_reference_traps() {
	need_reference data/waves
	json "$DATA/gfx9-cezanne-raw.waves"
	expect_json out '(.waves | length) == 3 and .devices[0].gfx == "9"'
	json --gfx 9 "$DATA/gfx9-cezanne-junk.waves"
	expect_json out '.waves == [] and .devices[0].junk_records == 3'
	json "$DATA/gfx11-navi31.waves"
	expect_json out '[.waves[].torn] == [range(12) | . >= 10]'
	json "$DATA/gfx12-navi48.waves"
	expect_json out '.waves[0] | [.pc, .exec, .vmid, .halted, .torn] == ["0x7fb2a8ff9a08", "0x1", 9, true, false]'
}

test_the_reference_layouts() {
	need_reference data/waves
	wavetap waves --gfx 9 -f umr "$DATA/gfx9-cezanne.waves" | grep . >printed
	grep . "$DATA/gfx9-cezanne.umr.txt" | diff - printed
	wavetap waves --gfx 9 -f umr-log "$DATA/gfx9-cezanne.umr.txt" | grep ^WAVE >log
	diff "$DATA/gfx9-cezanne.waves" log
}

test_the_reference_chips() {
	local chip
	need_reference data/waves
	for chip in cezanne:9:320 navi10:10.1:1600 phoenix:11:384 gfx12-748f:12:1024; do
		echo "GCACONFIG = { $(od -An -v -tx1 "$DATA/gca_config-${chip%%:*}.bin" | tr -d ' \n') }
			SQ@0x80000 = { 0x0 }" >log
		json log
		expect_equal "$(jq -r '.devices[0] | "\(.gfx):\(.slots)"' out)" "${chip#*:}"
	done
}

test_each_generation_survives_both_umr_layouts() {
	local gfx
	for gfx in 6 7 8 9 9.4.2 9.4.3 10.1 10.3 11 12; do
		wave $gfx 1 1 5 2 7 0x12345678 GPR_ALLOC=0x01234567 M0=77 >log
		json --gfx $gfx log
		mv out first
		wavetap waves --gfx $gfx -f umr log >printed
		json --gfx $gfx printed
		cmp out first
		wavetap waves --gfx $gfx -f umr-log printed >again
		grep ^WAVE again | cmp - log
		json again
		cmp out first
	done
	expect_json out '.waves[0] | [.wave, .exec, .lanes] == ["se1.sa1.wgp5.simd2.wave7", "0xff", 32]'
}

test_the_generation_is_never_guessed() {
	wave 9 0 0 0 0 0 0x100 GPR_ALLOC=0x1fc0 >nine
	expect_status 2 wavetap waves nine
	expect_text err 'nine does not tell its generation: add --gfx 9, 9.4.2 or 9.4.3'
	json --gfx 9 nine
	expect_json out '.waves[0].fields["GPR_ALLOC.VGPR_SIZE"] == 31'
	json --gfx gfx90a nine
	expect_json out '.waves[0].fields | .["GPR_ALLOC.VGPR_SIZE"] == 63 and .["GPR_ALLOC.ACCV_OFFSET"] == 1'
	expect_status 2 wavetap waves --gfx 11 nine
	expect_text err 'is gfx9, 9.4.2 or 9.4.3, and not --gfx 11'
	expect_status 2 wavetap waves --gfx 13 nine
	expect_text err "'13' is no generation"

	wave 11 0 0 0 0 0 0x100 TYPE=2 M0=5 >early
	expect_status 2 wavetap waves early
	expect_text err '10.1, 10.3 or 11'
	json --gfx 11 early
	expect_json out '.waves[0].fields["M0.M0"] == 5'
	wave 10 0 0 0 0 0 0x100 M0=5 | sed 's/, 0x1c0}/}/' >short
	json --gfx 10.3 short
	expect_json out '.waves[0].fields | .["M0.M0"] == 5 and (has("MODE.IEEE") | not)'
}

test_what_is_no_wave_is_not_listed() {
	{
		wave 9 0 0 0 0 0 0x100 STATUS=0
		wave 9 0 0 0 0 1 0x100 STATUS=0x2000
		wave 9 0 0 0 0 2 0x100 STATUS=0xbebebeef
		wave 9 0 0 0 0 3 0x100 HW_ID=0x700
		wave 9 0 0 0 0 4 0x100 HW_ID=0xbebebeef
		wave 9 0 0 15 0 0 0xf00 STATUS=0xf000f HW_ID=0xf00 EXEC_HI=0 MODE=0xf
	} >log
	json --gfx 9 log
	expect_json out '.waves == [] and .devices[0].junk_records == 2'
	expect_json out '.verdict | test("command-processor hang")'
	wave 9 0 0 0 0 0 0x100 | sed 's/, 0x[0-9a-f]*/, 0xffffffff/g' >off
	json --gfx 9 off
	expect_json out '.waves == [] and (.verdict | test("powered down"))'
}

test_verdicts() {
	expect_verdict 9 'not moving' '1 unchanged in 2 samples'
	expect_verdict 9 'not moving' unchanged TRAPSTS=0x20
	expect_verdict 9 'at a barrier' IN_BARRIER STATUS=0x11000
	expect_verdict 9 'waiting on memory' 'vmcnt 17' IB_STS=0x400001
	expect_verdict 10.3 'waiting on memory' 'lgkmcnt 49' IB_STS=0x1000180
	expect_verdict 12 'waiting on memory' 'kmcnt 2' IB_STS2=2
	expect_verdict 9 halted HALT STATUS=0x12000
	expect_verdict 12 halted HALT STATE_PRIV=0x4000 DVGPR=0xbebebeef
	expect_verdict 9 trapped 'memory violation' TRAPSTS=0x100 STATUS=0x12000
	expect_verdict 11 trapped 'float divide by 0' TRAPSTS=0x24 MODE=0x4000
	expect_verdict 12 trapped 'illegal instruction' EXCP_FLAG_PRIV=0x40
	expect_verdict 11 torn 'ended while' TRAPSTS=0x101ebcef
}

test_motion_is_judged_over_runs() {
	{
		wave 11 0 0 0 0 1 0x100 && wave 11 0 0 0 0 2 0x5000 && wave 11 0 0 0 0 3 0x9000
		wave 11 0 0 0 0 0 0x700 && wave 11 0 0 0 0 1 0x100 && wave 11 0 0 0 0 2 0x5010
	} >log
	json log
	expect_json out '[.groups[] | [.pc, .verdict]] == [["0x100", "not moving"], ["0x700", "moving"], ["0x5010", "moving"]]'
	expect_json out '.groups[2].evidence | test("between 0x5000 and 0x5010")'
	json -n 1 log
	expect_json out '[.groups[] | [.pc, .verdict]] == [["0x100", "unknown"], ["0x5000", "unknown"], ["0x9000", "unknown"]]'
}

test_choosing_waves() {
	{ wave 11 0 0 1 0 0 0x100 && wave 11 0 0 1 0 1 0x200 && wave 11 0 0 10 0 0 0x100; } >log
	json -w se0.sa0.wgp1 log
	expect_json out '[.waves[].pc] == ["0x100", "0x200"]'
	expect_status 0 wavetap waves -w pc=0x200 log
	expect_text out '^se0.sa0.wgp1.simd0.wave1 .*VMID 3'
	expect_text out 'HW_ID1 +00000401 +WAVE_ID=1 SIMD_ID=0 WGP_ID=1'
	expect_status 1 wavetap waves -w vmid=4 log
	expect_status 2 wavetap waves -w cu2 log
	expect_status 2 wavetap waves --halt log
}

test_pasted_text_reads_like_clean_text() {
	local file mangle
	{ wave 11 0 0 1 0 0 0x100 && wave 11 1 0 2 3 1 0x200; } >log
	wavetap waves -f umr log >printed
	wavetap waves --json log >clean
	for file in log printed; do
		for mangle in 's/$/\r/' 's/^/    /' 's/^/> > /' 's/^/\&gt; /' 's/ /\xc2\xa0/g' 's/$/\n/' \
			's/\([,|]\) /\1\n/g' 's/^/Jan 02 10:00:01 box run[77]: /' '1s/^/\xef\xbb\xbf/' \
			's/\(ixSQ\w*\): \(\w*\)/\x1b[32;1m\1\x1b[0m: \x1b[34;1m\2\x1b[0m/g' \
			's/\(ixSQ\w*\): \(\w*\)/^[[32m\1^[[0m: ^[[34m\2^[[0m/g'; do
			{
				echo 'It hangs; STATUS: unknown. See se0.sa0.wgp3.simd0.wave0 [1]:'
				sed "$mangle" $file
				echo 'Thanks, mode: 12345678'
			} >pasted
			json pasted
			cmp out clean || fail "$file with $mangle"
		done
	done
}

test_what_older_versions_of_umr_print() {
	cat >table <<-'EOF'
		SE SH CU SIMD WAVE# WAVE_STATUS PC_HI PC_LO INST_DW0 INST_DW1 EXEC_HI EXEC_LO HW_ID GPRALLOC LDSALLOC TRAPSTS IBSTS TBA_HI TBA_LO TMA_HI TMA_LO IB_DBG0 M0
		0 0 1 2 3 00012000 00000001 00000040 bf8c0000 00000000 00000002 00000003 00500123 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000009
		>SGPRS[0..3] = { 00000001, 00000002, 00000003, 00000004 }
	EOF
	cat >cells <<-'EOF'
		se0.sh0.cu1.simd2.wave3
		Main Registers:
		   pc_hi: 00000001 |  pc_lo: 00000040 |  wave_inst_dw0: bf8c0000 | wave_inst_dw1: 00000000 |
		 exec_hi: 00000002 | exec_lo: 00000003 | tba_hi: 00000000 | tba_lo: 00000000 |
		  tma_hi: 00000000 | tma_lo: 00000000 | m0: 00000009 | ib_dbg0: 00000000 |
		Wave_Status[00012000]:
		     scc:        0 | halt:        1 |
		HW_ID[00500123]:
		GPR_ALLOC[00000000]:
		LDS_ALLOC[00000000]:
		IB_STS[00000000]:
		TRAPSTS[00000000]:
	EOF
	wavetap waves --json --gfx 9 table >first
	json --gfx 9 cells
	cmp out first
	expect_json out '.waves | length == 1 and (.[0] | [.wave, .pc, .exec, .vmid, .halted] ==
		["se0.sh0.cu1.simd2.wave3", "0x100000040", "0x200000003", 5, true])'
}

test_damage_names_its_line_and_costs_one_wave() {
	{ wave 11 0 0 0 0 0 0x100 && wave 11 0 0 0 0 1 0x100 | cut -c-70 && wave 11 0 0 0 0 2 0x100; } >log
	expect_status 3 wavetap waves --json log
	expect_text err 'log, line 2: this WAVESTATUS entry is cut short'
	expect_json out '.waves | length == 2'
	wave 11 0 0 0 0 0 0x100 >whole
	wavetap waves -f umr whole | head -n 8 >printed
	expect_status 3 wavetap waves --gfx 11 --json printed
	expect_text err 'printed, line 7: .*cut short'
	expect_json out '.waves[0].pc == "0x100"'
	echo 'umr printed Main Registers, but I lost them' >prose
	expect_status 1 wavetap waves prose
	echo 'No active waves! (or GFXOFF was not disabled)' >none
	expect_status 0 wavetap waves none
	expect_text out 'no waves'
}

test_a_log_is_an_input_like_any_other() {
	{
		printf 'GCACONFIG = { %s%s }\n' 0500000001000000000000000100000001000000 "$(printf '0%.0s' {1..248})"
		echo 'SQ@0x80000 = { 0x21 } ; gfx930.mmSQ_IND_DATA'
		wave 9 0 0 0 0 0 0x100 && wave 9 0 0 0 0 1 0x100 && wave 9 0 0 0 0 2 0x300
		wave 9 0 0 0 0 0 0x100
	} >log
	expect_status 0 wavetap report --json log
	expect_json out '[.pc_histogram[] | [.pc, .count, .share_percent]] == [["0x100", 3, 75], ["0x300", 1, 25]]'
	expect_json out '.occupancy[0] | [.samples, .peak_waves, .slots, .occupancy_percent] == [2, 3, 40, 5]'
	expect_json out '[.counters[].name] | sort == ["Occupancy (%)", "Waves", "Waves of VMID 3"]'
	expect_json out '.verdict | test("not moving")'
	expect_status 0 wavetap dump log
	expect_text out 'waves=3 .*se0.sh0.cu0.simd0.wave2:3@0x300'
	expect_status 0 wavetap export log -f perfetto -o log.pftrace
	expect_text log.pftrace Occupancy
	wavetap waves -f umr-log log >again
	expect_equal "$(grep -c ^WAVESTATUS again)" 80
	wavetap waves --json log >first
	json again
	cmp out first
}

test_without_a_gpu() {
	[ ! -d /sys/bus/pci/drivers/amdgpu ] || skip "this machine has one"
	expect_status 1 wavetap waves
	expect_text err 'no GPU that the amdgpu driver runs'
	expect_status 1 wavetap record --on-hang --poll-waves
	expect_text err 'no waves to poll'
	expect_status 2 wavetap record --hang-after 1s
	expect_equal "$(ls -A)" $'err\nout'
}

run_tests "$@"
