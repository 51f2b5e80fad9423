#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds under build/, and runs the tests. All but --quick install what is missing.
# usage: run.sh [--lint] [--quick | --full [PART...] | --list]
#   --quick  the unit tests and the short tests of the host, in about two minutes
#   --full   every case and kernel, in the parts that are named, or in all
#   --list   print the parts of --full
#   --lint   also clang-format, clang-tidy, shellcheck and mandoc
# shellcheck disable=SC2317,SC2016 # functions are called through step, and make expands $(...)
set -u -o pipefail
tree=$(readlink -f "$(dirname "$0")/..")
logs=$tree/build/logs
readonly OPTIONAL_LIBRARIES=(libtracefs libnftables libpcap libsodium mpi)

usage() {
	sed -n 's/^# \?//; 3,8p' "$0" >&2
	exit 2
}

# Prints the rows of tests/full-parts, with tabs between the columns.
part_rows() { sed -nE '/^[a-z]/s/ *\| */\t/gp' "$tree/tests/full-parts"; }

list_parts() {
	part_rows | awk -F '\t' '
		BEGIN { printf "%-18s %s\n", "PART", "ESTIMATED MINUTES" }
		{ printf "%-18s %3d  %s\n", $1, $2, $4 }'
}

finish() {
	local passed failed skipped
	passed=$(cat "$logs"/*.results | grep -c '^PASS')
	failed=$(cat "$logs"/*.results | grep -cE '^(FAIL|ERROR|XPASS)')
	skipped=$(cat "$logs"/*.results | grep -c '^SKIP')
	echo "$passed passed, $failed failed, $skipped skipped"
	exit $((failed > 0))
}

result() { echo "$1: $2" | tee -a "$logs/steps.results"; }

# try NAME COMMAND...: counts as one test, and returns whether it passed.
try() {
	if "${@:2}" >"$logs/$1.log" 2>&1; then
		result PASS "$1"
		return 0
	fi
	result FAIL "$1"
	grep -vE '^  (CC|CCLD|GEN|AR) |^PASS: |warnings generated' "$logs/$1.log" | tail -n 60
	return 1
}

# The run goes on after a step that fails, and ends after a prerequisite that does.
step() { try "$@" || :; }
prerequisite() { try "$@" || finish; }

# spawn COMMAND...: runs it in the background, and sets $! for await.
declare -A spawned
spawn() {
	"$@" &
	spawned[$!]=$*
}

# await [PID...]: waits for these spawned commands, or for all. They record their own failures and
# return 0, so any other status means that one was cut short and its tests are missing.
await() {
	local pid
	(($#)) || set -- "${!spawned[@]}"
	for pid; do
		wait "$pid" || result FAIL "${spawned[$pid]} ended early, with status $?"
		unset "spawned[$pid]"
	done
}

# in_spare_time COMMAND...: gives it only the processor time that a lab leaves.
in_spare_time() (chrt --idle -p 0 "$BASHPID" && "$@")

# build NAME CONFIGURE_ARGUMENT...
build() (
	mkdir -p "$tree/build/$1" && cd "$tree/build/$1" || exit
	"$tree/configure" -q --enable-werror "${@:2}" && make -s -j"$(nproc)" && make -s -j"$(nproc)" check TESTS=
)

# suite NAME BUILD TESTS [MAKE_OPTION...]: runs make check, by default one test at a time.
suite() {
	local folder=$tree/build/$2
	make -s -C "$folder" "${@:4}" check TESTS="$3" TEST_SUITE_LOG="$1.log" 2>&1 | tee "$logs/$1-check.log" |
		grep -E --line-buffered '^(PASS|FAIL|SKIP|ERROR|XPASS):' | tee "$logs/$1.results"
	local status=${PIPESTATUS[0]}
	if grep -qE '^(FAIL|ERROR)' "$logs/$1.results"; then
		grep -E '^(not ok|#   )' "$folder/$1.log"
	elif ((status)); then
		result FAIL "make check for $1"
		tail -n 60 "$logs/$1-check.log"
	elif [[ ! -s $logs/$1.results ]]; then
		result FAIL "the suite $1 ran no test"
	fi
	return 0
}

# The modules under src/lab/ib and tests/lab/trouble need a kernel's headers.
lint_c() {
	local flags
	read -ra flags < <(make -s -C "$tree/build/$main" lint-flags)
	find src tests -name '*.c' ! -path 'src/lab/ib/*' ! -path 'tests/lab/trouble/*' -print0 |
		xargs -0 -P "$(nproc)" -I{} clang-tidy --quiet {} -- "${flags[@]}"
}

lint_if_asked() {
	local c_files scripts
	((lint)) || return 0
	mapfile -t c_files < <(find src tests -name '*.[ch]')
	mapfile -t scripts < <(find src tests examples -name '*.sh' -o -name '*.test' -o -name '*.bash')
	step clang-format clang-format --dry-run -Werror "${c_files[@]}"
	step clang-tidy lint_c
	# The files that cmstress-lab includes are checked as the one program that they make.
	step shellcheck-lab shellcheck -a -x src/lab/cmstress-lab.in
	mapfile -t scripts < <(printf '%s\n' "${scripts[@]}" | grep -vE 'src/lab/(options|debug|kernel|ib|qemu|job|follow|coverage|disturb|matrix|compare|results)\.sh')
	step shellcheck shellcheck -x "${scripts[@]}" src/lab/{init,lab-*} .ci/*
	step mandoc mandoc -Tlint -Wwarning man/*
}

# The tests boot pinned kernels from a cache of their own, so that Debian's uploads change no verdict.
pin_kernels() {
	export CMSTRESS_LAB_CACHE=${CMSTRESS_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cmstress-lab}/pinned
	try pinned-kernels tests/lab/pin.sh && grep '^--kernel' "$logs/pinned-kernels.log"
}

# The default run and the parts of --full are made of these jobs, and of the lab's tests.

job_sanitizer_builds() {
	[[ ! -e $logs/build-tsan.log ]] || return 0
	step build-asan build asan CC=clang --without-mpi \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	step build-tsan build tsan CC=clang --without-mpi CFLAGS='-O1 -g -fsanitize=thread'
}

job_untimed_checks() {
	step build-release tests/release.sh build/main/release
	suite cli main '$(CLI_TESTS)'
	# This also builds and tests with every optional library off.
	step distcheck make -s -C build/main -j"$(nproc)" distcheck TESTS='tests/cli/usage.test tests/cli/server.test' \
		DISTCHECK_CONFIGURE_FLAGS="--enable-werror ${OPTIONAL_LIBRARIES[*]/#/--without-} CFLAGS=-O0"
}

job_fuzz() {
	tests/fuzz/run.sh build/asan | tee "$logs/fuzz.log" |
		sed -nE 's/^ok [0-9]+ -/PASS:/p; s/^not ok [0-9]+ -/FAIL:/p' | tee "$logs/fuzz.results"
	grep '^#   ' "$logs/fuzz.log"
	grep -q '^1\.\.' "$logs/fuzz.log" || result FAIL fuzzing
}

job_plain_suite() { suite scripted main '$(PLAIN_SCRIPTED_TESTS)'; }

job_sanitizer_suites() {
	local name
	# These mostly wait, so they run side by side.
	spawn suite asan asan '$(UNIT_TESTS) $(SCRIPTED_TESTS)'
	suite tsan tsan '$(SCRIPTED_TESTS)'
	await $!
	# A test looks for reports only if it finds a sanitizer in the program.
	for name in asan tsan; do
		step "$name-reports-were-read" grep -q 'no sanitizer found anything' "$logs/$name.results"
	done
}

job_coverage() {
	try build-coverage build coverage CC=gcc CFLAGS='-O0 --coverage -fprofile-update=atomic' || return 0
	find build/coverage -name '*.gcda' -delete
	# gcov's own code does not survive an allocation that fails.
	CMSTRESS_TEST_FULL='' suite coverage coverage '$(filter-out %/memory.test,$(HOST_TESTS))'
	step coverage-floors tests/coverage.sh build/coverage
}

# Fails, and names them, if anything that --quick needs is not installed.
quick_needs() {
	local name missing=()
	for name in cc make autoreconf automake pkg-config jq xmllint xz pgrep; do
		command -v "$name" >/dev/null || missing+=("$name")
	done
	for name in librdmacm libibverbs libibumad libnl-3.0 zlib jansson cmocka; do
		pkg-config --exists "$name" 2>/dev/null || missing+=("the headers of $name")
	done
	cc -E - <<<'#include <ev.h>' >/dev/null 2>&1 || missing+=('the headers of libev')
	((${#missing[@]})) || return 0
	printf 'missing: %s\n' "${missing[@]}"
	echo '--quick installs nothing. "examples/packages.sh --tests" installs these, and more.'
	return 1
}

run_quick() {
	main=quick
	prerequisite needs quick_needs
	prerequisite autoreconf autoreconf -i
	prerequisite build-quick build quick --without-mpi --disable-lab-tests CFLAGS=-O0
	# The tests mostly wait, so several share each processor.
	suite quick quick '$(QUICK_TESTS)' -j$((2 * $(nproc)))
	lint_if_asked
}

# prepare --tests|--full: installs those packages, and makes the main build.
prepare() {
	main=main
	prerequisite packages examples/packages.sh "$1"
	prerequisite autoreconf autoreconf -i
	prerequisite build-gcc build main CC=gcc "${OPTIONAL_LIBRARIES[@]/#/--with-}"
}

untimed_jobs() {
	lint_if_asked
	job_untimed_checks
	job_fuzz
}

timed_jobs() {
	job_plain_suite
	job_sanitizer_suites
}

# The labs take longest, and run one at a time. The rest goes on beside them, starting while the
# guests of verify.test mostly wait.
run_default() {
	local builds verify
	prepare --tests
	pin_kernels
	spawn in_spare_time job_sanitizer_builds
	builds=$!
	spawn suite verify main tests/lab/verify.test
	verify=$!
	await "$builds"
	spawn in_spare_time untimed_jobs
	spawn timed_jobs
	await "$verify"
	suite lab main '$(filter-out tests/lab/verify.test,$(LAB_TESTS))'
	await
}

# Prints what a part runs, and fails if there is no such part.
items_of() { part_rows | awk -F '\t' -v part="$1" '$1 == part { print $3; found = 1 } END { exit !found }'; }

run_full() {
	local part item began
	export CMSTRESS_TEST_FULL=1
	((${#parts[@]})) || mapfile -t parts < <(part_rows | cut -f 1)
	prepare --full
	[[ $(for part in "${parts[@]}"; do items_of "$part"; done) != *tests/lab/* ]] || pin_kernels
	lint_if_asked
	for part in "${parts[@]}"; do
		began=$SECONDS
		for item in $(items_of "$part"); do
			if [[ $item == job_* ]]; then
				"$item"
			else
				CMSTRESS_TEST_PART=$part suite "$part-$(basename "$item" .test)" main "$item"
			fi
		done
		echo "The part $part took $(((SECONDS - began + 59) / 60)) min."
	done
}

mode=default lint=0 parts=()
for word; do
	case $mode:$word in
	*:--lint) lint=1 ;;
	default:--quick | default:--full) mode=${word#--} ;;
	*:--list) list_parts && exit ;;
	full:[!-]*) parts+=("$word") ;;
	*) usage ;;
	esac
done
for word in "${parts[@]}"; do
	items_of "$word" >/dev/null && continue
	echo "run.sh: there is no part '$word'. See run.sh --list." >&2
	exit 2
done

unset CMSTRESS_TEST_PART
cd "$tree" && rm -rf "$logs" && mkdir -p "$logs" || exit
"run_$mode"
finish
