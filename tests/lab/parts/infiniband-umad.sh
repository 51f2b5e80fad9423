# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --engine umad on native InfiniBand, where its host has no IPoIB. It needs --device ib.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

target=guest2-admin
brief=(--engine umad -c 4 --timewait skip)
scenarios=$(cmstress verify --engine umad --list | wc -l)
add_second_partition
lab-rsh server lab-subnet wait

run held "${brief[@]}"
expect held 'the advice on ib_cm names its cost' 3 'said("rmmod [a-z_ ]*ib_ipoib [a-z_ ]*ib_cm.*IPoIB with any login")'
check '... and its command works' eval "$(tr -s ' \n' ' ' <held.out | grep -o 'rmmod [a-z_ ]*' || echo false)"

keep suite cmstress verify -s "$target" --engine umad
expect suite 'the packet suite runs whole, with a second partition present' 0 "said(\"1..$scenarios \") and said(\"passed, 0 failed, 0 skipped\")"
keep by-gid cmstress verify -s "$target" --engine umad --pkey 0x8002 open malformed
expect by-gid "at a server with no IPoIB in the partition, only those on rdma_cm's IP header are skipped" 0 'said("passed, 0 failed, 2 skipped")
	and said("wrong-address # SKIP [^#]*IP address")'
printf '%s\n' 'listen port_space=ipoib' '< SIDR_REQ' 'event CONNECT_REQUEST' accept '> SIDR_REP q_key=0xb1b' \
	'b: connect port_space=ipoib' 'b: > SIDR_REQ' 'b: < SIDR_REP' 'b: event ESTABLISHED q_key=0xb1b' >ipoib.cms
keep ipoib cmstress verify -s "$target" --engine umad ipoib.cms
expect ipoib "SIDR in RDMA_PS_IPOIB has the Q_Key of opensm's broadcast group" 0 'said("1 passed, 0 failed, 0 skipped")'
keep sidr-by-gid cmstress verify -s "$target" --engine umad --pkey 0x8002 sidr-{passive,active}-private-data sidr-port-space-ib
expect sidr-by-gid '... and SIDR reaches a server with no IPoIB' 0 'said("3 passed, 0 failed, 0 skipped")'

run default "${brief[@]}"
expect default "a run is in the server's partition" 0 '[.ends[].pkey] == [65535, 65535] and .devices[1].address == "192.0.2.2"'
run second "${brief[@]}" --rdma-addr 198.51.100.2 --pcap second.pcap
expect second '... whichever that is' 0 '[.devices[].pkey, .ends[].pkey] == [32769, 32769, 32769, 32769] and ([.devices[].lid] | sort) == [1, 2]'

serve bare --bare -c 2 -b ib0.8001 --timewait skip
target=198.51.100.2 run to-bare "${brief[@]}" -c 2 --bare -p "$port" --pkey 0x8001 --gid "$(lab-rsh server cat /sys/class/infiniband/hca0/ports/1/gids/0)"
expect to-bare 'a bare peer is reached in the partition of --pkey' 0 '.outcomes.ok == 2'
run no-path "${brief[@]}" --bare -p 7000 --gid fe80::1234
expect no-path 'a port that the subnet manager does not know is named' 3 "said(\"knows no path to that port in partition 0xffff\") and $NO_ETHERNET"

cmstress -l -p 7500 --engine umad >umad-server.out 2>&1 &
within 60 grep -qs 'listening on' umad-server.out
keep reversed lab-rsh server cmstress -s guest1-admin -p 7500 -c 20 --drop drep=1 --packet-lifetime 13 --json reversed.json
expect reversed "a kernel's client reaches a umad server" 0 '.outcomes.ok == 20 and .retries.dreq == 1 and (.devices | all(.addressing == "gid"))
	and [.ends[].cm_timeout] == [20, 20]'
kill $! && wait $!
cmstress -l --bare -p 7501 --engine umad --pkey 0x8002 >umad-bare.out 2>&1 &
within 60 grep -qs 'listening on' umad-bare.out
keep intruder lab-rsh server cmstress --bare --addressing gid -s "$(</sys/class/infiniband/hca0/ports/1/gids/0)" -p 7501 -c 1 --json intruder.json
expect intruder '... but not outside its --pkey' 1 '.outcomes.rejected == 1'
kill $! && wait $!

# The client's first partition is a tenant's, in which the subnet manager's port is not.
lab-subnet partitions - <<END
Default=0x7fff, ipoib: ALL=full;
tenant=0x0006, indx0: $(port_guid client)=full;
END
within 60 grep -qx 0x8006 /sys/class/infiniband/hca0/ports/1/pkeys/0
run tenant "${brief[@]}"
expect tenant "the subnet administrator is reached when P_Key index 0 is a tenant's" 0 '.outcomes.ok == 4 and .ends.client.pkey == 65535'

lab-subnet partitions - <<<'Default=0x7fff, ipoib: ALL=full;'
lab-subnet grh-required
run global "${brief[@]}" --pcap global.pcap
expect global '... and from a port that requires a GRH' 0 '.outcomes.ok == 4'
lab-subnet grh-optional

lab-subnet stop
run stopped "${brief[@]}"
expect stopped 'a subnet manager that has stopped is named' 3 "said(\"subnet manager at LID [12] has stopped\") and $NO_ETHERNET"
lab-subnet start
if is_full_run; then
	keep measured cmstress timeouts --measure -s "$target" --engine umad
	expect measured 'every exponent gives the predicted timers' 0 'said("96 of 96 timers are as predicted")'
fi
lab-rsh server ip link delete ib0.8001
lab-engine rdmacm
