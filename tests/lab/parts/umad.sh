# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --engine umad on Soft-RoCE, as the client of a kernel.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

lab-engine rdmacm
modprobe ib_umad
run held --engine umad -c 1
expect held 'a port whose messages ib_cm has is refused, with the remedy' 3 'said("ib_cm receives the CM messages of rxe0.*rmmod rdma_ucm rdma_cm ib_cm")'
check '... and nothing was unloaded' test -d /sys/module/rdma_ucm

lab-engine umad
connections=300
! is_full_run || connections=3000
run lossy --engine umad -c "$connections" --drop drep=10% --cm-timeout 19
expect lossy "DREPs are lost, and the retries are the server's duplicate DREQs" 0 ".outcomes.ok == $connections and .dropped.drep > $connections / 10
	and .retries.dreq == .counters.server.rx_duplicates.dreq and .retries.source == \"engine\" and .devices[0].name == \"rxe0\""
target=2001:db8::2 run v6 --engine umad -c 10 --no-qp --closer server
expect v6 'IPv6 works' 0 '.outcomes.ok == 10'

run no-v1 --engine umad -c 1 --roce-version 1
expect no-v1 'RoCE v1 is refused on a port that has no such GID' 3 'said("rxe0 has no RoCE v1 GID")'
# An adapter lists each address twice, as RoCE v1 and then v2. Soft-RoCE has only v2, so a mount
# makes another GID entry look like the v1 one.
gids=/sys/class/infiniband/rxe0/ports/1
for entry in "$gids"/gids/?; do [[ $(<"$entry") != *:ffff:c000:0201 ]] || own=${entry##*/}; done
echo 'IB/RoCE v1' >/run/v1
busybox mount --bind /run/v1 "$gids/gid_attrs/types/0"
busybox mount --bind "$gids/gids/$own" "$gids/gids/0"
run both-versions --engine umad -c 2 --timewait skip
expect both-versions 'v2 is chosen where an address has both' 0 '.outcomes.ok == 2 and .devices[0].gid_type == "RoCE v2"'
busybox umount "$gids/gid_attrs/types/0" "$gids/gids/0"
busybox mount --bind /run/v1 "$gids/gid_attrs/types/$own"
run v1 --engine umad -c 2 --timewait skip --roce-version 1
expect v1 '... and --roce-version 1 sends from the GID that is listed as v1' 0 '.outcomes.ok == 2 and .devices[0].gid_type == "RoCE v1"'
busybox umount "$gids/gid_attrs/types/$own"
