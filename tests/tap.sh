# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Shared by the shell tests: TAP output, a scratch folder, and waiting for events.
# shellcheck shell=bash
set -u
export LC_ALL=C
: "${SOURCE_DIR:?run the tests with make check}" "${BUILD_DIR:?}"
PATH=$BUILD_DIR:$PATH:/usr/sbin:/sbin
test_count=0

# Each test keeps its files under the build tree, for a look after a failure.
enter_scratch() {
	local folder=${0%.test}
	folder=$BUILD_DIR/scratch/$(basename "$(dirname "$folder")")-${folder##*/}
	folder+=${CMSTRESS_TEST_PART:+-$CMSTRESS_TEST_PART}
	rm -rf "$folder" && mkdir -p "$folder" && cd "$folder" || exit 99
}

# verdict STATUS DESCRIPTION [FILE...]: the files are shown if it failed.
verdict() {
	test_count=$((test_count + 1))
	if (($1 == 0)); then
		echo "ok $test_count - $2"
		return
	fi
	echo "not ok $test_count - $2"
	(($# == 2)) || tail -qn 70 "${@:3}" 2>&1 | cut -c 1-300 | sed 's/^/#   /'
}

# skip DESCRIPTION REASON
skip() { echo "ok $((++test_count)) - $1 # SKIP $2"; }

# check DESCRIPTION COMMAND...
check() {
	"${@:2}" >check.out 2>&1
	verdict $? "$1" check.out
}

# says DESCRIPTION STATUS PATTERN COMMAND...: the pattern may span folded lines.
says() {
	"${@:4}" >says.out 2>&1
	local status=$?
	[[ $status =~ ^($2)$ ]] && tr -s ' \n' ' ' <says.out | grep -Eq -- "$3"
	local held=$?
	echo "exit status $status; wanted $2 and /$3/" >>says.out
	verdict "$held" "$1" says.out
}

# With -e, jq 1.6 succeeds on an empty file, which would pass any check. Later releases exit 4.
jq() {
	[[ $1 == -e* ]] || { command jq "$@"; return; }
	local answer status
	answer=$(command jq "$@")
	status=$?
	[[ -n $answer ]] || return $((status ? status : 4))
	printf '%s\n' "$answer"
	return "$status"
}

# lacks GREP_ARGUMENT...: grep finds nothing. Unlike "! grep", it fails if a file cannot be read.
lacks() {
	grep "$@"
	(($? == 1))
}

# prints_no PATTERN COMMAND...: the command succeeds, and no line of its output matches.
prints_no() {
	local text
	text=$("${@:2}") && lacks -- "$1" <<<"$text"
}

# fits_in COLUMNS FILE: the file has text, and no longer line.
fits_in() { [[ -s $2 ]] && lacks -E ".{$(($1 + 1))}" "$2"; }

# What cannot run is a failure in CI, where everything is installed.
cannot_run() {
	if [[ -n ${CI-} ]]; then
		printf 'not ok 1 - %s\n1..1\n' "$1"
	else
		echo "1..0 # SKIP $1"
	fi
	exit 0
}

needs() {
	local tool
	for tool; do type -P "$tool" >/dev/null || cannot_run "$tool is missing"; done
}

# Starts the test again in a network namespace, where it has every port and can reach nothing else.
enter_own_network() {
	if [[ -z ${OWN_NETWORK-} ]]; then
		unshare -rn true 2>/dev/null || cannot_run 'there are no user and network namespaces'
		OWN_NETWORK=1 exec unshare -rn "$0"
	fi
	ip link set lo up
}

# built_with LIBRARY...
built_with() {
	local library
	for library; do
		cmstress --version | grep -qw "$library" || { echo "1..0 # SKIP built without $library" && exit 0; }
	done
}

finish() { echo "1..$test_count"; }

# within SECONDS COMMAND...: waits until the command succeeds.
within() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS <= deadline)) || return 1
		sleep 0.1
	done
}

is_gone() { ! kill -0 "$1" 2>/dev/null; }
is_full_run() { [[ -n ${CMSTRESS_TEST_FULL-} ]]; }

# in_part PART...: true unless the run is one part of tests/full-parts, and another than these.
in_part() { [[ -z ${CMSTRESS_TEST_PART-} || " $* " == *" $CMSTRESS_TEST_PART "* ]]; }

# zeros COUNT: that many zero bytes, as escapes for printf %b.
zeros() { printf '\\0%.0s' $(seq "$1"); }
