# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Taking a route from under live connections, for the parts that do.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

# With the control channel on the other network.
start_across() {
	mark tx_msgs/rtu
	cmstress -s guest2-admin -c 20 -C 0 --hold 3 --disconnect-timeout 3 --json "$1.json" --csv "$1.csv" "${@:2}" >"$1.out" 2>&1 &
	client=$!
	passed 20
}

kernel_is_stuck() { dmesg | grep -q cm_destroy_id_wait_timeout; }
has_exited() { is_gone "$client" || grep -qs '^State:.Z' "/proc/$client/status"; }

# lose_route link-down|unaddressed [may-stick]
lose_route() {
	local stat what='a link that goes down' named='port error' change='link set eth0 down'
	[[ $1 == link-down ]] || what='an address that is removed' named='192.0.2.1 is no longer' change='address del 192.0.2.1/24 dev eth0'
	start_across "$1" ${2:+--peer-timeout 15}
	ip -batch - <<<"$change"
	if [[ -n ${2-} ]] && within 40 has_exited && kernel_is_stuck; then
		# An end that never closes does not check its address, so the diagnosis has to name it.
		[[ $1 == link-down ]] || named='192.0.2.1 was removed from eth0'
		# A thread stays in the kernel, so the status cannot be waited for.
		read -ra stat <"/proc/$client/stat" && echo $((stat[51] >> 8)) >"$1.status"
		expect "$1" "$what hangs the kernel, which is reported" 1 ".outcomes.ok == 0 and .established == 20
			and .foreign_traffic == false and said(\"has not returned\") and said(\"$named\") and (said(\"no leaked\") | not)"
		return
	fi
	collect "$1" 30
	expect "$1" "$what fails every connection, and is named" 1 ".outcomes.ok == 0 and .attempts == 20 and said(\"$named\")"
}
