# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The files that cmstress's arguments name, and the verdict that they share with the exit status.
# shellcheck shell=bash

# cmstress takes a long option in any case.
readonly OUTPUT_OPTION='^--(json|csv|html|junit|pcap|metrics)(=|$)'
readonly INPUT_OPTION='^--(key[-_]file|hosts|failed)(=|$)'
declare -A outputs=() stamps=()
held_back=0 settled=0

is_stdout() { [[ $1 == - || $1 == /dev/stdout ]]; }
is_stream() { [[ $1 == - || ($1 == /dev/* && $1 != /dev/shm/*) || (-e $1 && ! -f $1) ]]; }

# named_files PATTERN WORD...: sets $named, from each such option's name to its last value.
named_files() {
	local words=("${@:2}") i
	declare -gA named=()
	for ((i = 0; i < ${#words[@]}; i++)); do
		[[ ${words[i],,} =~ $1 ]] || continue
		if [[ -n ${BASH_REMATCH[2]} ]]; then
			named[${BASH_REMATCH[1]}]=${words[i]#*=}
		else
			named[${BASH_REMATCH[1]}]=${words[i + 1]-}
		fi
	done
}

# outputs_rename LABEL WORD...: sets $renamed to the words, where r.json has become r.LABEL.json.
outputs_rename() {
	local word option previous='' file
	renamed=()
	for word in "${@:2}"; do
		option='' file=''
		if [[ ${previous,,} =~ $OUTPUT_OPTION && $previous != *=* ]]; then
			file=$word
		elif [[ ${word,,} =~ $OUTPUT_OPTION && $word == *=* ]]; then
			option=${word%%=*}= file=${word#*=}
		fi
		previous=$word
		if [[ -z $file ]] || is_stream "$file"; then
			renamed+=("$word")
		elif [[ ${file##*/} == ?*.* ]]; then
			renamed+=("$option${file%.*}.$1.${file##*.}")
		else
			renamed+=("$option$file.$1")
		fi
	done
}

same_file() { [[ $1 -ef $2 || $(readlink -m -- "$1") == "$(readlink -m -- "$2")" ]]; }

# cmstress refuses a command line whose outputs would replace its inputs or each other. This
# extends that check to the server's command line and to the lab's own files.
files_check() {
	local words kind i j guest written=() writers=() inputs=("$client_script" "$server_script" "$coverage_patch")
	read -ra words <<<"$server_args"
	for kind in "$client_kernel" "$server_kernel"; do is_series "$kind" || inputs+=("$kind"); done
	named_files "$INPUT_OPTION" "${arguments[@]}" && inputs+=("${named[@]}")
	named_files "$INPUT_OPTION" "${words[@]}" && inputs+=("${named[@]}")
	named_files "$OUTPUT_OPTION" "${words[@]}"
	for kind in "${!named[@]}"; do written+=("${named[$kind]}") writers+=("the server's --$kind"); done
	named_files "$OUTPUT_OPTION" "${arguments[@]}"
	for kind in "${!named[@]}"; do written+=("${named[$kind]}") writers+=("--$kind"); done
	for ((guest = 1; guest <= guests; guest++)); do
		for kind in ${logs:+kernel server qemu teardown disturb recovery}; do
			written+=("$logs/guest$guest.$kind.log") writers+=(--logs)
		done
	done
	for i in "${!written[@]}"; do
		if [[ -z ${written[i]} ]] || is_stream "${written[i]}"; then continue; fi
		for kind in "${inputs[@]}"; do
			if [[ -n $kind ]] && same_file "${written[i]}" "$kind"; then
				die "$EXIT_USAGE" "${writers[i]} would replace ${written[i]}, which is an input"
			fi
		done
		[[ ${writers[i]} != --logs ]] || continue
		for ((j = i + 1; j < ${#written[@]}; j++)); do
			if [[ -n ${written[j]} ]] && same_file "${written[i]}" "${written[j]}"; then
				die "$EXIT_USAGE" "${writers[i]} and ${writers[j]} would both write ${written[i]}"
			fi
		done
	done
}

stamp() { stat -Lc '%i %s %y' -- "$1" 2>/dev/null; }

# The client's subcommand, if it has one.
subcommand() {
	local word previous=''
	for word in "${arguments[@],,}"; do
		if [[ $previous == *=* || ! $previous =~ $OUTPUT_OPTION|$INPUT_OPTION|^(-s|--server)$ ]]; then
			[[ $word =~ ^(verify|sweep|doctor|watch|mesh|report|compare|timeouts)$ ]] && echo "$word" && return
		fi
		previous=$word
	done
}

# Notes the result files as they are, to tell later which of them the client wrote.
results_begin() {
	local kind
	# report and compare only read saved results, so the lab leaves their output files alone.
	[[ ! $(subcommand) =~ ^(report|compare)$ ]] || return 0
	named_files "$OUTPUT_OPTION" "${arguments[@]}"
	for kind in "${!named[@]}"; do
		outputs[$kind]=${named[$kind]}
		stamps[$kind]=$(stamp "${named[$kind]}")
		# A report that has been printed cannot be amended, so hold it back until the
		# guests have gone.
		if is_stdout "${named[$kind]}" && [[ $kind != csv && -z $client_script && $(subcommand) != watch ]]; then
			held_back=1
		fi
	done
}

# Says that the lab failed, since the client's report above may have said PASS.
say_failed() {
	local kind
	[[ -z $client_script ]] && ((!shell)) || return 0
	for kind in "${!outputs[@]}"; do is_stdout "${outputs[$kind]}" && return; done
	if [[ $(subcommand) == verify ]]; then echo "Bail out! $1"; else echo "FAIL: $1"; fi
}

# results_settle STATUS [ERROR...], once the guests have gone. Puts each ERROR, and any trouble
# on their consoles, into the result files. Returns 1 if a console has trouble, and 3 if it cannot tell.
results_settle() {
	local words=("status=$1") guest kind file judged error
	settled=1
	for error in "${@:2}"; do words+=("error=$error"); done
	for ((guest = 1; guest <= guests; guest++)); do
		[[ -e $work/guest$guest.kernel.log ]] || break
		words+=("console=$work/guest$guest.kernel.log")
	done
	for kind in json junit html csv; do
		file=${outputs[$kind]-}
		[[ -n $file && $(subcommand) != watch ]] || continue
		if is_stdout "$file"; then
			[[ ! -s $work/guest1.stdout || ($kind != csv && $held_back == 0) ]] ||
				words+=("$kind=$work/guest1.stdout")
		elif [[ -f $file && $(stamp "$file") != "${stamps[$kind]}" ]]; then
			words+=("$kind=$file")
		fi
	done
	# Pass on the command line only if cmstress ran with it: a script's arguments may be
	# anything.
	[[ -n $client_script ]] || ((shell || !${#outputs[@]})) || words+=(-- "${where[@]}" "${arguments[@]}")
	"$cmstress" --lab-verdict "${words[@]}"
	judged=$?
	((!held_back)) || cat "$work/guest1.stdout" 2>/dev/null
	if [[ ($judged != 0 || -n ${2-}) && -f ${outputs[metrics]-} ]]; then
		sed -i --follow-symlinks -E 's/^(cmstress_up\{.*\}) 1$/\1 0/' -- "${outputs[metrics]}"
	fi
	((judged <= EXIT_FAILED)) || judged=$EXIT_CANNOT_RUN
	return "$judged"
}
