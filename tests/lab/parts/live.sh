# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Other programs' connections, as doctor and watch see them on a host, and as a bare probe does.
# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest
. "$SOURCE_DIR/tests/lab/parts/broken.sh"
target=server

# foreign GUEST PORT COMMAND...: starts a listener there, and sets $pid.
foreign() {
	pid=$(lab-rsh "$1" "${*:3} </dev/null >/dev/null 2>&1 & echo \$!")
	within 60 eval "lab-rsh $1 rdma resource show cm_id | grep -q 'LISTEN.*:$2'"
}
look() { keep "$1" lab-rsh "$2" cmstress doctor --json "$1.json"; }

foreign server 7173 rping -s -p 7173
doctor unseen --bare -p 0
look idle server
doctor used-up --bare -p 7173
expect unseen 'doctor --bare -p 0 tests the path with a request that no program sees' 0 '[.paths[0].steps[] | [.step, .state]] == [["peer kernel", "ok"]]'
expect idle '... so the program still listens, and doctor on its host names it' 0 ".warnings == 0 and .host.stuck == []
	and (.host.listeners | any(.program == \"rping\" and .pid == $pid and .local == \"0.0.0.0:7173\")) and said(\"rxe0:1 counted none of its own and none from peers\")"
expect used-up '... and that probe comes before the real one, which it announces' 0 '.paths[0].steps | (first | .step == "peer kernel" and (.found | test("uses up")))
	and (last | .step == "handshake")'
lab-rsh server kill "$pid" >/dev/null

foreign server 7174 rping -s -P -p 7174
lab-rsh server kill -STOP "$pid"
doctor stopped --bare -p 7174
stops_at stopped 'a program that does not accept is told from a broken path' handshake null 'That host.s kernel answers.*that program does not accept'
mark rx_msgs/mra
start waiting --bare -p 7174 -c 2 -C 0
passed 2
look at-server server &
look at-client client
wait $!
keep watched lab-rsh server cmstress watch --duration 1s --metrics watched.prom --json /dev/shm/watched.json
lab-rsh server cat /dev/shm/watched.json >watched-line.json
expect at-server '... and doctor on its host names it' 0 ".host.stuck | length == 1 and (.[0] | .program == \"rping\" and .pid == $pid and .stopped
	and .step == \"awaits_accept\" and .count >= 3 and (.peer | startswith(\"192.0.2.1:\")))"
expect at-client "... and on the client's, the connects that wait" 0 ".host.stuck | map([.program, .pid, .step, .count, .peer])
	== [[\"cmstress\", $client, \"awaits_reply\", 2, \"192.0.2.2:7174\"]] and said(\"counted only when its wait ends\")"
expect watched '... as watch does' 0 "said(\"stuck; rping .pid $pid, stopped. does not accept\")"
check '... in its metrics too' grep -qE "^cmstress_host_stuck\{device=\"rxe0\",step=\"awaits_accept\",program=\"rping\",pid=\"$pid\"\} [3-9]$" watched.prom
check '... and its log' grep -q '"step":"awaits_accept"' watched-line.json
kill "$client"
collect waiting
expect waiting '... and a run that is given up blames no filter' 143 'said("that program does not accept") and (said("4791") | not)'
quoted at-server run && lab-rsh server "$advice"
doctor continued --bare -p 7174
expect continued "... and '$advice' cures it" 0 '.paths[0].steps | last | [.step, .state] == ["handshake", "ok"]'
lab-rsh server kill -KILL "$pid"

serve holder --bare --delay drep=never
start held --bare -p "$port" -c 2 -C 0 --disconnect-timeout 1h
within 60 grep -qs 'closing 2' held.out
look not-closing server &
look closer client
wait $!
cmstress watch --interval 2s --duration 1h --json ended.jsonl >ended.out 2>&1 &
watcher=$!
within 60 grep -qs awaits_drep ended.jsonl
lab-rsh server kill "$server"
collect held
expect closer 'a close that is not answered' 0 '.host.stuck | map([.step, .count]) == [["awaits_drep", 2]]'
expect not-closing '... and the program that owes the answer, with the resends that come' 0 ".host | .ports[0].duplicates.dreq >= 2
	and (.stuck | map([.pid, .step, .count]) == [[$server, \"awaits_disconnect\", 2]])"
check '... and the resends, once the wait has ended' within 60 grep -qE '"resent":\{[^}]*"dreq":[1-9]' ended.jsonl
kill "$watcher"

cp "$(command -v rping)" '/dev/shm/a"b\c'
foreign client 7175 "'/dev/shm/a\"b\\c'" -s -p 7175
mark tx_msgs/rtu
start healthy -c 5 --hold 1h --timewait skip
passed 5
mark tx_msgs/req
keep calm cmstress watch -q --duration 1s --metrics calm.prom
counter tx_msgs/req
kill "$client" "$pid"
collect healthy
expect calm 'connections that are up are not stuck' 0 '$text == ""'
check '... and are counted' grep -qx 'cmstress_host_connections 5' calm.prom
check '... by a watch that connects to nothing' test "$REPLY" = "$marked_at"
check "... and a program's name stays text" grep -qF 'program="a\"b\\c"' calm.prom
