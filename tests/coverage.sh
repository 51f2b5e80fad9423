#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prints the share of each folder's lines that ran, and fails if one that is named has under 85%.
# usage: coverage.sh BUILD_DIR FOLDER...
# BUILD_DIR must be configured with CFLAGS='-O0 --coverage -fprofile-update=atomic', and tested.
set -eu -o pipefail
cd "${1:?}/src"

find . -name '*.gcno' -print0 | xargs -0 gcov --no-output 2>/dev/null | awk -v named=" ${*:2} " '
	/^File/ { folder = "" }
	/^File .*\/src\/.*\.c.$/ { folder = $0; sub(/.*\/src\//, "", folder); sub(/\/.*/, "", folder) }
	/^Lines executed/ && folder { split($2, share, /[:%]/); ran[folder] += share[2] * $4; all[folder] += $4; folder = "" }
	END {
		for (folder in all) printf "%-8s %3.0f%% of %d lines\n", folder, ran[folder] / all[folder], all[folder]
		for (i = split(named, wanted); i; i--) if (!all[wanted[i]] || ran[wanted[i]] < 85 * all[wanted[i]]) exit 1
	}' | sort
