# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The packet scenarios, against the server's kernel.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

# suite NAME DESCRIPTION OPTION...
suite() {
	keep "$1" cmstress verify -s server "${@:3}"
	expect "$1" "$2" 0 "said(\"^[^#]*1..$scenarios \") and said(\"passed, 0 failed, 0 skipped\")"
}

scenarios=$(cmstress verify --engine udp --list | wc -l)
lab-engine udp
suite udp 'every packet scenario passes, or is known to deviate' --engine udp

mkdir manual
awk '/^\.Sh EXAMPLES/ { on = 1 } /^\.Ed/ { file = "" } file { print >file } on && /^\.Bd/ { file = "manual/" NR ".cms" }' \
	"$SOURCE_DIR/man/cmstress-scenario.5"
grep -l '^run ' manual/* | xargs rm
keep manual cmstress verify -s server --engine udp manual
expect manual "the manual's examples pass" 0 'said("3 passed, 0 failed, 0 skipped, 1 known to deviate")'

mkdir mine
printf '\xef\xbb\xbf# Saved by Windows.\r\nLISTEN\r\n\t< req Timeout = 17 retries=1\r\nEvent connect_request\r\nAccept\r\n>REP\r\n> rep after=512 ms\r\n' >mine/untidy.cms
printf '%s\n' '# The wrong reason.' 'suspect this <file>' '< REQ' '> REJ reason=9' >mine/reason.cms
printf '%s\n' listen '< REQ timeout=16 retries=1' 'event CONNECT_REQUEST' accept '> REP' '> REP after=2s' >mine/early.cms
printf '%s\n' listen '< REQ' >mine/surplus.cms
printf '%s\n' 'todo excused' 'fixed-in 99.1' '< REQ' '> REJ reason=9' >not-yet.cms
sed 's/99.1/4.9/' not-yet.cms >long-ago.cms
printf '%s\n' '< REQ data=c0ffee' 'event CONNECT_REQUEST' >no-listen.cms
keep fixed cmstress verify -s server --engine udp not-yet.cms long-ago.cms no-listen.cms
expect fixed 'a failure names what came instead' 1 'said("observed no event for [^#]*, but REJ [^#]*answers=req reason=8") and said("data=0xc0ffee")'
expect fixed 'a deviation is excused only until its fix' 1 'said("not ok 1 - not-yet # TODO excused") and said("not ok 2 - long-ago # long-ago.cms:4")'
keep mine cmstress verify -s server --engine udp mine --junit mine.xml --html mine.html --pcap mine.pcap
expect mine "a user's file may be untidy" 1 'said(" ok 4 - untidy # 1 passed, 3 failed")'
expect mine 'a wrong field fails, with the line, both values and a ladder' 1 'said("mine/reason.cms:4: > REJ reason=9 # expected REJ with reason=9, observed REJ with reason=8")
	and said("<-+ REJ [^!]*!!")'
expect mine 'so does a resend that comes early' 1 'said("early.cms:6: [^#]*# expected REP after 2.00 s, observed REP after [0-9]+ ms")'
expect mine '... and an event that no line expects' 1 'said("expected nothing after the last line, observed CONNECT_REQUEST")'
check 'JUnit has the same text, and the page a drawing' eval "grep -q 'observed REJ with reason=8' mine.xml && grep -q '<svg' mine.html &&
	grep -q 'this &#60;file' mine.html && test -s mine.pcap"
keep explored cmstress verify -s server --engine udp --explore 5s --seed 1
expect explored 'random conversations agree with the model' 0 'said("ok 1 - explore-packets # nothing found with seed 1: conversations [1-9][0-9]+,")'
within 60 holds_nothing server
verdict $? 'the scenarios leave no id behind'

# The RTU's attribute id is 0x14. The server's firewall sees it before its kernel's CM does.
lab-rsh server "nft 'table inet test { chain in { type filter hook input priority 0; udp dport 4791 @th,352,16 0x14 numgen inc mod 2 0 drop; }; }'"
keep lossy cmstress verify -s server --engine udp --repeats 2 passive-open
lab-rsh server nft delete table inet test
expect lossy 'every second RTU that is lost fails its repeat' 1 'said("not ok 1 - passive-open .* 1 of 2 repeats failed")'

# This guest's firewall changes the class version of each REJ, whose attribute id is 0x12.
nft 'table inet test { chain in { type filter hook input priority 0; udp dport 4791 @th,352,16 0x12 @th,240,8 set 1; }; }'
printf '%s\n' '< REQ' 'silence 2s' >quiet.cms
keep malformed cmstress verify -s server --engine udp quiet.cms
forget_rule
expect malformed 'a malformed answer is no silence' 1 'said("expected only well-formed packets, observed one with class_version=1")'

# The shim makes eth0 look like an adapter's interface, and the firewall swallows UDP port 4791 as
# that adapter would.
as_adapter() { LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=mlx5 "$@"; }
drop_behind_its_back 'udp dport 4791'
as_adapter keep kept cmstress verify -s server --engine udp
forget_rule
expect kept 'a client whose adapter keeps the answers gets the remedy, and no verdict' 3 'said("answers do not come back.*adapter at eth0 .*--engine umad")
	and (said("ok [0-9]") | not)'
ip link add link eth0 name eth0.5 type vlan id 5
ip link add bond5 type bond
ip link set eth0.5 master bond5
ip address add 198.51.100.1/24 dev bond5
ip link set bond5 up
as_adapter keep stacked cmstress doctor --engine udp -b 198.51.100.1
ip link delete bond5
ip link delete eth0.5
expect stacked '... and doctor finds the adapter beneath a bond and a VLAN' 0 'said("bond5 belongs to the RDMA adapter at eth0, which may keep")'

mkdir slow
for number in 1 2 3; do printf '%s\n' slow "run -c $number -a 12" "expect ok==$number" >"slow/$number.cms"; done
serve once --once
keep slow cmstress verify -s server -p "$port" --engine udp slow
expect slow 'slow plan scenarios take turns at the UDP port, and a server with --once serves them all' 0 'said("# 3 passed")'
check '... and then exits' within 60 grep -qsx 0 once.status

is_full_run || return 0

# The notify only keeps the server from ending a run that makes no call for a minute.
printf '%s\n' 'b: connect' 'b: > REQ' 'b: < REJ' 'b: event REJECTED' 'connect port_space=udp' '> SIDR_REQ' 'repeat 15' \
	'> SIDR_REQ after=response' 'notify fails' end 'event UNREACHABLE status=-110 after=response' '< SIDR_REP' >given-up.cms
keep given-up cmstress verify -s server --engine udp given-up.cms
expect given-up 'a SIDR_REQ is sent 16 times, and then given up' 0 'said("1 passed, 0 failed, 0 skipped")'
keep measured cmstress timeouts --measure -s server --engine udp
expect measured 'every exponent gives the predicted timers' 0 'said("96 of 96 timers are as predicted")'
for end in client server client server; do
	lab-rsh "$end" 'while :; do :; done </dev/null >/dev/null 2>&1 & echo $! >>busy.$HOSTNAME'
done
suite busy 'they pass while busy loops compete for each processor' --engine udp
for guest in 1 2; do lab-rsh "guest$guest" 'xargs kill <busy.$HOSTNAME'; done
lab-engine umad
suite umad 'they pass through umad' --engine umad
