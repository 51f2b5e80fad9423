#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Makes this host an NVMe-oF target with no disks, for nvme-stress.sh. Needs root.
# usage: nvme-target.sh RDMA_ADDRESS
set -eu
address=${1:?usage: nvme-target.sh RDMA_ADDRESS}
nvmet=/sys/kernel/config/nvmet
subsystem=$nvmet/subsystems/cmstress
port=$nvmet/ports/7471

modprobe nvmet-rdma
[ -d "$nvmet" ] || mount -t configfs configfs /sys/kernel/config
mkdir "$subsystem" "$port"
echo rdma >"$port/addr_trtype"
case $address in
*:*) echo ipv6 ;;
*) echo ipv4 ;;
esac >"$port/addr_adrfam"
echo "$address" >"$port/addr_traddr"
echo 4420 >"$port/addr_trsvcid"
ln -s "$subsystem" "$port/subsystems"
echo "Listening. To undo: rm $port/subsystems/cmstress; rmdir $port $subsystem"
