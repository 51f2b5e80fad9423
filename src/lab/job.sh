# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Checks the job, and writes it down for the guests.
# shellcheck shell=bash

shares=() where=() teardown=0

# A mistake in the arguments should not cost a boot.
job_check_usage() {
	local words
	read -ra words <<<"$server_args"
	"$cmstress" --check-usage -l "${words[@]}" || leave "$EXIT_USAGE"
	[[ -z $client_script ]] && ((!shell)) || return 0
	# guest.sh adds -s in these cases, so the check must too.
	if ((guests > 1)) && [[ ($(engine_among "${arguments[@]}") != rdmacm || ${arguments[0]-} == watch) &&
		! " ${arguments[*]}" =~ \ (-s|--server|--hosts|-l\ |--listen) ]]; then
		where=(-s guest2)
	fi
	"$cmstress" --check-usage "${where[@]}" "${arguments[@]}" || leave "$EXIT_USAGE"
}

# Sets $shares to the folders that guests may write: the caller's, and that of any result file
# outside it.
shares_find() {
	local words files file folder
	shares=("$(pwd -P)")
	read -ra words <<<"$server_args"
	named_files "$OUTPUT_OPTION" "${arguments[@]}" && files=("${named[@]}")
	named_files "$OUTPUT_OPTION" "${words[@]}" && files+=("${named[@]}")
	for file in "${files[@]}"; do
		[[ -n $file && $file != - && $file != /dev/* ]] || continue
		folder=$(dirname -- "$(readlink -m -- "$file")")
		[[ -d $folder && $folder/ != "${shares[0]}"/* ]] && shares+=("$folder")
	done
}

# value_among OPTION DEFAULT WORD...: prints the option's last value.
value_among() {
	local option=$1 value=$2 word previous=''
	shift 2
	for word in "${@,,}"; do
		[[ $previous != "$option" ]] || value=$word
		[[ $word != "$option"=* ]] || value=${word#*=}
		previous=$word
	done
	echo "${value// /}"
}

engine_among() { value_among --engine rdmacm "$@"; }

# Whether the job is verify --all, or its --failed, and the client can take both kinds of CM in turn.
needs_both_clients() {
	[[ $(subcommand) == verify && -z $client_script && $device != siw ]] && ((guests > 1 && !shell)) || return
	[[ $(value_among --engine none "${arguments[@]}") == none ]] || return
	named_files '^--(failed)(=|$)' "${arguments[@]}"
	if [[ -n ${named[failed]-} ]]; then
		gzip -cdf -- "${named[failed]}" 2>/dev/null | grep '"qualification" *:' >/dev/null
	else
		[[ " ${arguments[*],,} " == *' --all '* ]]
	fi
}

job_write() {
	local guest words client_engine server_engine dial_admin=0 kmemleak=0 both_clients=0
	read -ra words <<<"$server_args"
	client_engine=$(engine_among "${arguments[@]}") server_engine=$(engine_among "${words[@]}")
	! needs_both_clients || both_clients=1
	# A umad end has no IPoIB to carry the control channel, and an end that dials a GID needs none.
	if [[ $device == ib && ($client_engine == umad || $server_engine == umad || $both_clients == 1 ||
		$(value_among --addressing ip "${arguments[@]}") == gid) ]]; then
		dial_admin=1
	fi
	[[ -z $disturb ]] || dial_admin=1
	[[ "$append " != *' kmemleak=on '* ]] || kmemleak=1
	if ((debug || kmemleak)) || [[ -n $disturb$coverage ]] || is_exploring; then teardown=1; fi
	shares_find
	mkdir "$work/bin" "$work/shared"
	install -m 755 "$LAB_DIR"/lab-{rsh,engine,qualify,subnet,teardown,disturb} "$work/bin"
	ln -s "$cmstress" "$work/bin"
	ln -s "$LAB_DIR"/{guest,eth0,stuck,disturbances}.sh "$work"
	declare -p device guests shares arguments server_args client_script server_script shell \
		client_engine server_engine both_clients dial_admin kmemleak teardown disturb disturb_seed >"$work/job"
	printf 'host_path=%q\n' "$PATH" >>"$work/job"
	{
		echo '127.0.0.1 localhost'
		echo '::1 localhost'
		echo '192.0.2.1 client'
		echo '192.0.2.2 server'
		for ((guest = 1; guest <= guests; guest++)); do
			echo "192.0.2.$guest guest$guest"
			echo "203.0.113.$guest guest$guest-admin"
		done
	} >"$work/hosts"
}
