# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The host's limits, failing calls, a foreign request and the sanitizers.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

limited() { (ulimit "$1" "$2" && exec "${@:3}"); }
shimmed() { LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=$1 run "${@:2}"; }

limits=(8)
! is_full_run || limits+=(5 11 14)
for limit in "${limits[@]}"; do
	keep "nofile$limit" limited -n "$limit" cmstress -s server -c 5
	expect "nofile$limit" "ulimit -n $limit is named" 3 'said("descriptors|ulimit -n|Too many open files")'
done
keep soft eval '(ulimit -Sn 12 && cmstress -s server -c 8 --workers 4)'
expect soft 'a soft limit is raised' 0 true

# An ordinary user must be able to reach the program wherever the tree is.
cp "$BUILD_DIR/cmstress" /dev/shm && chmod a+rw /dev/infiniband/*
as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups /dev/shm/cmstress -s server)
keep memlock limited -l 64 "${as_nobody[@]}" -c 100 -S 4096
expect memlock "an ordinary user's low memlock is named, with the fix" 3 'said("^cmstress: client guest1: memlock: 64.0 KiB .the run needs 800 KiB.. Fix: run .ulimit -l")'
keep nobody limited -l 64 "${as_nobody[@]}" -c 10
expect nobody 'an ordinary user can run what fits' 0 true
keep small-memlock limited -l 64 "${as_nobody[@]:0:7}" doctor -q
expect small-memlock '... and doctor warns that other programs need more' 0 'said("warning memlock: a program with these limits can register only 64.0 KiB")'
keep untraced "${as_nobody[@]}" --trace
expect untraced '--trace without the privilege is refused' 3 'said("^cmstress: client guest1: tracing: .*Permission denied")'
keep undropped "${as_nobody[@]}" --drop drep=1
expect undropped '--drop without the privilege is refused' 3 'said("netfilter: .*not permitted") and (said("must be root") | not)'

chmod go-rw /dev/infiniband/uverbs*
keep closed "${as_nobody[@]}"
expect closed 'a device that cannot be opened is not taken for a missing route' 3 'said("rxe0 exists, but this user may not open /dev/infiniband/uverbs0")'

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

ends=(server)
! is_full_run || ends+=(client)
for end in "${ends[@]}"; do
	lab-rsh "$end" 'echo 400 >/proc/sys/vm/max_map_count'
	run "maps-$end" -c 300 -C 0
	lab-rsh "$end" 'echo 65530 >/proc/sys/vm/max_map_count'
	expect "maps-$end" "the $end's vm.max_map_count is named" 1 ".outcomes.ok > 0 and .outcomes.ok + .outcomes.resource_error == 300
		and said(\"The $end guest. hit a limit: vm.max_map_count\")"
done

keep too-large cmstress -s server -c 3000k --no-qp
expect too-large "a plan that does not fit in the server's memory is refused" 3 'said("which is 3/4 of what its host has free")'
serve roomy --once --max-memory 128G
keep address-space limited -v 200000 cmstress -s server -p "$port" -c 3000k --no-qp
expect address-space "... or in the client's" 3 'said("out of memory|cannot allocate|Cannot allocate")'
calls=(700)
! is_full_run || mapfile -t calls < <(seq 20 61 3000)
for call in "${calls[@]}"; do
	SHIM_FAILED=malloc$call.failed shimmed "malloc=$call" "malloc$call" -c 10 --timewait skip --peer-timeout 5
	check "allocation $call is reached" test -e "malloc$call.failed"
	expect "malloc$call" "allocation $call fails without a crash or a hang" '0|1|2|3' '.verdict == "pass" or said("memory|no RDMA device")'
done
shimmed exhaust exhaust -c 10 --timewait skip --peer-timeout 5
expect exhaust 'having no memory left for the result is named' 3 'said("out of memory: the result")'

shimmed slow-firmware sleepy -c 16 --timewait skip
expect sleepy 'a driver that sleeps brings a suggestion' 0 'said("the client guest1 slept for .* inside driver calls.*--workers auto")'
shimmed slow-firmware overlapped -c 16 --timewait skip --workers auto
expect overlapped '... which ends when it is taken' 0 '.plan.workers > 1 and (said("slept for") | not)'
shimmed leak leak -c 5
EXPECT=expect-leak expect leak 'the audit sees what was not destroyed' 1 '.ends.client.leaked.qps == 5 and .ends.client.leaked.cm_ids == 0 and said("still held")'
shimmed stuck=destroy_qp stuck -c 5 --peer-timeout 3
expect stuck 'a driver call that never returns is named, and its attempts keep their history' 1 '.attempts == 5 and .established == 5
	and .outcomes.interrupted == 5 and (csv | map(.phase) | index("destroy") != null and index("addr") == null)
	and .foreign_traffic == false and .ends.client.longest_stall_us > 1e7 and said("has not returned") and said("not audited at the client")'
mkdir /dev/shm/small && busybox mount -t tmpfs -o size=8k small /dev/shm/small
echo earlier >/dev/shm/small/r.json
keep full cmstress -s server -c 200 -C 0 --json /dev/shm/small/r.json --csv /dev/shm/small/r.csv --junit full.xml
expect full 'a full disk is named, and the report still appears' 3 'said("No space left") and said("PASS: 200")'
check 'the earlier file stays, no part of the JSON is left, and the other file is written' \
	test "$(cat /dev/shm/small/r.json*)" = earlier -a -s full.xml

mark tx_msgs/rtu
start guarded -c 2 --hold 1h
passed 2
listener=$(lab-rsh server rdma resource show cm_id | sed -n 's/.*LISTEN.*src-addr [0-9.]*:\([0-9]*\).*/\1/p')
# Our magic number, version and length, but not the run's token.
run intruder --bare -p "$listener" -c 3 --private-data "434d53540001001c$(printf %040d 1)"
kill -INT "$client"
collect guarded
expect intruder "a REQ without the run's token is rejected" 1 '.outcomes.rejected == 3'
expect guarded '... and is counted, but is taken for no attempt' 130 '.attempts == 2 and .ends.server.foreign_requests == 3'

