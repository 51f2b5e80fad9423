# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For lab-disturb: a function for each kind of disturbance, and one that undoes them all. Starting a
# process takes tens of milliseconds under emulation, so these use builtins and one lasting "ip".
# shellcheck shell=bash

readonly FAILSLAB=/sys/kernel/debug/failslab FAIL_USERCOPY=/sys/kernel/debug/fail_usercopy
readonly HUNG_TASK_TIMEOUT=/proc/sys/kernel/hung_task_timeout_secs
readonly KINDS_USED=/run/disturbed-kinds
# Each guest has subnets of its own for these interfaces, so that no run takes one for its path.
readonly SPARE_ADDRESS=198.18.$LAB_GUEST.1/24 VLAN_ADDRESS=198.19.$LAB_GUEST.1/24
readonly EXTRA_ADDRESS=198.19.$((100 + LAB_GUEST)).1/24
readonly ADDRESSES=("192.0.2.$LAB_GUEST/24" "2001:db8::$LAB_GUEST/64")
# The calls whose copies may fail. librdmacm cannot recover if a destroy, a migration or a leave
# fails after it has taken effect, and that would look like a leak or a stuck call.
readonly USERCOPY_FUNCTIONS='ucma_(create_id|process_join|get_event|query_route|init_qp_attr|set_option)'

if [[ $LAB_DEVICE == ib ]]; then
	readonly DEVICE=hca0 INTERFACE=ib0 SPARE_DRIVER=siw
else
	readonly DEVICE=${LAB_DEVICE}0 INTERFACE=eth0 SPARE_DRIVER=$LAB_DEVICE
fi
# A guest with the udp engine has no device, and a new one would take that engine's port.
may_add_devices=0
[[ ! -e /sys/class/infiniband/$DEVICE ]] || may_add_devices=1
has_spare=0 has_bond=0 bond_port=0 has_vlan=0 has_seen_explorer=0
device_job='' spare_job='' netns_job='' empty_netns_job='' next_device=0 next_kill=0
next_outage=0 next_revival=0 has_extra_address=0
failing=''

log() {
	local now
	read -r now _ </proc/uptime
	echo "[$now] $*"
}

# pause MILLISECONDS: at most that long, and one time in three not at all.
pause() {
	local ms=$((RANDOM % 3 ? RANDOM % $1 : 0))
	((ms)) || return 0
	printf -v ms %d.%03d $((ms / 1000)) $((ms % 1000))
	nap "$ms"
}

is_running() { [[ -n $1 ]] && ! has_ended "$1"; }

# ip_do COMMAND...: runs them back to back, and fails if any does. The answer to a last command
# shows that ip has finished. Some errors end ip, such as an interface that has gone with its device.
ip_do() {
	local line status=0
	[[ -n ${IP_PID-} ]] || coproc IP { exec ip -oneline -force -batch - 2>&1; }
	printf '%s\n' "$@" 'link show lo' >&"${IP[1]-}"
	while read -r -u "${IP[0]-}" line; do
		[[ $line != '1: lo:'* ]] || return "$status"
		[[ $line == 'Command failed'* ]] || echo "  ip: $line"
		status=1
	done
	[[ -z ${IP_PID-} ]] || wait "$IP_PID"
	return 1
}

# change TEXT COMMAND...: logs what happened only if it did.
change() { ip_do "${@:2}" && log "$1"; }

# The spare interface is a bond if the kernel has bonding. Its MAC address then follows the active
# port, which is what makes rdma_cm raise ADDR_CHANGE.
spare_start() {
	[[ ! -e /sys/class/net/spare0 ]] || return 0
	modprobe -q dummy numdummies=0
	modprobe -q bonding max_bonds=0
	modprobe -q "${SPARE_DRIVER/rxe/rdma_rxe}"
	if ip link add spare0 type bond mode active-backup fail_over_mac active; then
		ip_do 'link add spare0a master spare0 type dummy' 'link add spare0b master spare0 type dummy'
	else
		ip_do 'link add spare0 type dummy'
	fi
	ip_do "address add $SPARE_ADDRESS dev spare0" 'link set spare0 up' &&
		rdma link add spare type "$SPARE_DRIVER" netdev spare0
}

