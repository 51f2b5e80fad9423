#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs a test for make check, and fails it if it leaves a process behind. The test's processes are
# known by a variable that they inherit, so one that clears its environment goes unseen.
# usage: supervise.sh TEST [ARGUMENT...]
set -u
# A server that the test stopped as it ended may first wait for a watchdog of 30 s.
readonly GRACE_SECONDS=${CMSTRESS_TEST_GRACE:-45}
readonly MARK=CMSTRESS_TEST_$$_$RANDOM$RANDOM=1

# Sets $survivors to the ids of the test's processes, and fails if there are none.
find_survivors() {
	mapfile -t survivors < <(grep -lszxF "$MARK" /proc/[0-9]*/environ | cut -d/ -f3)
	((${#survivors[@]}))
}

env "$MARK" "$@"
status=$?

deadline=$((SECONDS + GRACE_SECONDS))
while find_survivors; do
	if ((SECONDS >= deadline)); then
		for pid in "${survivors[@]}"; do
			echo "#   $1 left process $pid behind: $(tr '\0' ' ' <"/proc/$pid/cmdline")"
		done
		kill -KILL "${survivors[@]}"
		exit 1
	fi
	sleep 0.1
done
exit "$status"
