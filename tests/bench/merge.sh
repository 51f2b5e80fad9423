#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Time and memory of merging the results of many ranks. The results are
# generated: copies of one real result, each with its own host and ports.
# usage: merge.sh BUILD_DIR
set -eu
cmstress=$(readlink -f "${1:?usage: merge.sh BUILD_DIR}")/cmstress
real=$(readlink -f "$(dirname "$0")/../data/format-1-pass.json")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

jq -c 'range(1000) as $rank | "generated\($rank)" as $host | "generated\(($rank + 1) % 1000)" as $next
	| .peers[0] += {client: $host, client_host: $host, peer: $next, server_host: $next}
	| (.ports, .devices) |= [.[0] + {host: $host, boot_id: $host}, .[1] + {host: $next, boot_id: $next}]' "$real" |
	split -l 1 -a 3 -d - rank

for ranks in 125 250 500 1000; do
	mapfile -t files < <(printf '%s\n' rank* | head -n "$ranks")
	command time -f "$ranks generated ranks, $(cat "${files[@]}" | wc -c) bytes: %e s, %M KiB" \
		"$cmstress" report "${files[@]}" --json merged.json --html merged.html >/dev/null
done