spare_find() {
	[[ ! -e /sys/class/net/spare0b ]] || has_bond=1
	[[ ! -e /sys/class/infiniband/spare ]] || has_spare=1
	((has_spare)) || echo "note: --disturb adds no second device, since that needs a kernel with CONFIG_DUMMY and $SPARE_DRIVER"
}

# device_delete NAME. Soft-RoCE and siw make this wait until every program has closed the device.
# That wait is no hung task, so the detector is turned off if a program prolongs it.
device_delete() {
	local began=$SECONDS
	while [[ -e /sys/class/infiniband/$1 ]] && ! rdma link delete "$1"; do nap 0.2; done &
	local deleter=$!
	while is_running "$deleter"; do
		nap 0.05
		((SECONDS > began + 30)) || continue
		began=$SECONDS
		if [[ -e $HUNG_TASK_TIMEOUT && -n $(holders 'uverbs*') ]]; then echo 0 >"$HUNG_TASK_TIMEOUT"; fi
	done
}

# A failed allocation can make an addition or a deletion fail, so both are repeated.
device_add() {
	until rdma link add "$1" type "$2" netdev "$3" || [[ -e /sys/class/infiniband/$1 ]]; do nap 0.2; done
	log "  added $1"
}

# opensm cannot outlive its port, and lab-engine tells it of the other guest's new one.
device_cycle() {
	if [[ $LAB_DEVICE != ib ]]; then
		device_delete "$DEVICE"
		device_add "$DEVICE" "$LAB_DEVICE" eth0
		return
	fi
	local engine=umad
	[[ ! -e /sys/module/ib_cm ]] || engine=rdmacm
	((LAB_GUEST == 1)) || lab-subnet stop
	device_delete "$DEVICE"
	until lab-engine "$engine"; do nap 0.2; done
	((LAB_GUEST == 1)) || lab-subnet start
	log "  added $DEVICE"
}

spare_cycle() {
	log 'device: deleting spare'
	device_delete spare
	device_add spare "$SPARE_DRIVER" spare0
}

has_users() {
	local count=1
	[[ ! -e /sys/module/rdma_ucm/refcnt ]] || read -r count </sys/module/rdma_ucm/refcnt
	((count))
}

# The guest's own device gets a few seconds between deletions, in which programs make new ids on it.
disturb_device() {
	local spell=$((2 + RANDOM % 4))
	if is_running "$device_job" || ! has_users || ((!next_device)); then
		next_device=$((SECONDS + spell))
	elif ((SECONDS >= next_device)) && [[ -e /sys/class/infiniband/$DEVICE ]]; then
		log "device: deleting $DEVICE"
		device_cycle &
		device_job=$! next_device=0
		return
	fi
	if ((has_spare)) && ! is_running "$spare_job"; then
		spare_cycle &
		spare_job=$!
	fi
}

# Soft-RoCE puts QP1 into the error state when a MAD has no route or its GID has gone, and nothing
# takes it out again. No CM message passes from then on, so only a new device can go on.
has_dead_qp1() {
	[[ $LAB_DEVICE == rxe && $(rdma resource show qp link "$DEVICE/1" 2>/dev/null) == *'type GSI state ERR'* ]] &&
		echo "note: Soft-RoCE's QP1 stays in the error state after a MAD that it could not send, so the device was replaced"
}

device_revive() {
	((SECONDS >= next_revival)) && ! is_running "$device_job" || return 0
	next_revival=$((SECONDS + 1))
	has_dead_qp1 || return 0
	log "  replacing $DEVICE, whose QP1 has failed"
	device_cycle &
	device_job=$!
}

# An outage stops all traffic and may cost the device, so connections get some seconds between two.
outage_is_due() {
	local spell=$((1 + RANDOM % 4))
	((SECONDS >= next_outage)) && next_outage=$((SECONDS + spell))
}

address_toggle_extra() {
	if ((has_extra_address)); then
		change "address: removed $EXTRA_ADDRESS" "address delete $EXTRA_ADDRESS dev $INTERFACE"
	else
		change "address: added $EXTRA_ADDRESS" "address replace $EXTRA_ADDRESS dev $INTERFACE"
	fi
	has_extra_address=$((!has_extra_address))
}

