# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --debug: builds Debian's source of a series with KASAN, lockdep and gcov, and keeps the build tree
# in the cache.
# shellcheck shell=bash

# KASAN in the whole kernel would make an emulated guest several times slower. So it watches the
# RDMA code, and the objects of the core kernel that touch that code's memory on its behalf.
readonly KASAN_FOLDERS=(core sw/rxe sw/siw ulp/ipoib)
readonly KASAN_OBJECTS=(workqueue timer mutex rwsem spinlock_debug list_debug rbtree xarray usercopy)
# KASAN would report only its first finding. A busy host can stop an emulated processor for longer
# than the 21 s after which RCU reports a stall, and a debugging kernel logs more than its buffer holds.
readonly DEBUG_PARAMETERS='kasan_multi_shot rcupdate.rcu_cpu_stall_timeout=120 log_buf_len=4M'

debug_digest() {
	cat "$LAB_DIR"/{kernel,debug}.config - <<<"${KASAN_FOLDERS[*]} ${KASAN_OBJECTS[*]}" |
		grep -v '^#' | sha256sum | cut -c 1-16
}

# debug_source SERIES, with the cache open: unpacks the series' source into the current folder.
debug_source() {
	local package=linux-source-$1
	lists_update host
	if ! apt-cache "${apt[@]}" show "$package" 2>/dev/null | grep -c ^Filename >/dev/null; then
		lists_widen
	fi
	if ! apt-get "${apt[@]}" download "$package"; then
		cat "$cache/apt/log" >&2
		say "apt finds no $package: build a tree of your own, and name it with --kernel"
		return 1
	fi
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO "./usr/src/$package.tar.xz" |
		tar -xJ --strip-components=1 && rm ./*.deb
}

# debug_make ARGUMENT...: runs make in the current folder, with KASAN off wherever it is not asked for.
debug_make() {
	local objects=("${KASAN_OBJECTS[@]/%/.o=y}")
	KASAN_SANITIZE=n MAKEFLAGS='' make -j"$(nproc)" "${objects[@]/#/KASAN_SANITIZE_}" "$@"
}

debug_build() {
	local folder
	for folder in "${KASAN_FOLDERS[@]}"; do
		echo 'KASAN_SANITIZE := y' >>"drivers/infiniband/$folder/Makefile" || return
	done
	echo 'GCOV_PROFILE := y' >>drivers/infiniband/core/Makefile
	cat "$LAB_DIR"/{kernel,debug}.config >lab.config
	{ debug_make KCONFIG_ALLCONFIG=lab.config allnoconfig && debug_make bzImage modules; } >log 2>&1 &&
		return
	tail -n 8 log >&2
	say "the debugging kernel did not build: see $PWD/log"
	return 1
}

debug_require_tools() {
	local tool absent=()
	for tool in make gcc bc bison flex; do
		command -v "$tool" >/dev/null || absent+=("$tool")
	done
	gcc -E - <<<'#include <gelf.h>' &>/dev/null || absent+=(libelf-dev)
	((${#absent[@]})) || return 0
	say "--debug builds a kernel, and this host lacks tools for that: install ${absent[*]}"
	return 1
}

# debug_tree SERIES: prints the path of the series' debugging build tree, which it builds if the
# cache has none. gcov records absolute paths, so the tree is built in its final place.
debug_tree() (
	local tree digest
	tree=$(readlink -m "$CACHE/debug/$1") digest=$(debug_digest)
	if ! grep -qsx "$digest" "$tree/built"; then
		debug_require_tools && cache_open || exit
		if ! grep -qsx "$digest" "$tree/built"; then
			say "building a debugging $1 kernel in $tree, which takes about 20 minutes of processor time"
			rm -rf "$tree" && mkdir -p "$tree" && cd "$tree" && debug_source "$1" >&2 &&
				debug_build && echo "$digest" >built || exit
		fi
	fi
	echo "$tree"
)

# debug_prepare SERIES|latest: sets $debug_path to its debugging build tree.
debug_prepare() {
	local series=$1
	if [[ $series == latest ]]; then
		debian_kernel latest
		series=$(basename "$(readlink -f "$CACHE/latest")")
	fi
	debug_path=$(debug_tree "$series") || die "$EXIT_CANNOT_RUN" "cannot prepare the --debug kernel for $1: see the messages above"
}

# debug_parameters PATH: prints what that kernel needs on its command line.
debug_parameters() {
	if grep -qsx CONFIG_KASAN=y "$1/.config"; then
		echo "$DEBUG_PARAMETERS"
	elif ((debug)); then
		say "--debug builds only a Debian series, so $1 boots as it is, without KASAN added"
		echo "$DEBUG_PARAMETERS"
	fi
}
