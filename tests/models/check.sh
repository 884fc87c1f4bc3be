#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Searches every state of each model here. Its lines "holds:" and "fails:" each name a set of
# macros, with which spin must find no error, or a failed assertion.
set -euo pipefail

models=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# verdict MODEL MACRO...: holds, fails, or nothing if the search went wrong.
verdict() {
	local macros=("${@:2}")
	spin "${macros[@]/#/-D}" -a "$1" >log 2>&1 &&
		cc -w -DSAFETY -o pan pan.c >>log 2>&1 && ./pan -m1000000 -w22 >>log 2>&1 || return 0
	if grep -q 'assertion violated' log; then
		echo fails
	elif grep -q 'errors: 0$' log && ! grep -qE 'too small|not completed' log; then
		echo holds
	fi
}

check() {
	local model=$1 claim name
	cd "$(mktemp -d -p "$scratch")"
	sed -nE 's/^ \* (holds|fails):/\1/p' "$model" | while read -ra claim; do
		name="$(basename "$model") ${claim[*]}"
		if [ "$(verdict "$model" "${claim[@]:1}")" = "${claim[0]}" ]; then
			echo "ok - $name ($(awk '/states, stored/ { print $1 }' log) states)"
		else
			sed 's/^/# /' log
			echo "not ok - $name"
		fi
	done
}

checks=()
for model in "$models"/*.pml; do
	check "$model" &
	checks+=("$!")
done
for pid in "${checks[@]}"; do wait "$pid"; done
