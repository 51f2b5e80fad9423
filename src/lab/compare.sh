# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --compare: runs two kernels in turn, so that changes in the host's load affect both alike, and
# then prints the table of "cmstress compare".
# shellcheck shell=bash

compare_run() {
	local run side name status worst=0 folder=${logs:-$work} pair_options pair_arguments lab
	local names=(old new) old=() new=()
	trap 'kill "$lab" 2>/dev/null; wait; exit 130' INT
	trap 'kill "$lab" 2>/dev/null; wait; exit 143' TERM
	"$cmstress" --check-usage compare "${table_options[@]}" old --vs new || return
	((timeout == 0)) || common_options+=(--timeout "$timeout")
	for ((run = 1; run <= repeats; run++)); do
		for side in 0 1; do
			name=${names[side]}-$run
			matrix_arguments "$name"
			rm -f "$folder/$name.json"
			setpriv --pdeathsig TERM "$self" "${common_options[@]}" "${pair_options[@]}" ${logs:+--logs "$logs/$name"} \
				--kernel "${kernels[side]}" -- "${pair_arguments[@]}" -q --json "$folder/$name.json" >"$work/report" &
			lab=$!
			wait "$lab"
			status=$?
			((status <= EXIT_FAILED)) || return "$status"
			say "$name: $(grep -m 1 '^FAIL' "$work/report" || head -n 1 "$work/report")"
			grep -q ' connections ok' "$work/report" || return "$EXIT_FAILED"
			# The table shows neither a report in the new kernel's log nor a guest that
			# stopped, so look for those here.
			if ((side)) && grep -qE '"fails": *true|"console_log":' "$folder/$name.json"; then
				worst=$EXIT_FAILED
			fi
		done
		old+=("$folder/old-$run.json") new+=("$folder/new-$run.json")
	done
	"$cmstress" compare --fail-on-regression "${table_options[@]}" "${old[@]}" --vs "${new[@]}"
	status=$?
	return $((worst ? worst : status))
}
