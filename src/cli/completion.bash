# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Bash completion for cmstress and cmstress-lab. It reads the programs' own help.
# shellcheck shell=bash

_cmstress() {
	local program=$1 word=$2 previous=$3 command='' help choices='' one
	local commands='timeouts doctor verify sweep report compare mesh watch help'

	for one in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -z $command && " $commands " == *" $one "* ]] && command=$one
	done
	help=$("${program%-lab}" ${command:+"$command"} --help all 2>/dev/null)
	[[ $program != *-lab ]] || help+=$'\n'$("$program" --help)

	case $previous in
	--json | --csv | --html | --junit | --pcap | --metrics | --hosts | --key-file | --*script | --logs | --save | --failed) return ;;
	--coverage | --coverage-patch | --append) return ;;
	--disturb) choices='all device address neighbour link netns kill memory' ;;
	-s | --server) mapfile -t COMPREPLY < <(compgen -A hostname -- "$word") && return ;;
	--*kernel) choices="latest $(grep -oE '[0-9]+\.[0-9]+' < <("$program" --help))" ;;
	--*) [[ $help =~ \ "$previous"\ ([a-z][^[:space:]]*) ]] && choices=${BASH_REMATCH[1]//|/ } ;;
	esac
	if [[ -n $choices ]]; then
		:
	elif [[ $word == -* ]]; then
		choices=$(grep -oE -- '^ +(-., )?--[a-z-]+' <<<"$help" | grep -oE -- '--.*')
	elif [[ $command == verify ]]; then
		[[ ${COMP_WORDS[*]} =~ --engine[\ =]+(udp|umad) ]] && one=${BASH_REMATCH[1]} || one=rdmacm
		choices=$("${program%-lab}" verify --engine "$one" --list | cut -d' ' -f1)
	elif [[ $command == sweep ]]; then
		choices='rate window connections'
	elif [[ -z $command ]]; then
		choices=$commands
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _cmstress cmstress cmstress-lab
