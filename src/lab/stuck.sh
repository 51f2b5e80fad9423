# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs inside a guest: tells a step that is stuck in the kernel from one that is only slow.
# shellcheck shell=bash

# A slow guest is busy, and a stuck one is idle. The second limit is for a kernel that spins.
readonly STUCK_IDLE_SECONDS=25 STUCK_SECONDS=180

# nap SECONDS, without the cost of starting a process under emulation. The first call changes $!.
nap() {
	[[ -n ${nap_pipe-} ]] || exec {nap_pipe}<> <(:)
	read -r -t "$1" -u "$nap_pipe" || :
}

# Sets $idle to the seconds for which the average processor has been idle.
idle_read() {
	local processors=(/sys/devices/system/cpu/cpu[0-9]*)
	read -r _ idle </proc/uptime
	idle=$((${idle%.*} / ${#processors[@]}))
}

# patiently COMMAND...: repeats the command until it succeeds. Fails, and sets $waited to the
# seconds that it has tried for, if that can no longer be put down to slowness.
patiently() {
	local idle idle_limit began=$SECONDS
	idle_read
	idle_limit=$((idle + STUCK_IDLE_SECONDS))
	until "$@"; do
		idle_read
		waited=$((SECONDS - began))
		((idle < idle_limit && waited < STUCK_SECONDS)) || return 1
		nap 0.1
	done
}

# A process that nobody has reaped yet has ended too, unless one of its threads lives on.
has_ended() {
	local stat threads=(/proc/"$1"/task/*)
	read -r stat 2>/dev/null <"/proc/$1/stat" || return 0
	[[ ${stat##*) } == Z* ]] && ((${#threads[@]} <= 1))
}

# waits_in PID: prints where the process sleeps in the kernel, as ", and waits in FUNCTION". The
# first frame in a module says more than the scheduler's frames above it.
waits_in() {
	local frame
	frame=$(cat /proc/"$1"/task/*/stack 2>/dev/null | grep -m 1 ' \[[a-z_0-9]*\]$') ||
		frame=$(grep -sv '^0$' /proc/"$1"/wchan) || return 0
	frame=${frame#*] }
	echo ", and waits in ${frame%%+*}"
}

# must_return WHAT COMMAND...: prints a sentence and fails, if the command fails or is stuck.
must_return() {
	local output=/run/output.$BASHPID waited said
	"${@:2}" >"$output" 2>&1 &
	local pid=$!
	if ! patiently has_ended "$pid"; then
		echo "$1 has not returned after $waited s$(waits_in "$pid")"
		return 1
	fi
	wait "$pid" && return
	said=$(<"$output")
	echo "$1 failed: ${said//$'\n'/ }"
	return 1
}

# holders PATTERN: prints the id of each process that has such a file of /dev/infiniband open.
holders() { find /proc/[0-9]*/fd -lname "/dev/infiniband/$1" 2>/dev/null | cut -d/ -f3 | uniq; }

# process_name PID
process_name() { echo "$(cat "/proc/$1/comm" 2>/dev/null) (process $1)"; }
