#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds rdma_cm.ko with a CM response timeout of 22, as MLNX_OFED and DOCA have, for the lab's 6.12
# kernel, in the lab's cache, and prints its path.
# shellcheck source-path=SCRIPTDIR
set -u -o pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly SERIES=6.12 EXIT_USAGE=2 EXIT_CANNOT_RUN=3
readonly DEFINITION='^\(#define CMA_CM_RESPONSE_TIMEOUT\) .*'
here=$(dirname "$(readlink -f "$0")")

say() { echo "timeout22/build.sh: $*" >&2; }
leave() { exit "$1"; }
. "$here/../../../src/lab/debian.sh"

# stage FOLDER: makes it a copy of the kernel's folder that builds only rdma_cm, with our timeout.
stage() {
	if [[ $(grep -c "$DEFINITION" core/cma.c) != 1 ]]; then
		say 'cma.c does not define CMA_CM_RESPONSE_TIMEOUT exactly once'
		return 1
	fi
	rm -rf "$1" && mkdir "$1" && cp core/*.h core/cma_{trace,configfs}.c "$1" &&
		sed "s/$DEFINITION/\\1 22/" core/cma.c >"$1/cma.c" || return
	# shellcheck disable=SC2016 # for make to expand
	printf '%s\n' 'obj-m := rdma_cm.o' 'rdma_cm-y := cma.o cma_trace.o cma_configfs.o' 'ccflags-y := -I$(src)' >"$1/Kbuild"
}

core_sources "$SERIES" || exit "$EXIT_CANNOT_RUN"
digest=$(sha256sum <"$here/build.sh")
module=rdma_cm-${digest:0:16}.ko
if [[ ! -e $module ]]; then
	say "building rdma_cm for $kernel"
	stage timeout22 && module_make "$kernel" timeout22/rdma_cm.ko && mv timeout22/rdma_cm.ko "$module" || exit
fi
echo "$PWD/$module"
