# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --engine umad on Soft-RoCE, as the client of a kernel.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

lab-engine rdmacm
modprobe ib_umad
run held --engine umad -c 1
expect held 'a port whose messages ib_cm has is refused, with the remedy' 3 'said("ib_cm has the CM messages of rxe0.*modprobe -r")'
check '... and nothing was unloaded' test -d /sys/module/rdma_ucm

lab-engine umad
connections=300
! is_full_run || connections=3000
run lossy --engine umad -c "$connections" --drop drep=10% --cm-timeout 19
expect lossy "DREPs are lost, and the retries are the server's duplicate DREQs" 0 ".outcomes.ok == $connections and .dropped.drep > $connections / 10
	and .retries.dreq == .counters.server.rx_duplicates.dreq and .retries.source == \"engine\" and .devices[0].name == \"rxe0\""
target=2001:db8::2 run v6 --engine umad -c 10 --no-qp --closer server
expect v6 'IPv6 works' 0 '.outcomes.ok == 10'
