# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Turns a --kernel value into a folder with vmlinuz, release, root (which
# holds lib/modules) and initrd.
# shellcheck shell=bash

readonly CACHE=${CMSTRESS_LAB_CACHE:-${XDG_CACHE_HOME:-${HOME:-/var/tmp}/.cache}/cmstress-lab}
# What it takes to reach the host's files. Other modules load from there.
readonly BOOT_MODULES=(virtio_pci virtio_console 9pnet_virtio 9p)

# deb_unpack FILE DIR
deb_unpack() {
	local image
	dpkg-deb -x "$1" "$2" || return
	[[ -d $2/lib ]] || ln -s usr/lib "$2/lib"
	image=$(find "$2/boot" -name 'vmlinuz-*' -print -quit)
	[[ -n $image ]] && depmod -b "$2" "${image##*/vmlinuz-}"
}

# deb_download META_PACKAGE [APT_OPTION...], into the current folder.
deb_download() {
	local package
	package=$(apt-cache "${@:2}" depends "$1" 2>/dev/null |
		awk '/Depends: linux-image-/ { print $2; exit }')
	[[ -n $package ]] && apt-get -qq -o APT::Sandbox::User="$(id -un)" "${@:2}" download "$package"
}

# Runs in a subshell, under a lock that keeps two labs from fetching at once.
kernel_fetch() (
	local meta=linux-image-amd64 part=$CACHE/$1.part
	local own_lists=(-o "Dir::State::Lists=$part/lists" -o "Dir::Cache=$part/cache")
	[[ $1 == 6.1 ]] || meta=linux-image-$1-amd64
	mkdir -p "$CACHE" && exec 9>"$CACHE/lock" && flock 9 || exit
	[[ -d $CACHE/$1 ]] && exit
	say "fetching Debian's $1 kernel into $CACHE"
	rm -rf "$part" && mkdir -p "$part/lists/partial" "$part/cache" && cd "$part" || exit
	# The system's package lists may be absent or stale, and are root's to update.
	deb_download "$meta" 2>/dev/null ||
		{ apt-get -qq "${own_lists[@]}" update && deb_download "$meta" "${own_lists[@]}"; } ||
		exit
	deb_unpack ./*.deb root && compgen -G "root/boot/vmlinuz-$1.*" >/dev/null &&
		mv root "$CACHE/$1" && rm -rf "$part"
)

# kernel_link IMAGE RELEASE ROOT DIR
kernel_link() {
	[[ -r $1 ]] || die "$EXIT_CANNOT_RUN" "cannot read the kernel image $1"
	ln -s "$1" "$4/vmlinuz"
	echo "$2" >"$4/release"
	[[ -e $4/root ]] || ln -s "$3" "$4/root"
}

kernel_from_root() {
	local image
	image=$(find "$1/boot" -name 'vmlinuz-*' 2>/dev/null | sort -V | tail -n 1)
	[[ -n $image ]] ||
		die "$EXIT_USAGE" "$1 is neither a kernel build tree nor a folder with boot/vmlinuz-*"
	kernel_link "$image" "${image##*/vmlinuz-}" "$1" "$2"
}

# The boot header points at a version string, 512 bytes further on.
kernel_from_image() {
	local at release root
	[[ $(dd if="$1" bs=1 skip=514 count=4 status=none | tr -d '\0') == HdrS ]] ||
		die "$EXIT_USAGE" "$1 is not an x86 kernel image (bzImage)"
	at=$(od -An -tu2 -j526 -N2 "$1")
	read -r release _ < <(dd if="$1" bs=1 skip=$((at + 512)) count=128 status=none | tr '\0' ' ')
	root=$(dirname "$(dirname "$1")")
	[[ -d $root/lib/modules/$release ]] || root=/
	kernel_link "$1" "$release" "$root" "$2"
}

# Links the tree's modules into place, which writes nothing in the tree.
kernel_from_tree() {
	local release modules module
	[[ -r $1/arch/x86/boot/bzImage && -r $1/include/config/kernel.release ]] ||
		die "$EXIT_CANNOT_RUN" "$1 has no arch/x86/boot/bzImage: build it first"
	release=$(<"$1/include/config/kernel.release")
	modules=$2/root/lib/modules/$release
	mkdir -p "$modules/kernel"
	cp "$1"/modules.builtin* "$modules" 2>/dev/null
	sed 's/\.o$/.ko/' "$1/modules.order" 2>/dev/null | while read -r module; do
		ln -sf "$1/$module" "$modules/kernel/"
	done
	depmod -b "$2/root" "$release" 2>/dev/null
	kernel_link "$1/arch/x86/boot/bzImage" "$release" "$2/root" "$2"
}

initrd_build() {
	local stage=$1/initrd.d verb module name busybox
	busybox=$(command -v busybox)
	! ldd "$busybox" >/dev/null 2>&1 ||
		die "$EXIT_CANNOT_RUN" "$busybox is not static: install busybox-static"
	mkdir -p "$stage"/{bin,dev,proc,host,modules}
	cp "$busybox" "$stage/bin/busybox"
	install -m 755 "$LAB_DIR/init" "$stage/init"
	: >"$stage/modules/order"
	while read -r verb module _; do
		[[ $verb == insmod ]] || continue
		name=${module##*/}
		name=${name%%.ko*}.ko
		[[ -e $stage/modules/$name ]] && continue
		case $module in
		*.xz) xz -dc "$module" ;;
		*.zst) zstd -qdc "$module" ;;
		*.gz) gzip -dc "$module" ;;
		*) cat "$module" ;;
		esac >"$stage/modules/$name" || die "$EXIT_CANNOT_RUN" "cannot unpack $module"
		echo "$name" >>"$stage/modules/order"
	done < <(modprobe -C /dev/null -d "$1/root" -S "$(<"$1/release")" --show-depends \
		-qa "${BOOT_MODULES[@]}")
	(cd "$stage" && find . | cpio --quiet -o -H newc -R 0:0) >"$1/initrd" ||
		die "$EXIT_CANNOT_RUN" "cannot write the initramfs in $1"
}

# kernel_prepare KERNEL DIR
kernel_prepare() {
	local path
	mkdir "$2"
	path=$(readlink -f -- "$1")
	if [[ $1 == 6.1 || $1 == 6.12 ]]; then
		[[ -d $CACHE/$1 ]] || kernel_fetch "$1" ||
			die "$EXIT_CANNOT_RUN" "cannot fetch Debian 12's $1 kernel with apt: try --kernel PATH"
		kernel_from_root "$(readlink -f "$CACHE/$1")" "$2"
	elif [[ -e $path/.config || -e $path/Kbuild ]]; then
		kernel_from_tree "$path" "$2"
	elif [[ -d $path ]]; then
		kernel_from_root "$path" "$2"
	elif [[ $path == *.deb ]]; then
		deb_unpack "$path" "$2/root" || die "$EXIT_USAGE" "$1 is not a kernel package"
		kernel_from_root "$2/root" "$2"
	else
		kernel_from_image "$path" "$2"
	fi
	initrd_build "$2"
}
