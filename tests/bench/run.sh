#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs cmstress and its peers in turn within one boot, and prints the ratios.
# usage: run.sh BUILD_DIR CMTIME [PART...]    See README for the parts.
# shellcheck source-path=SCRIPTDIR
set -u -o pipefail
: "${PAIRS:=5}"

if [[ -z ${LAB_GUEST-} ]]; then
	if (($# < 2)) || [[ ! -x $2 ]]; then
		echo 'usage: run.sh BUILD_DIR CMTIME [connect|no-qp|messages|scaling|memory|pace|udp...]' >&2
		exit 2
	fi
	build=$(readlink -f "$1") cmtime=$(readlink -f "$2") script=$(readlink -f "$0")
	mkdir -p "$build/scratch/bench" && cd "$build/scratch/bench" || exit
	cc -O2 -o hold_ids "${script%/*}/hold_ids.c" -lrdmacm || exit
	exec "$build/cmstress-lab" --kernel 6.12 --client-script "$script" "$PAIRS" "$cmtime" "${@:3}"
fi

PAIRS=$1 cmtime=$2
shift 2
(($#)) || set -- connect no-qp messages scaling memory pace udp
readonly SERVER=192.0.2.2 CLIENT=192.0.2.1
port=7100

# spread NAME: reads "ours theirs" lines, of which the first is the warm-up.
spread() {
	tee "$1.pairs" | awk 'NR > 1 { print $1 / $2, $1, $2 }' | sort -n | awk -v name="$1" '
		{ ratio[NR] = $1; ours[NR] = $2; theirs[NR] = $3 }
		END { m = int((NR + 1) / 2)
		      printf "%-9s median ratio %.2f (%.2f to %.2f, %d pairs); that pair: %.3g against %.3g\n",
			     name, ratio[m], ratio[1], ratio[NR], NR, ours[m], theirs[m] }'
}

# ours KEY OPTION...: a run that must have no retries. Prints that figure of its result.
ours() {
	cmstress -q -s server --require 'ok==100%' --require 'retries.total==0' --json ours.json "${@:2}" >ours.out ||
		cat ours.out >&2
	jq "$1" ours.json
}

in_server() {
	lab-rsh server "$* >/dev/null 2>&1 &"
	until lab-rsh server 'rdma resource show cm_id; ss -ltn' | grep -q "LISTEN.*:$port"; do sleep 0.1; done
}

# Neither side starts while the other's teardown is still going on.
until_quiet() {
	until ! lab-rsh server rdma resource show | grep -q 'cm_id [1-9]'; do sleep 0.2; done
}

# One run of cmtime gives both figures: first with QPs, then without.
run_cmtime() {
	port=$((port + 1))
	in_server "$cmtime" -L -b "$SERVER" -C "$SERVER" -p "$port" -c 3000
	"$cmtime" -b "$CLIENT" -C "$SERVER" -p "$port" -c 3000 >cmtime.out
	until_quiet
	mapfile -t cmtime_seconds < <(awk '/^full connect/ { print $4 / 1e6 }' cmtime.out | tail -n 2)
}

part_connect() {
	local pair
	: >no-qp.raw
	for ((pair = 0; pair <= PAIRS; pair++)); do
		run_cmtime
		echo "$(ours .seconds.connect -c 3000 -C 0) ${cmtime_seconds[0]}"
		echo "$(ours .seconds.connect -c 3000 --no-qp) ${cmtime_seconds[1]}" >>no-qp.raw
	done | spread connect
	spread no-qp <no-qp.raw
}

seconds() {
	local began=$EPOCHREALTIME
	"$@" >seconds.out 2>&1 || cat seconds.out >&2
	awk "BEGIN { print $EPOCHREALTIME - $began }"
}

part_messages() {
	local pair theirs
	for ((pair = 0; pair <= PAIRS; pair++)); do
		port=$((port + 1))
		in_server "ulimit -n 65536; ucmatose -c 3000 -C 10 -S 200 -p $port"
		theirs=$(ulimit -n 65536 && seconds ucmatose -s "$SERVER" -c 3000 -C 10 -S 200 -p "$port")
		until_quiet
		echo "$(seconds cmstress -q -s server -c 3000 -C 10 -S 200) $theirs"
	done | spread messages
}

part_scaling() {
	local pair each='.seconds.connect / .attempts * 1000'
	for ((pair = 0; pair <= PAIRS; pair++)); do
		echo "$(ours "$each" -c $((pair ? 30000 : 3000)) -C 0) $(ours "$each" -c 3000 -C 0)"
	done | spread scaling
}

part_memory() {
	local small large library both='"\(.ends.client.peak_rss_kib) \(.ends.server.peak_rss_kib)"'
	small=$(ours "$both" -c 5000 --no-qp) large=$(ours "$both" -c 20000 --no-qp)
	library="$(./hold_ids "$SERVER" 5000) $(./hold_ids "$SERVER" 20000)"
	echo "$small $large $library" | tr -d '"' | awk '
		function each(less, more) { return (more - less) * 1024 / 15000 }
		{ printf "memory    %.0f and %.0f bytes a connection at the client and the server, of which %.0f are for the id\n",
			 each($1, $3), each($2, $4), each($5, $6) }'
}

cpu_ns() { lab-rsh "$1" "cat /proc/$2/task/*/schedstat" | awk '{ sum += $1 } END { printf "%.0f", sum }'; }

part_pace() {
	local server before began
	echo "pace      $(ours .rate.start -c 3000 -C 0 --rate 200) attempts a second of 200"
	cmstress -s server -c 3000 -C 0 --hold 1h >/dev/null 2>hold.out &
	until grep -q ' s hold' hold.out; do sleep 0.5; done
	server=$(lab-rsh server pgrep -nx cmstress)
	before="$(cpu_ns client $!) $(cpu_ns server "$server")" began=$EPOCHREALTIME
	sleep 20
	echo "$before $(cpu_ns client $!) $(cpu_ns server "$server") $began $EPOCHREALTIME" | awk '{
		printf "idle      %.2f%% and %.2f%% of a processor at the client and the server, holding 3000\n",
		       ($3 - $1) / 1e7 / ($6 - $5), ($4 - $2) / 1e7 / ($6 - $5) }'
	kill $!
	wait
}

# as ENGINE KEY OPTION...
as() { lab-engine "$1" && ours "$2" --engine "$1" --no-qp "${@:3}"; }

part_udp() {
	local pair peak=.ends.client.peak_rss_kib
	for ((pair = 0; pair <= PAIRS; pair++)); do
		echo "$(as udp .seconds.total -c $((pair ? 30000 : 3000))) $(as rdmacm .seconds.total -c $((pair ? 30000 : 3000)))"
	done | spread udp
	echo "$(as udp $peak -c 10000) $(as udp $peak -c 30000)" |
		awk '{ printf "udp       %.0f bytes a connection at the client\n", ($2 - $1) * 1024 / 20000 }'
	lab-engine rdmacm
}

for part; do
	[[ $part == no-qp && " $* " == *' connect '* ]] || "part_${part/no-qp/connect}"
done
