# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# What the Ascend tests share, after lib.sh.

# The real captures, in REFERENCE.
export CAPTURES=${REFERENCE:-/nonexistent}/data/ascend

# activities INPUT CONDITION MEMBER...: those members of the activities, as "a b; a b", as they end.
activities() {
	local members="${*:3}"
	ascend-activities "$1" |
		jq -rs "map(select($2) | [.${members// /, .}] | map(tostring) | join(\" \")) | join(\"; \")"
}

# npus CHIP...: the stand-in driver has such NPUs, in the folder npus/.
npus() {
	export ASCEND_HOME_PATH=$BUILD/tests/cann STAND_IN=$PWD/npus
	rm -rf npus
	mkdir npus
	echo "$@" >npus/chips
}

first_counter() {
	od -A n -t u8 -j 8 -N 8 "$1"/device_0/data/stars_soc.data.0.slice_0
}

# copy_in_khz CAPTURE COPY: the driver gives whole kHz, which moves the end of an 8 ms kernel by 1 ns.
copy_in_khz() {
	rm -rf "$2"
	mkdir "$2"
	cp -r --no-preserve=mode "$1/device_0" "$2"
	sed -i 's/"hwts_frequency":"47.999001"/"hwts_frequency":"47.999"/' "$2/device_0/info.json.0"
}

# load_npu FOLDER: NPU 0 logs that capture's bytes. It keeps the last ones until a flush, and the
# very last until the stop.
load_npu() {
	cat "$1"/device_0/data/stars_soc.data.0.slice_0 >bytes
	head -c -70 bytes >npus/npu0.50
	tail -c 70 bytes >npus/npu0.50.tail
	echo 90 >npus/hold
	first_counter "$1" >npus/counter
}

# device_tasks INPUT: all that the device alone says of each task, with starts after the first's.
device_tasks() {
	local line first=
	local form='("stream".*"task":[0-9]+).*"start":"([0-9]+)".*"ns":([0-9]+).*"status":"([a-z]+)"'
	ascend-activities "$1" | while read -r line; do
		[[ $line =~ $form ]]
		set -- "${BASH_REMATCH[@]:1}"
		# To a microsecond: each anchor rounds in its own way.
		echo "$1 $((($2 - ${first:=$2}) / 1000)) $4"
		[ "$4" != ended ] || echo "$3"
	done
}
