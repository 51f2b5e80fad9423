#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Limits, failing calls, hostile peers and the sanitizers.
# shellcheck source-path=SCRIPTDIR disable=SC2016 # the filters are for jq
. "$(dirname "$0")/lib.sh"
if on_host; then
	boot '' -- "${SANITIZED_BUILDS-}"
	finish
	exit
fi
sanitized=$1

limited() { (ulimit "$1" "$2" && exec "${@:3}"); }
shimmed() { LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=$1 run "${@:2}"; }

for limit in 5 8 11 14; do
	keep "nofile$limit" limited -n "$limit" cmstress -s server -c 5
	expect "nofile$limit" "ulimit -n $limit is named" 3 'said("descriptors|ulimit -n|Too many open files")'
done
keep soft eval '(ulimit -Sn 12 && cmstress -s server -c 8 --workers 4)'
expect soft 'a soft limit is raised' 0 true

# An ordinary user must be able to reach the program wherever the tree is.
cp "$BUILD_DIR/cmstress" /dev/shm && chmod a+rw /dev/infiniband/*
as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups /dev/shm/cmstress -s server)
keep memlock limited -l 64 "${as_nobody[@]}" -c 100 -S 4096
expect memlock "an ordinary user's low memlock is named, with the fix" 3 'said("memlock: found 64.0 KiB; need 800 KiB. Fix: ulimit -l")'
keep nobody limited -l 64 "${as_nobody[@]}" -c 10
expect nobody 'an ordinary user can run what fits' 0 true
keep untraced "${as_nobody[@]}" --trace
expect untraced '--trace without the privilege is refused' 3 'said("tracing: .*Permission denied")'
keep undropped "${as_nobody[@]}" --drop drep=1
expect undropped '--drop without the privilege is refused' 3 'said("netfilter: .*not permitted") and (said("must be root") | not)'

chmod go-rw /dev/infiniband/uverbs*
keep closed "${as_nobody[@]}"
expect closed 'a device that cannot be opened is not taken for a missing route' 3 'said("cannot open the RDMA device: /dev/infiniband/uverbs")'

ports=/proc/sys/net/ipv4/ip_local_port_range
usual=$(<"$ports")
echo 40000 40099 >"$ports"
run few-ports -c 300 --no-qp
expect few-ports 'more listeners make up for few source ports' 0 '.peak_established == 300 and .ends.server.listeners > 3'
echo 40000 40015 >"$ports"
run no-ports -c 60 --no-qp
echo "$usual" >"$ports"
expect no-ports 'source ports that run out are named' 1 '.outcomes.resource_error > 0 and .outcomes.ok + .outcomes.resource_error == 60
	and said("limit: source ports ran out")'

for end in client server; do
	lab-rsh "$end" 'echo 400 >/proc/sys/vm/max_map_count'
	run "maps-$end" -c 300 -C 0
	lab-rsh "$end" 'echo 65530 >/proc/sys/vm/max_map_count'
	expect "maps-$end" "the $end's vm.max_map_count is named" 1 ".outcomes.ok > 0 and .outcomes.ok + .outcomes.resource_error == 300
		and said(\"The $end hit a limit: vm.max_map_count\")"
done

keep address-space limited -v 200000 cmstress -s server -c 3000k --no-qp
expect address-space 'a plan that does not fit in memory is refused' 3 'said("out of memory|cannot allocate|Cannot allocate")'
calls=(40 400 700 900 1100 1300 1600 3000)
! is_full_run || mapfile -t calls < <(seq 20 61 3000)
for call in "${calls[@]}"; do
	shimmed "malloc=$call" "malloc$call" -c 10 --timewait skip --peer-timeout 5
	expect "malloc$call" "allocation $call fails without a crash or a hang" '0|1|2|3' '.verdict == "pass" or said("memory|no RDMA device")'
done
shimmed exhaust exhaust -c 10 --timewait skip --peer-timeout 5
expect exhaust 'having no memory left for the result is named' 3 'said("out of memory: the result")'
LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=exhaust keep exhaust-sweep cmstress sweep window -s server -c 10 --timewait skip --peer-timeout 5
expect exhaust-sweep "... in a sweep's step too" 3 'said("without a result: Cannot allocate memory")'

shimmed leak leak -c 5
EXPECT=expect-leak expect leak 'the audit sees what was not destroyed' 1 '.ends.client.leaked.qps == 5 and .ends.client.leaked.cm_ids == 0 and said("still held")'
shimmed stuck=destroy_qp stuck -c 5 --peer-timeout 3
expect stuck 'a driver call that never returns is named, and its attempts keep their history' 1 '.attempts == 5 and .established == 5
	and .outcomes.interrupted == 5 and (csv | map(.phase) | index("destroy") != null and index("addr") == null)
	and .foreign_traffic == false and .ends.client.longest_stall_us > 1e7 and said("has not returned") and said("not audited at the client")'
PREFIX="LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=stuck=destroy_qp" serve stuck-log --once
run stuck-server -p "$port" -c 6 --workers 2 --peer-timeout 3
expect stuck-server '... at the server too' 1 '.attempts == 6 and .outcomes.interrupted == 6 and .evidence.requests_delivered == 6
	and said("has not returned") and said("not audited at the server") and (said("Add --workers") | not)'
if is_full_run; then
	for call in create_comp_channel poll_cq destroy_cq; do
		shimmed "stuck=$call" "$call-client" -c 5 --peer-timeout 3 --timewait skip
		PREFIX="LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=stuck=$call" serve "$call-log" --once
		run "$call-server" -p "$port" -c 5 --peer-timeout 3 --timewait skip
	done
	for end in client server; do
		expect "create_comp_channel-$end" "the $end names a call that hangs as it opens its device" 3 'said("has not returned")'
		expect "poll_cq-$end" '... or as it polls, and its attempts keep their history' 1 '.attempts == 5 and .outcomes.ok == 0
			and .established == 5 and .evidence.requests_delivered == 5 and (csv | all(.phase != "addr")) and said("has not returned")'
		expect "poll_cq-$end" '... and the fabric is not blamed' 1 '.foreign_traffic == false and (said("did not arrive") | not)'
		expect "destroy_cq-$end" '... or as it closes, and keeps its facts' 1 ".outcomes.ok == 5 and .ends.$end.cqs == 1
			and said(\"has not returned\") and said(\"not audited at the $end\")"
	done
fi

mkdir /dev/shm/small && busybox mount -t tmpfs -o size=8k small /dev/shm/small
echo earlier >/dev/shm/small/r.json
keep full cmstress -s server -c 200 -C 0 --json /dev/shm/small/r.json --csv /dev/shm/small/r.csv --junit full.xml
expect full 'a full disk is named, and the report still appears' 3 'said("No space left") and said("PASS: 200")'
check 'the earlier file stays, no part is left, and the other file is written' \
	test "$(cat /dev/shm/small/*)" = earlier -a -s full.xml
closed_pipe() { cmstress -s server -c 200 -C 0 --csv - --json pipe.json | true; return "${PIPESTATUS[0]}"; }
keep pipe closed_pipe
expect pipe 'a closed pipe is named, and the other file is complete' 3 '.outcomes.ok == 200 and said("Broken pipe")'

mark tx_msgs/rtu
start guarded -c 2 --hold 1h
passed 2
listener=$(lab-rsh server rdma resource show cm_id | sed -n 's/.*LISTEN.*src-addr [0-9.]*:\([0-9]*\).*/\1/p')
# Our magic number, version and length, but not the run's token.
run intruder --bare -p "$listener" -c 3 --private-data "434d53540001001c$(printf %040d 1)"
kill -INT "$client"
collect guarded
expect intruder "a REQ without the run's token is rejected" 1 '.outcomes.rejected == 3'
expect guarded '... and is counted, but claims no attempt' 130 '.attempts == 2 and .ends.server.foreign_requests == 3'