# tests/run.sh builds these beside this build.
sanitizers=(asan)
! is_full_run || sanitizers+=(tsan)
for name in "${sanitizers[@]}"; do
	build=$BUILD_DIR/../$name
	if [[ ! -x $build/cmstress ]]; then
		skip "the $name build" 'there is none'
		continue
	fi
	lab-rsh server "TSAN_OPTIONS=die_after_fork=0 $build/cmstress -l -p 7600 --allow-drop >$name-server.out 2>&1 & echo \$! >$name.pid"
	within 60 grep -qs listening "$name-server.out"
	keep "$name" "$build/cmstress" -s server -p 7600 -c 60 -C 3 --workers 3 --srq --rounds 2 --closer both --trace --reject 10% \
		--abort established=7% --drop rtu=2 --require 'ok>=80%' --json "$name.json" --csv "$name.csv" --html "$name.html"
	expect "$name" "the $name build finds nothing in the client" 0 '.attempts == 120 and (said("Sanitizer|runtime error") | not)'
	within 60 lab-rsh server "! grep -q . /proc/$(<"$name.pid")/task/*/children"
	lab-rsh server kill "$(<"$name.pid")"
	check '... nor in the server' eval "grep -q 'run over' $name-server.out && ! grep -E -A 30 'Sanitizer|runtime error|died' $name-server.out"
done

is_full_run || return 0

PREFIX="LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=stuck=destroy_qp" serve stuck-log --once
run stuck-server -p "$port" -c 6 --workers 2 --peer-timeout 3
expect stuck-server '... at the server too' 1 '.attempts == 6 and .outcomes.interrupted == 6 and .evidence.requests_delivered == 6
	and said("has not returned") and said("not audited at the server") and (said("Raise --workers") | not)'
LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=exhaust keep exhaust-sweep cmstress sweep window -s server -c 10 --timewait skip --peer-timeout 5
expect exhaust-sweep "... in a sweep's step too" 3 'said("without a result: Cannot allocate memory")'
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
