# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# cmstress mesh over three guests.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

unset UCX_TLS
export UCX_NET_DEVICES=eth1
across=(mpirun.mpich -launcher rsh -launcher-exec /run/bin/lab-rsh -iface eth1 -hosts "guest1-admin,guest2-admin,guest3-admin" -n 3)
mesh() { keep "$1" timeout 5m "${across[@]}" cmstress mesh --json "$1.json" --csv "$1.csv" "${@:2}"; }

mesh all -c 500 --html all.html
expect all 'all-to-all over three guests' 0 '.outcomes.ok == 3000 and .peak_established == 3000 and (.peers | length) == 6
	and (.ports | length) == 3 and .counters.client.tx_msgs.req - .counters.client.tx_retries.req == 3000 and .standout_host == null
	and (said("MPI_Abort") | not)'
check 'the page has a heat map' grep -q 'class="heat"' all.html

lab-rsh guest3 "nft 'table inet test { chain in { type filter hook input priority 0; udp dport 4791 @th,104,24 1 numgen inc mod 25 0 drop; }; }'"
mesh lossy -c 40 -C 0 --html lossy.html
lab-rsh guest3 nft delete table inet test
expect lossy 'the guest that loses CM packets is named' 0 '.standout_host == "guest3" and said("guest3 stands out")'

mesh fan-in --pattern fan-in -c 10 --drop req=1 --trace -a 14
expect fan-in 'fan-in, with a fault and a trace' 0 '(.peers | map(.server_host)) == ["guest1", "guest1"] and .dropped.req == 2
	and .retries.req == 2 and .retries.source == "trace"'

mark tx_msgs/rtu
mesh died -c 5 --hold 6 &
passed 10
lab-rsh guest2 "for part in \$(pgrep -P \$(pgrep -x cmstress-mesh)); do kill -KILL \$part; done"
wait $!
expect died 'a rank whose engine dies is named, and the job ends' 1 '.outcomes.ok == 10 and .outcomes.peer_closed == 10 and .not_started == 10
	and said("rank 1 .guest2/1., client: the process died: Killed")'

lab-rsh guest3 rdma link del rxe0
mesh unstarted -c 5
expect unstarted 'a rank whose engine cannot start is named' 1 '.outcomes.ok == 10 and .not_started == 20 and said("rank 2 .guest3/2., client: no RDMA device")'

keep crowd mpirun.mpich -n 16 cmstress mesh -c 2 --peer-timeout 5m --json crowd.json
expect crowd "16 ranks in one guest count their port once" 0 ".outcomes.ok == 480 and (.ports | length) == 1
	and .counters.client.tx_msgs.req - .counters.client.tx_retries.req == 480"