disturb_address() {
	local address=${ADDRESSES[RANDOM % 2]} flags=''
	outage_is_due || { address_toggle_extra; return; }
	[[ -e /proc/sys/net/ipv6 ]] || address=${ADDRESSES[0]}
	[[ $address != *:* ]] || flags=nodad
	change "address: removed $address" "address delete $address dev $INTERFACE"
	pause 200
	ip_do "address replace $address dev $INTERFACE $flags"
}

# rdma_cm queues work for each id whose peer gets a new MAC address. A second change should find
# that work still queued, so the changes go to ip all at once.
disturb_neighbour() {
	local peer=$((LAB_GUEST > 1 ? 1 : 2 + RANDOM % (LAB_GUESTS > 1 ? LAB_GUESTS - 1 : 1)))
	local address mac commands=() count=$((2 + RANDOM % 5)) prefix=02:00:00:00:00 i
	if ((RANDOM % 4 == 0)); then
		change 'neighbour: flushed' "neighbour flush dev $INTERFACE"
		return
	fi
	address=192.0.2.$peer
	((RANDOM % 3)) || address=2001:db8::$peer
	[[ $LAB_DEVICE != ib ]] || prefix=00:00:00:49:fe:80:00:00:00:00:00:00:00:00:00:ff:fe:00:00
	for ((i = 0; i < count; i++)); do
		commands+=("neighbour replace $address dev $INTERFACE nud reachable lladdr $prefix:f$i")
	done
	printf -v mac %s:%02x "$prefix" "$peer"
	# An IPoIB address has the peer's QP number in it, which only the peer can tell.
	if [[ $LAB_DEVICE == ib ]]; then
		commands+=("neighbour delete $address dev $INTERFACE")
	else
		commands+=("neighbour replace $address dev $INTERFACE nud reachable lladdr $mac")
	fi
	change "neighbour: gave $address $count wrong link addresses" "${commands[@]}"
}

# An interface loses its IPv6 addresses when it goes down.
link_bounce() {
	outage_is_due || return 0
	change "link: took $INTERFACE down" "link set $INTERFACE down"
	pause 200
	ip_do "link set $INTERFACE up"
	[[ ! -e /proc/sys/net/ipv6 ]] || ip_do "address replace ${ADDRESSES[1]} dev $INTERFACE nodad"
}

# 1280 is the least that keeps IPv6. Soft-RoCE's own MTU changes only with the larger value.
link_resize() {
	local mtu other=$((RANDOM % 2 ? 1280 : 4400))
	[[ $LAB_DEVICE != ib ]] || other=1280
	read -r mtu <"/sys/class/net/$INTERFACE/mtu" || return
	change "link: set the MTU of $INTERFACE to $other" "link set $INTERFACE mtu $other"
	pause 200
	ip_do "link set $INTERFACE mtu $mtu"
}

# A VLAN's address is a GID of the guest's own device, with an interface that can go away.
link_toggle_vlan() {
	if ((has_vlan)); then
		change 'link: deleted the VLAN eth0.9' 'link delete eth0.9' && has_vlan=0
	else
		change 'link: added the VLAN eth0.9' 'link add eth0.9 link eth0 up type vlan id 9' \
			"address add $VLAN_ADDRESS dev eth0.9" && has_vlan=1
	fi
}

link_fail_over() {
	local ports=(spare0a spare0b)
	bond_port=$((!bond_port))
	change "link: failed the bond over to ${ports[bond_port]}" \
		"link set spare0 type bond active_slave ${ports[bond_port]}"
}

disturb_link() {
	local changes=(link_bounce link_resize)
	[[ $LAB_DEVICE == ib ]] || changes+=(link_toggle_vlan)
	((!has_bond)) || changes+=(link_fail_over)
	"${changes[RANDOM % ${#changes[@]}]}"
}

