# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What other drivers do: siw itself, and adapters as the shim plays them.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

shim=$BUILD_DIR/tests/lab/shim.so
# as MODE COMMAND...
as() { LD_PRELOAD=$shim SHIM=$1 "${@:2}"; }

run many -c 150 --deadline 60
expect many 'siw: messages pass on more QPs than its provider allows unaided' 0 '.peak_established == 150
	and .messages.verified == 150 and (.devices | all(.transport == "iWARP" and .software))'
as siw run unread -c 1 --deadline 20
expect unread 'siw: a first message that was left unread gets through' 0 '.messages.verified == 1'
run server-closes -c 10 -C 2 -S 0 --closer server
expect server-closes 'siw: messages are empty, and the server closes' 0 '.outcomes.ok == 10 and .messages.verified == 20'
run shared -c 20 -C 3 --srq --rounds 2 --closer both
expect shared 'siw: an SRQ, and both ends close' 0 '.outcomes.ok == 40 and .messages.verified == 120'
run reject -c 10 --reject 50% -v
expect reject "siw: the report has none of InfiniBand's words" 1 '$text | test("\\b(D?RE[QP]s?|RTUs?|MRA|MAD|GID|timewait|lifetime)\\b") | not'
expect reject 'siw: requests are rejected' 1 '.outcomes.ok == 5 and .outcomes.rejected == 5'
run churn -c 10 --lifetime 100ms --rounds 6 --closer both
expect churn 'siw: connections come and go' 0 '.outcomes.ok == 60 and .peak_established <= 10'
if is_full_run; then
	run main -c 3000 -C 10 -S 200
	expect main 'siw: the main job' 0 '.peak_established == 3000 and .messages.verified == 30000'
fi
keep resize cmstress verify -s server cq-shrink
expect resize 'siw: cq-shrink is skipped, since siw cannot resize a CQ' 3 'said("ok 1 - cq-shrink # SKIP the device cannot resize")'
run first --first server
expect first 'siw: the server may not send first' 3 'said("siw, whose server cannot send first")'
as cxgb4 run second -c 4 --closer both
expect second 'cxgb4: the second closer is refused, and that is no failure' 0 '.outcomes.ok == 4'
# With no -s the client starts a server itself, which inherits the shim.
as busy-port keep listener cmstress -b siw0 -c 2 --json listener.json
expect listener 'iWARP: a listener moves off a port that TCP holds' 0 '.outcomes.ok == 2 and said("the port is busy")'
as busy-port run busy -c 2 -C 2
expect busy '... and so does a connection' 0 '.messages.verified == 4 and said("the port is busy")'

keep unseen cmstress doctor --bare -s server -p 0
expect unseen "siw: a refused connection shows that the peer's kernel answers" 0 'said("ok peer kernel: the peer.s kernel rejected a request")'
# The lab's server has its control channel on this TCP port.
keep taken lab-rsh server cmstress -l --bare -p 7471
expect taken 'siw: a port that a TCP program holds is named' 3 'said("port 7471 is in use, and iWARP shares its ports with TCP")'
lab-rsh server 'busybox nc -l -p 7400 -e sleep 20 </dev/null >/dev/null 2>&1 &'
within 60 eval 'lab-rsh server ss -Hltn sport = :7400 | grep -q .'
keep not-iwarp cmstress doctor -q --bare -s server -p 7400
expect not-iwarp '... and a client of it is told that the path works' 3 'said("so the path works.*an ordinary TCP program")'

check 'Soft-RoCE joins siw' rdma link add rxe1 type rxe netdev eth1
# here NAME OPTION...: both ends on that device.
here() { keep "$1" cmstress -b rxe1 --timewait skip --json "$1.json" --csv "$1.csv" "${@:2}"; }

as bnxt_re here sized -c 10 -C 2048 -S 8 --signal-every 2048 --reject 100% --require 'rejected==10'
expect sized 'bnxt_re: no CQ is resized unasked' 0 '.ends.client.cq_resizes == 0 and .ends.client.cq_entries >= 20480'
as mlx5 here lost -c 1 --srq --first server --abort established=50% --rounds 6 --deadline 20
expect lost 'mlx5: an SRQ outlives the buffers that dying QPs take' 1 '.outcomes.ok == 3 and .outcomes.aborted == 3
	and said("lost a receive")'
as mlx5 here small -c 2 --bad-key 100% -S 64
expect small 'mlx5: a bad key that nothing would check is refused' 3 'said("--bad-key needs -S above 64")'
as mlx5 here large -c 2 --bad-key 100% -S 65
expect large '... and one byte more is enough' 1 '.outcomes.data_error == 2'
for managed in '' --managed-qp; do
	as withdrawn here "withdrawn$managed" -c 1 --abort req-sent=100% $managed
	expect "withdrawn$managed" "a REJ before the server has a QP is no shortage${managed:+, with $managed}" 1 \
		'.outcomes.aborted == 1 and csv[0].server_outcome == "connect_error"'
done
as labels here labels -c 8 -C 1 --packet-lifetime 15
expect labels '--packet-lifetime leaves each connection its own flow label, at both ends' 0 \
	'[$text | scan("shim: label ([0-9]+)")] | group_by(.) | map(length) == [range(8) | 2]'

as mlx5 here fixed -c 2 --trace
expect fixed 'an adapter is traced on a kernel with safe tracepoints' 0 '.retries.source == "trace"'
format=/sys/kernel/tracing/events/ib_mad/ib_mad_ib_send_mad/format
sed '/ retry;/a\\tfield:u16 pkey;\toffset:80;\tsize:2;\tsigned:0;' "$format" >/run/format
busybox mount --bind /run/format "$format"
as mlx5 here unsafe -c 2 --trace
expect unsafe '... and not where they look up the pkey' 3 'said("CVE-2022-50472")'
here soft -c 2 --trace
expect soft '... which does not stop software devices' 0 '.retries.source == "trace"'
