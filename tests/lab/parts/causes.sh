# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Failures whose symptom suggests the wrong cause. Each must get the right one, and no false lead.
# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest
. "$SOURCE_DIR/tests/lab/parts/broken.sh"

bursts=(-c 8 -S 200000 -a 14 --retry-count 3 --timewait skip)
filter server "$roce limit rate over 100/second burst 40 packets"
run bursts "${bursts[@]}"
expect bursts 'a limit on the packet rate loses bursts, and is no MTU' 1 '.controls.large_message and said("Bursts are lost.*chain inet test guard")
	and (said("lower MTU") | not)'
cured bursts "${brief[@]}" -S 200000
unfilter server

hasty=(-a 10 --retry-count 2)
tc qdisc add dev eth0 root netem delay 60ms
doctor hasty-probe "${hasty[@]}"
run hasty "${brief[@]}" "${hasty[@]}"
stops_at hasty-probe "doctor tries the plan's ACK timeout" 'planned message' null 'The ACK timeout, 4.19 ms, is below the round trip'
expect hasty '... and a run blames that, and no filter' 1 '.controls.round_trip_us >= 60000 and said("The ACK timeout, 4.19 ms, is below") and (said("filter") | not)'
cured_by_option hasty "${brief[@]}" --retry-count 2
tc qdisc del dev eth0 root

tc qdisc add dev eth0 root netem loss 100%
ip neigh replace 192.0.2.2 lladdr "$(lab-rsh server cat /sys/class/net/eth0/address)" dev eth0
run qdisc "${brief[@]}"
expect qdisc 'a qdisc that drops' 1 'said("guest1 found that the netem qdisc of eth0 dropped")'
cured qdisc "${brief[@]}"
ip neigh del 192.0.2.2 dev eth0

filter client "$roce" output
run outgoing "${brief[@]}"
expect outgoing "the sender's own firewall" 1 'said("guest1 found that QP1 of rxe0 is in the error state after a refused send.*chain inet test guard")'
keep dead-port cmstress doctor -q
expect dead-port '... which leaves a port that doctor fails' 3 'said("FAIL QP1: QP1 of rxe0 is in the error state")'
cured outgoing "${brief[@]}"
unfilter client

add_router
routed=("${brief[@]}" --rdma-addr 192.0.2.2)
run no-route-out "${routed[@]}"
expect no-route-out 'a client with no route by its RDMA port' 3 'said("the route to 192.0.2.2 leaves by eth1, and no route leaves by the RDMA port.s interface near") and (said("-b") | not)'
run no-route-bound "${routed[@]}" -b rxe0
expect no-route-bound '... also if -b names the port' 1 'said("guest1 found that the route to 192.0.2.2 leaves by eth1")'
lab-rsh server ip route add 198.51.100.0/24 via 192.0.2.254
# The failure of the entry that the last run asked for would end the next connections.
ip neigh flush dev near
cured no-route-out "${routed[@]}"
lab-rsh server ip route del 198.51.100.0/24
run no-route-back "${routed[@]}"
expect no-route-back "a server whose route back leaves by another port" 1 'said("guest2 found that the route to 198.51.100.1 leaves by eth1")
	and (said("program refused") | not)'
cured no-route-back "${routed[@]}"

sysctl -qw net.ipv4.ip_default_ttl=1
run hop-limit "${routed[@]}"
expect hop-limit 'a hop limit that does not pass the router' 1 '.controls.icmp_error_from == "198.51.100.254" and said("leave with a hop limit of 1")'
cured hop-limit "${routed[@]}"

in_router nft "table inet test { chain guard { type filter hook forward priority 0; $roce drop; }; }"
run on-the-way "${routed[@]}"
in_router nft delete table inet test
expect on-the-way 'a filter between the hosts gets no guess, but what was ruled out' 1 '.controls.ping and .controls.no_listener == false
	and said("rules out the link, routes and ARP. RoCE packets left the client and none reached the server, which rules out both hosts. firewalls")'

