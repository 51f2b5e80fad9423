# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reports that the kernel itself makes, for a module that the host has built as ../trouble.ko.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

# provoke NAME WHAT [OPTION...]: a run, during which the server's guest loads the module.
provoke() {
	mark tx_msgs/rtu
	start "$1" -c 2 --hold 8s --timewait skip --html "$1.html" --junit "$1.xml" "${@:3}"
	passed 2
	lab-rsh server "insmod ../trouble.ko what=$2; rmmod trouble" >"$1.module" 2>&1
	collect "$1"
}
# has_report FILTER: the server's log, and no other, has one report, of which that is true.
has_report() {
	echo ".outcomes.ok == 2 and .ends.client.kernel_log.reports == [] and (.ends.server.kernel_log.reports | length == 1 and (.[0] | $1))"
}

provoke own warn
expect own 'in the lab a WARNING with nothing of RDMA in it fails' 1 "$(has_report .fails)"' and said("guest2 logged: WARNING: .*trouble")'
check '... in the page and in JUnit too' eval 'grep -q "<h1>FAIL" own.html && grep -q "<failure.*WARNING" own.xml && grep -q trouble_init own.xml'

PREFIX='env -u CMSTRESS_DEDICATED_HOST' serve shared --allow 192.0.2.0/24
provoke unrelated warn -p "$port"
expect unrelated 'on a shared host it is a warning, though RDMA modules are loaded' 0 "$(has_report '.fails | not')"' and (.warnings | length) == 1'
provoke rdma warn-in-rdma -p "$port"
expect rdma '... but fails with ib_core in its trace' 1 "$(has_report .fails)"' and said("ib_register_client.* .ib_core.")'
provoke refcount refcount
expect refcount 'a refcount that was 0' 1 "$(has_report '.first_line | startswith("refcount_t: addition on 0")')"' and said("trouble_init")'
lab-rsh server 'echo 1 >/proc/sys/kernel/hung_task_timeout_secs'
provoke hang hang
expect hang 'a hung task' 1 "$(has_report '.first_line | startswith("INFO: task insmod")')"' and said("msleep")'
lab-rsh server 'echo 0 >/proc/sys/kernel/hung_task_timeout_secs'
provoke list list
expect list 'list corruption, with the oops that follows it' 1 "$(has_report '.first_line | startswith("list_add")')"' and said("kernel BUG at lib/list_debug.c")'
