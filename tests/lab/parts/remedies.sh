# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Hosts that are set up wrongly. Each must be told a command, and that command must cure it.
# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest
. "$SOURCE_DIR/tests/lab/parts/broken.sh"

# blamed NAME DESCRIPTION STATUS PATTERN OPTION...: a run must say that, and its command must cure it.
blamed() {
	run "$1" "${brief[@]}" "${@:5}"
	expect "$1" "$2" "$3" "said(\"$4\")"
	cured "$1" "${brief[@]}" "${@:5}"
}

lab-rsh server ip link set eth0 arp off
forget_neighbours
blamed arp-off 'ARP that is turned off' 1 'guest2 found that ARP is off on eth0'

# A wrong entry must not grow old, and so be corrected, while a case needs it.
sysctl -qw net.ipv4.neigh.eth0.base_reachable_time_ms=3600000
# The server must not ask for our address, since its request would correct the entry.
lab-rsh server ip neigh replace 192.0.2.1 lladdr "$(</sys/class/net/eth0/address)" dev eth0
ip neigh replace 192.0.2.2 lladdr 02:00:00:00:00:99 dev eth0 nud reachable
blamed old-mac "a neighbour entry with another host's MAC address" 1 'to the MAC address 02:00:00:00:00:99, but the server.s eth0 has .*or the neighbour entry is stale'
ip neigh del 192.0.2.2 dev eth0
lab-rsh server ip neigh del 192.0.2.1 dev eth0

lab-rsh server 'sysctl -qw net.ipv4.conf.eth0.rp_filter=1; ip route add 192.0.2.1 via 203.0.113.1'
forget_neighbours
blamed rp-filter 'a reverse path filter' 1 'guest2 found that rp_filter drops ARP and IP packets from 192.0.2.1 on eth0'
lab-rsh server 'sysctl -qw net.ipv4.conf.eth0.rp_filter=0; ip route del 192.0.2.1'

# A static entry is not counted against the limit, and keeps the control channel working.
ip neigh replace 203.0.113.2 lladdr "$(lab-rsh server cat /sys/class/net/eth1/address)" dev eth1
ip neigh flush dev eth0
sysctl -qw net.ipv4.neigh.default.gc_thresh3=0
blamed full-table 'a full neighbour table' 1 'The neighbour table of the client guest1 was full'
sysctl -qw net.ipv4.neigh.default.gc_thresh3=1024
ip neigh del 203.0.113.2 dev eth1

lab-rsh server iptables -A INPUT -p udp -j REJECT
blamed iptables 'a firewall that iptables holds' 1 'guest2 found that .* the firewall chain ip filter INPUT drops packets'
lab-rsh server iptables -F INPUT

lab-rsh server "nft 'table netdev test { chain guard { type filter hook ingress device eth0 priority 0; $roce drop; }; }'"
blamed ingress "a filter at the interface's ingress" 1 'guest2 found that .* the firewall chain netdev test guard drops packets'
lab-rsh server nft delete table netdev test

lab-rsh server ip route del 192.0.2.0/24
blamed no-subnet "a server that has lost its subnet's route" '1|3' 'there is no route to 192.0.2.1'
lab-rsh server 'ip route del 192.0.2.1; ip route add 192.0.2.0/24 dev eth0'

# A second interface on the server's wire. The client learns its MAC address, as if it answered first.
lab-rsh server 'ip link add link eth0 name twin address 02:00:00:00:00:77 type macvlan; ip link set twin up
	ip address add 192.0.2.22/24 dev twin metric 50; sysctl -qw net.ipv4.conf.{all,eth0,twin}.arp_ignore=0'
lab-rsh server ip neigh replace 192.0.2.1 lladdr "$(</sys/class/net/eth0/address)" dev eth0
ip neigh replace 192.0.2.2 lladdr 02:00:00:00:00:77 dev eth0 nud reachable
run flux "${brief[@]}" --rdma-addr 192.0.2.2
expect flux 'ARP flux' 1 'said("guest2 found that eth0 and twin are in one subnet.*On the server guest2, run .sysctl -w net.ipv4.conf.all.arp_ignore=1.. Then")'
lab-rsh server sysctl -qw net.ipv4.conf.all.arp_ignore=1
cured flux "${brief[@]}" --rdma-addr 192.0.2.2
lab-rsh server 'ip link del twin; ip neigh del 192.0.2.1 dev eth0'

# Not every release of 6.12 fails QP1 as the link goes down. All do if a DREQ must then be sent.
mark tx_msgs/rtu
start held -c 1 -C 0 --hold 1h
passed 1
ip link set eth0 down
kill -KILL "$client" && collect held
within 60 eval 'rdma resource show qp | grep -q "type GSI state ERR"'
ip link set eth0 up
within 60 eval 'rdma link | grep -q ACTIVE'
blamed flapped 'a Soft-RoCE port whose link has been down' 3 'QP1 of rxe0 is in the error state, which is how Soft-RoCE leaves it'

add_router
lab-rsh server ip route add 198.51.100.0/24 via 192.0.2.254
ip route add 192.0.2.0/24 via 198.51.100.254 metric 100
run second-best "${brief[@]}" --rdma-addr 192.0.2.2
ip route add 192.0.2.0/24 via 203.0.113.2 metric 50
run worse-route "${brief[@]}" --rdma-addr 192.0.2.2
expect second-best 'a routed path works' 0 '.outcomes.ok == 2'
expect worse-route '... until a better route leaves by another interface' 3 'said("the preferred route to 192.0.2.2 has no RDMA device, but there is also a route through near")'
cured_by_option worse-route "${brief[@]}" --rdma-addr 192.0.2.2
ip route del 192.0.2.0/24 via 203.0.113.2
ip route add 192.0.2.2 via 198.51.100.254 hoplimit 1
blamed route-hops 'a route with a hop limit of its own' 1 'leave with a hop limit of 1' --rdma-addr 192.0.2.2
remove_router

rdma link del rxe0
ip -batch - <<END
address flush dev eth0
link add pair0 type bond mode active-backup
link add spare type veth peer name spare-end
link set spare-end up
link set eth0 down
link set eth0 master pair0
link set spare master pair0
address add 192.0.2.1/24 dev pair0
link set pair0 up
END
rdma link add rxe0 type rxe netdev eth0
rdma link add rxe1 type rxe netdev spare
run standby "${brief[@]}" -b rxe1
expect standby "-b with a bond's standby port" 3 'said("spare is a standby port of the bond pair0, whose active port is eth0, with the RDMA port rxe0:1")'
quoted standby run && lab-rsh client "$advice"
cured_by_option standby "${brief[@]}"
rdma link del rxe1
rdma link add rxe0 type rxe netdev eth0
blamed on-port "Soft-RoCE on a bond's active port" 1 'RoCE packets arrive on pair0, but rxe0 receives none, because it is attached to the member interface eth0'
