# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A wide window against a slow server, where recent kernels queue their REQs and DREQs.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

run short -c 20 -C 3
expect short 'a job passes, on a kernel newer than the default' 0 '.messages.verified == 60
	and all(.devices[].kernel | [scan("[0-9]+") | tonumber]; . > [6, 13])'

count=400
! is_full_run || count=3000
run queued -c "$count" --no-qp --window 0 --delay accept=5s --timewait skip
expect queued "$count REQs that the kernel queues all succeed, and the queue is named, not the fabric" 0 '.outcomes.ok == .attempts
	and .retries.req <= .counters.client.tx_retries.req and (csv | map(.req_retries) | add) == .retries.req
	and said("The kernel queues REQs once 128") and (said("loss on the path") | not)'
expect queued '... and the queue does not make the response timeout look longer' 0 '.ends.client.cm_timeout == 20'

is_full_run || return 0

run traced -c 400 --no-qp --window 0 --delay accept=5s --timewait skip --trace
expect traced '... also with a trace' 0 '.retries.source == "trace" and said("queues REQs") and (said("loss on the path") | not)'
run closing -c 3000 --no-qp --closer server --disconnect-window 0 --delay drep=5s --timewait skip
expect closing "... and so do the server's DREQs" 0 '.outcomes.ok == 3000 and .retries.dreq <= .counters.server.tx_retries.dreq
	and (csv | map(.dreq_retries) | add) == .retries.dreq and said("queues DREQs") and (said("loss on the path") | not)'

start ahead -c 3000 --no-qp --window 0 --delay accept=5s --timewait skip
within 60 grep -qs ' connecting 2[0-9][0-9][0-9] ' ahead.out
run behind -c 10 --no-qp --packet-lifetime 13 --timewait skip
collect ahead 300
expect behind "REQs that wait behind another run's, past our usual deadline, succeed" 0 '.steps.connect.max_us > 80e6'
