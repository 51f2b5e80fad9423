# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What a client can make a default server's kernel do.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

serve open
target=guest2-admin
run far -p "$port" -c 20
expect far "a kernel's client proves its address when the control channel is on another network" 0 '.outcomes.ok == 20'
ip address add 192.0.2.77/24 dev eth0
run second -p "$port" -c 20 -b 192.0.2.77
expect second '... or comes from another address' 0 '.outcomes.ok == 20'
run six -p "$port" -c 20 --rdma-addr 2001:db8::2
expect six '... or is of another family' 0 '.outcomes.ok == 20'

lab-engine udp
keep scenarios cmstress verify -s "$target" -p "$port" --engine udp -b 192.0.2.1 active-open rej-by-client rej-after-accept
expect scenarios "a userspace CM proves it too, and a reject that can hang the server's kernel is skipped" 0 \
	'said("2 passed, 0 failed, 1 skipped") and said("rej-after-accept # SKIP [^#]*--allow-hang")'
keep unwilling cmstress verify -s "$target" -p "$port" --engine udp -b 192.0.2.1 --explore 1s
expect unwilling 'a default server does not let a client explore' 3 'said("only if it was started with --allow-explore")'

# From here on this script plays the client, since cmstress sends none of these messages.
hears() {
	REPLY=
	until [[ $REPLY == *$1* ]]; do read -r -t 30 -u "$link" || return; done
}
says_to_server() { echo "$1" >&"$link"; }
# names ADDRESS PLAN [KEY]: over the RDMA network.
names() {
	exec {link}<>"/dev/tcp/192.0.2.2/$port"
	says_to_server "{\"type\":\"hello\",\"protocol\":2,\"plan\":{\"no_qp\":true,\"peer_timeout\":300$2}${3:+,$3}}"
	hears '"offer"'
	says_to_server "{\"type\":\"open\",\"address\":\"$1\"}"
}
calls() { says_to_server "{\"type\":\"agent_request\",\"op\":\"$1\",\"run\":0,\"id\":${2-0},\"port\":7174,\"with\":{}}" && hears '"event":null'; }
# number KEY, of the last line.
number() { [[ $REPLY =~ \"$1\":\[?([0-9]+) ]] && echo "${BASH_REMATCH[1]}"; }
# requests GID PORT [DATA]: one REQ with the longest timers, which names GID for its answers.
requests() { "$BUILD_DIR/tests/lab/forge-req" 192.0.2.1 192.0.2.2 "$@"; }
# This guest's second address stands for a third host. The counters match the MAD's attribute id:
# 0x10 is a REQ, 0x13 a REP and 0x12 a REJ.
nft 'table inet test { counter reached {}; counter rejected {}; chain in { type filter hook input priority 0;
	ip daddr 192.0.2.77 udp dport 4791 @th,352,16 { 0x10, 0x13 } counter name reached
	udp dport 4791 @th,352,16 0x12 counter name rejected; }; }'
packets() { nft list counter inet test "$1" | awk '/packets/ { print $2 }'; }
# is_rejected GID PORT [DATA]
is_rejected() {
	local before
	before=$(packets rejected)
	requests "$@" && within 30 eval "((\$(packets rejected) > $before))"
}

names 192.0.2.1 '' '"wants_agent":true'
hears '"ready"' && calls bind
listener=$(number port)
calls listen
check 'a request that names a third host is rejected' is_rejected 192.0.2.77 "$listener"
check '... and logged' within 30 grep -q 'a request from ::ffff:192.0.2.77' open.out
requests 192.0.2.1 "$listener"
hears CONNECT_REQUEST && calls accept && calls reject
check 'a reject after accept is refused, with timers of 37 hours' test "$(number status)" = $((2 ** 32 - 1))
calls connect && calls reject 1
check '... and so is one after connect' test "$(number status)" = $((2 ** 32 - 1))
# An rdma_accept() or rdma_establish() that fails rejects the connection too.
for id in 0 1; do
	for call in accept establish; do
		calls "$call" "$id"
		check "... and so is an $call that would end in one, on id $id" test "$(number status)" = $((2 ** 32 - 1))
	done
done
exec {link}>&-

names 192.0.2.77 '' '"wants_agent":true'
hears path_challenge
is_rejected 192.0.2.1 "$(number port)" "$(printf CMSchallenge | od -An -tx1 | tr -d ' ')"
says_to_server '{"type":"path_response","secret":1}'
hears '"error"'
check "a request from one address earns no proof of another" grep 'owns 192.0.2.77: no CM request' <<<"$REPLY"
exec {link}>&-

names 192.0.2.1 ',"connections":1'
hears '"ready"'
request_tag=$(printf '434d53540001001c%016x%024d' "$(number token)" 0) listener=$(number ports)
is_rejected 192.0.2.77 "$listener" "$request_tag"
requests 192.0.2.1 "$listener" "$request_tag"
within 30 lab-rsh server "rdma resource show cm_id | grep -q 'dst-addr 192.0.2.1:'"
verdict $? "the run's token gets a request from the proved address accepted"
says_to_server '{"type":"finish"}'
hears '"summary"'
check "... but not one from a third host" test "$(number foreign_requests)" = 1
exec {link}>&-
check 'no REQ or REP went to the third host' test "$(packets reached)" = 0
forget_rule
ip address del 192.0.2.77/24 dev eth0

within 30 lab-rsh server "! pgrep -P $server"
verdict $? 'no run of the server is left stuck'
lab-rsh server kill "$server"
lab-engine rdmacm
