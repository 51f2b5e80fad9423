#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# From a fresh clone: installs what is missing, builds in build/,
# and runs 3000 connections, in the lab if this host has no RDMA port.
# Arguments go to cmstress.
set -eu
tree=$(cd "$(dirname "$0")/.." && pwd)
build=$tree/build/quickstart

"$tree/examples/packages.sh"
[ -x "$tree/configure" ] || autoreconf -i "$tree"
mkdir -p "$build"
[ -f "$build/Makefile" ] || (cd "$build" && "$tree/configure" -q)
echo "Building in $build" >&2
make -s -C "$build" -j"$(nproc)" >/dev/null

program=$build/cmstress-lab
if grep -qs ACTIVE /sys/class/infiniband/*/ports/*/state; then
	program=$build/cmstress
fi
exec "$program" -c 3000 -C 10 -S 200 "$@"
