#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds module.c for the lab's 6.12 kernel, in the lab's cache, and prints the module's path.
# With --debug it is for the debugging kernel.
# shellcheck source-path=SCRIPTDIR
set -u -o pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly SERIES=6.12 EXIT_USAGE=2 EXIT_CANNOT_RUN=3
here=$(dirname "$(readlink -f "$0")")

say() { echo "trouble/build.sh: $*" >&2; }
leave() { exit "$1"; }
. "$here/../../../src/lab/debian.sh"
readonly LAB_DIR=$here/../../../src/lab
. "$here/../../../src/lab/debug.sh"

stage() {
	rm -rf trouble && mkdir trouble && cp "$here/module.c" trouble/trouble.c && echo 'obj-m := trouble.o' >trouble/Kbuild
}

if [[ ${1-} == --debug ]]; then
	tree=$(debug_tree "$SERIES") && cache_open && mkdir -p "$cache/seeded/debug" && cd "$cache/seeded/debug" ||
		exit "$EXIT_CANNOT_RUN"
	stage && kbuild "$tree" trouble/trouble.ko
else
	core_sources "$SERIES" || exit "$EXIT_CANNOT_RUN"
	stage && module_make "$kernel" trouble/trouble.ko
fi && echo "$PWD/trouble/trouble.ko"
