#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installs what is missing, builds under build/, and runs the tests.
# usage: run.sh [--full] [--lint]
#   --full  every case on both kernels, the largest runs, and long churn
#   --lint  also clang-format, clang-tidy, shellcheck and mandoc
# shellcheck disable=SC2317 # functions are called through step
set -u -o pipefail
tree=$(readlink -f "$(dirname "$0")/..")
logs=$tree/build/logs
lint=0 main_options=()
for option; do
	case $option in
	--full)
		export CMSTRESS_TEST_FULL=1
		# shellcheck disable=SC2016 # for make to expand
		main_options=('TESTS=$(UNIT_TESTS) $(CLI_TESTS) $(LAB_TESTS) $(LONG_TESTS)')
		;;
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
	grep -vE '^  (CC|CCLD|GEN|AR) |warnings generated' "$logs/$1.log" | tail -n 60
	return 1
}

# build NAME CONFIGURE_ARGUMENT...
build() {
	mkdir -p "$tree/build/$1" &&
		(cd "$tree/build/$1" && "$tree/configure" -q --enable-werror "${@:2}" && make -s -j"$(nproc)")
}

# suite NAME MAKE_ARGUMENT...: make check, one test at a time, so that a lab has the machine.
suite() {
	local folder=$tree/build/$1
	make -s -C "$folder" check "${@:2}" 2>&1 | tee "$logs/$1-check.log" | grep -E --line-buffered '^(PASS|FAIL|SKIP|ERROR|XPASS):' |
		tee "$logs/$1.results"
	((PIPESTATUS[0])) || return 0
	grep -qE '^(FAIL|ERROR)' "$logs/$1.results" || { result FAIL "make check in $1" && tail -n 60 "$logs/$1-check.log"; }
	grep -E '^(not ok|#   )' "$folder/test-suite.log"
}

lint_c() {
	local flags
	read -ra flags < <(make -s -C "$tree/build/main" lint-flags)
	find src tests -name '*.c' -print0 | xargs -0 -P "$(nproc)" -I{} clang-tidy --quiet {} -- "${flags[@]}"
}

lint_all() {
	local c_files scripts
	mapfile -t c_files < <(find src tests -name '*.[ch]')
	mapfile -t scripts < <(find src tests examples -name '*.sh' -o -name '*.test' -o -name '*.bash')
	step clang-format clang-format --dry-run -Werror "${c_files[@]}"
	step clang-tidy lint_c
	# The lab's parts are checked as the one program that they make.
	step shellcheck-lab shellcheck -a -x src/lab/cmstress-lab.in
	mapfile -t scripts < <(printf '%s\n' "${scripts[@]}" | grep -vE 'src/lab/(options|kernel|qemu|job|matrix)')
	step shellcheck shellcheck -x "${scripts[@]}" src/lab/{init,lab-rsh} .ci/*
	step mandoc mandoc -Tlint -Wwarning man/*
}

cd "$tree" && rm -rf "$logs" && mkdir -p "$logs" || exit
step packages examples/packages.sh --tests || finish
step autoreconf autoreconf -i || finish
step build-gcc build main CC=gcc --with-{libtracefs,libnftables,libnl,mpi} || finish
((lint == 0)) || lint_all

step build-asan build asan CC=clang --without-mpi \
	CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
step build-tsan build tsan CC=clang --without-mpi CFLAGS='-O1 -g -fsanitize=thread'
# shellcheck disable=SC2016 # for make to expand
suite asan TESTS='$(UNIT_TESTS)'
tests/fuzz/run.sh build/asan | tee "$logs/fuzz.log" | sed -n 's/^ok . -/PASS:/p; s/^not ok . -/FAIL:/p' | tee "$logs/fuzz.results"
grep '^#   ' "$logs/fuzz.log"
grep -q '^1\.\.' "$logs/fuzz.log" || result FAIL fuzzing

# This also builds and tests with every optional library off.
step distcheck make -s -C build/main -j"$(nproc)" distcheck \
	DISTCHECK_CONFIGURE_FLAGS='--enable-werror --without-libtracefs --without-libnftables --without-libnl --without-mpi CFLAGS=-O1'

export SANITIZED_BUILDS="$tree/build/asan $tree/build/tsan"
suite main "${main_options[@]}"
finish
