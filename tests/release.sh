#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds the released cmstress in DIR, from this repository's history. If the
# history lacks it, leaves the reason in DIR/absent.
# usage: release.sh DIR
set -eu -o pipefail
readonly RELEASE=ce0fbac
tree=$(readlink -f "$(dirname "$0")/..")

[[ ! -x $1/cmstress ]] || exit 0
rm -rf "$1" && mkdir -p "$1" && cd "$1"
if [[ ! -e $tree/.git ]]; then
	echo 'this tree is not a git checkout, so the release cannot be built' >absent
elif ! git -C "$tree" cat-file -e "$RELEASE^{commit}" 2>/dev/null; then
	echo "this clone lacks commit $RELEASE: it may be shallow" >absent
else
	unset MAKEFLAGS
	git -C "$tree" archive "$RELEASE" | tar -x
	autoreconf -i && ./configure -q --without-mpi --disable-dependency-tracking CFLAGS=-O0 && make -s -j"$(nproc)" cmstress
fi
