# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Starts and ends the guests. Guest 1 is the client, and carries both hubs.
# shellcheck shell=bash

readonly QEMU=(qemu-system-x86_64 -nodefaults -no-user-config -display none -no-reboot)
readonly KERNEL_LINE='console=ttyS0 loglevel=5 printk.time=1 panic=-1 mitigations=off tsc=reliable'
qemu_pids=() relay_pids=() workarounds=

# QEMU separates its options with commas.
escaped() { printf '%s' "${1//,/,,}"; }

# /dev/kvm can open and still not run a guest, as under some nested hypervisors.
kvm_works() {
	local boot verdict=$CACHE/kvm
	[[ -r /dev/kvm && -w /dev/kvm ]] || return
	boot=$(</proc/sys/kernel/random/boot_id)
	if ! grep -qs "^$boot " "$verdict"; then
		local answer=no
		timeout -k 2 10 "${QEMU[@]}" -accel kvm -cpu host -m 256 \
			-serial "file:$work/kvm" -kernel "$work/client/vmlinuz" \
			-initrd "$work/client/initrd" -append "$KERNEL_LINE lab_probe=1" \
			</dev/null >/dev/null 2>&1 && grep -q 'lab probe passed' "$work/kvm" && answer=yes
		{ mkdir -p "$CACHE" && echo "$boot $answer" >"$verdict"; } 2>/dev/null
		[[ $answer == yes ]]
		return
	fi
	grep -q ' yes$' "$verdict"
}

# add_network GUEST NET: 0 carries RDMA, 1 carries lab-rsh and MPI.
add_network() {
	local socket peer
	socket="stream,addr.type=unix,addr.path=$(escaped "$work")/net$2"
	if (($1 > 1)); then
		qemu+=(-netdev "$socket.$1,server=off,id=net$2")
	elif ((guests <= 2)); then
		# A socket with no peer drops packets. A hub with no other port would stall the NIC.
		qemu+=(-netdev "$socket.2,server=on,id=net$2")
	else
		qemu+=(-netdev "hubport,hubid=$2,id=net$2")
		for ((peer = 2; peer <= guests; peer++)); do
			qemu+=(-netdev "$socket.$peer,server=on,id=to$2-$peer"
				-netdev "hubport,hubid=$2,id=port$2-$peer,netdev=to$2-$peer")
		done
	fi
	qemu+=(-device "virtio-net-pci,romfile=,netdev=net$2,mac=02:00:00:00:0$2:$(printf %02x "$1")")
}

# add_share TAG PATH [OPTIONS]
add_share() {
	qemu+=(-virtfs "local,mount_tag=$1,path=$(escaped "$2"),security_model=none,multidevs=remap${3-}")
}

# add_port NAME BACKEND PATH
add_port() {
	qemu+=(-chardev "$2,id=$1,path=$(escaped "$3")" -device "virtserialport,chardev=$1,name=$1")
}

guest_start() {
	local kernel=$work/server input=/dev/null qemu share
	(($1 > 1)) || kernel=$work/client
	qemu=("${QEMU[@]}" -accel "$accel" -cpu max -smp "$cpus" -m "$memory"
		-kernel "$kernel/vmlinuz" -initrd "$kernel/initrd"
		-append "$KERNEL_LINE $workarounds $(<"$kernel/parameters") net.ifnames=0 lab_guest=$1$append"
		-chardev "file,id=log,path=$(escaped "$work")/guest$1.kernel.log" -serial chardev:log
		-device virtio-serial-pci)
	# A debugging kernel takes half a minute to interpret the default machine's ACPI method for
	# routing interrupts. q35 has a plain table.
	[[ ! -s $kernel/parameters ]] || qemu+=(-machine q35)
	[[ $clock == real ]] || qemu+=(-icount "shift=1,sleep=off")
	mkfifo "$work/control$1.in"
	ln -s events "$work/control$1.out"
	: >"$work/guest$1.stdout"
	: >"$work/guest$1.stderr"
	add_port control pipe "$work/control$1"
	add_port stdout file "$work/guest$1.stdout"
	add_port stderr file "$work/guest$1.stderr"
	add_share host / ,readonly=on
	add_share lab "$work"
	for share in "${!shares[@]}"; do
		add_share "share$share" "${shares[share]}"
	done
	add_network "$1" 0
	add_network "$1" 1
	if ((shell && $1 == 1)); then
		qemu+=(-chardev "stdio,id=shell,signal=off" -device "virtconsole,chardev=shell")
		input=/dev/stdin
	fi
	# QEMU has its own session so that Ctrl-C does not reach it, and the client can report;
	# the death signal ends it even if the lab is killed outright.
	setsid setpriv --pdeathsig KILL "${qemu[@]}" <"$input" 2>"$work/guest$1.qemu.log" &
	qemu_pids[$1]=$!
	if (($1 > 1 || !held_back)); then
		setsid tail -c +1 -s 0.1 --pid="${qemu_pids[$1]}" -f "$work/guest$1.stdout" 2>/dev/null &
		relay_pids+=($!)
	fi
	setsid tail -c +1 -s 0.1 --pid="${qemu_pids[$1]}" -f "$work/guest$1.stderr" >&2 2>/dev/null &
	relay_pids+=($!)
}

guest_alive() { kill -0 "${qemu_pids[$1]}" 2>/dev/null; }

guests_start() {
	local guest
	if [[ $accel == auto ]]; then
		accel=tcg
		kvm_works && accel=kvm
	fi
	# QEMU 7's emulated CMPXCHG16B can corrupt the flags, which panics a busy guest
	# now and then. With that feature bit cleared the kernel does without it.
	[[ $accel == tcg && $("${QEMU[0]}" --version) == *' version 7.'* ]] && workarounds=clearcpuid=141
	say "booting $guests guest(s) under ${accel/tcg/emulation}:" \
		"client $(<"$work/client/release"), server $(<"$work/server/release")"
	mkfifo "$work/events"
	exec {events}<>"$work/events"
	guest_start 1
	while ((guests > 1)) && [[ ! -S $work/net1.$guests ]] && guest_alive 1; do
		sleep 0.05
	done
	for ((guest = 2; guest <= guests; guest++)); do
		guest_start "$guest"
	done
}

# guest_tell GUEST WORDS. Opened for reading too, so that a dead guest cannot block us.
guest_tell() { echo "${*:2}" 1<>"$work/control$1.in"; }

guests_kill() {
	((${#qemu_pids[@]})) || return 0
	{
		# On TERM, QEMU gives the terminal back as it found it.
		kill "${qemu_pids[@]}"
		wait "${qemu_pids[@]}" "${relay_pids[@]}"
	} 2>/dev/null
	qemu_pids=()
}
