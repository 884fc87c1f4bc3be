# shellcheck shell=bash
# SPDX-License-Identifier: MIT
#
# Made-up wave records, the reference waves' check and, in the guest, the mock GPU.

# wave GFX SE SH UNIT SIMD WAVE PC [REGISTER=VALUE]...: a line of umr's test log, in VMID 3.
wave() {
	local gfx=$1 se=$2 sh=$3 unit=$4 simd=$5 wave=$6 pc=$7 type names name words="" offset
	local -A value=([STATUS]=0x10000 [PC_LO]=$((pc & 0xffffffff)) [PC_HI]=$((pc >> 32))
		[EXEC_LO]=0xff [EXEC_HI]=1 [MODE]=0x1c0 [HW_ID2]=$((3 << 24))
		[HW_ID]=$((3 << 20 | se << 13 | sh << 12 | unit << 8 | simd << 4 | wave))
		[HW_ID1]=$((se << 18 | sh << 16 | unit << 10 | simd << 8 | wave)))
	shift 7
	for name; do value[${name%=*}]=${name#*=}; done
	case $gfx in
	[678]) type=0 names="HW_ID I0 I1 GPR_ALLOC LDS TRAPSTS IB_STS T0 T1 T2 T3 DBG M0 MODE" ;;
	9*) type=1 names="HW_ID I0 I1 GPR_ALLOC LDS TRAPSTS IB_STS DBG M0 MODE" ;;
	10*) type=2 names="HW_ID1 HW_ID2 I0 GPR_ALLOC LDS TRAPSTS IB_STS IB_STS2 DBG M0 MODE" ;;
	11) type=3 names="HW_ID1 HW_ID2 GPR_ALLOC LDS TRAPSTS IB_STS IB_STS2 DBG M0 MODE" ;;
	12)
		type=4 names="HW_ID1 HW_ID2 GPR_ALLOC LDS IB_STS IB_STS2 DBG M0 MODE STATE_PRIV
			EXCP_FLAG_PRIV EXCP_FLAG_USER TRAP_CTRL ACTIVE IDLE DVGPR DVGPR SCHED"
		;;
	esac
	for name in STATUS PC_LO PC_HI EXEC_LO EXEC_HI $names; do
		printf -v words '%s, 0x%x' "$words" "${value[$name]:-0}"
	done
	offset=$((se << 7 | sh << 15 | wave << 31))
	((offset |= type < 2 ? unit << 23 | simd << 37 : (unit * 4 + simd) << 23)) || true
	printf 'WAVESTATUS@0x%x = { 0x%x%s}\n' "$offset" "${value[TYPE]:-$type}" "$words"
}

# expect_waves JSON TSV: the waves are those of the table, with exactly its fields and values.
expect_waves() {
	local label names values i
	jq -r '.waves[] | .wave as $wave | .fields | to_entries[] | "\($wave) \(.key) \(.value)"' "$1" |
		sort >fields.got
	{
		read -ra names
		while read -ra values; do
			label=${values[1]}
			for ((i = 2; i < ${#names[@]}; i++)); do
				echo "$label ${names[i]} $((values[i]))"
			done
		done
	} <"$2" | sort >fields.expected
	[ -s fields.expected ] || fail "$2 has no waves"
	diff fields.got fields.expected
}

unload_mocks() {
	[ ! -d /sys/module/mock_sched ] || rmmod mock_sched
	[ ! -d /sys/module/mock_amdgpu ] || rmmod mock_amdgpu
}

# gpu [PARAMETER=VALUE]... <LOG: loads the mock anew, with these waves.
gpu() {
	unload_mocks
	modprobe mock_amdgpu "$@"
	dd iflag=fullblock bs=1M of=/sys/kernel/debug/mock_amdgpu_slots status=none
}

# Other DRM drivers may have taken the first minors.
gpu_name() {
	local cards=(/sys/bus/pci/drivers/amdgpu/*/drm/card*)
	echo "amdgpu${cards[0]##*/card}"
}

# knob NAME [VALUE]: reads or sets one of the mock's parameters.
knob() {
	if (($# == 1)); then
		local value
		read -r value <"/sys/module/mock_amdgpu/parameters/$1"
		echo "$value"
	else
		echo "$2" >"/sys/module/mock_amdgpu/parameters/$1"
	fi
}

knob_is() {
	[ "$(knob "$1")" = "$2" ]
}

expect_gpu_left_alone() {
	expect_equal "$(knob gfxoff_count) $(knob halted) $(knob resets)" "0 0 0"
	[[ $(knob banks) == 3758096384* ]] || fail "a bank is still selected"
}
