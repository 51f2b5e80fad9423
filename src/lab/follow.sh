# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Takes the guests through the stages of a run, and follows their events. Every stage but the job
# itself has a deadline, so that a wedged guest cannot keep the lab waiting.
# shellcheck shell=bash

readonly BOOT_SECONDS=300 STOP_SECONDS=60 BLOCKED_SECONDS=20
# A guest gives up on a stuck step by itself, so this limit is only for a guest that cannot.
readonly STAGE_SECONDS=600
# How long a guest may leave pings unanswered. Only a run that ends with a teardown sends them.
readonly SILENCE_SECONDS=150
running=0 job_is_over=0 signal_status=0 deadline=0 next_ping=0
# The guests that still answer, and when each last did. Both arrays are indexed by guest.
living=() heard=()
# What failed the run, and what only kept the lab from doing all that it was asked.
problems=() obstacles=()

# The first signal goes to the client, which reports. A second ends the lab, as does the first
# once the job is over.
job_signal() {
	((running && !job_is_over && !signal_status)) || exit "$2"
	signal_status=$2
	deadline=$((SECONDS + STOP_SECONDS))
	guest_tell 1 signal "${1/HUP/TERM}"
}

tell_living() {
	local guest
	for guest in "${living[@]}"; do guest_tell "$guest" "$@"; done
}

# Fails, with $trouble set, when a guest has died or has fallen silent since the last call.
guests_check() {
	local guest
	for guest in "${living[@]}"; do
		if ! guest_alive "$guest"; then
			trouble="guest $guest stopped"
		elif ((running && teardown && SECONDS > heard[guest] + SILENCE_SECONDS)); then
			trouble="guest $guest has not answered for $SILENCE_SECONDS s"
		else
			continue
		fi
		unset "living[guest]"
		tail -n 20 "$work/guest$guest".{kernel,qemu}.log >&2
		return 1
	done
	if ((running && teardown && SECONDS >= next_ping)); then
		# A lab that was suspended has asked nothing meanwhile, so that silence does not count.
		if ((SECONDS > next_ping + STOP_SECONDS)); then
			for guest in "${living[@]}"; do heard[guest]=$SECONDS; done
		fi
		next_ping=$((SECONDS + 1))
		tell_living ping
	fi
}

# await EVENT GUEST... returns 1 with $trouble set if a guest fails or dies, or time runs out.
await() {
	local wanted=$1 event guest value
	local -A missing=()
	for guest in "${@:2}"; do missing[$guest]=1; done
	while ((${#missing[@]})); do
		# Poll before reading: a read that times out in the middle of a line loses that
		# line.
		if read -r -t 0 -u "$events" && read -r -t 10 -u "$events" event guest value; then
			heard[guest]=$SECONDS
			case $event in
			finished) statuses[guest]=$value ;;
			problem) problems+=("guest $guest: $value") ;;
			failed) trouble="guest $guest: $value" && return 1 ;;
			esac
			[[ $event != "$wanted" ]] || unset "missing[$guest]"
			continue
		fi
		guests_check || return
		if ((deadline && SECONDS >= deadline)); then
			trouble="timed out"
			return 1
		fi
		sleep 0.1
	done
}

# stage ORDER SECONDS WHAT: gives every living guest the order, and waits until each has done it.
# Fails if that adds to $problems.
stage() {
	local trouble='' before=${#problems[@]}
	deadline=$((SECONDS + $2))
	tell_living "$1"
	await "did-$1" "${living[@]}" || problems+=("$trouble while $3")
	((${#problems[@]} == before))
}

# Has each guest's kernel list its blocked tasks on its console, and shows those lists.
show_blocked_tasks() {
	local guest trouble tasks
	deadline=$((SECONDS + BLOCKED_SECONDS))
	tell_living blocked
	await did-blocked "${living[@]}"
	for guest in "${living[@]}"; do
		tasks=$(sed -nE '/sysrq: .*Show Blocked State/,/cmstress-lab: no more blocked tasks/ {
			s/\r//; s/^\[[ 0-9.]*\](\[[^]]*\])? //
			/state:[A-Z]|^ [^?<].*\+0x|^Workqueue: /s/^/  /p }' "$work/guest$guest.kernel.log")
		[[ -z $tasks ]] || { say "the blocked tasks of guest $guest:" && head -n 120 <<<"$tasks" >&2; }
	done
}

guests_tear_down() {
	local guest
	stage teardown "$STAGE_SECONDS" 'deleting the devices' && return
	for guest in "${living[@]}"; do cat "$work/guest$guest.teardown.log" >&2 2>/dev/null; done
	return 1
}

# Ends what the job left behind, and looks at what the kernels have kept. It stops at the first
# stage that fails, since the later ones would only wait for the same thing.
job_wind_up() {
	stage flush $((teardown ? STAGE_SECONDS : STOP_SECONDS)) "ending the run's processes" || return
	if [[ -n $disturb ]] && ((${#living[@]} == guests && !signal_status)); then
		guests_recover || return
	fi
	((!teardown)) || guests_tear_down
}

job_follow() {
	local workers=(1) trouble=''
	[[ -z $server_script ]] || workers=("${living[@]}")
	deadline=$((timeout ? SECONDS + timeout : 0))
	tell_living go
	if ! await finished "${workers[@]}"; then
		problems+=("$trouble")
		[[ $trouble == *stopped ]] || show_blocked_tasks
		((teardown)) || return 0
	fi
	job_is_over=1
	job_wind_up || show_blocked_tasks
	[[ -z $coverage ]] || stage coverage "$STAGE_SECONDS" 'copying the coverage counts from the guests'
}

job_run() {
	local statuses=() trouble='' status=0 guest judged errors=()
	for guest in "${!qemu_pids[@]}"; do living[guest]=$guest; done
	deadline=$((SECONDS + BOOT_SECONDS))
	await ready "${living[@]}" || die "$EXIT_CANNOT_RUN" "the lab did not come up: $trouble"
	for guest in "${living[@]}"; do heard[guest]=$SECONDS; done
	running=1
	job_follow
	guests_kill
	[[ -z $disturb ]] || disturb_check_servers
	[[ -z $disturb ]] || disturb_summarise
	[[ -z $coverage ]] || coverage_report

	for guest in "${statuses[@]}"; do ((status)) || status=$guest; done
	for trouble in "${problems[@]}"; do
		say "the run failed: $trouble"
		errors+=("the lab failed: $trouble") status=$EXIT_FAILED
	done
	if ((!${#errors[@]} && status && !statuses[1])); then
		errors=("a server's script exited with status $status")
	fi
	for trouble in "${obstacles[@]}"; do
		say "$trouble"
		((status)) || errors+=("the lab could not finish: $trouble") status=$EXIT_CANNOT_RUN
	done
	((!signal_status)) || status=$signal_status
	# A command line that the client refused has left every file as it was.
	((status != EXIT_USAGE)) || [[ -n ${errors[*]}$client_script ]] || outputs=()
	results_settle "$status" "${errors[@]}"
	judged=$?
	if ((!signal_status && (judged == EXIT_FAILED || !status))); then status=$judged; fi
	[[ -z $disturb || $status != "$EXIT_FAILED" ]] || disturb_show_last
	if ((status && !signal_status && !${statuses[1]:-0})); then
		say_failed "${errors[0]:-a kernel logged trouble before or after the run}"
	fi
	return "$status"
}
