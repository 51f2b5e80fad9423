# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs inside each guest: sets up its RDMA device, then does what the host says.
# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2154 # the job file and the kernel line set the rest
set -u
# shellcheck source=/dev/null
. /run/lab/job
# shellcheck source=eth0.sh
. /run/lab/eth0.sh
# shellcheck source=stuck.sh
. /run/lab/stuck.sh
export PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/run TMPDIR=/dev/shm LANG=C
export LAB_GUEST=$lab_guest LAB_GUESTS=$guests LAB_SHARED=/run/lab/shared LAB_ROLE=server
export LAB_DEVICE=$device CMSTRESS_DEDICATED_HOST=1 CMSTRESS_NETWORK_KEEPS_DSCP=1
((LAB_GUEST > 1)) || LAB_ROLE=client
[[ -z $disturb ]] || export CMSTRESS_DISTURBED=1

port() {
	local name path
	while :; do
		for path in /sys/class/virtio-ports/*; do
			read -r name 2>/dev/null <"$path/name" && [[ $name == "$1" ]] &&
				echo "/dev/${path##*/}" && return
		done
		sleep 0.05
	done
}

exec {control}<>"$(port control)"
tell() { echo "$1 $LAB_GUEST ${*:2}" >&"$control"; }

# [needs=KERNEL_OPTION] must COMMAND...: if the command fails, tells the host, and goes no further.
must() {
	local said
	said=$("$@" 2>&1) && return
	tell failed "$*: ${said//$'\n'/ }${needs:+ (the kernel needs CONFIG_$needs)}"
	exec sleep infinity
}

# The guest mounts its own list over /etc/hosts. A minimal host has no such file to mount on, and
# its /etc is read-only here.
make_hosts_file() {
	mkdir /run/host
	must busybox mount --bind / /run/host
	must busybox mount -t tmpfs -o mode=755 etc /etc
	busybox ln -s /run/host/etc/* /etc
	busybox rm -f /etc/hosts
	: >/etc/hosts
}

mount_files() {
	local share
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	mkdir /dev/shm /dev/pts
	busybox mount -t tmpfs shm /dev/shm
	busybox mount -t devpts pts /dev/pts
	busybox mount -t tracefs tracefs /sys/kernel/tracing
	[[ ! -d /sys/kernel/debug ]] || busybox mount -t debugfs debugfs /sys/kernel/debug
	[[ -f /etc/hosts ]] || make_hosts_file
	cp -a /run/lab/hosts /run
	must busybox mount --bind /run/hosts /etc/hosts
	# The shares use no 9p cache. With one, newer kernels delay writes, and programs that
	# append to one file overwrite each other.
	for share in "${!shares[@]}"; do
		mkdir -p "${shares[share]}"
		must busybox mount -t 9p -o "$NINEP,cache=none" "share$share" "${shares[share]}"
	done
	cp -a /run/lab/bin/. /run/bin
	cd "${shares[0]}" || must false
}

start_ethernet_device() {
	modprobe -qa "${device/rxe/rdma_rxe}" rdma_ucm
	must eth0_start_ethernet
	needs=RDMA_${device^^} must rdma link add "${device}0" type "$device" netdev eth0
	needs=INFINIBAND_USER_ACCESS must test -c /dev/infiniband/rdma_cm
	[[ $engine == rdmacm ]] || must lab-engine "$engine"
}

start_infiniband_device() {
	must eth0_start_cable
	must lab-engine "$engine"
	[[ $engine != rdmacm ]] || needs=INFINIBAND_USER_ACCESS must test -c /dev/infiniband/rdma_cm
}

start_rsh() { busybox nc -ll -p 514 -e /run/bin/lab-rsh --serve {control}>&- & }

start_network() {
	echo "guest$LAB_GUEST" >/proc/sys/kernel/hostname
	modprobe -qa virtio_net crc32_generic
	# Otherwise either port answers ARP for both addresses.
	echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
	cat >/run/network <<END
link set lo up
link set eth1 up
address add 203.0.113.$LAB_GUEST/24 dev eth1
END
	must ip -batch /run/network
	if [[ $device == ib ]]; then start_infiniband_device; else start_ethernet_device; fi
	[[ ! -d /sys/kernel/config ]] || busybox mount -t configfs configfs /sys/kernel/config
	start_rsh
}

# opensm's first sweep must find the client's port. The client answers lab-rsh once it has one.
start_subnet() {
	until lab-rsh client true 2>/dev/null; do sleep 0.1; done
	must lab-subnet start
}

# report_crash COMMAND...: in a disturbed run nothing else would show that the listener has crashed.
# It ends in order on SIGINT and SIGTERM, and the lab itself sends SIGKILL.
report_crash() {
	local status=0
	"$@" || status=$?
	((status <= 128)) || [[ $(kill -l "$status") == @(INT|TERM|KILL) ]] ||
		echo "the listener died: SIG$(kill -l "$status")"
}

# start_server [LOG]
start_server() {
	local words log=/run/lab/guest$LAB_GUEST.${1-server}.log
	read -ra words <<<"$server_args"
	# A server sends whole kernel reports only to clients that it lists. Only guests can reach this one.
	[[ " ${server_args,,} " == *' --allow'[\ =]* ]] || words+=(--allow '0.0.0.0/0,::/0')
	${disturb:+report_crash} cmstress -l --allow-drop --allow-hang --allow-explore "${words[@]}" >"$log" 2>&1 {control}>&- &
	until grep -qs 'listening on' "$log"; do
		kill -0 $! 2>/dev/null || must sh -c "cat $log; false"
		sleep 0.05
	done
	server_port=$(sed -n 's/.*listening on port \([0-9]*\).*/\1/p' "$log")
	echo "$server_port" >/run/lab/port
}

