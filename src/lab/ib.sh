# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --device ib: what it refuses, and its module, which is the kernel's Soft-RoCE with the files of ib/.
# shellcheck shell=bash

readonly IB_SERIES=6.12 RXE_FOLDER=drivers/infiniband/sw/rxe

ib_check_usage() {
	local words kernel
	[[ $clock == real ]] ||
		die "$EXIT_USAGE" "--device ib needs two guests, and --clock counted has one: leave out one of these options"
	((guests == 2)) ||
		die "$EXIT_USAGE" "--device ib needs two guests, not $guests: its cable joins two ports, with no switch"
	read -ra words <<<"$server_args"
	[[ $(engine_among "${arguments[@]}") != udp && $(engine_among "${words[@]}") != udp ]] ||
		die "$EXIT_USAGE" "--engine udp speaks RoCE, which an InfiniBand port does not: use --engine umad, or --device rxe"
	((matrix || ${#compared[@]})) && words=("${kernels[@]}") || words=("$client_kernel" "$server_kernel")
	for kernel in "${words[@]}"; do
		if is_series "$kernel"; then
			[[ $kernel == "$IB_SERIES" ]] ||
				die "$EXIT_USAGE" "--device ib needs Linux $IB_SERIES, not $kernel: its module is made from that series' source"
		elif ! is_tree "$kernel"; then
			die "$EXIT_USAGE" "--device ib builds its module from the kernel's source, and $kernel has none:" \
				"use --kernel $IB_SERIES or a build tree"
		fi
	done
}

ib_digest() { cat "$LAB_DIR"/ib/* "$@" | sha256sum | cut -c 1-16; }

# ib_stage SOURCE: gives the current folder hca/, a copy of Soft-RoCE's SOURCE with the lab's files and edits.
ib_stage() {
	mkdir hca && cp "$1"/{Makefile,rxe*.[ch]} "$LAB_DIR"/ib/{Kbuild,*.[ch]} hca || return
	(cd hca && awk -f "$LAB_DIR/ib/edit.awk" "$LAB_DIR/ib/edits") && return
	say "this kernel's Soft-RoCE differs from the one that the edits of --device ib were written for:" \
		"use --kernel $IB_SERIES, or --device rxe"
	return 1
}

# ib_keep MODULE: puts the module in the cache with a rename, since another lab may be reading
# there.
ib_keep() { install -D -m 644 hca/rdma_rxe.ko "$1.$$" && mv "$1.$$" "$1"; }

# ib_from_debian ROOT RELEASE DIR. The module stays out of lib/modules, where the stock one is.
ib_from_debian() (
	local module
	module=$1/ib/$(ib_digest).ko
	[[ -e $module ]] || cache_open || exit
	if [[ ! -e $module ]]; then
		say "building the InfiniBand port for $2"
		mkdir "$3/build" && cd "$3/build" && sources_fetch "$1" "$2" "$RXE_FOLDER" && ib_stage rxe &&
			module_make "$2" hca/rdma_rxe.ko && ib_keep "$module" && rm -rf "$3/build" || exit
	fi
	cp "$module" "$3/hca.ko"
)

# ib_check_tree TREE SOURCE RELEASE
ib_check_tree() {
	local setting
	[[ $3 == "$IB_SERIES".* ]] ||
		die "$EXIT_CANNOT_RUN" "--device ib needs Linux $IB_SERIES, and $1 is $3"
	[[ -r $2/$RXE_FOLDER/rxe.c ]] ||
		die "$EXIT_CANNOT_RUN" "--device ib builds its module from the kernel's source, and $2 has no $RXE_FOLDER/rxe.c"
	# The lab's module takes the place of Soft-RoCE, and lab-engine unloads IPoIB.
	for setting in RDMA_RXE=m INFINIBAND_IPOIB=m INFINIBAND_USER_MAD=m; do
		grep -qsx "CONFIG_$setting" "$1/.config" ||
			die "$EXIT_CANNOT_RUN" "--device ib needs CONFIG_$setting in $1"
	done
	! grep -qx CONFIG_MODULE_SIG_FORCE=y "$1/.config" ||
		die "$EXIT_CANNOT_RUN" "--device ib has an unsigned module, which CONFIG_MODULE_SIG_FORCE in $1 forbids:" \
			"rebuild the kernel without it"
	[[ -r $1/Module.symvers && -r $1/$RXE_FOLDER/rdma_rxe.ko ]] ||
		die "$EXIT_CANNOT_RUN" "$1 has no $RXE_FOLDER/rdma_rxe.ko or no Module.symvers: build its modules first"
}

# ib_from_tree TREE SOURCE DIR. The cache key includes the tree's rdma_rxe.ko, which changes with
# every header and option that our module depends on.
ib_from_tree() (
	local module tools=()
	module=$(readlink -m "$CACHE")/ib/$(ib_digest "$2/$RXE_FOLDER"/rxe*.[ch] "$1"/{.config,Module.symvers,"$RXE_FOLDER/rdma_rxe.ko"}).ko
	if [[ ! -e $module ]]; then
		say "building the InfiniBand port for $1"
		! grep -qx CONFIG_CC_IS_CLANG=y "$1/.config" || tools=(CC=clang)
		! grep -qx CONFIG_LD_IS_LLD=y "$1/.config" || tools+=(LD=ld.lld)
		mkdir "$3/build" && cd "$3/build" && ib_stage "$2/$RXE_FOLDER" &&
			kbuild "$1" hca/rdma_rxe.ko "${tools[@]}" && ib_keep "$module" && rm -rf "$3/build" || exit
	fi
	cp "$module" "$3/hca.ko"
)

# ib_module KERNEL PATH DIR: adds hca.ko to the folder that kernel_prepare is filling.
ib_module() {
	local source=$2 release
	release=$(<"$3/release")
	if is_series "$1"; then
		ib_from_debian "$2" "$release" "$3"
	else
		# An O= folder has a link to its source.
		[[ -e $2/Kbuild || ! -d $2/source ]] || source=$2/source
		ib_check_tree "$2" "$source" "$release"
		ib_from_tree "$2" "$source" "$3"
	fi || die "$EXIT_CANNOT_RUN" "cannot build the InfiniBand port of --device ib for kernel $1: see the messages above"
}
