# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs of cmstress, and judging what they left. $target is the server that they use.
# shellcheck shell=bash disable=SC2154 # whoever sources this sets it

# What must be true of every result, whatever happened to the run.
# shellcheck disable=SC2016
readonly ALWAYS='
	def csv: ($csv | split("\n")[0] | split(",")) as $head | $csv | split("\n")[1:-1]
		| map(gsub("\"[^\"]*\""; "text") | split(",") | [$head, .] | transpose
			| map({(.[0]): (.[1] | tonumber? // .)}) | add);
	def said(pattern): $text | gsub(" \\\\\n"; "\n") | gsub("\\s+"; " ") | test(pattern);
	def sound: . == null or .sweep != null or .doctor != null or (([.outcomes[]] | add) == .attempts
		and ($csv == "" or ($csv | split("\n") | length) - 2 == .attempts));
	def tidy: . == null or (.leaked // 0) == 0;'

# judge NAME DESCRIPTION STATUS FILTER, on the files that "run NAME" left.
judge() {
	local json=$1.json csv=$1.csv status=none
	[[ -f $json ]] || { json=null.json && echo null >"$json"; }
	[[ -f $csv ]] || csv=/dev/null
	[[ ! -f $1.status ]] || read -r status <"$1.status"
	echo "exit status $status; wanted $3 and: $4" >judge.out
	[[ $status =~ ^($3)$ ]] && jq -e --rawfile text "$1.out" --rawfile csv "$csv" \
		"$ALWAYS sound and ${ALLOW_LEAKS:-tidy} and ($4)" "$json" >>judge.out 2>&1
	verdict $? "$2" "$1.out" judge.out
}

# keep NAME COMMAND...: runs it, and keeps its output and status for expect.
keep() {
	"${@:2}" >"$1.out" 2>&1
	echo $? >"$1.status"
}

# run NAME OPTION...: a client.
run() { keep "$1" cmstress -s "$target" --json "$1.json" --csv "$1.csv" "${@:2}"; }

# start NAME OPTION...: the same in the background. Sets $client.
start() {
	cmstress -s "$target" --json "$1.json" --csv "$1.csv" "${@:2}" >"$1.out" 2>&1 &
	client=$!
}

# collect NAME [SECONDS] [PID]: waits for it, and kills it if it takes longer.
collect() {
	local pid=${3:-$client}
	within "${2:-120}" is_gone "$pid" || kill -KILL "$pid"
	within 10 is_gone "$pid" || { echo unkillable >"$1.status" && return; }
	wait "$pid"
	echo $? >"$1.status"
} 2>/dev/null


# Each lib.sh defines "counter NAME", which sets $REPLY. "mark NAME" notes a counter's value, and
# "passed COUNT" waits until it has grown by that much.
mark() { marked=$1 && counter "$1" && marked_at=$REPLY; }
has_grown() { counter "$marked" && ((REPLY >= marked_at + $1)); }
passed() { within 120 has_grown "$1"; }

runs_over() { (($(grep -c 'run over' "$1.out") >= $2)); }