# netns_live SECONDS, in a new namespace, which goes when this function ends: gives it an interface,
# a device, and a listener that is killed after that time. An interface that went first would wait
# for other programs to close its device, and the kernel would report that as a leak.
netns_live() {
	log 'netns: made a namespace'
	if printf '%s\n' 'link set lo up' 'link add inner0 up type dummy' 'address add 198.18.0.1/24 dev inner0' |
		ip -batch - && rdma link add inner type "$SPARE_DRIVER" netdev inner0; then
		cmstress -l --bare -b 198.18.0.1 -c 1 >/dev/null &
		local listener=$!
		while is_running "$listener" && [[ -z $(rdma resource show cm_id link inner) ]]; do nap 0.5; done
		! is_running "$listener" || log '  a listener is in the namespace'
		nap "$1"
		{ kill -KILL "$listener" && wait "$listener"; } 2>/dev/null
		device_delete inner
	fi
}

# Every namespace gets its own view of each RDMA device, so even an empty one races with deletions.
disturb_netns() {
	local seconds=$((1 + RANDOM % 4))
	if ((may_add_devices)) && ! is_running "$netns_job"; then
		# shellcheck disable=SC2016 # for the inner shell
		unshare --net bash -c '. /run/lab/stuck.sh; . /run/lab/disturbances.sh; netns_live "$0"' "$seconds" &
		netns_job=$!
	elif ! is_running "$empty_netns_job"; then
		{ unshare --net true && log 'netns: made and destroyed an empty namespace'; } &
		empty_netns_job=$!
	fi
}

