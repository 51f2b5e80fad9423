#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Tests this host's own kernel with --engine udp. Soft-RoCE holds UDP port 4791
# on the host, so the client runs in a network namespace, behind a veth pair.
# Needs root, and unloads nothing.
# usage: own-kernel.sh [verify | timeouts --measure] [cmstress options]
set -eu

modprobe -a rdma_rxe rdma_ucm
ip netns add cmstress
log=$(mktemp)
server=
# Deleting the interface also removes its RDMA device.
trap '[ -z "$server" ] || kill "$server"; ip link delete cms-kernel; ip netns delete cmstress; rm "$log"' EXIT
trap : INT TERM

ip link add cms-kernel type veth peer name cms-peer netns cmstress
ip address add 198.51.100.1/24 dev cms-kernel
ip link set cms-kernel up
ip -n cmstress address add 198.51.100.2/24 dev cms-peer
ip -n cmstress link set cms-peer up
rdma link add cms-kernel type rxe netdev cms-kernel

cmstress -l -p 0 --allow 198.51.100.2 2>"$log" &
server=$!
until port=$(sed -n 's/.*listening on port //p' "$log") && [ -n "$port" ]; do
	kill -0 "$server" || { cat "$log" >&2 && exit 3; }
	sleep 0.1
done

ip netns exec cmstress cmstress "$@" --engine udp -s 198.51.100.1 -p "$port"
