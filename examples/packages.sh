#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installs any missing packages that cmstress needs, with apt or dnf.
# usage: packages.sh [--tests | --full]    for the tests too, or for all of them
set -eu

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

if command -v apt-get >/dev/null; then
	build='build-essential autoconf automake pkg-config librdmacm-dev libibverbs-dev
		ibverbs-providers libibumad-dev libev-dev libjansson-dev libnl-3-dev zlib1g-dev'
	optional='libtracefs-dev libtraceevent-dev libnftables-dev mpich libmpich-dev
		libpcap-dev libsodium-dev'
	lab='qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 util-linux opensm
		bc bison flex libelf-dev lcov'
	tests='libcmocka-dev jq nftables procps rdmacm-utils libxml2-utils chromium git mandoc
		shellcheck clang clang-format clang-tidy libclang-rt-dev tshark tcpdump iptables
		ibsim-utils libumad2sim0'
	full='debhelper lintian rpm debootstrap qemu-user gcc-aarch64-linux-gnu gcc-s390x-linux-gnu
		libc6-dev-arm64-cross libc6-dev-s390x-cross'
	is_installed() { dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null | grep -qx installed; }
	add() {
		$sudo apt-get update -qq
		$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
	}
elif command -v dnf >/dev/null; then
	echo "The package names for dnf have not been tested. On RHEL and Rocky, enable CRB and EPEL first." >&2
	build='gcc make autoconf automake pkgconf rdma-core-devel libev-devel jansson-devel
		libnl3-devel zlib-devel'
	optional='libtracefs-devel nftables-devel mpich-devel libpcap-devel libsodium-devel'
	lab='qemu-system-x86-core busybox cpio kmod xz iproute util-linux opensm
		bc bison flex elfutils-libelf-devel lcov'
	tests='libcmocka-devel jq nftables procps-ng librdmacm-utils libxml2 chromium git mandoc
		ShellCheck clang clang-tools-extra compiler-rt wireshark-cli tcpdump iptables-nft ibsim'
	full=rpm-build
	is_installed() { rpm -q --whatprovides "$1" >/dev/null 2>&1; }
	# RHEL lacks some of the packages that the lab needs.
	add() { $sudo dnf install -q -y --setopt=strict=0 "$@"; }
else
	cat >&2 <<'END'
This system has neither apt nor dnf. cmstress needs:
  to build:  a C compiler, make, autoconf, automake, pkg-config, and the headers of
             librdmacm, libibverbs, libibumad, libev, libnl 3, zlib and jansson
  optional:  libsodium, libtracefs, libnftables, libpcap, MPICH
  the lab:   QEMU for x86-64, a static busybox, cpio, kmod, xz, iproute2, util-linux, opensm;
             for --debug and --coverage, bc, bison, flex, libelf's headers and lcov
  the tests: all those, cmocka, jq, nft, procps, librdmacm's utilities, xmllint, chromium,
             git, mandoc, shellcheck, clang with its tools and sanitizers, tshark,
             tcpdump, iptables, ibsim
END
	pkg-config --exists librdmacm libibverbs libibumad libnl-3.0 zlib jansson 2>/dev/null || exit 1
	exit
fi

case ${1-} in
--full) ;;
--tests) full= ;;
*) tests='' full='' ;;
esac
set --
for package in $build $optional $lab $tests $full; do
	is_installed "$package" || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

echo "Installing: $*" >&2
add "$@" >&2
