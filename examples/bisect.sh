#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Finds the kernel commit that broke a run or a scenario. In the kernel tree:
#   git bisect start BAD GOOD
#   git bisect run /path/to/bisect.sh . verify drep-lost-after-destroy
# cmstress-lab(1) lists what the kernel must be configured with.
# KERNEL_BUILD replaces the build command.
set -u
[ $# -gt 0 ] || {
	echo 'usage: bisect.sh KERNEL_TREE [cmstress arguments]' >&2
	exit 255
}
tree=$1
shift

# A commit that does not build cannot be judged, so git is told to skip it.
(cd "$tree" && sh -c "${KERNEL_BUILD:-make olddefconfig && make -j$(nproc) bzImage modules}") ||
	exit 125
exec cmstress-lab --bisect --kernel "$tree" "$@"
