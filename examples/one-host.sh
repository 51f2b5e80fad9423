#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs cmstress between two Soft-RoCE devices on this host, joined by a veth
# pair. Unlike a single port, that lets --drop work. Needs root.
# usage: one-host.sh [verify] [cmstress options]
set -eu

# side NAME OWN OTHER, where the last two are the digit that ends each address.
side() {
	ip address add "198.51.100.$2/24" dev "$1"
	ip link set "$1" address "02:00:00:00:c0:0$2" up
	# Each packet comes from one of this host's own addresses.
	sysctl -qw "net.ipv4.conf.$1.accept_local=1" "net.ipv4.conf.$1.rp_filter=0"
	ip neighbour replace "198.51.100.$3" lladdr "02:00:00:00:c0:0$3" dev "$1" nud permanent
	rdma link add "$1" type rxe netdev "$1"
}

if [ "$(sysctl -n net.ipv4.conf.all.rp_filter)" = 1 ]; then
	echo 'one-host.sh: rp_filter would drop the packets. Turn it off with: sysctl -w net.ipv4.conf.all.rp_filter=0' >&2
	exit 3
fi
modprobe -a rdma_rxe rdma_ucm
ip link add cms0 type veth peer name cms1
# Deleting the interfaces also removes their RDMA devices.
trap 'ip link delete cms0' EXIT
trap : INT TERM
side cms0 1 2
side cms1 2 1

cmstress "$@" -b 198.51.100.2 --rdma-addr 198.51.100.1
