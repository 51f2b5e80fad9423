# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Call scenarios, and exploring calls with fixed seeds, on any of the lab's devices.
# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # the filters are for jq, and lib.sh has the rest

declare -A applying=([rxe]=34 [siw]=21 [ib]=35)
keep built-in cmstress verify -s server calls
expect built-in 'the call scenarios pass, or are for another transport' 0 \
	"said(\"# ${applying[$LAB_DEVICE]} passed, 0 failed\") and (said(\"it cannot run\") | not)"

explored='said("ok 1 - explore-calls # nothing found with seed [12]: rounds [1-9][0-9]+, .* races [1-9]")'
keep both cmstress verify -s server --explore 9s --seed 1 --save found
expect both 'random calls at both ends bring out no fault' 0 "$explored"
check '... and leave no file behind' rmdir found
within 60 holds_nothing client && within 60 holds_nothing server
verdict $? '... nor any id'
[[ $LAB_DEVICE == rxe ]] || return 0

keep here cmstress verify --explore 5s --seed 2
expect here 'nor do they with both ends on one host' 0 "$explored"

cmstress verify --show asked-attributes | sed 's/rts max_rd_atomic=1 /rts max_rd_atomic=9 /' >wrong.cms
printf '%s\n' 'a: create_id' 'a: resolve_addr to=server' 'a: event ADDR_ERROR' >event.cms
printf '%s\n' 'a: create_id' 'a: bind_addr' 'a: listen fails' >call.cms
keep wrong cmstress verify -s server wrong.cms event.cms call.cms
expect wrong 'a wrong attribute, event or result fails its line, with a ladder' 1 \
	'said("at the server, expected max_rd_atomic=9 of init_qp_attr, observed max_rd_atomic=1") and said("l: CONNECT_REQUEST")
	and said("event.cms:3: .* expected ADDR_ERROR, observed ADDR_RESOLVED") and said("expected failure of listen, observed success")'

serve default
keep stranger cmstress verify -s server -p "$port" wildcard-listener ipv6 call.cms
expect stranger 'a default server runs only built-in calls, at the address that was proved' 0 \
	'said("ipv6 # SKIP") and said("call # SKIP .*--allow-explore")
	and said("1 passed, 0 failed, 2 skipped")'
lab-rsh server kill "$server"

# Links to all of /proc but "net" stand in for a kernel without CONFIG_IP_MULTICAST.
keep no-igmp unshare --mount sh -ec 'mkdir /run/proc; mount --bind /proc /run/proc; mount -t tmpfs links /proc
	ln -s /run/proc/* /proc; rm /proc/net; exec cmstress verify multicast-send-only'
expect no-igmp 'a kernel that does not list its memberships is not failed for that' 3 'said("SKIP .*CONFIG_IP_MULTICAST")'

printf '%s\n' 'a: create_id' 'a: bind_addr' 'a: wait 10s' >slow.cms
keep killed cmstress verify slow.cms &
within 60 pgrep -x cmstress-calls >executor && kill -SEGV "$(<executor)"
wait $!
expect killed 'a crash of our own process is not blamed on the kernel' 3 'said("SKIP it cannot run: cmstress.s process for the rdma_cm calls died")'

# The second scenario takes longer than a hang may, at an end that waits and at one that waits for it.
printf '%s\n' 'a: create_id' 'b: create_id at=server' 'repeat 4' 'a: wait 8s' 'end' 'b: bind_addr' >patient.cms
LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=stuck-channel keep hung cmstress verify slow.cms &
keep patient cmstress verify -s server patient.cms
wait $!
expect hung '... and neither is a hang between two calls, which ends the scenario' 3 'said("SKIP it cannot run: .* hung between two calls")'
expect patient 'long waits are no such hang' 0 'said("1 passed, 0 failed, 0 skipped")'
