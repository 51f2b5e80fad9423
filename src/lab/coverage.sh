# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --coverage: has lcov read the counts that the guests' kernels kept, and adds them to the folder's.
# shellcheck shell=bash

# lcov's checksums keep it from adding up the counts of different sources.
readonly LCOV=(lcov --quiet --checksum --gcov-tool "${GCOV:-gcov}")

coverage_check_usage() {
	local kernel
	if [[ -z $coverage ]]; then
		[[ -z $coverage_patch ]] || die "$EXIT_USAGE" '--coverage-patch needs --coverage'
		return
	fi
	for kernel in "$client_kernel" "$server_kernel" "${kernels[@]}"; do
		if is_series "$kernel"; then ((debug)); else grep -qsx CONFIG_GCOV_KERNEL=y "$kernel/.config"; fi && break
	done || die "$EXIT_USAGE" '--coverage needs --debug, or a build tree with CONFIG_GCOV_KERNEL'
	command -v lcov >/dev/null || die "$EXIT_CANNOT_RUN" '--coverage needs lcov: install it'
	mkdir -p -- "$coverage"
	[[ -d $coverage && -w $coverage ]] || die "$EXIT_USAGE" "cannot write to the folder $coverage for --coverage"
}

# coverage_capture FOLDER: makes FOLDER.info from one guest's counts. Their paths under FOLDER are
# those of the objects, where the compiler left its notes.
coverage_capture() {
	local counts object tree
	while IFS= read -r -d '' counts; do
		object=${counts#"$1"}
		ln -s "${object%.gcda}.gcno" "${counts%.gcda}.gcno"
	done < <(find "$1" -name '*.gcda' -print0)
	[[ -n ${object-} ]] || return 0
	tree=${object%/drivers/infiniband/*}
	"${LCOV[@]}" --capture --directory "$1" --base-directory "$tree" --include '*/drivers/infiniband/*' \
		--output-file "$1.info"
}

# coverage_add FILE...: adds lcov's files to the folder's, and writes the reports there again.
coverage_add() (
	local sum=$coverage/coverage.info file inputs=()
	exec 9<"$coverage" && flock 9 || exit
	[[ ! -s $sum ]] || set -- "$sum" "$@"
	for file; do inputs+=(--add-tracefile "$file"); done
	"${LCOV[@]}" "${inputs[@]}" --output-file "$work/sum.info" && cp "$work/sum.info" "$sum" || exit
	mkdir -p "$coverage/annotated"
	folder=$coverage awk -f "$LAB_DIR/lcov.awk" -f "$LAB_DIR/coverage.awk" "$sum" >"$coverage/summary.txt"
)

# Prints the table, or adds to $obstacles.
coverage_report() {
	local folder files=() pids=() pid failed=0 log=$work/lcov.log
	for folder in "$work"/gcov/*/; do
		[[ -d $folder ]] || continue
		coverage_capture "${folder%/}" >>"$log" 2>&1 &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid" || failed=1; done
	mapfile -t files < <(find "$work/gcov" -maxdepth 1 -name '*.info' -size +0 2>/dev/null)
	if ((failed)); then
		obstacles+=("lcov cannot read the coverage counts. It needs the build tree, and the gcov of the kernel's compiler: $(tail -n 1 "$log")")
	elif ((${#files[@]} == 0)); then
		obstacles+=('no guest had coverage counts for drivers/infiniband: add "GCOV_PROFILE := y" to its Makefiles, and rebuild the kernel')
	elif ! coverage_add "${files[@]}" >>"$log" 2>&1; then
		obstacles+=("cannot add to the coverage counts in $coverage. If the source has changed, use a new folder: $(tail -n 1 "$log")")
	else
		say "coverage of all the runs in $coverage:"
		cat "$coverage/summary.txt" >&2
		[[ -z $coverage_patch ]] ||
			patch=$coverage_patch awk -f "$LAB_DIR/lcov.awk" -f "$LAB_DIR/patch.awk" "$coverage/coverage.info" |
			tee "$coverage/patch.txt" >&2
	fi
}
