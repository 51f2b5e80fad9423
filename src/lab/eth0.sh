# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs inside a guest: sets up eth0, which carries RDMA.
# shellcheck shell=bash

# The link stalls whenever the host does, and Debian's default qdisc drops packets that have waited.
readonly ETH0_QUEUE=32767
eth0_keep_packets() {
	local setting=/proc/sys/net/core/default_qdisc
	[[ ! -e $setting ]] || echo pfifo_fast >"$setting"
}

# Under InfiniBand eth0 only carries the port's frames. It needs room for an InfiniBand MTU of 4096.
eth0_start_cable() {
	eth0_keep_packets
	[[ ! -e /proc/sys/net/ipv6 ]] || echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6
	ip link set eth0 mtu 4400 txqueuelen "$ETH0_QUEUE" up
}

eth0_start_ethernet() {
	local commands=("link set eth0 mtu 1500 txqueuelen $ETH0_QUEUE up" "address replace 192.0.2.$LAB_GUEST/24 dev eth0")
	eth0_keep_packets
	if [[ -e /proc/sys/net/ipv6 ]]; then
		echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
		commands+=("address replace 2001:db8::$LAB_GUEST/64 dev eth0 nodad")
	fi
	printf '%s\n' "${commands[@]}" | ip -batch -
}

eth0_start() { if [[ $LAB_DEVICE == ib ]]; then eth0_start_cable; else eth0_start_ethernet; fi; }
