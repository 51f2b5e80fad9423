#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Opens many connections at once, if the limits of both hosts allow it.
# usage: scale.sh SERVER [CONNECTIONS]
set -eu
set -- -s "${1:?usage: scale.sh SERVER [CONNECTIONS]}" -c "${2:-40000}" --srq

cmstress doctor "$@"
cmstress "$@" --html scale.html
