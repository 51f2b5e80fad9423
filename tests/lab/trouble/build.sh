#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds module.c for the lab's 6.12 kernel, in the lab's cache, and prints the module's path.
# shellcheck source-path=SCRIPTDIR
set -u -o pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly SERIES=6.12 EXIT_USAGE=2 EXIT_CANNOT_RUN=3
here=$(dirname "$(readlink -f "$0")")

say() { echo "trouble/build.sh: $*" >&2; }
leave() { exit "$1"; }
. "$here/../../../src/lab/debian.sh"

core_sources "$SERIES" || exit "$EXIT_CANNOT_RUN"
rm -rf trouble && mkdir trouble && cp "$here/module.c" trouble/trouble.c && echo 'obj-m := trouble.o' >trouble/Kbuild &&
	module_make "$kernel" trouble/trouble.ko && echo "$PWD/trouble/trouble.ko"