in_router ip link set fabric mtu 900
run narrow "${routed[@]}" -S 8192 -a 12 --retry-count 1
expect narrow 'the MTU of a link between the hosts is measured' 1 '.controls.largest_ping == 900'
cured narrow "${routed[@]}" -S 8192
remove_router

# Churn that the change will cut into.
churn() {
	mark tx_msgs/rtu
	start "$1" -c 20 -C 0 --lifetime 100ms --duration 8s --connect-timeout 2 --disconnect-timeout 2 "${@:2}"
	passed 40
}
no_false_lead='(said("source ports|loss on the path|overload|--lifetime, ") | not)'
churn readdressed --timewait skip
ip address del 192.0.2.1/24 dev eth0
within 30 grep -q ',resource_error,\|,addr_error,' readdressed.csv.part
ip address add 192.0.2.1/24 dev eth0
collect readdressed
expect readdressed 'an address that goes and comes back is named, with the host and time' 1 "said(\"At 20[-0-9T:]*Z, the client guest1 found that 192.0.2.1 was removed from eth0\")
	and $no_false_lead and (.ends.client.limit // \"\" | test(\"source ports\") | not)"
rdma link del rxe0 && rdma link add rxe0 type rxe netdev eth0
churn removed
rdma link del rxe0
collect removed
rdma link add rxe0 type rxe netdev eth0
expect removed 'a device that is removed gives no false lead' 1 "(.diagnosis | length == 1) and said(\"device was removed during the run\") and $no_false_lead"

serve foreign --bare
filter server "$roce numgen inc mod 3 0"
target=server run bare-loss --bare -p "$port" -c 3 -a 14 --timewait skip
unfilter server
lab-rsh server kill "$server"
expect bare-loss 'loss at a bare peer is named, though the run passes' 0 '.retries.total > 0 and (.diagnosis | any(test("So packets were lost")))'

rnr_naks=/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_rnr_err
has_rnr_nak() { (($(<"$rnr_naks") > 0)); }
lab-rsh server "{ (until test -e go; do sleep 0.1; done; echo) | $BUILD_DIR/tests/lab/late-peer 7200; } >late-peer.out 2>&1 &"
within 60 eval 'lab-rsh server rdma resource show cm_id | grep -q :7200'
target=server start late --bare -p 7200 -c 1 -C 1 --closer server --timewait skip
within 60 has_rnr_nak
touch go
collect late
expect late 'a peer that posts its receive late' 0 '.diagnosis | any(test("client guest1 got [0-9]+ RNR NAK.*had no receive posted"))'

keep unrouted cmstress doctor -q --bare -s 100.64.9.9
expect unrouted 'a peer that no route leads to' 3 'said("there is no route to 100.64.9.9") and (said("with an address") | not)'
keep other-network cmstress doctor -q --bare -s guest2-admin
expect other-network "a peer's address on the other network" 3 'said("203.0.113.2 is on the network of eth1, and not on that of the RDMA port.s interface eth0") and (said("ip route") | not)'
keep silent-host cmstress -s 192.0.2.77
expect silent-host 'a control address that nothing answers for' 3 'said("Nothing on eth0 answered for the address 192.0.2.77") and (said("running") | not)'
keep own-address cmstress -s 192.0.2.1 -p 9
expect own-address "... or that is this host's own" 3 'said("192.0.2.1 is this host.s own address, on eth0")'
keep families cmstress doctor -q --bare -s 2001:db8:9::9 -b 192.0.2.0/24
expect families 'a peer of the other address family' 3 'said("2001:db8:9::9 is IPv6, and this host.s RDMA ports have only IPv4")'
ip netns add empty
keep empty ip netns exec empty cmstress doctor -q
ip netns del empty
expect empty 'an empty network namespace' 3 'said("rxe0:1 .*in another network namespace")'
