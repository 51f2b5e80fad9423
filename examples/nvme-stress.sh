#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Opens and closes admin-queue connections to an NVMe-oF target. No command is
# sent on them, but each costs the target a queue: do not aim it at one in service.
# usage: nvme-stress.sh TARGET [cmstress options]
set -eu
target=${1:?usage: nvme-stress.sh TARGET [cmstress options]}
shift

# Little-endian: record format 0, queue 0, 32 receives, 32 sends (written as
# 31), any controller. The kernel pads the rest with zeros.
request='0000 0000 2000 1f00 ffff'

cmstress --bare -s "$target" -p 4420 --private-data "$request" --window 16 "$@"
