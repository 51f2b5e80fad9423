#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installs what is missing, builds under build/, and runs the tests.
# usage: run.sh [--full] [--lint]
#   --full  every case and kernel, the largest runs, long churn, packages, and line coverage
#   --lint  also clang-format, clang-tidy, shellcheck and mandoc
# shellcheck disable=SC2317,SC2016 # functions are called through step, and make expands $(...)
set -u -o pipefail
tree=$(readlink -f "$(dirname "$0")/..")
logs=$tree/build/logs
readonly OPTIONAL_LIBRARIES=(libtracefs libnftables libpcap libsodium mpi)
lint=0 long_tests='' wanted_packages=--tests
for option; do
	case $option in
	--full) export CMSTRESS_TEST_FULL=1 && long_tests='$(LONG_TESTS)' wanted_packages=--full ;;
	--lint) lint=1 ;;
	*) sed -n 's/^# \?//; 3,5p' "$0" >&2 && exit 2 ;;
	esac
done

finish() {
	local passed failed skipped
	passed=$(cat "$logs"/*.results | grep -c '^PASS')
	failed=$(cat "$logs"/*.results | grep -cE '^(FAIL|ERROR|XPASS)')
	skipped=$(cat "$logs"/*.results | grep -c '^SKIP')
	echo "$passed passed, $failed failed, $skipped skipped"
	exit $((failed > 0))
}

result() { echo "$1: $2" | tee -a "$logs/steps.results"; }

# step NAME COMMAND...: counts as one test.
step() {
	"${@:2}" >"$logs/$1.log" 2>&1 && result PASS "$1" && return
	result FAIL "$1"
	grep -vE '^  (CC|CCLD|GEN|AR) |^PASS: |warnings generated' "$logs/$1.log" | tail -n 60
	return 1
}

# build NAME CONFIGURE_ARGUMENT...
build() {
	mkdir -p "$tree/build/$1" &&
		(cd "$tree/build/$1" && "$tree/configure" -q --enable-werror "${@:2}" && make -s -j"$(nproc)" && make -s -j"$(nproc)" check TESTS=)
}

# suite NAME BUILD TESTS: make check, one test at a time.
suite() {
	local folder=$tree/build/$2
	make -s -C "$folder" check TESTS="$3" TEST_SUITE_LOG="$1.log" 2>&1 | tee "$logs/$1-check.log" |
		grep -E --line-buffered '^(PASS|FAIL|SKIP|ERROR|XPASS):' | tee "$logs/$1.results"
	((PIPESTATUS[0])) || return 0
	grep -qE '^(FAIL|ERROR)' "$logs/$1.results" || { result FAIL "make check for $1" && tail -n 60 "$logs/$1-check.log"; }
	grep -E '^(not ok|#   )' "$folder/$1.log"
}

# The modules under src/lab/ib and tests/lab/trouble need a kernel's headers.
lint_c() {
	local flags
	read -ra flags < <(make -s -C "$tree/build/main" lint-flags)
	find src tests -name '*.c' ! -path 'src/lab/ib/*' ! -path 'tests/lab/trouble/*' -print0 |
		xargs -0 -P "$(nproc)" -I{} clang-tidy --quiet {} -- "${flags[@]}"
}

lint_all() {
	local c_files scripts
	mapfile -t c_files < <(find src tests -name '*.[ch]')
	mapfile -t scripts < <(find src tests examples -name '*.sh' -o -name '*.test' -o -name '*.bash')
	step clang-format clang-format --dry-run -Werror "${c_files[@]}"
	step clang-tidy lint_c
	# The lab's parts are checked as the one program that they make.
	step shellcheck-lab shellcheck -a -x src/lab/cmstress-lab.in
	mapfile -t scripts < <(printf '%s\n' "${scripts[@]}" | grep -vE 'src/lab/(options|kernel|ib|qemu|job|matrix|compare|results)')
	step shellcheck shellcheck -x "${scripts[@]}" src/lab/{init,lab-engine,lab-rsh,lab-subnet} .ci/*
	step mandoc mandoc -Tlint -Wwarning man/*
}

fuzz() {
	tests/fuzz/run.sh build/asan | tee "$logs/fuzz.log" | sed -n 's/^ok . -/PASS:/p; s/^not ok . -/FAIL:/p' | tee "$logs/fuzz.results"
	grep '^#   ' "$logs/fuzz.log"
	grep -q '^1\.\.' "$logs/fuzz.log" || result FAIL fuzzing
}

# in_spare_time COMMAND...: with only the processor time that a lab leaves.
in_spare_time() (chrt --idle -p 0 "$BASHPID" && "$@")

other_builds() {
	step build-asan build asan CC=clang --without-mpi \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	step build-tsan build tsan CC=clang --without-mpi CFLAGS='-O1 -g -fsanitize=thread'
	step build-release tests/release.sh build/main/release
}

untimed_checks() {
	((lint == 0)) || lint_all
	suite cli main '$(CLI_TESTS)'
	fuzz
	# This also builds and tests with every optional library off.
	step distcheck make -s -C build/main -j"$(nproc)" distcheck TESTS='tests/cli/usage.test tests/cli/server.test' \
		DISTCHECK_CONFIGURE_FLAGS="--enable-werror ${OPTIONAL_LIBRARIES[*]/#/--without-} CFLAGS=-O0"
}

scripted_suites() {
	suite scripted main '$(PLAIN_SCRIPTED_TESTS)'
	# These mostly wait, so they run side by side.
	suite asan asan '$(UNIT_TESTS) $(SCRIPTED_TESTS)' &
	suite tsan tsan '$(SCRIPTED_TESTS)'
	wait
}

cd "$tree" && rm -rf "$logs" && mkdir -p "$logs" || exit
step packages examples/packages.sh "$wanted_packages" || finish
step autoreconf autoreconf -i || finish
step build-gcc build main CC=gcc "${OPTIONAL_LIBRARIES[@]/#/--with-}" || finish

# The labs take longest, one at a time, and verify's guests mostly wait. The rest goes on beside them.
in_spare_time other_builds &
builds=$!
suite verify main tests/lab/verify.test &
verify=$!
wait "$builds"
in_spare_time untimed_checks &
scripted_suites &
wait "$verify"
suite lab main '$(filter-out tests/lab/verify.test,$(LAB_TESTS)) '"$long_tests"
wait

if [[ -n $long_tests ]]; then
	step build-coverage build coverage CC=gcc CFLAGS='-O0 --coverage -fprofile-update=atomic'
	# gcov's own code does not survive an allocation that fails.
	CMSTRESS_TEST_FULL='' suite coverage coverage '$(filter-out %/memory.test,$(HOST_TESTS))'
	step coverage tests/coverage.sh build/coverage client server end result json judge
fi
finish