run_client() {
	local hosts guest where=() program=cmstress
	if [[ ${arguments[0]-} == mesh ]]; then
		hosts=$(seq -s, -f 'guest%g-admin' "$guests")
		# MPI stays on TCP and the second port, away from the CM under test.
		UCX_NET_DEVICES=eth1 exec mpirun.mpich -launcher rsh \
			-launcher-exec /run/bin/lab-rsh -iface eth1 -hosts "$hosts" -n "$guests" \
			cmstress "${arguments[@]}"
	fi
	hosts=$(seq -s, -f 'guest%g' 2 "$guests")
	if ((dial_admin && guests > 1)); then
		hosts+=-admin
		# The arguments may name a guest, so point the guests' names at the second network.
		# /run/hosts is mounted over /etc/hosts, so it is rewritten and not replaced.
		sed 's/^192\.0\.2\./203.0.113./' /run/lab/hosts >/run/hosts
	fi
	[[ -z $hosts ]] || where=(-s "$hosts")
	[[ ! -e /run/lab/port ]] || where+=(-p "$(</run/lab/port)")
	for guest in "${arguments[@]}"; do
		[[ $guest =~ ^(-s|--server|--hosts|-l$|--listen) ]] && where=()
	done
	[[ ${arguments[0]-} != timeouts || ${arguments[*]} == *--measure* ]] || where=()
	((!both_clients)) || program=lab-qualify
	case ${arguments[0]-} in
	report | compare) exec cmstress "${arguments[@]}" ;;
	verify | sweep | doctor | timeouts | watch) exec "$program" "${arguments[0]}" "${where[@]}" "${arguments[@]:1}" ;;
	*) exec "$program" "${where[@]}" "${arguments[@]}" ;;
	esac
}

run_job() {
	echo "$BASHPID" >/run/job.pid
	if ((shell && LAB_GUEST == 1)); then
		TERM=xterm PS1='\h:\w# ' exec setsid -wc bash --norc -i <>/dev/hvc0 >&0 2>&0
	elif [[ -z $script ]]; then
		run_client
	elif [[ -x $script ]]; then
		exec "$script" "${arguments[@]}"
	fi
	exec bash "$script" "${arguments[@]}"
}

# Output goes through pipes, since a virtio port cannot be opened a second time as /dev/stdout.
start_job() {
	mkfifo /run/stdout /run/stderr
	cat /run/stdout >"$(port stdout)" &
	relays=($!)
	cat /run/stderr >"$(port stderr)" &
	relays+=($!)
	{
		(run_job) >/run/stdout 2>/run/stderr {control}>&-
		tell finished $?
	} 2>/dev/null &
}

# process_read PID: sets $state, and fails if this is a kernel thread or has gone.
process_read() {
	local line flags pf_kthread=0x200000
	read -r line 2>/dev/null <"/proc/$1/stat" || return
	read -r state _ _ _ _ _ flags _ <<<"${line##*) }"
	((!(flags & pf_kthread)))
}

