# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Faults, exact retries, and proof that verify can fail.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

no_rules() { prints_no . nft list ruleset; }
no_instances() { prints_no . ls /sys/kernel/tracing/instances; }

count=300
! is_full_run || count=3000
run lossy -c "$count" --drop drep=10% --trace
expect lossy 'with 10% of DREPs dropped, the traced retries are the counted ones' 0 ".outcomes.ok == $count"'
	and ($csv | split("\n")[1:-1] | map(split(",")[23] | tonumber) | add) == .counters.client.tx_retries.dreq
	and .counters.client.tx_retries.dreq >= .dropped.drep and .dropped.drep >= .attempts / 10 and .retries.source == "trace"
	and .repeated_dreqs.stateless + .repeated_dreqs.from_timewait == .retries.dreq and .resends.client_dreq.retry_limit == 15'
expect lossy '... and the slowest ladder shows its DREP as lost' 0 '.slow_attempts[0].timeline
	| map(select(.lost) | .event) | length > 0 and all(. == "DREP sent (loss inferred from a resend)")'

# This waits over a minute, during which the runs that drop nothing can go on.
mark rx_msgs/dreq
start classic -c 20 --closer server --drop drep=5 --linger 100s -v
classic=$client
passed 20
is_spent() { prints_no ' drop$' lab-rsh server nft list ruleset; }
check 'a first-N rule goes once it is spent' within 20 is_spent
run second --drop rep=1
expect second 'a second dropping run on the same addresses is refused' 3 'said("another run is already dropping")'
# verify has the same case, without the report.
is_full_run || { kill -INT "$classic" && collect classic 30 "$classic"; }
keep loopback cmstress --drop drep=1
expect loopback 'a drop on one port is refused before the run' 3 'said("bypass netfilter")'
run slow -c 4 -C 0 --delay rtu=5s@50% --delay drep=1s --trace
expect slow 'a delayed RTU brings a resent REP, and a delayed DREP is timed' 0 '.faults.delay_rtu == 2 and .retries.rep == 2
	and (csv | all(.drep_delay_us >= 1000000 and .disconnect_us >= 1000000))'
run never -c 2 --delay rtu=never --connect-timeout 2
expect never 'an RTU that never comes is a timeout at the server' 1 '.outcomes.connect_timeout == 2'
run key -c 2 --bad-key 100%
expect key 'completion errors are named at both ends' 1 'said("IBV_WC_REM_OP_ERR") and said("IBV_WC_LOC_(QP_OP|PROT)_ERR")'
LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=corrupt run corrupt -c 2 -C 3
expect corrupt 'a changed byte is caught at the other end' 1 '.outcomes.data_error == 2 and said("server: message 1 had the wrong")'

mark tx_msgs/rtu
cmstress -s 2001:db8::2 -c 2 --drop drep=50% --trace --hold 1h >killed.out 2>&1 &
client=$!
passed 2
check 'a run has a rule and a trace instance while it lasts' eval 'nft list ruleset | grep -q " drop$" && ls -d /sys/kernel/tracing/instances/cmstress-*'
kill -KILL "$client"
collect killed
check 'rules vanish after SIGKILL' no_rules
run after -c 1 --trace
check "the next run removes a killed run's trace instance, and its own" no_instances

mark tx_msgs/rtu
start lost -c 2 --trace --hold 1h
passed 2
kill -STOP "$client"
echo 1 >"$(echo /sys/kernel/tracing/instances/cmstress-*)/buffer_size_kb"
run noise -c 200 --no-qp --timewait skip
kill -CONT "$client"
kill -INT "$client"
collect lost
expect lost 'lost trace events make the counts inexact' 130 '.ends.client.trace_lost > 0 and .retries.source == "timing" and said("trace events were lost")'
expect lost "another run's use of the port is noted" 130 '.foreign_traffic and said("Something else used the port")'

if is_full_run; then
	collect classic 120 "$classic"
	expect classic 'a DREP lost after timewait times the server out, and the text says why' 1 '.outcomes.dreq_timeout == 5 and .outcomes.ok == 15
		and (csv | map(select(.server_outcome == "dreq_timeout" and .client_outcome == "ok")) | length) == 5
		and said("The DREP was lost, and the client guest1 kept its cm_id past timewait") and ($text | test("[|]  +DISCONNECTED with ETIMEDOUT [|]"))'
fi

keep v6 cmstress -s 2001:db8::2 -c 2 --drop drep=1 --json v6.json -a 14
expect v6 'rules cover IPv6, and retries are estimated without --trace' 0 '.dropped.drep == 1 and .retries.dreq == 1
	and .retries.source == "timing" and said("estimated from timing") and .foreign_traffic == false'

drop_behind_its_back 'udp dport 4791 @th,352,16 0x16 numgen inc mod 30 5'
keep behind cmstress verify -s server --junit behind.xml clean-client-close clean-server-close
forget_rule
expect behind "a DREP dropped behind verify's back fails the client's close alone" 1 'said("not ok 1 - clean-client-close .*expected retries.total==0, observed .* ok 2 - clean-server-close # 1 passed")'
check 'its JUnit file has that failure' grep -q 'name="clean-client-close".*<failure' behind.xml
cmstress -s server -c 2 --no-qp --no-listener --rate 5 --lifetime 1s --duration 1h >neighbour.out 2>&1 &
client=$!
mark rx_msgs/rej && passed 1
keep crowded cmstress verify -s server reject
kill "$client" && collect neighbour
expect crowded "another program's REJs make verify skip, not fail or pass" 3 'said("SKIP the port counted messages that were not this run")'
drop_behind_its_back 'udp dport 4791 @th,352,16 0x13 numgen inc mod 100 0'
run unplanned -c 5 -C 0
forget_rule
expect unplanned 'a loss that was not planned is diagnosed' 0 'said("counters show that some packets did not arrive: 1 of 6 REPs from the server guest2 to the client guest1. That is loss on the path")'
run backlog -c 2 -C 0 --backlog 1 --delay listen=500ms -a 14
expect backlog 'a full backlog is diagnosed' 0 'said("the listen backlog was full")'

is_full_run || return 0

keep wrong cmstress verify -s server --expect-cm-timeout 19 resend-interval reject
expect wrong 'a wrong --expect-cm-timeout fails resend-interval alone' 1 'said("not ok 1 - resend-interval .*expected resends.client_dreq.late==0, observed 4.* ok 2 - reject # 1 passed")'
serve strict
run unallowed -p "$port" --drop req=1
expect unallowed 'a server drops nothing without --allow-drop' 3 'said("--allow-drop")'
keep skipped cmstress verify -s server -p "$port" req-lost reject
expect skipped 'verify skips what cannot run, with the reason' 0 'said("ok 1 - req-lost # SKIP .*--allow-drop.* ok 2 - reject #")'
