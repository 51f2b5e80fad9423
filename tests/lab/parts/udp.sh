# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --engine udp as the client of a kernel, from a guest with no RDMA device.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

udp() { run "$1" --engine udp "${@:2}"; }
at_server() { lab-rsh server cat "/sys/class/infiniband/rxe0/ports/1/cm_$1"; }

udp taken -c 1
expect taken 'a port that Soft-RoCE holds is named, with the way to free it' 3 'said("in use by Soft-RoCE.*modprobe -r rdma_rxe")'
keep own-kernel "$SOURCE_DIR/examples/own-kernel.sh" -c 20 --drop drep=1 --cm-timeout 16 --json own-kernel.json
expect own-kernel "the example tests its own host's kernel from a namespace" 0 '.outcomes.ok == 20 and .retries.dreq >= 1
	and (.devices | map(.engine)) == ["udp", "rdmacm"] and (.devices | map(.boot_id) | unique | length) == 1'

lab-engine udp
before=$(at_server rx_duplicates/dreq)
# The unprivileged user can neither write in the shared folder nor read a build in /root.
cp "$BUILD_DIR/cmstress" /dev/shm
setpriv --reuid 65534 --regid 65534 --clear-groups /dev/shm/cmstress -s server --engine udp -c 3000 --drop drep=10% \
	--json - >lossy.json 2>lossy.out
echo $? >lossy.status
expect lossy "an ordinary user loses DREPs, and the retries are the server's duplicate DREQs" 0 ".outcomes.ok == 3000
	and .retries.dreq == $(($(at_server rx_duplicates/dreq) - before)) and .dropped.drep >= 334 and .retries.dreq >= .dropped.drep
	and .retries.source == \"engine\" and .ends.server.cqs > 0 and .steps.qp.count == 0 and .repeated_dreqs.received == null"

udp given-up -c 5 --cm-timeout 15 --cm-retries 3 --closer server --delay drep=never --pcap given-up.pcap
expect given-up "the server's kernel gives up by the timers in our REQ" 1 '.outcomes.dreq_timeout == 5 and .retries.dreq == 15
	and .retries.source == "engine" and .counters.server.tx_retries.dreq == 15 and .repeated_dreqs.unanswered == 15
	and .evidence.longest_dreq_timeout_ms < 4000'
target=2001:db8::2 udp v6 -c 20 --no-qp -a 18 --closer both -t 32
expect v6 'IPv6 works, and -a sets the timewait of the other end' 0 '.outcomes.ok == 20 and .timewait.server.predicted_max_ms == 1024
	and .timewait.server.min_us > 1000000 and (.devices | all(.address | test(":")))'
udp outward -c 8 --no-qp --cm-timeout 18 --drop req=1,rep=1,rtu=1,dreq=1 --trace
expect outward 'messages are dropped in both directions, with no firewall' 0 '.outcomes.ok == 8 and .retries.req >= 1 and .retries.rep >= 2
	and .retries.dreq >= 1 and [.dropped.req, .dropped.rep, .dropped.rtu, .dropped.dreq] == [1, 1, 1, 1] and .retries.remainder.rep == 0'
udp twice -c 20 --no-qp --repeat dreq=50%@100ms,rtu=100% -a 20 --timewait check
expect twice "--repeat reaches the kernel's duplicate counters, and is no retry" 0 '.ends.client.repeated == {rtu: 20, dreq: 10}
	and .counters.server.rx_duplicates.rtu == 20 and .counters.server.rx_duplicates.dreq == 10 and .retries.total == 0 and .foreign_traffic == false'
udp late -c 20 --no-qp --hold 1 --rounds 2 -a 12 --repeat req=100%@1500ms --require 'ok==40'
expect late 'the late copy of a REQ does not make the kernel end a later connection' 0 '.ends.client.repeated.req >= 20'
udp closers -c 20 --no-qp --closer both -a 12 --repeat dreq=100%,drep=100%
expect closers 'a kernel that closes too leaves us a DREQ and a DREP to repeat' 0 '.outcomes.ok == 20
	and .ends.client.repeated.dreq >= 1 and .ends.client.repeated.drep >= 1'
nft 'table inet test { chain out { type filter hook output priority 0; udp dport 4791 ip dscp 24 ip ttl 64 counter; }; }'
udp marked -c 2 --no-qp -a 12 -t 96 --pcap marked.pcap
check 'packets leave with the traffic class of -t' eval 'nft list table inet test | grep -E "packets ([6-9]|[1-9][0-9]) "'
forget_rule
start holder --engine udp -c 2 --no-qp --hold 1h --pcap holder.pcap
within 60 test -s holder.pcap.part
keep contained unshare --net --mount --ipc sh -c 'ip link set lo up && exec "$@"' - cmstress --bare -s 127.0.0.9 -b 127.0.0.1 \
	--engine udp -c 2 --no-qp --cm-timeout 8 --cm-retries 0 -a 1 --json contained.json --csv contained.csv
kill -INT "$client"
collect holder
expect contained 'a run in another network namespace takes QP numbers below those that are held' 1 \
	'csv | map(.client_qpn) | length == 2 and all(. > 16000000 and . < 16769024)'
udp faults -c 40 --no-qp --reject 10% --abort req-sent=10%,rep-rcvd=10%,established=10% --delay rtu=50ms@10%
expect faults 'rejects, aborts and delays work as with the kernel' 1 '.outcomes.rejected == 4 and .outcomes.aborted == 12 and .outcomes.ok == 24'
udp held -c 2 --no-qp --cm-timeout 16 --delay accept=3s
expect held "the kernel's MRA stops our resends" 0 '.retries.req == 2 and .counters.client.rx_msgs.mra == 2'

serve plain --bare -c 20 -b 192.0.2.2 --private-data c0ffee
udp bare --bare -p "$port" -c 20
expect bare 'a bare listener accepts us, and its REP gives the timewait' 0 '.outcomes.ok == 20 and .retries.source == "engine"
	and .timewait.client.predicted_max_ms == 512 and (csv | all(.peer_private_data == "0xc0ffee"))'

keep measured cmstress timeouts --measure -s server --engine udp 0 12 16
expect measured "timeouts --measure finds the kernel's timers as predicted" 0 'said("16 256 ms \\| 2[5-9][0-9] ms 15/15 \\| 2[5-9][0-9] ms 15/15 ")
	and said("9 of 9 timers are as predicted")'
