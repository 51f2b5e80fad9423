# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# cmstress mesh under a real mpirun.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

unset UCX_TLS
keep all timeout 5m mpirun.mpich -launcher rsh -launcher-exec /run/bin/lab-rsh -iface eth1 \
	-hosts guest1-admin,guest2-admin -n 2 cmstress mesh -c 20 --drop req=1 --trace -a 14 --json all.json --csv all.csv
expect all 'mesh joins two guests, with a fault and a trace, and MPI stays off the fabric' 0 '.outcomes.ok == 40 and .peak_established == 40 and (.ports | length) == 2
	and .dropped.req == 2 and .retries.req == 2 and .retries.source == "trace" and .counters.client.tx_msgs.req == 42
	and .foreign_traffic == false and (said("MPI_Abort") | not)'
