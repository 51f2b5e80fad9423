#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds ib_cm.ko with the seeded faults for the lab's 6.12 kernel, and prints its path.
# The lab's cache keeps the module and its sources, so a change to the edits needs no download.
# shellcheck source-path=SCRIPTDIR
set -u -o pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly SERIES=6.12 EXIT_USAGE=2 EXIT_CANNOT_RUN=3
here=$(dirname "$(readlink -f "$0")")

say() { echo "seeded/build.sh: $*" >&2; }
leave() { exit "$1"; }
. "$here/../../src/lab/debian.sh"
. "$here/faults.sh"

# seed FOLDER: makes it a copy of the kernel's folder that builds only ib_cm, with our edits.
seed() {
	rm -rf "$1" && mkdir "$1" && cp core/*.h core/cm_trace.c "$here/switch.h" "$1" || return
	# Before commit 9b2207bc5cdb this call keeps the REJ of a bad path from being sent, which would
	# hide the fault that changes that REJ.
	sed '/^static int cm_req_handler(/,/^}/{ /cm_destroy_av(&cm_id_priv->av);/d }' core/cm.c |
		awk -v names="${fault_names[*]}" -f "$here/seed.awk" "$here/edits" - >"$1/cm.c" || return
	# Outside the kernel's tree, the tracepoints must look for their header here.
	sed -i 's/^\(#define TRACE_INCLUDE_PATH\) .*/\1 ./' "$1/cm_trace.h" || return
	# shellcheck disable=SC2016 # for make to expand
	printf '%s\n' 'obj-m := ib_cm.o' 'ib_cm-y := cm.o cm_trace.o' 'ccflags-y := -I$(src) -Werror' >"$1/Kbuild"
}

faults_read "$here/faults" || exit
core_sources "$SERIES" || exit "$EXIT_CANNOT_RUN"

# Of the table only the names count, since their order gives the faults their numbers.
digest=$(cat "$here"/{build.sh,edits,seed.awk,switch.h} - <<<"${fault_names[*]}" | sha256sum)
module=ib_cm-${digest:0:16}.ko
if [[ ! -e $module ]]; then
	say "building ib_cm with ${#fault_names[@]} faults for $kernel"
	seed seeded && module_make "$kernel" seeded/ib_cm.ko && mv seeded/ib_cm.ko "$module" || exit
fi
echo "$PWD/$module"
