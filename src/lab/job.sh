# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Tells the guests what to run, and follows them.
# shellcheck shell=bash

readonly BOOT_SECONDS=300 STOP_SECONDS=60
shares=() where=()
running=0 signal_status=0 deadline=0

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

job_write() {
	local guest words client_engine server_engine dial_admin=0
	read -ra words <<<"$server_args"
	client_engine=$(engine_among "${arguments[@]}") server_engine=$(engine_among "${words[@]}")
	# A umad end has no IPoIB to carry the control channel, and an end that dials a GID needs none.
	if [[ $device == ib && ($client_engine == umad || $server_engine == umad ||
		$(value_among --addressing ip "${arguments[@]}") == gid) ]]; then
		dial_admin=1
	fi
	shares_find
	mkdir "$work/bin" "$work/shared"
	install -m 755 "$LAB_DIR"/lab-{rsh,engine,subnet} "$work/bin"
	ln -s "$cmstress" "$work/bin"
	ln -s "$LAB_DIR/guest.sh" "$work"
	declare -p device guests shares arguments server_args client_script server_script shell \
		client_engine server_engine dial_admin >"$work/job"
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

# The first signal goes to the client, which reports. A second ends the lab.
job_signal() {
	((running && !signal_status)) || exit "$2"
	signal_status=$2
	deadline=$((SECONDS + STOP_SECONDS))
	guest_tell 1 signal "${1/HUP/TERM}"
}

# await EVENT GUEST... returns 1 with $trouble set if a guest dies or time runs out.
await() {
	local wanted=$1 event guest value
	local -A missing=()
	for guest in "${@:2}"; do missing[$guest]=1; done
	while ((${#missing[@]})); do
		# Poll before reading: a read that times out in the middle of a line loses that
		# line.
		if read -r -t 0 -u "$events" && read -r -t 10 -u "$events" event guest value; then
			[[ $event == "$wanted" ]] && unset "missing[$guest]"
			[[ $event == finished ]] && statuses[guest]=$value
			[[ $event != failed ]] && continue
			trouble="guest $guest: $value"
			return 1
		fi
		for guest in "${!qemu_pids[@]}"; do
			guest_alive "$guest" && continue
			trouble="guest $guest stopped"
			tail -n 20 "$work/guest$guest".{kernel,qemu}.log >&2
			return 1
		done
		if ((deadline && SECONDS >= deadline)); then
			trouble="timed out"
			return 1
		fi
		sleep 0.1
	done
}

job_run() {
	local all=("${!qemu_pids[@]}") workers=(1) statuses=() trouble='' status=0 guest judged
	deadline=$((SECONDS + BOOT_SECONDS))
	await ready "${all[@]}" || die "$EXIT_CANNOT_RUN" "the lab did not come up: $trouble"

	[[ -z $server_script ]] || workers=("${all[@]}")
	deadline=$((timeout ? SECONDS + timeout : 0))
	running=1
	for guest in "${all[@]}"; do guest_tell "$guest" go; done
	if await finished "${workers[@]}"; then
		deadline=$((SECONDS + STOP_SECONDS))
		for guest in "${all[@]}"; do guest_tell "$guest" flush; done
		await flushed "${all[@]}"
	fi
	guests_kill
	for guest in "${statuses[@]}"; do ((status)) || status=$guest; done
	if [[ -n $trouble ]]; then
		say "the run failed: $trouble"
		trouble="the lab failed: $trouble" status=$EXIT_FAILED
	elif ((status && !statuses[1])); then
		trouble="a server's script exited with status $status"
	fi
	((!signal_status)) || status=$signal_status
	# A command line that the client refused has left every file as it was.
	((status != EXIT_USAGE)) || [[ -n $trouble$client_script ]] || outputs=()
	results_settle "$status" "$trouble"
	judged=$?
	if ((!signal_status && (judged == EXIT_FAILED || !status))); then status=$judged; fi
	if ((status && !signal_status && !${statuses[1]:-0})); then
		say_failed "${trouble:-a kernel logged trouble outside the run}"
	fi
	return "$status"
}
