#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs cmstress and its peers in turn, on this host and then within one boot, and prints the ratios.
# usage: run.sh BUILD_DIR CMTIME [PART...]    See README for the parts.
# shellcheck source-path=SCRIPTDIR disable=SC2317 # the parts are called by name
set -u -o pipefail
. "$(dirname "$0")/spread.sh"
: "${PAIRS:=3}"
readonly COUNTED_PARTS='connect messages profile workers scaling' WALL_PARTS='udp engines memory pace'

# boot LAB_OPTIONS PARTS: runs those of the parts that were asked for.
boot() {
	local part options chosen=()
	read -ra options <<<"$1"
	for part in $2; do [[ " $wanted " != *" $part "* ]] || chosen+=("$part"); done
	((${#chosen[@]} == 0)) || "$build/cmstress-lab" --kernel 6.12 "${options[@]}" \
		--client-script "$script" "$PAIRS" "$cmtime" "$build" "${chosen[@]}"
}

if [[ -z ${LAB_GUEST-} ]]; then
	wanted=${*:3}
	if (($# < 2)) || [[ ! -x $2 || ! " $wanted" =~ ^(\ (${COUNTED_PARTS// /|}|${WALL_PARTS// /|}|loopback|million)?)*$ ]]; then
		echo "usage: run.sh BUILD_DIR CMTIME [PART...], of: loopback $COUNTED_PARTS $WALL_PARTS million" >&2
		exit 2
	fi
	: "${wanted:=loopback $COUNTED_PARTS $WALL_PARTS}"
	build=$(readlink -f "$1") cmtime=$(readlink -f "$2") script=$(readlink -f "$0")
	[[ " $wanted " != *' loopback '* ]] || "${script%/*}/loopback.sh" "$build" || exit
	make -s -C "$build" tests/lab/shim.so || exit
	mkdir -p "$build/scratch/bench" && cd "$build/scratch/bench" || exit
	cc -O2 -o hold_ids "${script%/*}/hold_ids.c" -lrdmacm || exit
	boot '--clock counted' "$COUNTED_PARTS" && boot '' "$WALL_PARTS" && boot '--memory 6144' million
	exit
fi

PAIRS=$1 cmtime=$2 build=$3
shift 3
readonly CLIENT=192.0.2.1
# shellcheck disable=SC2153 # the lab sets it
readonly SERVER=192.0.2.$LAB_GUESTS
port=7100

# With the counted clock, both ends share one guest.
on_server() { lab-rsh "guest$LAB_GUESTS" "$@"; }

# ours KEY OPTION...: a run that must have no retries. Prints that figure of its result.
ours() {
	cmstress -q -s "$SERVER" --require 'ok==100%' --require 'retries.total==0' --json ours.json "${@:2}" >ours.out ||
		cat ours.out >&2
	jq -r "$1" ours.json
}

in_server() {
	on_server "$* >server-$port.out 2>&1 &"
	until on_server "{ rdma resource show cm_id; ss -ltn; } | grep -q 'LISTEN.*:$port'"; do sleep 0.1; done
}

# Neither side starts while the other's teardown is still going on.
until_quiet() {
	while on_server "rdma resource show | grep -q 'cm_id [1-9]'"; do sleep 0.2; done
}

# run_cmtime CONNECTIONS [OPTION...]: one run gives two figures, first with QPs and then without.
run_cmtime() {
	local command=(${model:+env "${model[@]}"} "$cmtime" -C "$SERVER" -p "$((++port))" -c "$@")
	# On one port, the ends would otherwise claim the same QP numbers.
	in_server "${command[@]}" -L -b "$SERVER" -q 500000
	"${command[@]}" -b "$CLIENT" >cmtime.out
	until_quiet
	mapfile -t cmtime_seconds < <(awk '/^full connect/ { print $4 / 1e6 }' cmtime.out | tail -n 2)
}

part_connect() {
	local pair
	: >no-qp.raw
	for ((pair = 0; pair <= PAIRS; pair++)); do
		run_cmtime 3000
		echo "$(ours .seconds.connect -c 3000 -C 0) ${cmtime_seconds[0]}"
		echo "$(ours .seconds.connect -c 3000 --no-qp) ${cmtime_seconds[1]}" >>no-qp.raw
	done >connect.raw
	spread connect <connect.raw
	spread no-qp <no-qp.raw
}

seconds() {
	local began=$EPOCHREALTIME
	"$@" >seconds.out 2>&1 || cat seconds.out >&2
	awk "BEGIN { print $EPOCHREALTIME - $began }"
}

part_messages() {
	local pair theirs filler
	# Loading a program still waits for the host's libraries. A busy loop keeps the guest from
	# idling then, which would make the counted clock leap.
	chrt --idle 0 bash -c 'while :; do :; done' &
	filler=$!
	for ((pair = 0; pair <= PAIRS; pair++)); do
		port=$((port + 1))
		in_server "ulimit -n 65536; ucmatose -c 3000 -C 10 -S 200 -p $port"
		theirs=$(ulimit -n 65536 && seconds ucmatose -s "$SERVER" -c 3000 -C 10 -S 200 -p "$port")
		until_quiet
		echo "$(seconds cmstress -q -s "$SERVER" -c 3000 -C 10 -S 200) $theirs"
	done >messages.raw
	kill "$filler"
	spread messages <messages.raw
}

part_profile() {
	local messages
	for messages in 0 10; do
		perf record -q -a -e cpu-clock -o /run/perf.data -- cmstress -q -s "$SERVER" -c 3000 -C "$messages" -S 200 >/dev/null
		echo "profile   -c 3000 -C $messages, both ends:"
		perf report -i /run/perf.data --stdio --sort dso --percent-limit 0.05 2>/dev/null | grep '%'
		cp /run/perf.data "perf-$messages.data"
	done
}

# The shim imitates an adapter: each QP create, modify and destroy sleeps for 300 us at both ends.
part_workers() {
	local model=(SHIM=firmware "LD_PRELOAD=$build/tests/lab/shim.so") count pair own_port=$((++port))
	in_server "${model[@]}" cmstress -l -p "$own_port"
	for count in 1 2 4 8 16; do
		for ((pair = 0; pair <= 1; pair++)); do
			run_cmtime 1000 -n "$count"
			echo "$(export "${model[@]}" && ours .seconds.connect -p "$own_port" -c 1000 -C 0 --workers "$count") ${cmtime_seconds[0]}"
		done >workers.raw
		spread "workers $count" <workers.raw
	done
}

part_scaling() {
	local pair each='.seconds.connect / .attempts * 1000'
	for ((pair = 0; pair <= 1; pair++)); do
		echo "$(ours "$each" -c $((pair ? 30000 : 3000)) -C 0) $(ours "$each" -c 3000 -C 0)"
	done | spread scaling
}

part_memory() {
	local small large library
	local both='"\(.ends.client.peak_rss_kib) \(.ends.server.peak_rss_kib)"'
	small=$(ours "$both" -c 5000 --no-qp) large=$(ours "$both" -c 20000 --no-qp)
	library="$(./hold_ids "$SERVER" 5000) $(./hold_ids "$SERVER" 20000)"
	echo "$small $large $library" | awk '
		function each(less, more) { return (more - less) * 1024 / 15000 }
		{ printf "memory    %.0f and %.0f bytes a connection at the client and the server, of which %.0f are for the id\n",
			 each($1, $3), each($2, $4), each($5, $6) }'
}

cpu_ns() { lab-rsh "$1" "cat /proc/$2/task/*/schedstat" | awk '{ sum += $1 } END { printf "%.0f", sum }'; }

part_pace() {
	local server before began
	echo "pace      $(ours .rate.start -c 3000 -C 0 --rate 200) attempts a second of 200"
	cmstress -s "$SERVER" -c 3000 -C 0 --hold 1h >/dev/null 2>hold.out &
	until grep -qs ' s hold' hold.out; do sleep 0.5; done
	server=$(on_server pgrep -nx cmstress)
	before="$(cpu_ns client $!) $(cpu_ns server "$server")" began=$EPOCHREALTIME
	sleep 20
	echo "$before $(cpu_ns client $!) $(cpu_ns server "$server") $began $EPOCHREALTIME" | awk '{
		printf "idle      %.2f%% and %.2f%% of a processor at the client and the server, holding 3000\n",
		       ($3 - $1) / 1e7 / ($6 - $5), ($4 - $2) / 1e7 / ($6 - $5) }'
	kill $!
	wait
}

# over_udp KEY OPTION...
over_udp() { lab-engine udp && ours "$1" --engine udp --no-qp "${@:2}" && lab-engine rdmacm; }

# With -m 0, neither pass of cmtime makes QPs.
part_udp() {
	local pair count
	for ((pair = 0; pair <= PAIRS; pair++)); do
		count=$((pair ? 20000 : 2000))
		run_cmtime "$count" -m 0
		echo "$(over_udp .seconds.connect -c "$count") ${cmtime_seconds[-1]}"
	done >udp.raw
	spread udp <udp.raw
}

part_engines() {
	local pair count
	for ((pair = 0; pair <= PAIRS; pair++)); do
		count=$((pair ? 30000 : 3000))
		echo "$(over_udp .seconds.total -c "$count") $(ours .seconds.total -c "$count" --no-qp)"
	done | spread engines
}

available_kib() { on_server cat /proc/meminfo | awk '/^MemAvailable/ { print $2 }'; }

part_million() {
	local count before own_port=$((++port)) run
	in_server cmstress -l -p "$own_port"
	lab-engine udp
	for count in 100000 1000000; do
		run=(-s "$SERVER" -p "$own_port" --engine udp --no-qp -c "$count")
		cmstress doctor --no-probe "${run[@]}" | grep -i memory
		before=$(available_kib)
		cmstress "${run[@]}" --hold 20s --json "million-$count.json" >"million-$count.out" 2>"hold-$count.out" &
		until grep -qs ' s hold' "hold-$count.out" || ! kill -0 $!; do sleep 1; done
		echo "million   the server's host had $(((before - $(available_kib)) / 1024)) MiB less available"
		wait $!
		jq -r '"million   \(.outcomes.ok) of \(.attempts) ok, \(.retries.total) retries, \(.seconds.connect / .attempts * 1e6 | round) us each to connect; \(.seconds)"' \
			"million-$count.json"
	done
}

# The counted clock leaps while the guest waits for the host's files, so they are kept out of the runs.
if ((LAB_GUESTS == 1)); then
	kept=$PWD
	mkdir /run/bench && cd /run/bench && cp "$build/cmstress" . || exit
	trap 'cp /run/bench/*.* "$kept"' EXIT
	PATH=$PWD:$PATH
	port=7471 in_server "$PWD/cmstress" -l
fi
for part; do "part_$part"; done
