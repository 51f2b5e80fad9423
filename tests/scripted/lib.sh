# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The real client, server and control channel on loopback, over the scripted engine.
# shellcheck shell=bash source-path=SCRIPTDIR
. "$SOURCE_DIR/tests/tap.sh"
. "$SOURCE_DIR/tests/runs.sh"
PATH=$BUILD_DIR/tests/scripted:$PATH
needs jq "$BUILD_DIR/tests/scripted/cmstress"
enter_scratch

reports=log_path=$PWD/sanitizer
# The server forks while a thread hands its log over, and the child starts threads of its own.
export ASAN_OPTIONS=$reports UBSAN_OPTIONS=$reports TSAN_OPTIONS=$reports:die_after_fork=0
export SCRIPT_LOG=$PWD/messages
: >"$SCRIPT_LOG"
# shellcheck disable=SC2046 # one word for each job
stop_jobs() { kill $(jobs -p) 2>/dev/null; }
trap stop_jobs EXIT

expect() { judge "$@"; }

# counter MESSAGE: how many the engines have sent.
counter() { REPLY=$(grep -cx "$1" "$SCRIPT_LOG") || true; }

# serve NAME OPTION...: starts a server. Sets $server, $port and $target.
serve() {
	: >"$1.out"
	cmstress -l -p 0 "${@:2}" >"$1.out" 2>&1 &
	server=$!
	within 60 grep -q 'listening on' "$1.out"
	port=$(sed -n 's/.*listening on .*port \([0-9]*\).*/\1/p' "$1.out")
	target=127.0.0.1:$port
}

# The process that serves the latest server's only run.
its_run() { pgrep -P "$server"; }

has_sanitizer() { grep -qaE '__(asan|tsan)_init|__ubsan_handle' "$BUILD_DIR/tests/scripted/cmstress"; }
has_no_jobs() { [[ -z $(jobs -pr) ]]; }

finish() {
	if has_sanitizer; then
		# Some reports, such as those of leaks, are written only as a server exits.
		stop_jobs
		within 45 has_no_jobs
		# The leak checker remarks on a thread that stayed behind in the parent, which is no finding.
		check 'no sanitizer found anything' eval '! cat sanitizer.* 2>/dev/null | grep -v "thread .* was not suspended"'
	fi
	echo "1..$test_count"
}
