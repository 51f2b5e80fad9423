#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installs those of cmstress's Debian 12 packages that are missing.
# usage: packages.sh [--tests]
set -eu

build='build-essential autoconf automake pkg-config librdmacm-dev libibverbs-dev
	ibverbs-providers libev-dev libjansson-dev'
optional='libtracefs-dev libtraceevent-dev libnftables-dev libnl-3-dev mpich libmpich-dev
	zlib1g-dev libibumad-dev libpcap-dev'
lab='qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 util-linux'
tests='libcmocka-dev jq nftables procps rdmacm-utils libxml2-utils chromium git mandoc
	shellcheck clang clang-format clang-tidy libclang-rt-14-dev tshark ibsim-utils libumad2sim0
	opensm'
[ "${1-}" = --tests ] || tests=

set --
for package in $build $optional $lab $tests; do
	dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed ||
		set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

echo "Installing: $*" >&2
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
