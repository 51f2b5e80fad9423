# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --disturb, on the host: what it refuses, the check that the guests have recovered, and the summary.
# lab-disturb makes the disturbances.
# shellcheck shell=bash

readonly DISTURB_KINDS=(device address neighbour link netns kill memory)

# disturb_set LIST
disturb_set() {
	local kind kinds
	disturb=${1,,}
	disturb=${disturb//neighbor/neighbour}
	[[ $disturb != all ]] || return 0
	IFS=, read -ra kinds <<<"$disturb,"
	for kind in "${kinds[@]}"; do
		[[ $kind != *' '* && " ${DISTURB_KINDS[*]} " == *" $kind "* ]] ||
			die "$EXIT_USAGE" "--disturb takes all, or some of ${DISTURB_KINDS[*]} with commas between them, not '$1'"
	done
}

disturb_check_usage() {
	local kernel
	if [[ -z $disturb ]]; then
		[[ -z $disturb_seed ]] || die "$EXIT_USAGE" '--disturb-seed needs --disturb'
		return
	fi
	((${#compared[@]} == 0)) || die "$EXIT_USAGE" '--compare measures times, which --disturb would distort: leave out one of them'
	[[ -n $client_script || $(subcommand) =~ ^(verify|)$ ]] ||
		die "$EXIT_USAGE" "--disturb goes with a plain run, verify or a script, and not with $(subcommand)"
	for kernel in "$client_kernel" "$server_kernel" "${kernels[@]}"; do
		if [[ ,$disturb, == *,memory,* ]] && ((!debug)) && is_series "$kernel"; then
			die "$EXIT_USAGE" "--disturb memory needs --debug, since Debian's kernels have no fault injection"
		fi
	done
	[[ -n $disturb_seed ]] || disturb_seed=$(value_among --seed '' "${arguments[@]}")
	[[ $disturb_seed =~ ^[0-9]{1,9}$ ]] || disturb_seed=$((RANDOM * 1000 + RANDOM % 1000))
}

# Prints how many disturbances of that kind the guests made.
disturb_count() { cat "$work"/guest*.disturb.log 2>/dev/null | grep -c "^\[[0-9.]*\] $1: "; }

# A client takes the loss of its server for a disturbance, but only SIGKILL is one.
disturb_check_servers() {
	local death
	death=$(grep -Ehs 'the (run in process .*|listener) died: ' "$work"/guest*.{server,recovery}.log | grep -m 1 -v 'died: Killed')
	[[ -z $death ]] || problems+=("a server crashed: $death")
}

# A job that nothing disturbed has shown nothing, so it is no pass.
disturb_summarise() {
	local kind count counts=() total=0 note
	while read -r _ note; do say "$note"; done < <(grep -hs '^note: ' "$work"/guest*.disturb.log | sort -u)
	for kind in "${DISTURB_KINDS[@]}"; do
		count=$(disturb_count "$kind")
		total=$((total + count))
		[[ ,$disturb, != *,$kind,* && ($disturb != all || $count == 0) ]] || counts+=(", $kind $count")
	done
	if ((total)); then
		say "disturbed with --disturb-seed $disturb_seed$(printf %s "${counts[@]}")"
	else
		obstacles+=('the run ended before --disturb had done anything: make it last longer, as with --hold or --rounds')
	fi
}

disturb_show_last() {
	local guest
	for ((guest = 1; guest <= guests; guest++)); do
		[[ -s $work/guest$guest.disturb.log ]] || continue
		say "the last disturbances in guest $guest:"
		grep '^\[' "$work/guest$guest.disturb.log" | tail -n 8 | sed 's/^/  /' >&2
	done
}

# Has the guests undo the disturbances, start new servers, and make an ordinary run.
guests_recover() {
	stage restore "$STAGE_SECONDS" 'undoing the disturbances' || return
	stage serve "$STAGE_SECONDS" 'starting the servers again' || return
	if stage probe "$STAGE_SECONDS" 'making an ordinary run after the disturbances'; then
		say "recovered: $(grep -m 1 '^PASS' "$work/guest1.recovery.log")"
	else
		head -n 60 "$work/guest1.recovery.log" >&2
	fi
	stage flush "$STAGE_SECONDS" "ending the ordinary run's processes"
}
