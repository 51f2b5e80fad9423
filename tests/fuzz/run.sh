#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds the libFuzzer targets and runs each, printing TAP.
# usage: run.sh BUILD_DIR [SECONDS_EACH]
# BUILD_DIR must be configured with CC=clang and -fsanitize=fuzzer-no-link,address,undefined.
# shellcheck source-path=SCRIPTDIR
SOURCE_DIR=$(readlink -f "$(dirname "$0")/../..") BUILD_DIR=$(readlink -f "${1:?}")
. "$SOURCE_DIR/tests/tap.sh"
cd "$BUILD_DIR" || exit

seed() {
	seeds=$((seeds + 1))
	printf '%b' "$2" >"corpus/$1/seed$seeds"
}

targets=(options control batch private_data gate hosts checks result scenario trace mad script_run capture) seeds=0
mkdir -p "${targets[@]/#/corpus/}"
seed options '-c\n3k\n--drop\ndrep=10%,req=2\n--delay=rtu=1s@5%\n--arrivals\nburst:4\n--rate\n9\n-s\na,[::1]:7\n--require\nok>1'
seed options '-l\n--allow\n192.0.2.0/24\n--max-memory\n1G'
seed options '--bare\n-sa\n--private-data\n0x01ff\n--abort\nreq-sent=1%\n-qva14\n--lifetime\n1m'
seed control '{"type":"hello","protocol":2,"plan":{"connections":5,"drop":"req=1","srq":true},"listeners":1}'
seed control '{"type":"offer","protocol":2,"device":{"ack_delay":15,"transport":"RoCE"},"findings":[{"level":"ok"}]}'
seed control '{"type":"ready","token":1,"ports":[9]}'
seed control '{"type":"order","order":"stop","value":0}'
seed control '{"type":"summary","facts":{"strays":{"a":1},"leaked":{"qps":0},"change":{"tx_msgs":{"req":1}}}}'
seed batch "\01\014\0\07$(zeros 11)"
seed batch "\02\0254\0$(zeros 164)\01$(zeros 7)"
seed batch "\02\0340\01$(zeros 164)\01\011$(zeros 314)"
seed private_data 'CMST\0\01\0\034tokentok\0\0\0\0\0\0\0\01slot'
seed control '{"type":"agent_request","op":"connect","run":1,"id":0,"port":9,"with":{"srq":1,"data":"01ff"}}'
seed control '{"type":"agent_reply","event":"REJECTED","run":1,"qp":[0,null,9],"with":{"status":28}}'
seed control '{"type":"kernel_log","log":{"read":true,"reports":[{"first_line":"BUG"}]}}'
for attribute in 020 021 022 023 024 025 026; do
	seed mad "\01\07\02\03\060$(printf '\\0%.0s' {1..12})\0$attribute$(printf '\\0%.0s' {1..13})\011$(printf '\\0%.0s' {1..224})"
done
seed script_run '\01\07\07\07\07\07\07\07\07\07\0\030\01'
seed gate 'connect.p99.9<50ms'
seed gate 'ok>=99%'
seed gate 'ok == 2 .statuses.client.rejected.28==2 | give_up_ratio<1.1 .ends.client.cqs>0'
seed hosts '\0357\0273\0277# c\r\na slots=2\nb:7000\n[::1]:7001\n'
seed hosts '127.0.0.1 localhost\n192.0.2.1 a b\n2001:db8::1 a\nc 4 q@c x\nd, e slots = 2 ; f'
seed hosts 'n1:22 ansible_host="a" x=\\"\n[g]\nn[1:5:2][a:c] ansible_port=2\n[g:vars]\nk=v\n[h:children]\ng # c'
seed hosts 'ClusterName=c\nNodeName=DEFAULT State=FUTURE\nNodeName=n[1-2] \\\n NodeAddr="a[1,3]" State=IDLE # c'
seed trace "\030\0\0$(printf '\\0%.0s' {1..22})\030\01\0$(printf '\\0%.0s' {1..22})"
seed scenario '\0357\0273\0277# a\r\nTODO\tbug #1\rrun --rate=5 # b\nexpect ok>1\n'
lossy='0 client req data=000001008000; 5 client req; 5 server mra; 6 server rep; 6 client rtu; 7 client dreq; 7 server drep'
for link in ethernet two-vlans cooked cooked-v2 raw loopback roce-v1 erf-ethernet erf infiniband; do
	tests/cli/make-capture -l "$link" -s 140 "$lossy" >"corpus/capture/$link"
done
tests/cli/make-capture "$lossy" >corpus/capture/whole
tests/cli/make-capture -6 '0 client req; 0 client req icmp=4; 1 server rej private_data=000003' >corpus/capture/rejected
! type -P editcap >/dev/null || editcap -F pcapng corpus/capture/ethernet corpus/capture/pcapng
cp "$SOURCE_DIR"/src/verify/scenarios/*/*.cms corpus/scenario
cp "$SOURCE_DIR"/tests/data/format-1-{verify,doctor*}.json corpus/checks
gzip -dc "$SOURCE_DIR/tests/data/format-1-all.json.gz" |
	jq -c '.parts |= map(select(.result.plan == null) | .result |= walk(if type == "array" then .[:2] else . end))' >corpus/checks/all.json
for result in "$SOURCE_DIR"/tests/data/format-1-{pass,fail,mesh,sweep}.json; do
	jq -c '.samples.rows |= .[:3] | .series.rows |= .[:3] | .failed_attempts |= .[:1]' "$result" >"corpus/result/${result##*/}"
done

for target in "${targets[@]}"; do
	make -s fuzzer FUZZER="$target" >"$target.log" 2>&1 &&
		"./fuzz-$target" -max_total_time="${2:-5}" -timeout=20 "corpus/$target" >>"$target.log" 2>&1
	verdict $? "fuzzing $target finds nothing" "$target.log"
	grep '^Done' "$target.log" | sed 's/^/# /'
done
finish
