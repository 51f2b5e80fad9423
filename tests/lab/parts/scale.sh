# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The largest runs, and ten minutes of churn. Only in a full run.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

keep no-qp cmstress -s server -c 100000 --no-qp --json no-qp.json
expect no-qp '100000 connections without QPs are up at once' 0 '.peak_established == 100000 and .outcomes.ok == 100000'
keep srq cmstress -s server -c 40000 --srq --json srq.json
expect srq '40000 QPs on an SRQ are up at once' 0 '.peak_established == 40000 and .outcomes.ok == 40000'

# Resident KiB, mapped queues and descriptors of a process in a guest. The device's queues are
# counted apart, since they come and go with the QPs of the moment.
footprint() {
	lab-rsh "$1" "cat /proc/$2/smaps" | awk '
		/^[0-9a-f]+-/ { is_queue = /uverbs/; queues += is_queue }
		/^Rss:/ && !is_queue { kib += $2 }
		END { printf "%d %d ", kib, queues }'
	lab-rsh "$1" "ls /proc/$2/fd | wc -l"
}
has_run_for() { grep -Eq "^cmstress: $1 s churn" churn.out; }

serve churn-server
cmstress -s server -p "$port" -c 200 --lifetime 500ms --duration 10m --json churn.json --csv /dev/null >churn.out 2>&1 &
client=$!
within 200 has_run_for '12[0-9]'
child=$(lab-rsh server "cat /proc/$server/task/$server/children")
early=("$(footprint client "$client")" "$(footprint server "${child% }")")
within 600 has_run_for '58[0-9]'
late=("$(footprint client "$client")" "$(footprint server "${child% }")")
collect churn
expect churn 'ten minutes of churn pass' 0 '.attempts > 20000 and .peak_established <= 200 and (.series.rows | length) <= 512'
for end in 0 1; do
	read -r kib_early _ fds_early kib_late queues fds_late <<<"${early[end]} ${late[end]}"
	echo "end $end: $kib_early KiB and $fds_early descriptors at 2 minutes, $kib_late and $fds_late near 10, with $queues queues"
	check "memory and descriptors stay flat at end $end" test "$kib_early" -gt 0 -a "$kib_late" -le $((kib_early + 512)) -a "$fds_late" = "$fds_early"
	# Churn has two slots for each of the 200, a QP has two queues, and there are a few CQs.
	check "queues are unmapped with their QPs at end $end" test "$queues" -gt 0 -a "$queues" -le $((2 * 400 + 16))
done
