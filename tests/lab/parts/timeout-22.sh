# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A CM response timeout of 22, as NVIDIA's releases have, with an rdma_cm that the host has built as ../rdma_cm.ko.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

# load GUEST 20|22
load() {
	local module='modprobe rdma_cm'
	(($2 == 20)) || module='insmod ../rdma_cm.ko'
	check "the $1 gets a timeout of $2" lab-rsh "$1" "rmmod rdma_ucm rdma_cm && $module && modprobe rdma_ucm"
}
# suite NAME DESCRIPTION OPERAND...
suite() {
	keep "$1" cmstress verify -s server "${@:3}"
	expect "$1" "$2" 0 'said("passed, 0 failed, 0 skipped")'
}

load client 22
load server 22

run resent -c 2 --drop drep=1 --timewait skip
expect resent 'a run measures the timeout, and counts resends by it' 0 '.ends.client.cm_timeout == 22 and .retries.dreq == 1 and .outcomes.ok == 2'
# The attribute id of a DREP is 0x16, and that of a REP 0x13.
drop_behind_its_back 'udp dport 4791 @th,352,16 0x16 numgen inc mod 1000 0'
keep watch cmstress watch -s server -c 1 --duration 1 --interval 1h --timewait skip
forget_rule
expect watch 'watch waits for the first resend' 0 'said("pass: 1 of 1 ok.* 1 retries")'

if ! is_full_run; then
	lab-engine udp
	suite packets 'packet scenarios follow the timeout' --engine udp req-usual-timers req-resent client-dreq-resent
	return
fi

if in_part timeout-22-both; then
	drop_behind_its_back 'udp dport 4791 @th,352,16 0x13'
	run dead -c 1 --timewait skip
	forget_rule
	expect dead 'the kernel gives up on a silent peer before we do' 1 '.outcomes.unreachable == 1'
	suite plan-both 'every plan scenario passes with 22 at both ends'
fi
if in_part timeout-22-server; then
	load client 20
	suite plan-server 'every plan scenario passes with 22 at the server'
	lab-engine udp
	suite packets 'every packet scenario passes' --engine udp
	lab-engine rdmacm
	load client 22
fi
if in_part timeout-22-client; then
	load server 20
	suite plan-client 'every plan scenario passes with 22 at the client'
fi
