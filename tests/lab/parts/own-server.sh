# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A server with the userspace CM, and the client's kernel under test. This leaves the server guest
# with no device.
# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # the filters are for jq, and lib.sh has the rest

lab-engine rdmacm
lab-rsh server lab-engine umad
serve umad --engine umad
target=server:$port run by-umad -c 20
expect by-umad 'a umad server serves a kernel' 0 '.outcomes.ok == 20 and .devices[1].engine == "umad"'

lab-rsh server lab-engine udp
serve udp --engine udp
target=server:$port
run lossy -c 200 --drop drep=2,req=1
expect lossy "a udp server drops with no --allow-drop, and counts the client kernel's resends" 0 '.outcomes.ok == 200 and .plan.messages == 0
	and .retries.source == "engine" and .retries.dreq >= 2 and .retries.req >= 1 and .retries.remainder == {req: 0, rep: 0, dreq: 0}
	and .steps.qp.count == 200'
run repeated -c 10 --no-qp --closer server --repeat rep=100%@200ms --hold 1
expect repeated "it repeats its own messages, and the kernel repeats its RTU" 0 '.counters.client.rx_duplicates.rep == 10'
run talkative -c 1 -C 1
expect talkative 'messages are refused with the reason' 3 'said("engine udp: the userspace CM has no QPs.*leave out -C")'

serve staying --bare --engine udp -c 20 -b 192.0.2.2 --drop drep=1 --json staying.json
target=server run resending --bare -p "$port" -c 20 -a 12
within 60 test -s staying.status
expect resending "a bare udp server stays for the kernel's resent DREQ" 0 '.outcomes.ok == 20 and .counters.client.tx_retries.dreq >= 1'
expect staying '... and then reports' 0 '.outcomes.ok == 20 and .dropped.drep == 1'

serve closing --bare --engine udp -c 100 -b 192.0.2.2 --closer server --hold 5 --json closing.json
keep ucmatose timeout 120 ucmatose -s 192.0.2.2 -p "$port" -c 100 -C 0
within 60 test -s closing.status
expect ucmatose 'ucmatose connects to a bare udp server, which closes' 0 'said("test complete")'
expect closing '... and accounts for each connection' 0 '.outcomes.ok == 100'

# A cmtime that has threads first meets its server over TCP, and so works with no other.
[[ $(cmtime -h 2>&1) != *num_threads* ]] || return 0
serve bare --bare --engine udp -c 100 -b 192.0.2.2 --json bare.json
keep cmtime cmtime -s server -p "$port" -c 100
within 60 test -s bare.status
expect cmtime "Debian's cmtime connects to a bare udp server" 0 'said("connect *: *[0-9]") and (said("error") | not)'
expect bare '... which accounts for each connection' 0 '.outcomes.ok == 100'
