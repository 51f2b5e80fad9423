# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Ways to break a path and to apply the remedy that cmstress prints, for the parts that do.
# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

# The control channel takes the other network.
target=guest2-admin
# shellcheck disable=SC2034
roce='udp dport 4791' brief=(-c 2 --timewait skip --resolve-timeout 4 --resolve-retries 0 --connect-timeout 2)

# doctor NAME OPTION...
doctor() { keep "$1" cmstress doctor -s "$target" --json "$1.json" "${@:2}"; }
# stops_at NAME DESCRIPTION STEP FROM PATTERN
stops_at() {
	expect "$1" "$2" 3 ".verdict == \"fail\" and (.paths[0].steps | last | [.step, .state, .from]) == [\"$3\", \"fail\", $4]
		and (.paths[0].steps[:-1] | all(.state == \"ok\")) and said(\"$5\")"
}
# filter GUEST MATCH [HOOK]: a firewall there, until unfilter.
filter() { lab-rsh "$1" "nft 'table inet test { chain guard { type filter hook ${3:-input} priority 0; $2 drop; }; }'"; }
unfilter() { lab-rsh "$1" nft delete table inet test; }
set_mtus() { ip link set eth0 mtu "$1" && lab-rsh server ip link set eth0 mtu "$2"; }
forget_neighbours() { ip neigh flush all && lab-rsh server ip neigh flush all; }

# quoted NAME VERB: what the output of NAME last tells us to run or use. Sets $host and $advice.
quoted() {
	local text
	# doctor prints its failures before its warnings, and it is a failure that must be cured.
	text=$(awk -v RS= '/\n  FAIL / { failed = failed " " $0; next } { print } END { print failed }' "$1.out" | tr -s ' \n' '  ')
	[[ $text =~ ^(.*)\ $2\ \'([^\']*)\' ]] || return
	advice=${BASH_REMATCH[2]} host=client
	[[ ! ${BASH_REMATCH[1]} =~ guest2,?$ ]] || host=server
}
# cured NAME OPTION...: runs the command that NAME printed where it said, and then the run again.
cured() {
	local host advice=nothing
	quoted "$1" run && lab-rsh "$host" "$advice" >/dev/null
	run "$1-cured" "${@:2}"
	expect "$1-cured" "... and '$advice' cures it" 0 "\"$advice\" != \"nothing\" and .outcomes.ok == .attempts"
}
# cured_by_option NAME OPTION...: the run again, with the option that NAME printed.
cured_by_option() {
	local host advice=--nothing words
	quoted "$1" '[Uu]se'
	read -ra words <<<"$advice"
	run "$1-cured" "${@:2}" "${words[@]}"
	expect "$1-cured" "... and '$advice' cures it" 0 '.outcomes.ok == .attempts'
}

# add_router: puts the client's RDMA port, 198.51.100.1, behind a router. Neither host has a route
# through it yet, and both have a default route by the other network.
add_router() {
	rdma link del rxe0
	ip address flush dev eth0
	ip netns add router
	ip -batch - <<END
link add near type veth peer name far netns router
link add link eth0 name fabric netns router type macvlan mode bridge
address add 198.51.100.1/24 dev near
link set near up
route add default via 203.0.113.2
END
	ip -n router -batch - <<END
address add 198.51.100.254/24 dev far
address add 192.0.2.254/24 dev fabric
link set far up
link set fabric up
END
	in_router sysctl -qw net.ipv4.ip_forward=1
	rdma link add rxe0 type rxe netdev near
	lab-rsh server 'ip route add default via 203.0.113.1; ip route add 100.64.0.0/24 via 192.0.2.254'
	ip route add 100.64.1.0/24 via 198.51.100.254
}
in_router() { ip netns exec router "$@"; }
remove_router() {
	rdma link del rxe0
	ip link del near
	ip netns del router
	ip route del default
	ip address add 192.0.2.1/24 dev eth0
	rdma link add rxe0 type rxe netdev eth0
	lab-rsh server 'ip route flush via 192.0.2.254; ip route del default'
}