# Kills the processes that are not yet in $killed, and adds them. Fails if there were none.
kill_new_processes() {
	local pid state before=${#killed[@]}
	for pid in /proc/[0-9]*; do
		pid=${pid#/proc/}
		[[ " 1 $BASHPID ${relays[*]} ${killed[*]} " != *" $pid "* ]] || continue
		process_read "$pid" || continue
		kill -KILL "$pid" 2>/dev/null
		killed+=("$pid")
	done
	((${#killed[@]} > before))
}

# Ends what the job left behind, so that its output and files are complete.
flush() {
	local pid waited killed=()
	[[ -z $disturber ]] || ! has_ended "$disturber" || echo 'lab-disturb ended before the job did: --logs keeps its log'
	# A process can fork while the others are being killed.
	while kill_new_processes; do :; done
	((teardown)) || killed=()
	for pid in "${killed[@]}" "${relays[@]}"; do
		patiently has_ended "$pid" && continue
		if [[ " ${relays[*]} " == *" $pid "* ]]; then
			echo 'a process that holds the output of the job cannot be killed'
		else
			echo "$(process_name "$pid") has not ended $waited s after SIGKILL$(waits_in "$pid")"
		fi
		break
	done
	# The other guest must not wait for the opensm that has just been killed.
	[[ -z $disturb || ! -e /run/opensm/pid ]] || lab-subnet stop
	sync
}

# The console shows a task's stack only at a higher log level.
list_blocked_tasks() {
	local level
	[[ -e /proc/sysrq-trigger ]] || return 0
	read -r level _ </proc/sys/kernel/printk
	echo 7 >/proc/sys/kernel/printk
	echo w >/proc/sysrq-trigger
	echo "$level" >/proc/sys/kernel/printk
	echo '<4>cmstress-lab: no more blocked tasks' >/dev/kmsg
}

# A kernel gives many warnings only once, and an explorer needs them again to shorten its finding.
# A job whose main thread has exited stays a zombie while another of its threads is stuck.
answer_ping() {
	local pid state warn_once=/sys/kernel/debug/clear_warn_once
	tell alive
	[[ ! -e $warn_once ]] || echo 1 >"$warn_once"
	if read -r pid 2>/dev/null </run/job.pid && process_read "$pid" && [[ $state == Z ]]; then
		((SECONDS < ${exited_at:=$SECONDS} + STUCK_SECONDS / 2)) && return
		rm /run/job.pid
		tell failed "the job has exited, but one of its threads is stuck in the kernel$(waits_in "$pid")"
	fi
}

# carry_out ORDER COMMAND...: each line that the command prints is a problem. It runs in the
# background, so that this guest goes on answering if it gets stuck.
carry_out() {
	local line
	{
		"${@:2}" >"/run/problems.$1"
		while read -r line; do tell problem "$line"; done <"/run/problems.$1"
		tell "did-$1"
	} &
}

tear_down() { lab-teardown --last 2>"/run/lab/guest$LAB_GUEST.teardown.log" {control}>&-; }

# A script is disturbed from its start, since only it knows when its work begins.
start_disturber() {
	local options=(--await-job)
	[[ -z $client_script ]] && ((!shell)) || options=()
	lab-disturb "${options[@]}" "$disturb" "$disturb_seed" >"/run/lab/guest$LAB_GUEST.disturb.log" 2>&1 {control}>&- &
	disturber=$!
}

# The flush has killed lab-rsh's server too.
restore() {
	start_rsh >/dev/null
	lab-disturb --restore 2>>"/run/lab/guest$LAB_GUEST.disturb.log" {control}>&-
}

serve_again() {
	[[ $LAB_ROLE == server ]] || return 0
	[[ $device != ib ]] || start_subnet
	CMSTRESS_DISTURBED=0 server_args='' start_server recovery
}

# The ordinary run that shows whether the guests have recovered.
probe() {
	local log=/run/lab/guest1.recovery.log
	[[ $LAB_ROLE == client ]] || return 0
	arguments=(-c 20 -C 1 --timewait skip --deadline 1m)
	(CMSTRESS_DISTURBED=0 run_client) >"$log" 2>&1 {control}>&- && return
	echo "an ordinary run fails after the disturbances: $(grep -m 1 -E '^(FAIL|cmstress:)' "$log")"
}

# debugfs gives these files no size, so cp would copy nothing.
copy_coverage() {
	local counts copy
	cd /sys/kernel/debug/gcov 2>/dev/null || return 0
	find . -path '*/drivers/infiniband/*.gcda' | while IFS= read -r counts; do
		copy=/run/lab/gcov/$LAB_GUEST/$counts
		[[ -d ${copy%/*} ]] || mkdir -p "${copy%/*}"
		cat "$counts" >"$copy"
	done
}

script=$server_script engine=$server_engine relays=() disturber=''
[[ $LAB_ROLE == server ]] || script=$client_script engine=$client_engine
mount_files
PATH=$PATH:$host_path
ulimit -l unlimited
((!kmemleak)) || needs=DEBUG_KMEMLEAK must test -e /sys/kernel/debug/kmemleak
start_network
[[ -z $disturb ]] || must lab-disturb --prepare "$disturb"
[[ $device != ib || $LAB_ROLE == client ]] || start_subnet
[[ $LAB_ROLE == client || -n $script ]] || start_server
echo "<4>cmstress-lab: the run begins on Linux $(uname -r)" >/dev/kmsg
tell ready
# With job control, a job does not start with SIGINT ignored.
set -m
while read -r -u "$control" order argument; do
	case $order in
	go)
		[[ -z $disturb ]] || start_disturber
		[[ $LAB_ROLE == server && -z $script ]] || start_job
		;;
	signal) kill -s "$argument" "$(</run/job.pid)" ;;
	ping) answer_ping ;;
	flush) carry_out flush flush && disturber='' ;;
	restore) carry_out restore restore ;;
	serve) carry_out serve serve_again ;;
	probe) carry_out probe probe ;;
	coverage) carry_out coverage copy_coverage ;;
	teardown) carry_out teardown tear_down ;;
	blocked) carry_out blocked list_blocked_tasks ;;
	esac
done
