# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Native InfiniBand between two kernels: addressing, partitions and loss. It needs --device ib.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

connections=300
! is_full_run || connections=3000
job=(-c "$connections" -C 10 -S 200)
brief=(-c 4 --timewait skip)
server_gid=$(lab-rsh server cat /sys/class/infiniband/hca0/ports/1/gids/0)

run ip "${job[@]}" --drop drep=10%
expect ip 'a job passes over IPoIB addresses, while the link loses DREPs' 0 ".outcomes.ok == $connections and .dropped.drep >= $connections / 10
	and .retries.dreq == .counters.client.tx_retries.dreq and .retries.dreq == .dropped.drep"
expect ip '... and its result has the LIDs, the P_Key and the SL' 0 '([.devices[].lid] | sort) == [1, 2]
	and (.devices | all(.transport == "InfiniBand" and .addressing == "ip" and .pkey == 65535))
	and ([.ends[] | .pkey, .sl] == [65535, 0, 65535, 0]) and said("hca0:1 .emulated InfiniBand., LID [12], P_Key 0xffff") and said("P_Key 0xffff, SL 0")'
expect ip "... and the kernel's response timeout" 0 '.ends.client.cm_timeout == 20'
run gid "${job[@]}" --addressing gid -t 32 --timewait skip
expect gid 'QP attributes are checked on InfiniBand' 0 '.qp_attributes.at_both_ends >= 4 and .qp_attributes.wrong == 0'
expect gid 'a job passes by GID' 0 ".outcomes.ok == $connections and (.devices | all(.addressing == \"gid\" and .address == .gid))"
keep local cmstress --json local.json "${brief[@]}" --addressing gid
expect local '... also with both ends on one host' 0 '.outcomes.ok == 4 and .devices[0].addressing == "gid"'

lab-rsh server 'ucmatose -f gid -b "$(cat /sys/class/infiniband/hca0/ports/1/gids/0)" -p 7100 -c 2 -C 0 >ucmatose.out 2>&1 </dev/null &'
within 60 eval 'lab-rsh server rdma resource show cm_id | grep -q LISTEN'
target=$server_gid run ucmatose --bare --addressing gid -p 7100 -c 2 --closer server --timewait skip
expect ucmatose 'a bare client reaches ucmatose -f gid' 0 '.outcomes.ok == 2'
serve bare --bare --addressing gid -c 2 --closer server --hold 2 --timewait skip --json bare.json
check '... and that reaches a bare server' timeout 60 ucmatose -f gid -s "$server_gid" -p "$port" -c 2 -C 0
says 'a bare peer by GID must be named by one' 2 'needs a GID' cmstress --bare --addressing gid -s server

add_second_partition
run second "${brief[@]}" -b ib0.8001
expect second "a client's -b chooses the partition at both ends" 0 '[.devices[].address] == ["198.51.100.1", "198.51.100.2"]
	and [.devices[].pkey, .ends[].pkey] == [32769, 32769, 32769, 32769]'
run pkey "${brief[@]}" --pkey 1
expect pkey '... and so does --pkey' 0 '[.devices[].address] == ["198.51.100.1", "198.51.100.2"] and .ends.server.pkey == 32769'
run unaddressed "${brief[@]}" --pkey 0x8002
expect unaddressed 'a partition with no interface is reached by GID' 0 '(.devices | all(.addressing == "gid")) and .ends.server.pkey == 32770'
run no-interface "${brief[@]}" --pkey 0x8002 --addressing ip
expect no-interface '... unless --addressing ip forbids that' 3 'said("the run needs partition 0x8002")'
run outside "${brief[@]}" --pkey 0x8003
expect outside 'a partition that the client is not in is named' 3 "said(\"hca0:1 is not a member .the run needs partition 0x8003\") and $NO_ETHERNET"
run nowhere "${brief[@]}" --pkey 0x8009
expect nowhere '... and one that the server is not in' 3 "said(\"the server refused.*not a member .the run needs partition 0x8009\") and $NO_ETHERNET"
run limited "${brief[@]}" --pkey 0x8004
expect limited '... and one with no full member' 3 "said(\"both ports are limited members of partition 0x8004\") and $NO_ETHERNET"
run half-limited "${brief[@]}" --pkey 0x8005 --hold 6s
expect half-limited 'a limited member reaches a full one, and measures its timeout in another partition' 0 '[.devices[].pkey] == [5, 32773]
	and .ends.client.cm_timeout == 20'
if is_full_run; then
	keep suite cmstress verify -s server
	expect suite 'every plan scenario passes, with a second partition present' 0 'said("passed, 0 failed, 0 skipped")'
fi
serve confined -b ib0.8001
target=guest2-admin run follows "${brief[@]}" -p "$port"
expect follows "a client follows the server's partition" 0 '.devices[0].address == "198.51.100.1"'
target=guest2-admin run apart "${brief[@]}" -p "$port" -b ib0
expect apart '... and two that -b has put apart are named' 3 "said(\"198.51.100.2 is in partition 0x8001, and the client.s 192.0.2.1 is in 0xffff\") and $NO_ETHERNET"
serve tenant --pkey 0x8002
run tenants "${brief[@]}" -p "$port"
expect tenants "a server's --pkey is the default" 0 '.ends.client.pkey == 32770'
run trespass "${brief[@]}" -p "$port" --pkey 0xffff
expect trespass '... and the limit' 3 'said("outside the server.s --pkey 0x8002")'
serve confined-bare --bare --addressing gid --pkey 0x8002
target=$server_gid run intruder --bare --addressing gid -p "$port" -c 1
expect intruder "... also of a bare server" 1 '.outcomes.rejected == 1'
lab-rsh server kill "$server"
run mistyped "${brief[@]}" --addressing gid --rdma-addr fe80::1234
expect mistyped "an --rdma-addr that is not the server's is not replaced" 3 'said("no port with --rdma-addr fe80::1234")'

ip link delete ib0.8001
ip route delete 192.0.2.0/24
target=guest2-admin run no-route "${brief[@]}"
expect no-route 'GIDs do not hide a missing route between two IPoIB addresses' 3 'said("no route to 192.0.2.2")'
ip address flush dev ib0
target=guest2-admin run no-address "${brief[@]}"
expect no-address 'a client with no address connects by GID unasked, and says so' 0 '.outcomes.ok == 4 and (.devices | all(.addressing == "gid"))
	and said("warning: .*the client has no IPoIB address, so the run connects by GID")'
lab-rsh server ip link delete ib0.8001
lab-engine rdmacm
