# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The main job: 3000 connections, with counters that the test reads for itself.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

# One line for each counter: end, group, message and value.
counters() {
	local end
	for end in client server; do
		lab-rsh "$end" 'cd /sys/class/infiniband/rxe0/ports/1 && grep . cm_*/*' | sed "s/^cm_/$end /; s,[/:], ,g"
	done
}

counters >before
run main -c 3000 -C 10 -S 200
# The first requests that measure the response timeout can arrive before the run reads its counters.
changes=$(counters | paste before - | sed '/^client rx_msgs sidr_req/d' |
	awk '{ printf "%s.counters.%s.%s.%s == %d", (NR > 1 ? " and " : ""), $1, $2, $3, $8 - $4 }')
expect main '3000 connections are up at once, and 30000 messages are verified' 0 '
	.verdict == "pass" and .outcomes.ok == 3000 and .peak_established == 3000
	and .messages == {sent: 30000, received: 30000, verified: 30000} and .server_messages.verified == 30000
	and all(.timewait.client, .timewait.server; .count + .untimed == 3000 and .count > 0) and .leaked == 0 and .strays == 0'
expect main "the QP attributes of its sample are read at both ends" 0 '.qp_attributes == {checked: 34, at_both_ends: 34, wrong: 0, first_wrong: null}'
expect main "one round says nothing of the kernel's memory" 0 '.kernel_growth == null and .ends.server.kernel_growth == null
	and said("no leaked cm_ids, QPs, CQs or MRs") and (said("s kernel memory (did|was|grew)") | not)'
expect main 'the counters are the changes in sysfs' 0 ".counters.client.tx_msgs.req >= 3000 and $changes"
expect main 'the report fits on a screen' 0 '$text | split("\n") | map(select(startswith("cmstress:") | not))
	| length <= 45 and (map(length) | max) <= 80'

for exponent in 14:256 20:4096; do
	run "a${exponent%:*}" -c 10 -C 0 -a "${exponent%:*}"
	expect "a${exponent%:*}" "-a ${exponent%:*} gives a timewait of ${exponent#*:} ms" 0 "
		.timewait.min_ms > ${exponent#*:} - 20 and .timewait.client.p50_us / 1000 < ${exponent#*:} * 9 / 8 + 200
		and .timewait.server.predicted_max_ms == ${exponent#*:} and .ends.client.qp_timeout == ${exponent%:*}
		and .ends.server.qp_timeout == ${exponent%:*} and said(\"changed the CM's timers\")"
done

is_full_run || return 0

run rounds "${MANY_ROUNDS[@]}"
expect rounds "a healthy kernel's memory does not keep growing" 0 '.kernel_growth == 0 and .diagnosis == []
	and all(.ends[]; .kernel_growth_ids >= 4000) and said("server.s kernel memory did not keep growing")'
# A REQ is first resent after 4.6 s on 6.12, and after 6.1 s on 6.1.
run unqueued -c 400 --no-qp --window 0 --delay accept=8s --timewait skip
expect unqueued 'a kernel that sends every REQ at once is not said to queue' 0 '.retries.req == 400 and (said("queues") | not)'
run one-by-one -c 64 -C 4096 --signal-every 4096 -S 1 --peer-timeout 5
expect one-by-one 'a long turn of many short calls is no stuck call' 0 '.messages.verified == 64 * 4096'
keep alone cmstress -c 3000
expect alone 'both ends run on one host' 0 'said("PASS: 3000 of 3000 connections ok, 3000 up at once")'
run by-server -c 3000 -C 0 --closer server
expect by-server 'the server closes 3000' 0 '.outcomes.ok == 3000 and .counters.client.tx_msgs.dreq == 0
	and .counters.server.rx_msgs.drep >= 3000 and .steps.disconnect.count == 3000'
run by-both -c 3000 -C 0 --closer both
expect by-both 'both ends close 3000, and some DREQs cross' 0 '.outcomes.ok == 3000 and .crossed > 0'
run cmpost --preset cmpost -c 3000 -S 200
expect cmpost "cmpost's load is accounted for, with its retries" '0|1' '.attempts == 3000
	and .plan.window == 0 and .plan.closer == "server" and .plan.first == "server"
	and said("retries REQ [0-9]+, REP [0-9]+, DREQ [0-9]+") and said("warning: .*MAD receive queue")'
# Timewait is 512 ms on 6.12, and 2048 ms on 6.1.
earliest=492 latest=1577
[[ $(uname -r) != 6.1.* ]] || earliest=2028 latest=3305
run lingering --preset cmpost -c 3000 --drop drep=1% --linger 200s --trace --deadline 45s
expect lingering 'timewaits that were read late do not contradict their verdict' '0|1' ".timewait.early == 0 and .timewait.min_ms > $earliest
	and (.timewait.late > 0 or .timewait.max_ms < $latest)"
