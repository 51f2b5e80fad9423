# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Broken paths between healthy hosts: what doctor and a run's diagnosis make of each.
# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

. "$SOURCE_DIR/tests/lab/parts/broken.sh"
to_server='from the client guest1 .192.0.2.1. reaches the server guest2 .192.0.2.2.'
to_client='from the server guest2 .192.0.2.2. reaches the client guest1 .192.0.2.1.'

doctor healthy
expect healthy 'doctor walks the whole path of a healthy lab, and warns of nothing' 0 '.verdict == "pass" and .warnings == 0
	and [.paths[0].steps[] | select(.state == "ok") | .step] == ["control", "neighbour", "handshake", "small message", "large message", "close"]
	and [.ends[].device.mtu] == [1024, 1024] and said("3072 bytes each way")'
doctor silent -q
expect silent '... and with -q says nothing' 0 '$text == ""'

filter server "$roce"
doctor firewall
doctor unprobed --no-probe
keep firewall-bare cmstress doctor --json firewall-bare.json --bare -s server -p 7000
run firewalled -c 4 --connect-timeout 3s --junit firewalled.xml
run uncontrolled "${brief[@]}" --no-probe
cured firewalled "${brief[@]}"
unfilter server
stops_at firewall "the server's firewall" handshake '"client"' "Nothing $to_server.*guest2 found that [0-9]+ RoCE packets reached eth0, that its RDMA device got 0.*chain inet test guard"
expect unprobed '... which --no-probe does not try' 0 '.paths == [] and said("^PASS: the hosts are ready for this run .0 failed")'
expect firewall-bare '... and which a bare peer gives no direction for' 3 '.paths | any(.steps | last | .step == "handshake" and .from == null
	and (.found | test("No answer came")))'
expect firewalled '... and a run says the same, with no word of windows' 1 ".diagnosis | length == 1 and (.[0] | test(\"^Nothing $to_server\") and (test(\"window\") | not))"
expect uncontrolled '... but with --no-probe claims no cause' 1 '.controls == null and said("Check that UDP port 4791") and (said("chain") | not)'
check '... in JUnit too, with the outcomes' eval 'grep -q "^outcomes: connect_timeout 4" firewalled.xml && grep -q "^diagnosis: Nothing from" firewalled.xml'

filter client "$roce"
doctor way-back
unfilter client
stops_at way-back "the client's firewall" handshake '"server"' "Requests arrive, but no reply $to_client.*guest1 found that .* chain inet test guard"

filter server "$roce ip dscp 26"
doctor dscp -t 106
unfilter server
stops_at dscp 'one DSCP class that is dropped' handshake '"client"' 'with DSCP 26 .-t 106.'

ip neigh replace 192.0.2.2 lladdr 02:00:00:00:00:99 dev eth0
doctor wrong-mac
stops_at wrong-mac 'a wrong static MAC address' handshake '"client"' 'guest1 sends packets for 192.0.2.2 to the MAC address 02:00:00:00:00:99.*static neighbour: 192.0.2.2 is fixed at 02:00:00:00:00:99'
cured wrong-mac "${brief[@]}"

lab-rsh server 'echo 8 >/proc/sys/net/ipv4/conf/eth0/arp_ignore; ip neigh flush dev eth0'
ip neigh flush dev eth0
doctor no-arp
stops_at no-arp 'a server that answers no ARP' neighbour null 'The address lookup from the client guest1.* failed, so no CM message.*guest2 found that arp_ignore is 8'
cured no-arp "${brief[@]}"

# The BTH's opcode, where 0x64 is a datagram's; and the MAD's attribute, where 0x15 is a DREQ.
filter server "$roce @th,64,8 != 0x64"
doctor no-data
unfilter server
stops_at no-data 'a filter that passes only the CM' 'small message' '"client"' "No message of 64 bytes $to_server"
filter server "$roce @th,64,8 0x64 @th,352,16 0x15"
doctor no-dreq
unfilter server
stops_at no-dreq 'DREQs that never arrive' close '"client"' "no DREQ $to_server"

set_mtus 9000 1500
doctor mtus
run mismatched -c 2 -S 8192 -a 12 --retry-count 1 --deadline 4s
stops_at mtus 'ports with unlike MTUs' 'large message' '"server"' 'MTU: 1024 on the server.s rxe0, and 4096 on the client'
expect mismatched '... and a run names both' 1 '.diagnosis | any(test("guest1 has MTU 4096.* guest2 has only 1024"))'
cured mismatched "${brief[@]}" -S 8192
set_mtus 9000 9000
filter client "$roce udp length > 1500"
doctor jumbo
run jumbo-run -c 2 -S 8192 -a 12 --retry-count 1 --deadline 4s
unfilter client
set_mtus 1500 1500
stops_at jumbo 'a path that drops jumbo frames one way' 'large message' '"server"' "No message of 12288 bytes $to_client"
expect jumbo-run '... and a run says that small packets pass' 1 '.diagnosis | any(test("small packets got through and packets of this size did not"))'

keep nobody cmstress doctor --json nobody.json --bare -s server -p 7000
expect nobody 'a bare peer that does not listen' 3 '.paths | any(.steps | last | .step == "handshake" and (.fix | test("nothing listens")))'

# Lose every tenth packet, while another run uses the same ports.
mark tx_msgs/rtu
start other -c 4 -C 0 --lifetime 200ms --duration 1h -q
passed 4
filter client "$roce numgen inc mod 10 0"
keep lossy cmstress -s server -c 30 -C 0 -a 14 --timewait skip --json lossy.json
unfilter client
kill "$client"
collect other
expect lossy 'loss is found, with its direction, on a port that others use' 0 '.foreign_traffic and .evidence.from_server.late > 0
	and (.diagnosis | any(test("timings show .*messages from the server guest2 to the client guest1. That is loss on the path")))'

# An answer is overdue only once a resend has gone unanswered too, which light loss cannot promise.
filter client "$roce"
target=server start overdue -c 3 -C 0 --timewait skip
within 60 grep -qs 'overdue 6' overdue.out
unfilter client
collect overdue
expect overdue 'progress shows the answers that are overdue, at both ends' 0 'said("overdue 6")
	and (.series.rows | map(last) | max) > 0 and (said("retries 0") | not)'

tc qdisc add dev eth0 root netem delay 700ms
keep delayed cmstress -s guest2-admin -c 4 --timewait skip --json delayed.json
tc qdisc del dev eth0 root
expect delayed 'delay is told from loss' 0 '.evidence.least_round_trip_ms >= 700 and (.diagnosis | length == 1 and (.[0] | test("That is delay")))'

keep resending cmstress -s server -c 3 -C 0 --closer server --delay drep=never --disconnect-timeout 11s -v --trace --json resending.json
expect resending "progress shows the server's overdue DREQs too" 1 'said("overdue 3")'
expect resending 'alike timelines are drawn once, with what finds them in a capture or a log' 1 '(.failed_attempts[0] | .client_comm_id > 0
	and .server_comm_id > 0 and .server_zero_uptime_us > 0 and .zero_unix_us > 0) and ($text | [scan("\nattempt #")] | length) == 1
	and said("same for #., #. to find it time 0 is 20.*Z, .* in the server.s dmesg, client QPN 0x.*server comm ID 0x")
	and said("date 20.* command cmstress -s server -c 3 .* MTU 1024")'
