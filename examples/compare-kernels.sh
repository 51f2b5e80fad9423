#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs one plan on two kernels in the lab, and prints the differences.
# Times vary from boot to boot, so repeat it before you believe a small one.
# usage: compare-kernels.sh KERNEL_A KERNEL_B [cmstress options]
set -eu
a=${1:?usage: compare-kernels.sh KERNEL_A KERNEL_B [cmstress options]} b=${2:?}
shift 2

# A run that fails, with status 1, is still worth comparing.
cmstress-lab --kernel "$a" -q "$@" --json a.json >a.txt || [ $? = 1 ]
cmstress-lab --kernel "$b" -q "$@" --json b.json >b.txt || [ $? = 1 ]
cmstress compare a.json b.json
