#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Measures which lines of the kernel's CM the suites and the explorers execute, over all three devices.
# usage: kernel-coverage.sh BUILD_DIR FOLDER [DEVICE...]
set -u
(($# >= 2)) || { echo 'usage: kernel-coverage.sh BUILD_DIR FOLDER [DEVICE...]' >&2 && exit 2; }
build=$1 folder=$2 devices=("${@:3}") status=0
((${#devices[@]})) || devices=(rxe siw ib)

run() {
	echo "== $device: $*"
	"$build/cmstress-lab" --debug --device "$device" --timeout 30m --coverage "$folder" "$@" || status=1
}

for device in "${devices[@]}"; do
	case $device in
	rxe)
		run verify --engine udp
		run --guests 1 -c 1000 --no-qp
		run --guests 1 --disturb neighbour,link verify --explore "${EXPLORE:-1m}" --seed 3
		;;
	ib) run verify --engine umad ;;
	esac
	run verify --explore "${EXPLORE:-1m}" --seed 1
	run --disturb all verify --explore "${EXPLORE:-1m}" --seed 2
done
exit "$status"
