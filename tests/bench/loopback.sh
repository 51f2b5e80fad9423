#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Compares the processor time of each end of a udp run with that of its datagrams alone, and
# measures its memory.
# usage: loopback.sh BUILD_DIR    It needs no lab, and runs in a network namespace of its own.
# shellcheck source-path=SCRIPTDIR
set -eu -o pipefail
: "${PAIRS:=7}"
build=$(readlink -f "${1:?usage: loopback.sh BUILD_DIR}") bench=$(dirname "$(readlink -f "$0")")
[[ -n ${BENCH_NETWORK-} ]] || BENCH_NETWORK=own exec unshare --map-root-user --net "$0" "$build"
. "$bench/spread.sh"
readonly CLIENT=127.0.9.1 SERVER=127.0.9.2 COUNT=200000 TIMEFORMAT='%U %S'
ip link set lo up
ip address add "$CLIENT/8" dev lo
ip address add "$SERVER/8" dev lo
mkdir -p "$build/scratch/bench" && cd "$build/scratch/bench"
cc -O2 -o datagrams "$bench/datagrams.c"

# timed END COMMAND...: "time" counts every child that its shell reaps, so it has a shell to itself.
timed() { (time timeout 5m "${@:2}" >"$1.out" 2>&1) 2>"$1.time" || { cat "$1.out" >&2 && false; }; }

start_server() {
	: >server.out
	timed server "$@" &
	until grep -q listening server.out; do
		kill -0 $!
		sleep 0.05
	done
}

seconds_of() { awk '{ print $1 + $2 }' "$1.time"; }

: >client.raw
: >server.raw
for ((pair = 0; pair <= PAIRS; pair++)); do
	start_server "$build/cmstress" -l --once --engine udp -b "$SERVER"
	timed client "$build/cmstress" -q -s "$SERVER" -b "$CLIENT" --engine udp -c "$COUNT" -a 8 \
		--require 'ok==100%' --require 'retries.total==0'
	wait $!
	client=$(seconds_of client) server=$(seconds_of server)
	start_server ./datagrams server "$SERVER" "$CLIENT" "$COUNT"
	timed client ./datagrams client "$CLIENT" "$SERVER" "$COUNT"
	wait $!
	echo "$client $(seconds_of client)" >>client.raw
	echo "$server $(seconds_of server)" >>server.raw
done
spread client <client.raw
spread server <server.raw

for count in 100000 500000; do
	start_server "$build/cmstress" -l --once --engine udp -b "$SERVER"
	timed client "$build/cmstress" -q -s "$SERVER" -b "$CLIENT" --engine udp -c "$count" -a 8 --json peak.json
	wait $!
	jq -r '"\(.ends.client.peak_rss_kib) \(.ends.server.peak_rss_kib)"' peak.json
done | paste -s | awk '{
	printf "memory    %.0f and %.0f bytes a connection at the client and the server\n",
	       ($3 - $1) * 1024 / 400000, ($4 - $2) * 1024 / 400000 }'
