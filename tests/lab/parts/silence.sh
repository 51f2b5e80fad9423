# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What must not pass in silence: RTUs that are all lost, and a kernel log that was not read.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

run sound -c 4 --timewait skip
expect sound 'a sound run has read both logs, and has no warning' 0 '.warnings == [] and .unjudged == []
	and (.ends | all(.kernel_log == {read: true, missed: null, omitted: null, reports: []}))'

lab-rsh server "nft 'table inet test { chain in { type filter hook input priority 0; udp dport 4791 @th,352,16 0x14 drop; }; }'"
run rtus -c 4 --timewait skip
keep doctor cmstress doctor -q -s server
keep watch cmstress watch -q -s server --duration 1 --interval 1h --timewait skip
lab-rsh server nft delete table inet test
expect rtus 'every RTU lost is a warning' 0 'said("^PASS: 4 of 4 .*; 1 warning warning 4 of 4 RTUs from the client guest1 never reached the server guest2")'
expect doctor '... for doctor -q' 0 'said("warning handshake: 4 of 4 RTUs .* never reached")'
expect watch '... and for watch -q' 0 'said("pass: 4 of 4 ok.*; warning: 4 of 4 RTUs .* never reached")'

LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=no-datagrams run estimated -c 1 --drop drep=1 --timewait skip
LD_PRELOAD=$BUILD_DIR/tests/lab/shim.so SHIM=no-datagrams run unmeasured -c 1 --drop drep=1 --timewait skip --trace
expect estimated 'a run that could not measure the timeout still counts its resend' 0 '.ends.client.cm_timeout == null and .retries.dreq == 1'
expect unmeasured '... and says that it could not judge its interval' 0 'said("^[^|]*PASS[^;]*; the resend intervals were not checked")'

drop_behind_its_back 'udp dport 4791'
keep cut-off cmstress verify -s server
forget_rule
expect cut-off 'verify runs no scenario on a path that is cut, and blames no kernel' 3 'said("no scenario was run, since the path is broken.*4791")
	and (said("ok [0-9]") | not)'

echo 1 >/proc/sys/kernel/dmesg_restrict
keep denied setpriv --bounding-set -syslog,-sys_admin cmstress -s server -c 1 --timewait skip --json denied.json
expect denied 'an end without the privilege says so' 0 '(.ends.client.kernel_log | (.read | not) and (.missed | test("CAP_SYSLOG")))
	and said("^PASS[^;]*; the kernel log was not read at the client")'
