# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# doctor, other programs as peers, and the examples.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest
examples=$SOURCE_DIR/examples

keep fits cmstress doctor -s server -c 3000 --trace --drop drep=1
expect fits 'doctor checks both ends of a plan that fits' 0 'said("client guest1.*server guest2") and said("^PASS: the hosts are ready")
	and (["modules", "port state", "address", "GID", "descriptors", "memlock", "max_qp", "max_cqe", "max_map_count", "source ports",
	"max_backlog", "MAD receive queue", "gc_thresh3", "tracing", "netfilter"] | all(. as $name | $text | contains($name)))'
keep large cmstress doctor -c 40000
expect large 'doctor gives what was found, what is needed and the fix' 3 'said("FAIL vm.max_map_count: 65530 .the run needs 80500.. Fix: run .sysctl -w vm.max_map_count=80500")'
keep warned cmstress doctor -c 3000 --window 0
expect warned 'warnings alone exit 0' 0 'said("warning MAD receive queue: 512 .the run needs 3000")'

in_server() { lab-rsh server "{ ${*:2} >$1.out 2>&1; echo \$? >$1.status; } </dev/null >/dev/null 2>&1 &"; }
listens() { lab-rsh server rdma resource show cm_id | grep -q "LISTEN.*:$1"; }

in_server ucmatose-server ucmatose -c 20 -C 5 -S 100 -p 7100
within 30 listens 7100
run to-ucmatose --bare -p 7100 -c 20 -C 5 --first server --closer server
within 30 test -s ucmatose-server.status
expect to-ucmatose "a bare client runs against ucmatose's server" 0 '.outcomes.ok == 20 and .messages.received == 100
	and .messages.verified == null and .timewait.client.predicted_min_ms == 512 and .counters.server == null'
expect ucmatose-server '... which is content' 0 'said("test complete")'

serve bare-server --bare -c 20 -C 5 --first server --closer server --hold 1 --json bare-server.json --csv bare-server.csv
keep ucmatose-client ucmatose -s 192.0.2.2 -p "$port" -c 20 -C 5 -S 100
within 30 test -s bare-server.status
expect ucmatose-client "ucmatose's client runs against a bare server" 0 'said("test complete")'
expect bare-server '... which reports on exit' 0 '.outcomes.ok == 20 and .server_messages.received == 100 and (csv | all(.client_outcome == ""))'

lab-rsh server "$examples/nvme-target.sh 192.0.2.2" >nvme-target.out
keep nvme "$examples/nvme-stress.sh" server -c 20 --json nvme.json
expect nvme "the NVMe example connects to the kernel's target" 0 '.outcomes.ok == 20'
run nvme-plain --bare -p 4420 -c 3 --private-data 07
expect nvme-plain '... which rejects an unknown record format, and says why in its own' 1 '.outcomes.rejected == 3 and said("From an NVMe target, the reject data 0x000002 means that the record format is not known")'
lab-rsh server 'rm /sys/kernel/config/nvmet/ports/*/subsystems/*'

serve deaf --bare --delay drep=never
run to-deaf --bare -p "$port" -c 2 --deadline 2s
lab-rsh server kill "$server"
expect to-deaf 'a peer that never answers a DREQ gets a hint' 1 'said("did not answer 2 DREQs.*try --closer server")'

keep one-host "$examples/one-host.sh" -c 5 --drop drep=1 -a 14 --json one-host.json
expect one-host 'example: drops work between two devices on one host' 0 '.dropped.drep == 1 and .counters.client.tx_retries.dreq == 1 and (.ports | length) == 2'
check '... and it cleans up' prints_no cms rdma link

is_full_run || return 0

serve refuser --bare --reject 50% --private-data c0ffee --json refuser.json --csv refuser.csv
run refused --bare -p "$port" -c 6 --private-data 0102
lab-rsh server kill -TERM "$server"
within 30 test -s refuser.status
expect refused 'rejects are grouped by their private data' 1 '.failures | length == 1 and .[0].count == 3 and .[0].peer_private_data == "0xc0ffee"'
expect refuser 'a bare server reports on a signal' 143 '.attempts == 6 and (csv | all(.peer_private_data == "0x0102"))'

in_server rping-once rping -s -p 7102
within 30 listens 7102
run rping-recipe --bare -p 7102 -c 1 --disconnect-timeout 2s --require established==100% --require 'ok>=0'
lab-rsh server pkill -x rping
expect rping-recipe 'the recipe for rping connects' 0 '.established == 1'

keep scale "$examples/scale.sh" server 200
expect scale 'example: scale' 0 'said("^PASS: the hosts are ready") and said("PASS: 200 of 200")'
keep drep-loss "$examples/drep-loss.sh" server 20
expect drep-loss 'example: DREP loss' 0 'said("exact, from tracepoints") and said("statelessly")'
keep timewait "$examples/timewait.sh" server 13 17
expect timewait 'example: timewait' 0 'said("predicted 256 ms.*predicted 1024 ms")'
keep soak "$examples/soak.sh" server 3s
expect soak 'example: soak' 0 '.attempts > 20 and .plan.lifetime > 0'
keep ci-gate "$examples/ci-gate.sh" server 50 10s
expect ci-gate 'example: CI gate' 0 'said("gate pass connect.p99")'

lab-rsh server 'modprobe -a nfsd rpcrdma && busybox mount -t nfsd nfsd /proc/fs/nfsd && cd /proc/fs/nfsd &&
	echo "-3 +4" >versions && echo "rdma 20049" >portlist && echo 1 >threads'
run to-nfs --bare -p 20049 -c 10
lab-rsh server 'echo 0 >/proc/fs/nfsd/threads'
expect to-nfs "the recipe for NFS connects to the kernel's server" 0 '.outcomes.ok == 10'

in_server rping rping -s -P -p 7101
within 30 listens 7101
# While it is stopped it accepts nothing, and its kernel answers a repeated REQ with an MRA.
lab-rsh server pkill -STOP -x rping
run to-rping --bare -p 7101 -c 3 --deadline 12s
lab-rsh server pkill -KILL -x rping
expect to-rping 'against a peer that is slow to accept, the estimate is what the port counted' 1 '.counters.client.rx_msgs.mra > 0
	and .retries.req == .counters.client.tx_retries.req and .retries.unconfirmed.req > 0
	and (csv | map(.req_retries) | add) == .retries.req'
