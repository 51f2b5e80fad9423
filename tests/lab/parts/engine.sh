# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The rdma_cm engine's options, each on a few connections.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

run managed -c 50 -C 3 --managed-qp --first server -t 32 --initiator-depth 4 --responder-resources 2
expect managed 'librdmacm manages the QPs, and the server sends first' 0 '.messages.verified == 150 and .ends.client.qp_timeout != null'
run deep -c 4 -C 100 -S 5000 --signal-every 7
expect deep 'messages are pipelined with few signaled sends' 0 '.messages.verified == 400 and .server_messages.verified == 400'
run empty -c 4 -C 2 -S 0 --timewait skip
expect empty 'empty messages pass, and a skipped timewait is null' 0 '.messages.verified == 8 and .timewait.min_ms == null'
run many-cqs --cq-size 4096 -c 10 -C 2048 -S 8 --signal-every 2048 --delay accept=never --connect-timeout 1 --require 'ok==0'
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
places=(eth0)
! is_full_run || places+=(192.0.2.0/24 2001:db8::1)
for where in "${places[@]}"; do
	keep "bind${where:0:3}" cmstress -b "$where" -c 2 --timewait skip --json "bind${where:0:3}.json"
	expect "bind${where:0:3}" "-b $where, with one port counted once" 0 '.counters.server == null and .counters.client.tx_msgs.req == 2
		and .counters.client.rx_msgs.req == 2 and (.ports | length) == 1'
done
lab-rsh server rdma link add rxe1 type rxe netdev eth1
serve bound-log -b rxe0
keep managing cmstress -s "guest2-admin:$port" -c 2 --timewait skip --json managing.json
expect managing "a server's -b wins over a management port that has a device" 0 '.devices[1].address == "192.0.2.2"'
keep within cmstress -s "[2001:db8::2]:$port" -c 2 --timewait skip --json within.json
expect within '... and of its own addresses, it offers the one that was dialled' 0 '.devices[1].address == "2001:db8::2"'
lab-rsh server "kill $server; rdma link del rxe1"
run wrong-bind -b eth1
expect wrong-bind '-b with no device is refused' 3 'said("-b eth1 matches no local address")'

run churn -c 20 --lifetime 100ms --rounds 5 -a 14 --closer both
expect churn 'churn replaces connections, and holds at most -c' 0 '.outcomes.ok == 100 and .peak_established <= 20 and .not_started == 0'
run overtaken -c 200 -C 0 --workers 2 --abort req-sent=15%,req-rcvd=15%,rep-sent=15%,established=15% --delay listen=500ms
expect overtaken 'a REQ that is read after its client gave up is no second request' 1 '.outcomes.ok == 80 and .ends.server.late_requests > 0
	and .ends.server.repeated_requests <= .retries.req and .foreign_traffic == false'
run nobody -c 100 --window 4 --rdma-addr 192.0.2.99 --resolve-timeout 200ms --resolve-retries 1
expect nobody 'a window that only times out ends the attempts' 1 '.outcomes.addr_error == 4 and .not_started == 96'

mark tx_msgs/rtu
start stopped -c 100 --hold 1h
passed 100
kill -s INT "$client"
collect stopped 15
expect stopped "SIGINT tears down in order and reports" 130 '.verdict == "interrupted"
	and .outcomes.interrupted == 100 and .counters.client.rx_msgs.drep == 100 and .ends.server != null'

is_full_run || return 0

keep sweep cmstress sweep window -s server -c 30 -C 0 --timewait skip --from 8 --repeats 1 --json sweep.json
expect sweep 'a sweep that never fails confirms its top' 0 '.best == 30 and .confirmed and (.steps | map(.value)) == [8, 16, 30, 30]'
