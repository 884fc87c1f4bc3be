# shellcheck shell=bash
# SPDX-License-Identifier: MIT
#
# Completion for wavetap. Commands and options come from its --help.

# _wavetap_listed WAVETAP MEMBER: that member's names, over all channels.
_wavetap_listed() {
	"$1" list --json 2>/dev/null | tr -d ' \n' | grep -oE "\"$2\":(\[[^]]*|\"[^\"]*)" |
		sed 's/^[^:]*://' | grep -oE '[A-Za-z0-9_.-]+'
}

_wavetap() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices='' head=''

	if ((COMP_CWORD == 1)); then
		choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
	elif [ "$before" = -- ]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
		choices=
	elif [[ $before == -k || $before == --kinds ]]; then
		choices="app mpi $(_wavetap_listed "$1" kinds)"
		head=${word%"${word##*,}"}
	elif [[ $before == -d || $before == --device ]]; then
		choices=$(_wavetap_listed "$1" device)
	elif [[ ${COMP_WORDS[1]} == export && ($before == -f || $before == --format) ]]; then
		choices='perfetto paraver csv'
	elif [[ $word == -* ]]; then
		choices="--help $("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')"
	fi
	mapfile -t COMPREPLY < <(compgen -P "$head" -W "$choices" -- "${word#"$head"}")
}

complete -o default -F _wavetap wavetap
