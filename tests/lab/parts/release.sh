# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The released client and server, each against today's other end.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

old=$BUILD_DIR/release/cmstress
if [[ ! -x $old ]]; then
	skip 'release 1.0 still works with this version' "$(<"$BUILD_DIR/release/absent")"
	return 0
fi

# A drop at each end, and failures at the server, so that every part of a record and a summary matters.
plan=(-c 20 -a 14 --trace --closer server --drop 'dreq=1,drep=1' --timewait skip --reject 10% --require 'ok==18')
agreed='.outcomes.rejected == 2 and .faults.reject == 2 and .statuses.server.rejected["0"] == 2 and .server_messages.verified == 18
	and .dropped.dreq == 1 and .dropped.drep == 1 and .retries.dreq == 2 and .retries.source == "trace"
	and .counters.server.tx_retries.dreq == 2 and .repeated_dreqs.stateless == 1 and .resends.server_dreq.retry_limit == 15
	and .ends.server.leaked.qps == 0 and .devices[1].gid_type == "RoCE v2" and .steps.connect_accept.count == 18'

keep old-client "$old" -s server --json old-client.json --csv old-client.csv "${plan[@]}"
expect old-client "the released client runs against today's server" 0 "$agreed"
PREFIX="env PATH=${old%/*}" serve old-log --allow-drop --once
run old-server -p "$port" "${plan[@]}"
expect old-server "today's client runs against the released server" 0 "$agreed"
PREFIX="env PATH=${old%/*}" serve older-log
keep newer cmstress verify -s server -p "$port" reject cq-shrink
lab-rsh server kill "$server"
expect newer 'verify skips what the released server has no setting for' 0 'said("ok 1 - reject ok 2 - cq-shrink # SKIP .*no setting")'
check 'both clients write the same columns' cmp <(head -n 1 old-client.csv) <(head -n 1 old-server.csv)

(umask 077 && head -c 32 /dev/urandom | base64 >key)
serve keyed-log --key-file key
keep old-keyless "$old" -s server -p "$port" -c 2
expect old-keyless 'the released client is told why a server with a key refuses it' 3 'said("give --key-file")'
run keyed -p "$port" -c 20 --key-file key --timewait skip
expect keyed "... which serves today's" 0 '.outcomes.ok == 20'
lab-rsh server kill "$server"
PREFIX="env PATH=${old%/*}" serve oldest-log
run keyed-old -p "$port" -c 2 --key-file key
expect keyed-old 'a client with a key says that the released server has none' 3 'said("older than 1.1")'
lab-rsh server kill "$server"
