#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prints the path of a kernel for cmstress-lab --kernel: the debugging 6.12, with modules in which
# each fix of the table can be undone. The lab's cache keeps it.
# shellcheck source-path=SCRIPTDIR
set -u -o pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly SERIES=6.12 EXIT_USAGE=2 EXIT_CANNOT_RUN=3
readonly CORE=drivers/infiniband/core
readonly MODULES=(ib_core ib_cm iw_cm rdma_cm rdma_ucm) EDITED=(addr.c cm.c iwcm.c cma.c ucma.c)
here=$(dirname "$(readlink -f "$0")")
LAB_DIR=$here/../../../src/lab

say() { echo "seeded/real/build.sh: $*" >&2; }
leave() { exit "$1"; }
. "$here/../../../src/lab/debian.sh"
. "$here/../../../src/lab/debug.sh"
. "$here/faults.sh"

# Fills seeded/ with the edited files. The modules' other objects come ready-made from the tree.
stage() {
	local module object
	mkdir seeded && cp "$base/$CORE"/*.h "$here/switch.h" seeded || return
	awk -v names="${fault_names[*]}" -v folder=seeded -f "$here/../seed.awk" "$here/edits" \
		"${EDITED[@]/#/$base/$CORE/}" || return
	# A symptom names a function, so that function must keep a frame of its own in the report.
	cat >seeded/Kbuild <<END
obj-m := ${MODULES[*]/%/.o}
ccflags-y := -Werror -fno-inline-functions-called-once -fno-inline-small-functions -fno-inline-functions
CFLAGS_addr.o := -DSEEDED_PARAMETER
KASAN_SANITIZE := y
END
	for module in "${MODULES[@]}"; do
		while read -r object; do
			object=${object##*/}
			echo "$module-y += $object" >>seeded/Kbuild
			[[ -e seeded/${object%.o}.c ]] || cp "$base/$CORE/$object" "seeded/${object}_shipped" || return
		done <"$base/$CORE/$module.mod"
	done
}

# --device ib needs a build tree. So this becomes one, of links, which lists our modules in place of
# the tree's own.
link_tree() {
	local IFS='|'
	find "$base" -mindepth 1 -maxdepth 1 ! -name modules.order ! -name log -exec ln -s -t . {} + &&
		sed -E "s,^$CORE/(${MODULES[*]})\\.o\$,seeded/\\1.o," "$base/modules.order" >modules.order
}

faults_read "$here/faults" || exit
base=$(debug_tree "$SERIES") && cache_open || exit "$EXIT_CANNOT_RUN"

# Of the table only the names count, since their order gives the faults their numbers.
digest=$(cat "$here"/{build.sh,edits,switch.h,../seed.awk} "$base/$CORE/ib_core.ko" - <<<"${fault_names[*]}" |
	sha256sum)
kernel=$cache/seeded/real-${digest:0:16}
if [[ ! -e $kernel/modules.order ]]; then
	say "building ${MODULES[*]} with ${#fault_names[@]} faults"
	rm -rf "$kernel" && mkdir -p "$kernel" && cd "$kernel" &&
		stage && kbuild "$base" seeded/ib_core.ko && link_tree || exit
fi
echo "$kernel"
