# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A real-kernel test starts on the host, calls boot, and goes on in the client
# guest. The guest prints what it expects and the host judges it, since jq takes
# a second to start under emulation.
# shellcheck shell=bash source-path=SCRIPTDIR
if [[ -n ${LAB_GUEST-} ]]; then
	export SOURCE_DIR=$1 BUILD_DIR=$2 CMSTRESS_TEST_FULL=$3 CMSTRESS_TEST_PART=$4
	shift 4
fi
. "$SOURCE_DIR/tests/tap.sh"
. "$SOURCE_DIR/tests/runs.sh"

judge_lines() {
	local kind name description status filter
	while IFS=$'\t' read -r kind name description status filter; do
		case $kind in
		@expect) judge "$name" "$1$description" "$status" "$filter" ;;
		@expect-leak) ALLOW_LEAKS=true judge "$name" "$1$description" "$status" "$filter" ;;
		@verdict) verdict "$status" "$1$description" "$name" ;;
		@skip) skip "$1$description" "$status" ;;
		@done) return 0 ;;
		*) echo "# $kind $name $description" ;;
		esac
	done
	return 1
}

# boot LABEL [LAB OPTION...]: runs this test in a guest. Its arguments are what follows "--".
# With EXPECT_TROUBLE set, a guest's kernel must log a report.
# With KNOWN_REPORT set, it may log reports that begin with those words, and the lab must then fail.
boot() {
	local options=() label=$1 limit=15m lab
	! is_full_run || limit=40m
	shift
	while (($#)) && [[ $1 != -- ]]; do options+=("$1") && shift; done
	exec {lines}< <(
		cmstress-lab --timeout "$limit" --logs logs "${options[@]}" --client-script "$test_file" \
			"$SOURCE_DIR" "$BUILD_DIR" "${CMSTRESS_TEST_FULL-}" "${CMSTRESS_TEST_PART-}" "${@:2}" 2>lab.out
	)
	lab=$!
	judge_lines "${label:+$label: }" <&"$lines"
	local ended=$?
	wait "$lab"
	local status=$? kernels
	kernels=$(sed -n 's/^cmstress-lab: booting [^:]*: //p' lab.out)
	if [[ -n ${EXPECT_TROUBLE-} ]]; then
		grep -q 'the kernel of guest[0-9]* logged' lab.out
		verdict $((ended || $? || status != 1)) "${label:+$label: }the guests ran to the end, and the lab failed on their logs ($kernels)" lab.out
	elif [[ -n ${KNOWN_REPORT-} ]] && grep -q "logged: $KNOWN_REPORT" lab.out; then
		grep '^cmstress-lab: ' lab.out | grep -qv -e ': booting ' -e "logged: $KNOWN_REPORT"
		verdict $((ended || !$? || status != 1)) "${label:+$label: }the guests ran to the end, and the lab failed on $KNOWN_REPORT alone ($kernels)" lab.out
	else
		verdict $((ended || status)) "${label:+$label: }the guests ran to the end with clean kernel logs ($kernels)" lab.out
	fi
}

on_host() { [[ -z ${LAB_GUEST-} ]]; }

if on_host; then
	test_file=$(readlink -f "$0")
	needs jq qemu-system-x86_64 busybox nft
	enter_scratch
	return
fi

# The rest runs in the client guest.

# shellcheck disable=SC2034
target=server part=.
# A run long enough to judge the kernel's memory, however fast or slow the guests are.
# shellcheck disable=SC2034
readonly MANY_ROUNDS=(-c 250 --rounds 28 --hold 1s --no-qp --timewait skip)

finish() { echo @done; }
skip() { printf '@skip\t-\t%s\t%s\n' "$1" "$2"; }

# expect NAME DESCRIPTION STATUS FILTER
expect() { printf '@%s\t%s\t%s\t%s\t%s\n' "${EXPECT:-expect}" "$part/$1" "$2" "$3" "${4//[$'\n\t']/ }"; }

verdict() {
	test_count=$((test_count + 1))
	cat "${@:3}" /dev/null >"verdict$test_count.out" 2>&1
	printf '@verdict\t%s\t%s\t%s\n' "$part/verdict$test_count.out" "$2" "$1"
}

# serve NAME OPTION...: another server in the server guest. Sets $server and $port.
serve() {
	lab-rsh server "{ ${PREFIX-} cmstress -l -p 0 ${*:2} >$1.out 2>&1 & echo \$! >$1.pid
		wait \$!; echo \$? >$1.status; } </dev/null >/dev/null 2>&1 &"
	within 60 grep -qs 'listening on' "$1.out"
	# shellcheck disable=SC2034
	server=$(<"$1.pid") port=$(sed -n 's/.*listening on .*port \([0-9]*\).*/\1/p' "$1.out")
}

# counter GROUP/MESSAGE, of this guest's port.
counter() { read -r REPLY <"/sys/class/infiniband/${LAB_DEVICE/ib/hca}0/ports/1/cm_$1"; }

# holds_nothing GUEST: its kernel has no cm_id, and no QP but the port's QP1. InfiniBand also has
# QP0, and IPoIB's if that is loaded.
holds_nothing() {
	local qps='[01]'
	[[ $LAB_DEVICE != ib ]] || qps='[23]'
	[[ $(lab-rsh "$1" rdma resource show) =~ \ qp\ $qps\ cm_id\ 0\  ]]
}

# drop_behind_its_back MATCH: drops packets in this guest, unknown to cmstress, until forget_rule.
drop_behind_its_back() {
	nft "table inet test { chain in { type filter hook input priority 0; $1 drop; }; }"
}
forget_rule() { nft delete table inet test; }

# For --device ib.

# shellcheck disable=SC2034
readonly NO_ETHERNET='(said("VLAN|MAC address|4791|firewall|DSCP|ip neigh|ip link|RoCE") | not)'

# port_guid GUEST
port_guid() { lab-rsh "$1" cat /sys/class/infiniband/hca0/ports/1/gids/0 | sed 's/^.\{20\}/0x/; s/://g'; }

# Gives both guests ib0.8001. The partitions after that one have no interface.
add_second_partition() {
	local guest
	lab-subnet partitions - <<END
Default=0x7fff, ipoib: ALL=full;
second=0x0001, ipoib: ALL=full;
unaddressed=0x0002: ALL=full;
servers=0x0003: $(port_guid server)=full;
limited=0x0004: ALL=limited;
mixed=0x0005: $(port_guid server)=full, $(port_guid client)=limited;
END
	for guest in 1 2; do
		lab-rsh "guest$guest" "ip link add link ib0 name ib0.8001 type ipoib pkey 0x8001 &&
			ip address add 198.51.100.$guest/24 dev ib0.8001 && ip link set ib0.8001 up"
	done
	for guest in 1 2; do within 60 lab-rsh "guest$guest" grep -qx 1 /sys/class/net/ib0.8001/carrier; done
}
