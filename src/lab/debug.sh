# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --debug: builds Debian's source of a series with KASAN, lockdep and gcov, and keeps the build tree
# in the cache.
# shellcheck shell=bash

# KASAN in the whole kernel would make an emulated guest several times slower. So it watches the
# RDMA code, and the objects of the core kernel that touch that code's memory on its behalf.
readonly KASAN_FOLDERS=(core sw/rxe sw/siw ulp/ipoib)
readonly KASAN_OBJECTS=(workqueue timer mutex rwsem spinlock_debug list_debug rbtree xarray usercopy)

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
	say "the debugging kernel did not build. That takes make, gcc, bc, bison, flex and libelf's headers"
	return 1
}

# debug_tree SERIES: prints the path of the series' debugging build tree, which it builds if the
# cache has none. gcov records absolute paths, so the tree is built in its final place.
debug_tree() (
	local tree digest
	tree=$(readlink -m "$CACHE/debug/$1") digest=$(debug_digest)
	if ! grep -qsx "$digest" "$tree/built"; then
		cache_open || exit
		if ! grep -qsx "$digest" "$tree/built"; then
			say "building a debugging $1 kernel in $tree, which takes about 20 minutes of processor time"
			rm -rf "$tree" && mkdir -p "$tree" && cd "$tree" && debug_source "$1" >&2 &&
				debug_build && echo "$digest" >built || exit
		fi
	fi
	echo "$tree"
)
