# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What doctor and a run make of a subnet manager that fails. It needs --device ib.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

target=guest2-admin
brief=(-c 4 --timewait skip --resolve-timeout 1 --resolve-retries 0)
# doctor NAME OPTION...
doctor() { keep "$1" cmstress doctor --json "$1.json" "${@:2}"; }

doctor healthy -s "$target"
expect healthy 'doctor passes a healthy subnet, and has asked its manager' 0 ".warnings == 0 and said(\"subnet manager: one answers at LID\") and $NO_ETHERNET"

lab-subnet pause
run silent "${brief[@]}"
expect silent 'a run names a subnet manager that does not answer' 1 ".ends.client.sa_answer == \"silent\"
	and (.diagnosis | any(test(\"subnet manager at LID [12] does not answer\"))) and $NO_ETHERNET"
lab-subnet resume

# The manager is away while some attempts ask, and back for the last of them.
mark tx_msgs/rtu
start crowded "${brief[@]}" -c 100 --rate 8 --no-qp
passed 1
lab-subnet pause
within 60 grep -qs 'failed [1-9]' crowded.out
lab-subnet resume
collect crowded
expect crowded '... and one that only fell behind, with --window as the remedy' 1 ".outcomes.ok > 0 and .outcomes.route_error > 0
	and (.diagnosis | any(test(\"answered after the run, so it was overloaded.*--window\"))) and $NO_ETHERNET"

if is_full_run; then
	run unpaced -c 2000 --window 0 --no-qp --timewait skip
	expect unpaced '2000 path queries at once are answered, or the overload is named' '0|1' '.outcomes.ok == 2000 or (.diagnosis | any(test("overloaded.*--window")))'
fi

lab-subnet stop
run stopped "${brief[@]}"
expect stopped '... and one that has stopped' 1 "(.diagnosis | any(test(\"subnet manager at LID [12] has stopped\"))) and $NO_ETHERNET"
doctor alone
expect alone 'so does doctor, with no server' 3 "said(\"subnet manager at LID [12] has stopped\") and $NO_ETHERNET"
keep verify cmstress verify -s "$target" clean-client-close
expect verify '... and verify, which blames no kernel' 3 "said(\"path is broken.*has stopped\") and (said(\"not ok\") | not) and $NO_ETHERNET"

lab-subnet reset
run missing "${brief[@]}"
expect missing 'a subnet that never had a manager is named' 3 "said(\"subnet manager: no subnet manager has made the link of hca0:1 active\") and $NO_ETHERNET"
doctor unmanaged
expect unmanaged '... by doctor too' 3 "said(\"start opensm\") and $NO_ETHERNET"
lab-subnet start
