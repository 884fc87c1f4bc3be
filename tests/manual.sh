# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# The commands of the manual and of --help, and inputs for them, after lib.sh.

# commands_of PAGE: those in its sh blocks, after prompts or sudo in other blocks, and those with
# an option and no placeholder in its tables.
commands_of() {
	awk '/^```/ { inside = !inside; is_script = $0 == "```sh"; next }
	     inside && (sub(/^\$ /, "") || is_script || /^sudo /) && /(^|[ =\/])wavetap [a-z]/
	     !inside && /^\|/ && match($0, /`wavetap [a-z]+ -[-a-z0-9 .,=\/]*`/) {
		line = substr($0, RSTART + 1, RLENGTH - 2)
		if (line !~ /\.\.\./) print line
	     }' "$1"
}

# examples_of SUBCOMMAND
examples_of() {
	command wavetap "$1" --help | sed '1,/^Examples\?:/d; s/^  //'
}

subcommands() {
	command wavetap --help | awk '/^  [a-z]/ { print $1 }'
}

# needs_device LINE: or root. tests/system/source.sh runs these, and tests/cmd/docs.sh the others.
needs_device() {
	local words=${1%%#*}
	case $words in
	*sudo* | *' -k '[fkw]* | *'wavetap doctor'*) ;;
	*'wavetap waves'*) [[ $words != *.txt* ]] ;;
	*'wavetap printf'*) [[ $words != *.* ]] ;;
	*'wavetap top'*) [[ $words != *' -n '* ]] ;;
	*) false ;;
	esac
}