# A client of our own, which opens a run, says this, and never reads.
rogue() {
	exec {link}<>"/dev/tcp/server/$port"
	echo '{"type":"hello","protocol":1,"plan":{"connections":2,"peer_timeout":3}}' >&"$link"
	read -r -u "$link" _
	echo '{"type":"open","address":"192.0.2.1"}' >&"$link"
	until read -r -u "$link" && [[ $REPLY == *ready* ]]; do :; done
	printf '%s' "$1" >&"$link"
}
serve host
start bystander -p "$port" -c 10 --hold 5
rogue ''
rogue $'{"type":"done","list":[[99,0]]}\n'
rogue '{"type":"fini'
rogue $'\xff\xfe\n'
collect bystander
expect bystander 'clients that never read, lie, dawdle or send garbage cost nobody else' 0 '.outcomes.ok == 10'
all_freed() { (($(grep -c 'run over: .* 0 resources leaked' host.out) == 5)); }
within 20 all_freed && grep -q 'broke the control' host.out && grep -q 'not a cmstress message' host.out && grep -q silent host.out
verdict $? '... and the server frees each, and logs why' host.out

# A server of our own, which says these lines and then only listens.
fake_port=7000
fake() {
	printf '%s\n' "${@:2}" >"$1.lines"
	fake_port=$((fake_port + 1))
	busybox nc -l -p "$fake_port" -e sh -c "cat $1.lines; cat >/dev/null" &
	within 10 grep -qi ":$(printf %04x "$fake_port") .* 0A " /proc/net/tcp /proc/net/tcp6
	keep "$1" cmstress -s "127.0.0.1:$fake_port" -c 2 --peer-timeout 2 --json "$1.json" --csv "$1.csv" --html "$1.html"
}
offer='{"type":"offer","protocol":1,"device":{"address":"192.0.2.2","ack_delay":15,"host":"<script>\u001b[2J"}}'
ready='{"type":"ready","token":1,"ports":[9]}'
fake garbage 'HTTP/1.1 400 Bad Request'
expect garbage 'a server that is not cmstress is named' 3 'said("not a cmstress message")'
fake future '{"type":"offer","protocol":2}'
expect future "a server's other protocol is named" 3 'said("control protocol 2 is not supported")'
fake liar "$offer" "$ready" '{"type":"records","list":[[4000000000,7],[0,0,1,0,99]]}'
expect liar 'records of attempts that do not exist end the run' '1|3' 'said("broke the control protocol")'
fake painter "$offer" "$ready"
expect painter "a server's text reaches no terminal unescaped" 1 'said("<script>..2J") and ($text | test("\u001b") | not)'
check '... nor the page' eval 'grep -q "&#60;script" painter.html && ! grep -q "<script" painter.html'

for build in $sanitized; do
	name=${build##*/}
	lab-rsh server "$build/cmstress -l -p 7600 --allow-drop >$name-server.out 2>&1 & echo \$! >$name.pid"
	within 60 grep -qs listening "$name-server.out"
	keep "$name" "$build/cmstress" -s server -p 7600 -c 60 -C 3 --workers 3 --srq --rounds 2 --closer both --trace --reject 10% \
		--abort established=7% --drop rtu=2 --require 'ok>=80%' --json "$name.json" --csv "$name.csv" --html "$name.html"
	expect "$name" "the $name build finds nothing in the client" 0 '.attempts == 120 and (said("Sanitizer|runtime error") | not)'
	within 60 lab-rsh server "! grep -q . /proc/$(<"$name.pid")/task/*/children"
	lab-rsh server kill "$(<"$name.pid")"
	check '... nor in the server' eval "grep -q 'run over' $name-server.out && ! grep -E -A 30 'Sanitizer|runtime error|died' $name-server.out"
done
finish
