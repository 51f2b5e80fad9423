#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prints the share of each folder's lines that the host's tests ran, and fails if one is under its
# floor. What runs in the lab's guests is not counted.
# usage: coverage.sh BUILD_DIR
# BUILD_DIR must be configured with CFLAGS='-O0 --coverage -fprofile-update=atomic', and tested.
set -eu -o pipefail
readonly USUAL_FLOOR=85
# Much of these needs an RDMA device, or a kernel's tracing and firewall, so it runs only in the lab.
readonly LOWER_FLOORS='check=55 observe=55 os=80'
# These do nothing without an RDMA device, so only the lab's tests run them. They are listed apart,
# and have no floor.
readonly LAB_ONLY='caller/ engine/rdmacm/ cmd/watch_host.c observe/live_host.c observe/tap.c server/agent_proxy.c
	server/caller_proxy.c verify/call_runner.c verify/explore/calls.c'
cd "${1:?}/src"

find . -name '*.gcno' -print0 | xargs -0 gcov --no-output 2>/dev/null |
	awk -v usual="$USUAL_FLOOR" -v lower="$LOWER_FLOORS" -v lab_only="${LAB_ONLY//$'\n'/ }" '
	function group_of(file,    name) {
		for (name in apart) if (index(file, name) == 1) return name
		sub(/\/[^\/]*$/, "", file)
		return file
	}
	BEGIN {
		for (i = split(lower, words, /[ =]/); i > 0; i -= 2) floors[words[i - 1]] = words[i]
		for (i = split(lab_only, words); i > 0; i--) apart[words[i]] = floors[words[i]] = 0
	}
	/^File/ { folder = "" }
	/^File .*\/src\/.*\.c.$/ { folder = $0; sub(/.*\/src\//, "", folder); folder = group_of(folder) }
	/^Lines executed/ && folder { split($2, share, /[:%]/); ran[folder] += share[2] * $4; all[folder] += $4; folder = "" }
	END {
		for (folder in floors) if (!(folder in all)) { print folder, "has a floor, and no lines"; wrong++ }
		for (folder in all) {
			floor = folder in floors ? floors[folder] + 0 : usual
			is_under = ran[folder] < floor * all[folder]
			wrong += is_under
			printf "%-22s %5.1f%% of %4d lines, floor %2d%%%s\n", folder, ran[folder] / all[folder], all[folder], floor, is_under ? ": TOO LOW" : ""
		}
		exit wrong > 0
	}' | sort
