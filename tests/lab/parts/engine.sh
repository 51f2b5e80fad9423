#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The engine's options, each on a few connections.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
if on_host; then
	boot ''
	finish
	exit
fi

run managed -c 50 -C 3 --managed-qp --first server -t 32 --initiator-depth 4 --responder-resources 2
expect managed 'librdmacm manages the QPs, and the server sends first' 0 '.messages.verified == 150 and .ends.client.qp_timeout != null'
run deep -c 4 -C 100 -S 5000 --signal-every 7
expect deep 'messages are pipelined with few signaled sends' 0 '.messages.verified == 400 and .server_messages.verified == 400'
run empty -c 4 -C 2 -S 0 --timewait skip
expect empty 'empty messages pass, and a skipped timewait is null' 0 '.messages.verified == 8 and .timewait.min_ms == null'
run many-cqs -c 10 -C 2048 -S 8 --signal-every 2048 --delay accept=never --connect-timeout 1 --require 'ok==0'
expect many-cqs 'CQs grow, and past max_cqe more are added' 0 '.ends.client.cq_resizes > 0 and .ends.client.cqs == 2
	and .outcomes.connect_timeout == 10'
run shared -c 90 -C 5 --srq --workers 3 --rounds 2
expect shared 'workers, an SRQ and rounds work together' 0 '.outcomes.ok == 180 and .messages.verified == 900
	and .peak_established == 90 and .ends.server.listeners == 3 and (csv | map(.attempt) | sort) == [range(1; 181)]'
run no-qp -c 50 --no-qp
expect no-qp '--no-qp takes numbers from the top' 0 '.steps.qp.count == 0 and (csv | all(.client_qpn > 16000000 and .server_qpn > 16000000))'
run lifetime -c 4 -C 0 --packet-lifetime 17 -a 12
expect lifetime '--packet-lifetime moves the CM, and -a then only the QP' 0 '.ends.server.packet_lifetime == 17
	and .timewait.client.predicted_min_ms == 1024 and .timewait.min_ms > 1004 and said("only the QP.s timer")'

keep v6 cmstress -s 2001:db8::2 -c 5 --json v6.json
expect v6 'IPv6' 0 '.devices | map(.address) == ["2001:db8::1", "2001:db8::2"]'
keep scoped cmstress -s 'fe80::ff:fe00:2%eth0' -c 5 --json scoped.json
expect scoped 'IPv6 with a scope' 0 '.devices | all(.address | startswith("fe80::"))'
keep admin cmstress -s guest2-admin -b rxe0:1 -c 5 --json admin.json
expect admin 'a control address with no device gets an offer of one that has' 0 '.devices[1].address == "192.0.2.2"'
for where in eth0 192.0.2.0/24 2001:db8::1; do
	keep "bind${where:0:3}" cmstress -b "$where" -c 2 --timewait skip --json "bind${where:0:3}.json"
	expect "bind${where:0:3}" "-b $where, with one port counted once" 0 '.counters.server == null and .counters.client.tx_msgs.req == 2
		and .counters.client.rx_msgs.req == 2 and (.ports | length) == 1'
done
run wrong-bind -b eth1
expect wrong-bind '-b with no device is refused' 3 'said("-b eth1 matches no local address")'

run paced -c 40 -C 0 --rate 20 --arrivals burst:10 --disconnect-rate 40 --hold 500ms
expect paced 'bursts are due together, and DREQs are paced' 0 '(csv | map(.due_us) | unique | length) == 4
	and (csv | all(.start_us >= .due_us)) and .seconds.connect > 1.5 and .seconds.disconnect > 0.97 and .steps.hold.min_us > 500000'
for again in 1 2; do run "poisson$again" -c 20 --no-qp --rate 100 --arrivals poisson --seed 7 --timewait skip; done
gaps() { sort -n "$1" | awk -F, 'NR == 2 { first = $15 } NR > 2 { print int(($15 - first + 5) / 1000) }'; }
check 'a seed repeats the arrivals' test "$(gaps poisson1.csv)" = "$(gaps poisson2.csv)" -a "$(gaps poisson1.csv | wc -l)" = 19
run behind -c 300 --rate 100k --timewait skip
expect behind 'a generator that fell behind says so' 0 'said("fell behind") and .steps.from_due.max_us > .steps.from_start.min_us'
run churn -c 20 --lifetime 100ms --duration 4 -a 14 --closer both
expect churn 'churn replaces connections, and holds at most -c' 0 '.attempts > 60 and .peak_established <= 20 and .not_started == 0'
run timed -c 5 --duration 2 --timewait skip
expect timed '--duration repeats rounds' 0 '.rounds > 1 and .attempts == 5 * .rounds'

run deadline -c 100 --rate 10 --deadline 1
expect deadline '--deadline stops the run, and what never started fails it' 1 '.not_started > 0 and .not_started + .attempts == 100
	and .outcomes.interrupted == .attempts and .stopped == "deadline"'
run failures -c 1000 --rate 50 --reject 50% --max-failures 3
expect failures '--max-failures stops the run' 1 '.outcomes.rejected >= 3 and .not_started > 0 and said("reject 28, consumer")'
run nobody -c 100 --window 4 --rdma-addr 192.0.2.99 --resolve-timeout 200ms --resolve-retries 1
expect nobody 'a window that only times out ends the attempts' 1 '.outcomes.addr_error == 4 and .not_started == 96'

for signal in INT:130 TERM:143; do
	mark tx_msgs/rtu
	start "${signal%:*}" -c 100 --hold 1h
	passed 100
	kill -s "${signal%:*}" "$client"
	collect "${signal%:*}" 15
	expect "${signal%:*}" "SIG${signal%:*} tears down in order and reports" "${signal#*:}" '.verdict == "interrupted"
		and .outcomes.interrupted == 100 and .counters.client.rx_msgs.drep == 100 and .ends.server != null'
done
mark tx_msgs/rtu
start twice -c 4 --hold 1h
passed 4
drop_behind_its_back 'iif eth0'
kill -INT "$client"
within 10 grep -q 'signal again' twice.out
keep_signalling() { ! kill -INT "$client"; }
within 10 keep_signalling 2>/dev/null
collect twice 5
forget_rule
expect twice 'a second signal exits at once' 130 '. == null'

keep sweep cmstress sweep window -s server -c 30 -C 0 --timewait skip --from 8 --repeats 1 --json sweep.json
expect sweep 'a sweep that never fails confirms its top' 0 '.best == 30 and .confirmed and (.steps | map(.value)) == [8, 16, 30, 30]'
keep limit cmstress sweep connections -s server --no-qp --timewait skip --from 4 --require 'peak_established<=11' --repeats 1 --json limit.json
expect limit 'a sweep finds the highest value that passes' 0 '.best == 11 and .lowest_failed == 12 and .steps[-1].repeat'
finish