# Sets $victims to the processes that make the call explorer's calls, which it restarts.
explorers_find() {
	local process name
	victims=()
	for process in /proc/[0-9]*; do
		read -r name 2>/dev/null <"$process/comm" && [[ $name == cmstress-calls ]] && victims+=("${process#/proc/}")
	done
	((${#victims[@]} == 0)) || has_seen_explorer=1
}

# Sets $victims to the processes with ids that another cmstress has forked. That one reports the loss.
children_find() {
	local pid name parent
	victims=()
	for pid in $(holders rdma_cm); do
		read -r _ name _ parent _ 2>/dev/null <"/proc/$pid/stat" || continue
		[[ $name == '(cmstress)' ]] || continue
		read -r name 2>/dev/null <"/proc/$parent/comm" && [[ $name == cmstress ]] && victims+=("$pid")
	done
}

disturb_kill() {
	local victims pick=$RANDOM spell=$((2 + RANDOM % 4))
	((next_kill)) || next_kill=$((SECONDS + spell))
	((SECONDS >= next_kill)) || return 0
	explorers_find
	((has_seen_explorer)) || children_find
	((${#victims[@]})) || return 0
	pick=${victims[pick % ${#victims[@]}]}
	kill -KILL "$pick" && log "kill: killed process $pick"
	next_kill=$((SECONDS + spell))
}

# functions_read MODULE PATTERN: sets $functions to a "FUNCTION START END" for each that matches. The
# symbols are slow to read, so that is done again only if the module has been loaded elsewhere.
functions_read() {
	local base='' file
	read -r base 2>/dev/null <"/sys/module/$1/sections/.text"
	file=/run/functions.$1.$base.${2//[^a-z_]/}
	[[ -e $file ]] || grep -F "[$1]" /proc/kallsyms | sort | awk -v wanted="^$2\$" '
		name ~ wanted { print name, "0x" start, "0x" $1 }
		{ start = $1; name = $3 }' >"$file"
	mapfile -t functions <"$file"
}

# Unmodified kernels fail if an allocation for a new request does. When cma_ib_new_conn_id() cannot
# allocate the path, it destroys the new id under its listener's mutex, which lockdep reports. When
# ucma_connect_event_handler() cannot allocate the event, it deadlocks on the new id's own mutex.
spare_requests() {
	local functions start end
	if [[ $LAB_DEVICE == siw ]]; then
		functions_read rdma_ucm ucma_create_uevent
	else
		functions_read rdma_cm cma_ib_req_handler
	fi
	read -r _ start end <<<"${functions[0]-none 0 0}"
	echo "$start" >"$FAILSLAB/reject-start"
	echo "$end" >"$FAILSLAB/reject-end"
}

# Ends the failures that fail_in began, and logs them if there were any.
fail_no_more() {
	local folder place times left
	[[ -n $failing ]] || return 0
	read -r folder place times <<<"$failing"
	echo 0 >"$folder/probability"
	read -r left <"$folder/times"
	((left == times)) || log "memory: ${folder##*/} failed $((times - left)) call(s) in $place"
	failing=''
}

# fail_in FOLDER PLACE START END: fails some calls that come from that code. The depth reaches it
# through the kernel's helpers, but not from an interrupt that happens to be on top of it. It also
# reaches the handler of spare_requests, which is nine frames up if the compiler inlines nothing.
#
# On siw, only the code's own allocations fail, which are four frames up. An unmodified kernel hangs
# if iw_cm cannot copy a reply's private data, and can free a listener if siw_connect() fails late.
fail_in() {
	local times=$((1 + RANDOM % 8)) percents=(2 10 30 60) depth=9
	[[ $LAB_DEVICE != siw || $1 != "$FAILSLAB" ]] || depth=4
	echo 0 >"$1/verbose"
	echo "$depth" >"$1/stacktrace-depth"
	echo "$3" >"$1/require-start"
	echo "$4" >"$1/require-end"
	echo "$times" >"$1/times"
	echo "${percents[RANDOM % 4]}" >"$1/probability"
	failing="$1 $2 $times"
}

# The failures go on until the next call, and so meet the other disturbances too.
disturb_memory() {
	local modules=(rdma_cm rdma_cm rdma_ucm ib_core ib_cm ib_cm) module name size address target functions
	[[ $LAB_DEVICE != siw ]] || modules[4]=iw_cm modules[5]=iw_cm
	module=${modules[RANDOM % ${#modules[@]}]}
	fail_no_more
	functions_read rdma_ucm "$USERCOPY_FUNCTIONS"
	if ((RANDOM % 4 == 0 && ${#functions[@]})) && [[ -e $FAIL_USERCOPY ]]; then
		read -ra target <<<"${functions[RANDOM % ${#functions[@]}]}"
		fail_in "$FAIL_USERCOPY" "${target[@]}"
		return
	fi
	spare_requests
	while read -r name size _ _ _ address _; do
		[[ $name == "$module" ]] || continue
		echo N >"$FAILSLAB/ignore-gfp-wait"
		printf -v size %#x $((address + size))
		fail_in "$FAILSLAB" "$module" "$address" "$size"
	done </proc/modules
}

# Undoes whatever a disturber that was killed can have left. The guest keeps its own device, unless
# allocations were failing, after which a device may rightly lack GIDs or a CM, or its QP1 is dead.
restore() {
	local name devices=(spare inner)
	for name in "$FAILSLAB" "$FAIL_USERCOPY"; do [[ ! -e $name ]] || echo 0 >"$name/probability"; done
	if has_dead_qp1 >/dev/null && ! grep -qswE 'address|link|device|neighbour|memory' "$KINDS_USED"; then
		echo "the QP1 of $DEVICE is in the error state, which none of the disturbances explains"
		return 1
	elif has_dead_qp1 >&2; then
		devices+=("$DEVICE")
	elif grep -qsx N "$FAILSLAB/ignore-gfp-wait"; then
		echo 'note: a device may lack GIDs or a CM after failed allocations, so it was replaced before the ordinary run' >&2
		devices+=("$DEVICE")
	fi
	[[ ! -e $FAILSLAB ]] || echo Y >"$FAILSLAB/ignore-gfp-wait"
	for name in "${devices[@]}"; do
		[[ ! -e /sys/class/infiniband/$name ]] || must_return "deleting $name" rdma link delete "$name" || return
	done
	for name in eth0.9 spare0 spare0a spare0b; do
		[[ ! -e /sys/class/net/$name ]] || must_return "deleting $name" ip link delete "$name" || return
	done
	[[ ! -e $HUNG_TASK_TIMEOUT ]] || echo 120 >"$HUNG_TASK_TIMEOUT"
	ip address delete "$EXTRA_ADDRESS" dev "$INTERFACE" 2>/dev/null
	[[ ! -e /sys/class/net/ib0 ]] || ip link set ib0 mtu 2044
	must_return 'bringing eth0 up' eth0_start && must_return 'adding the device' lab-engine rdmacm &&
		must_return 'flushing the neighbours' ip neighbour flush dev "$INTERFACE"
}
